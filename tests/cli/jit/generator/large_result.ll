; LLVM returns these through a hidden first parameter. Two of the functions never touch the result.
target triple = "x86_64-unknown-linux-gnu"

@format = constant [5 x i8] c"%ld\0A\00"

declare i32 @printf(ptr, ...)
declare void @exit(i32)

define [5 x i64] @make(i64 %first, i64 %last) {
  %begun = insertvalue [5 x i64] zeroinitializer, i64 %first, 0
  %whole = insertvalue [5 x i64] %begun, i64 %last, 4
  ret [5 x i64] %whole
}

define [5 x i64] @pass_on(i64 %number) {
  %whole = tail call [5 x i64] @make(i64 %number, i64 7)
  ret [5 x i64] %whole
}

define [5 x i64] @finish(i64 %number) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %number)
  call void @exit(i32 0)
  unreachable
}

define i32 @main() {
  %whole = call [5 x i64] @pass_on(i64 35)
  %first = extractvalue [5 x i64] %whole, 0
  %last = extractvalue [5 x i64] %whole, 4
  %sum = add i64 %first, %last
  call [5 x i64] @finish(i64 %sum)
  ret i32 1
}
