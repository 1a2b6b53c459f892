; RUN: %opt -passes=cortune-dispatch -S %s | FileCheck %s

target triple = "armv7a-unknown-linux-gnueabihf"

@operations = constant [2 x ptr] [ptr blockaddress(@equal_edge, %done), ptr blockaddress(@unequal_edge, %done)]

declare i32 @slow()

; CHECK-LABEL: @equal_edge(
; CHECK: phi i32 [ %trap, %test ], [ %new, %other ]
define i32 @equal_edge(i32 %trap, ptr %code) {
test:
  %none = icmp eq i32 %trap, 0
  br i1 %none, label %next, label %other
other:
  %new = call i32 @slow()
  br label %next
next:
  %result = phi i32 [ 0, %test ], [ %new, %other ]
  indirectbr ptr %code, [label %done]
done:
  ret i32 %result
}

; CHECK-LABEL: @unequal_edge(
; CHECK: phi i32 [ 0, %test ], [ %new, %other ]
define i32 @unequal_edge(i32 %trap, ptr %code) {
test:
  %some = icmp ne i32 %trap, 0
  br i1 %some, label %next, label %other
other:
  %new = call i32 @slow()
  br label %next
next:
  %result = phi i32 [ 0, %test ], [ %new, %other ]
  indirectbr ptr %code, [label %done]
done:
  ret i32 %result
}
