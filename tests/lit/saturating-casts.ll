; RUN: %opt -passes=cortune-saturate -S %s | FileCheck %s

target triple = "armv7a-unknown-linux-gnueabihf"

; CHECK-LABEL: @byte(
; CHECK: [[WORD:%.*]] = call i32 @llvm.fptosi.sat.i32.f32(float %x)
; CHECK: @llvm.arm.usat(i32 [[WORD]], i32 8)
define i8 @byte(float %x) {
  %cast = call i8 @llvm.fptoui.sat.i8.f32(float %x)
  ret i8 %cast
}

; CHECK-LABEL: @sample(
; CHECK: @llvm.arm.ssat(i32 {{.*}}, i32 16)
define i16 @sample(double %x) {
  %cast = call i16 @llvm.fptosi.sat.i16.f64(double %x)
  ret i16 %cast
}

; CHECK-LABEL: @word(
; CHECK-NEXT: @llvm.fptoui.sat.i32.f32
; CHECK-NEXT: ret
define i32 @word(float %x) {
  %cast = call i32 @llvm.fptoui.sat.i32.f32(float %x)
  ret i32 %cast
}
