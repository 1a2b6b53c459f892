# The checked plugin: AddressSanitizer, UBSan and the C++ library's assertions.

# The checks that are left out would double the build's time, and a null pointer faults anyway.
target_compile_options(
  cortune
  PRIVATE -O1
          -gline-tables-only
          -fsanitize=address,undefined
          -fno-sanitize=alignment,function,null,object-size,pointer-overflow,vptr
          -fno-sanitize-recover=all
          -fsanitize-address-use-after-return=never)
target_compile_definitions(cortune PRIVATE _GLIBCXX_ASSERTIONS)
target_link_options(cortune PRIVATE -fuse-ld=lld -Wl,-Bsymbolic)

# bin/ is for CORTUNE_LLVM_BIN: a clang that can load this plugin.
execute_process(
  COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
  OUTPUT_VARIABLE RUNTIME
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
execute_process(
  COMMAND "${CMAKE_CXX_COMPILER}" -print-resource-dir
  OUTPUT_VARIABLE RESOURCES
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
execute_process(
  COMMAND "${LLVM_CONFIG}" --bindir
  OUTPUT_VARIABLE LLVM_BIN
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
foreach(TOOL IN ITEMS clang clang++)
  configure_file(checked-clang.in bin/${TOOL} @ONLY)
endforeach()
file(CREATE_LINK "${LLVM_BIN}/ld.lld" "${PROJECT_BINARY_DIR}/bin/ld.lld" SYMBOLIC)
