// cortune-moves: copies floats on NEON where the VFP is slow at it.
//
//   vmov.f64 d1, d2     ->   vorr    d1, d2, d2
//   vmov.f32 s2, s5     ->   vdup.32 d1, d2[1]      if s3 is free
//
// On the Cortex-A8 each takes one cycle for four. NEON moves the bits as they
// are, so no guard is needed.

#include "machine/common/MachinePass.h"
#include "support/PassContext.h"
#include "llvm/Analysis/TargetTransformInfo.h"

using namespace llvm;

namespace cortune::machine {
namespace {

/// \p Live is what is needed after \p MI.
bool moveOnNeon(const Target &T, MachineInstr &MI, SlotMask Live) {
  const StringRef Name = T.name(MI);
  if ((Name != "VMOVD" && Name != "VMOVS" && Name != "FCONSTS") ||
      conditionOf(MI) != Always ||
      MI.getNumOperands() != MI.getNumExplicitOperands())
    return false;
  const auto SlotOf = [&](unsigned Index) {
    return firstSlot(T.Regs.slots(MI.getOperand(Index).getReg()));
  };
  const auto DoubleAt = [&](unsigned Slot) {
    return T.Regs.at(T.Regs.named("DPR"), Slot & ~1U);
  };
  const unsigned To = SlotOf(0);
  if (Name != "VMOVD" && hasSlot(Live, To ^ 1))
    return false;
  const auto Build = [&](StringRef Opcode) {
    return BuildMI(*MI.getParent(), MI, MI.getDebugLoc(),
                   T.TII.get(T.opcode(Opcode)), DoubleAt(To));
  };
  const MachineOperand &Source = MI.getOperand(1);
  if (Name == "FCONSTS") {
    Build("VMOVv2f32").addImm(Source.getImm()).addImm(Always).addReg(0);
  } else if (Name == "VMOVD") {
    Build("VORRd")
        .addReg(Source.getReg(), getUndefRegState(Source.isUndef()))
        .add(Source)
        .addImm(Always)
        .addReg(0);
  } else {
    Build("VDUPLN32d")
        .addReg(DoubleAt(SlotOf(1)), RegState::Undef)
        .addImm(SlotOf(1) & 1)
        .addImm(Always)
        .addReg(0)
        .addReg(Source.getReg(),
                RegState::Implicit | getUndefRegState(Source.isUndef()));
  }
  MI.eraseFromParent();
  return true;
}

bool run(Context &Pass) {
  const Target &T = Pass.target();
  const Function &F = T.MF.getFunction();
  if (T.Cpu.timing("vfp_move").Issue <= T.Cpu.timing("neon_permute").Result ||
      !mayAddNeon(F, Pass.get<TargetTransformInfoWrapperPass>().getTTI(F)))
    return false;
  const SlotMask Reserved = T.reservedSlots();
  bool Changed = false;
  for (MachineBasicBlock &Block : T.MF) {
    if (none_of(Block, [&](const MachineInstr &MI) {
          const Timing *Time = T.timing(MI.getOpcode());
          return Time && Time->Pipe == Unit::Vfp;
        }))
      continue;
    LivePhysRegs Live(T.TRI);
    Live.addLiveOuts(Block);
    unsigned Moved = 0;
    for (MachineInstr &MI : make_early_inc_range(reverse(Block))) {
      if (MI.isDebugInstr())
        continue;
      const SlotMask After = T.slotsOf(Live) | Reserved;
      Live.stepBackward(MI);
      Moved += moveOnNeon(T, MI, After) ? 1 : 0;
    }
    if (Moved != 0)
      Pass.applied(Block, "Moved", Twine(Moved) + " floats are copied on NEON");
    Changed |= Moved != 0;
  }
  return Changed;
}

const PassInfo Info("cortune-moves",
                    "Copies floats on NEON where the VFP is slow at it", {});
const Registration<Info, run, TargetTransformInfoWrapperPass> Registered;

} // namespace
} // namespace cortune::machine
