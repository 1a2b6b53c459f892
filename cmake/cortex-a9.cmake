# cmake --toolchain cmake/cortex-a9.cmake -S SOURCE -B BUILD
set(CORTUNE_CPU cortex-a9)
include("${CMAKE_CURRENT_LIST_DIR}/armv7a.cmake")
