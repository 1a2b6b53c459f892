; RUN: %opt -passes=cortune-stay-in-neon %s | llc | FileCheck %s

target triple = "armv7a-unknown-linux-gnueabihf"

; CHECK-LABEL: four_bytes:
; CHECK-NOT: sp
; CHECK: vmovl.u16
define <4 x i32> @four_bytes(ptr %from) #0 {
  %narrow = load <4 x i8>, ptr %from, align 1
  %wide = zext <4 x i8> %narrow to <4 x i32>
  ret <4 x i32> %wide
}

; CHECK-LABEL: long_lanes:
; CHECK-NOT: umull
; CHECK: vmlal.u32
define <2 x i64> @long_lanes(<2 x i64> %a, <2 x i64> %b) #0 {
  %product = mul <2 x i64> %a, %b
  ret <2 x i64> %product
}

; CHECK-LABEL: no_new_neon:
; CHECK: umull
define <2 x i64> @no_new_neon(<2 x i64> %a, <2 x i64> %b) noimplicitfloat #0 {
  %product = mul <2 x i64> %a, %b
  ret <2 x i64> %product
}

attributes #0 = { "target-cpu"="cortex-a8" "target-features"="+neon" }
