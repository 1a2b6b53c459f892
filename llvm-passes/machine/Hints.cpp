// cortune-hints: adds the alignment hints that instruction selection lost or
// could not know.
//
//   vld1.32 {d16, d17}, [r0]!   ->   vld1.32 {d16, d17}, [r0:128]!
//
// LLVM drops the hint of a plain vector load or store when it gives it
// write-back, and never derives one from a stack slot or a constant pool entry.
// A hint is added only for an alignment that the access itself states, or that
// follows from one of those and constant steps. It runs on SSA form.

#include "machine/common/MachinePass.h"
#include "machine/common/Ssa.h"
#include "llvm/CodeGen/MachineConstantPool.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

using namespace llvm;

namespace cortune::machine {
namespace {

/// Instructions that are followed back from an address.
constexpr unsigned MaxSteps = 16;
constexpr uint64_t SmallestHint = 8;

/// True for a vldN or vstN of whole registers.
bool takesHint(const Timing &Time) {
  return Time.isVectorMemory() && !Time.Name.starts_with("vfp") &&
         !Time.Name.contains("lane");
}

Align alignmentOfObject(const Target &T, const MachineOperand &Object) {
  if (Object.isCPI()) {
    const auto &Entries = T.MF.getConstantPool()->getConstants();
    return commonAlignment(Entries[Object.getIndex()].getAlign(),
                           Object.getOffset());
  }
  if (!Object.isFI())
    return {};
  // More would depend on whether the stack can be realigned.
  return std::min(T.MF.getFrameInfo().getObjectAlign(Object.getIndex()),
                  T.MF.getSubtarget().getFrameLowering()->getStackAlign());
}

Align alignmentOfAddress(const Target &T, const MachineOperand &Address,
                         unsigned Steps) {
  if (!Address.isReg())
    return alignmentOfObject(T, Address);
  const MachineInstr *Def = producerOf(T, Address.getReg());
  if (!Def || Steps == 0 || Address.getSubReg() != 0 ||
      conditionOf(*Def) != Always)
    return {};
  const auto Stepped = [&](unsigned From, int64_t Bytes) {
    return commonAlignment(
        alignmentOfAddress(T, Def->getOperand(From), Steps - 1), Bytes);
  };
  StringRef Name = T.name(*Def);
  Name.consume_front("t2");
  if (Name == "LEApcrel")
    return Stepped(1, 0);
  if ((Name == "ADDri" || Name == "SUBri") && Def->getOperand(2).isImm())
    return Stepped(1, Def->getOperand(2).getImm());
  const Timing *Time = T.timing(Def->getOpcode());
  if (Time && takesHint(*Time) && Name.ends_with("_fixed"))
    return Stepped(Def->getNumExplicitDefs(), Time->Bytes);
  return {};
}

bool addHint(const Target &T, MachineInstr &MI) {
  const Timing *Time = T.timing(MI.getOpcode());
  if (!Time || !takesHint(*Time) || MI.hasOrderedMemoryRef())
    return false;
  const unsigned Base = MI.getNumExplicitDefs();
  Align Known = alignmentOfAddress(T, MI.getOperand(Base), MaxSteps);
  // The halves of a longer access share its description.
  if (MI.hasOneMemOperand() &&
      MI.memoperands().front()->getSize() == LocationSize::precise(Time->Bytes))
    Known = std::max(Known, MI.memoperands().front()->getAlign());
  // The encodings allow each power of two that divides the size.
  const uint64_t Hint = commonAlignment(Known, Time->Bytes).value();
  MachineOperand &Given = MI.getOperand(Base + 1);
  if (Hint < SmallestHint || std::cmp_less_equal(Hint, Given.getImm()))
    return false;
  Given.setImm(static_cast<int64_t>(Hint));
  return true;
}

bool lacksHint(const Target &T, const MachineInstr &MI) {
  const Timing *Time = T.timing(MI.getOpcode());
  return Time && takesHint(*Time) &&
         MI.getOperand(MI.getNumExplicitDefs() + 1).getImm() == 0;
}

bool run(Context &Pass) {
  bool Changed = false;
  for (MachineBasicBlock &Block : Pass.function()) {
    unsigned Added = 0;
    unsigned Bare = 0;
    for (MachineInstr &MI : Block) {
      Added += addHint(Pass.target(), MI) ? 1 : 0;
      Bare += lacksHint(Pass.target(), MI) ? 1 : 0;
    }
    if (Bare > 0)
      Pass.declined(Block, Reason::UnknownAlignment,
                    Twine(Bare) +
                        " accesses get no hint: their alignment is not known");
    if (Added > 0)
      Pass.applied(Block, "Hinted", Twine(Added) + " alignment hints added");
    Changed |= Added > 0;
  }
  return Changed;
}

const PassInfo
    Info("cortune-hints",
         "Adds alignment hints that show after instruction selection", {});
const Registration<Info, run> Registered;

} // namespace
} // namespace cortune::machine
