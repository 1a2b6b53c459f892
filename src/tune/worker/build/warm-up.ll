; A loop that most passes have work on.
define void @scale(ptr noalias %out, ptr %in, i32 %count) {
entry:
  br label %loop

loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i16, ptr %in, i32 %index
  %to = getelementptr inbounds i16, ptr %out, i32 %index
  %value = load i16, ptr %from
  %scaled = mul i16 %value, 77
  store i16 %scaled, ptr %to
  %next = add nsw i32 %index, 1
  %goes_on = icmp slt i32 %next, %count
  br i1 %goes_on, label %loop, label %end

end:
  ret void
}
