# What the toolchain files of all cores share. They set CORTUNE_CPU first.
set(CORTUNE_TARGET -mcpu=${CORTUNE_CPU})
if(CORTUNE_BARE_METAL)
  set(CMAKE_SYSTEM_NAME Generic)
  list(APPEND CORTUNE_TARGET --target=arm-none-eabi -mfloat-abi=hard)
else()
  set(CMAKE_SYSTEM_NAME Linux)
endif()
set(CMAKE_SYSTEM_PROCESSOR armv7l)

find_program(CORTUNE cortune REQUIRED NO_CMAKE_FIND_ROOT_PATH)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CORTUNE CORTUNE_BARE_METAL)
file(REAL_PATH "${CORTUNE}" CORTUNE_FILE)

# The core is part of the compiler, so that a project's own flags do not drop it.
set(CMAKE_C_COMPILER "${CORTUNE_FILE}-cc" ${CORTUNE_TARGET})
set(CMAKE_CXX_COMPILER "${CORTUNE_FILE}-cxx" ${CORTUNE_TARGET})
set(CMAKE_ASM_COMPILER "${CORTUNE_FILE}-cc" ${CORTUNE_TARGET})

# Packages are sought in the SDK that the compiler would take from the environment.
foreach(VARIABLE IN ITEMS SDKTARGETSYSROOT OECORE_TARGET_SYSROOT STAGING_DIR)
  if(NOT CMAKE_SYSROOT AND NOT CORTUNE_BARE_METAL AND NOT "$ENV{${VARIABLE}}" STREQUAL ""
     AND EXISTS "$ENV{${VARIABLE}}/usr/lib/crt1.o")
    set(CMAKE_SYSROOT "$ENV{${VARIABLE}}" CACHE PATH "The target's headers and libraries")
  endif()
endforeach()

set(CMAKE_CROSSCOMPILING_EMULATOR "${CORTUNE}" run --no-model --inherit-env --cpu ${CORTUNE_CPU})
if(CMAKE_SYSROOT)
  list(APPEND CMAKE_CROSSCOMPILING_EMULATOR --sysroot "${CMAKE_SYSROOT}")
endif()
list(APPEND CMAKE_CROSSCOMPILING_EMULATOR --)

# Archives of bitcode need LLVM's own archiver, which CMake seeks only beside the compiler.
find_program(CORTUNE_AR llvm-ar-22 REQUIRED NO_CMAKE_FIND_ROOT_PATH)
find_program(CORTUNE_RANLIB llvm-ranlib-22 REQUIRED NO_CMAKE_FIND_ROOT_PATH)
foreach(PREFIX IN ITEMS CMAKE CMAKE_C_COMPILER CMAKE_CXX_COMPILER)
  set(${PREFIX}_AR "${CORTUNE_AR}" CACHE FILEPATH "The archiver")
  set(${PREFIX}_RANLIB "${CORTUNE_RANLIB}" CACHE FILEPATH "The indexer of archives")
endforeach()

# Never find the build machine's own libraries.
if(CORTUNE_BARE_METAL)
  list(APPEND CMAKE_FIND_ROOT_PATH /usr/lib/arm-none-eabi)
elseif(NOT CMAKE_SYSROOT)
  list(APPEND CMAKE_FIND_ROOT_PATH /usr/arm-linux-gnueabihf)
endif()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
