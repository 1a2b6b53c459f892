; Tier 0 is compiled without lifetime markers, the others with them.

@format = constant [4 x i8] c"%d\0A\00"

declare i32 @printf(ptr, ...)

define i32 @triple(i32 %x) noinline {
  %result = mul i32 %x, 3
  ret i32 %result
}

; Only a marker lies between the tail calls and the return.
define i32 @tails(i32 %x) noinline {
  %array = alloca [8 x i32]
  call void @llvm.lifetime.start(ptr %array)
  %odd = trunc i32 %x to i1
  br i1 %odd, label %one, label %other
one:
  store volatile i32 %x, ptr %array
  %a = tail call i32 @triple(i32 %x)
  br label %end
other:
  %b = tail call i32 @triple(i32 7)
  br label %end
end:
  %result = phi i32 [ %a, %one ], [ %b, %other ]
  call void @llvm.lifetime.end(ptr %array)
  ret i32 %result
}

define i32 @main() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %new, %loop ]
  %term = call i32 @tails(i32 %i)
  %new = add i32 %total, %term
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 100
  br i1 %more, label %loop, label %end
end:
  call i32 (ptr, ...) @printf(ptr @format, i32 %new)
  ret i32 0
}
