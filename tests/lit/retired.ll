; RUN: %opt -passes='cortune-odds<error=20>,function(cortune-chase,instsimplify)' -S %s | FileCheck %s
; RUN: %opt -O2 -cortune-set='cortune-odds<off>' -S %s | FileCheck %s

target triple = "armv7a-unknown-linux-gnueabihf"

; CHECK: ret i32 %x
define i32 @old(i32 %x) "cortune-odds"="error=20" "cortune-then"="cortune-tested" {
  %same = add i32 %x, 0
  ret i32 %same
}
