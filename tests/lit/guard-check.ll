; RUN: %llc -mattr=+neon -pass-remarks-missed=cortune-guard-check %s -o - 2>%t \
; RUN:   | FileCheck %s
; RUN: FileCheck %s --check-prefix=REMARK <%t

target triple = "armv7-unknown-linux-gnueabihf"

; CHECK-LABEL: inside:
; CHECK: vmul.f32
; CHECK: vmrs r0, fpscr
define i32 @inside(ptr %data) {
  call void asm sideeffect "@ flush flags are clear", "~{memory}"()
  %x = load <4 x float>, ptr %data
  %y = fmul <4 x float> %x, %x, !pcsections !0
  store <4 x float> %y, ptr %data
  %status = call i32 asm sideeffect "vmrs $0, fpscr @ were denormals flushed?", "=r,~{memory}"()
  ret i32 %status
}

; CHECK-LABEL: escaped:
; CHECK-NOT: vmrs
; CHECK: mvn r{{[0-9]+}}, #0
; REMARK: an operation left its guard
; REMARK-NOT: an operation left its guard
define i32 @escaped(ptr %data) {
  call void asm sideeffect "@ flush flags are clear", "~{memory}"()
  %status = call i32 asm sideeffect "vmrs $0, fpscr @ were denormals flushed?", "=r,~{memory}"()
  %x = load <4 x float>, ptr %data
  %y = fmul <4 x float> %x, %x, !pcsections !0
  store <4 x float> %y, ptr %data
  ret i32 %status
}

!0 = !{!"cortune.guarded"}
