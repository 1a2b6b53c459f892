# Builds the pass plugin alone, without Rust:
#   cmake -S cmake -B build -G Ninja && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(Cortune LANGUAGES C CXX)

option(CORTUNE_CHECKED "Build with sanitizers, for the test suites" OFF)
if(NOT CMAKE_BUILD_TYPE AND NOT CORTUNE_CHECKED)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_program(LLVM_CONFIG llvm-config-22 REQUIRED)
execute_process(
  COMMAND "${LLVM_CONFIG}" --includedir
  OUTPUT_VARIABLE LLVM_INCLUDE_DIR
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH ROOT)
file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS "${ROOT}/llvm-passes/*.cpp")
list(FILTER SOURCES EXCLUDE REGEX "/llvm-passes/shim/")

# The host program supplies LLVM, so nothing is linked.
add_library(cortune MODULE ${SOURCES})
set_target_properties(
  cortune
  PROPERTIES CXX_STANDARD 20
             CXX_VISIBILITY_PRESET hidden
             EXPORT_COMPILE_COMMANDS ON)
target_include_directories(cortune PRIVATE "${ROOT}/llvm-passes")
target_include_directories(cortune SYSTEM PRIVATE "${LLVM_INCLUDE_DIR}")
target_compile_definitions(cortune PRIVATE CORTUNE_CONFIGS="${ROOT}/configs")
target_compile_options(cortune PRIVATE -fno-rtti -fno-exceptions -Wall -Wextra)
target_precompile_headers(cortune PRIVATE
                          "${ROOT}/llvm-passes/support/Precompiled.h")

# Compilers do not report the files that the assembler embeds.
file(GLOB EMBEDDED CONFIGURE_DEPENDS "${ROOT}/configs/cores/*.yaml"
     "${ROOT}/configs/rules/*.rules")
foreach(SOURCE IN LISTS SOURCES)
  file(STRINGS "${SOURCE}" EMBEDS REGEX "^CORTUNE_EMBED_CONFIG")
  if(EMBEDS)
    set_property(SOURCE "${SOURCE}" APPEND PROPERTY OBJECT_DEPENDS ${EMBEDDED})
  endif()
endforeach()

if(CORTUNE_CHECKED)
  include(checked.cmake)
endif()

install(TARGETS cortune LIBRARY DESTINATION lib)
