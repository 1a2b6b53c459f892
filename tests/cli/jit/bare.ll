; Written by hand: it names no target, and so no layout.

%pair = type { i32, i64 }
@pair = global %pair { i32 1, i64 2 }

define i32 @second(ptr %pair) noinline {
  %field = getelementptr %pair, ptr %pair, i32 0, i32 1
  %value = load i64, ptr %field
  %low = trunc i64 %value to i32
  ret i32 %low
}

define i32 @main() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %new, %loop ]
  %term = call i32 @second(ptr @pair)
  %new = add i32 %sum, %term
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 21
  br i1 %more, label %loop, label %end
end:
  ret i32 %new
}
