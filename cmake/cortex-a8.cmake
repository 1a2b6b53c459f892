# cmake --toolchain cmake/cortex-a8.cmake -S SOURCE -B BUILD
set(CORTUNE_CPU cortex-a8)
include("${CMAKE_CURRENT_LIST_DIR}/armv7a.cmake")
