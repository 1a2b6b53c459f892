// cortune-sink: puts cheap invariants back into loops that make calls.
//
//   add r1, r8, #72                     loop:
//   str r1, [sp, #16]                     bl  step
//   loop:                         ->      add r1, r8, #72
//     bl  step
//     ldr r1, [sp, #16]
//
// Only eight core registers survive a call, and each NEON register that must do
// so costs a save and a restore. An address a constant away from a pointer that
// the loop holds anyway, or a floating-point constant, is not worth one.

#include "machine/common/MachinePass.h"
#include "llvm/CodeGen/MachineBlockFrequencyInfo.h"
#include "llvm/CodeGen/MachineLoopInfo.h"

using namespace llvm;

namespace cortune::machine {
namespace {

constexpr Parameter MinCalls{"min-calls", 20, 0, 1000,
                             "Fewest calls in a hundred iterations"};

class Sinker {
public:
  explicit Sinker(Context &Pass)
      : T(Pass.target()),
        Loops(Pass.get<MachineLoopInfoWrapperPass>().getLI()) {
    constexpr double Percent = 100;
    const auto &Frequencies =
        Pass.get<MachineBlockFrequencyInfoWrapperPass>().getMBFI();
    const auto FrequencyOf = [&](const MachineBasicBlock *Block) {
      return Frequencies.getBlockFreqRelativeToEntryBlock(Block);
    };
    DenseMap<const MachineLoop *, double> Calls;
    for (const MachineBasicBlock &Block : T.MF)
      if (any_of(Block, [](const MachineInstr &MI) { return MI.isCall(); }))
        for (const MachineLoop *L = Loops.getLoopFor(&Block); L;
             L = L->getParentLoop())
          Calls[L] += FrequencyOf(&Block);
    for (const auto &[L, Frequency] : Calls)
      if (Frequency * Percent >= Pass[MinCalls] * FrequencyOf(L->getHeader()))
        Calling.insert(L);
  }

  bool hasWork() const { return !Calling.empty(); }

  /// True if some uses of \p MI now have copies of it.
  bool sink(MachineInstr &MI) {
    if (!isOffset(MI) && !isFloatConstant(MI))
      return false;
    const Register Value = MI.getOperand(0).getReg();
    MapVector<MachineBasicBlock *, SmallVector<MachineOperand *, 2>> Homes;
    for (MachineOperand &Use : T.MRI.use_nodbg_operands(Value))
      if (MachineBasicBlock *Home = homeFor(MI, Use))
        Homes[Home].push_back(&Use);
    for (const auto &[Home, Uses] : Homes) {
      MachineInstr *Copy = T.MF.CloneMachineInstr(&MI);
      const Register Local = T.MRI.cloneVirtualRegister(Value);
      Copy->getOperand(0).setReg(Local);
      Copy->setDebugLoc({});
      for (MachineOperand *Use : Uses)
        Use->setReg(Local);
      Home->insert(firstNeed(*Home, Local), Copy);
    }
    if (Homes.empty())
      return false;
    if (MI.getOperand(1).isReg())
      T.MRI.clearKillFlags(MI.getOperand(1).getReg());
    for (const auto &[Home, Uses] : Homes)
      T.MRI.clearKillFlags(Uses.front()->getReg());
    if (T.MRI.use_nodbg_empty(Value)) {
      T.MRI.markUsesInDebugValueAsUndef(Value);
      MI.eraseFromParent();
    }
    return true;
  }

private:
  static bool definesOneValue(const MachineInstr &MI) {
    return MI.getOperand(0).getReg().isVirtual() && conditionOf(MI) == Always &&
           count_if(MI.all_defs(), [](const MachineOperand &Def) {
             return Def.getReg().isValid();
           }) == 1;
  }

  bool isOffset(const MachineInstr &MI) const {
    return is_contained<std::initializer_list<StringRef>, StringRef>(
               {"ADDri", "SUBri", "t2ADDri", "t2SUBri", "t2ADDri12",
                "t2SUBri12"},
               T.name(MI)) &&
           definesOneValue(MI) &&
           (MI.getOperand(1).isFI() || MI.getOperand(1).getReg().isVirtual());
  }

  bool isFloatConstant(const MachineInstr &MI) const {
    const StringRef Name = T.name(MI);
    return (Name.starts_with("VMOVv") || Name.starts_with("FCONST") ||
            (Name.starts_with("VLDR") && MI.getOperand(1).isCPI())) &&
           definesOneValue(MI);
  }

  static MachineBasicBlock *blockOf(const MachineOperand &Use) {
    const MachineInstr &User = *Use.getParent();
    return User.isPHI() ? User.getOperand(Use.getOperandNo() + 1).getMBB()
                        : const_cast<MachineBasicBlock *>(User.getParent());
  }

  /// The block that should compute \p MI for \p Use; null to leave it.
  MachineBasicBlock *homeFor(const MachineInstr &MI,
                             const MachineOperand &Use) {
    MachineBasicBlock *Home = blockOf(Use);
    const MachineLoop *Crossed = nullptr;
    for (const MachineLoop *L = Loops.getLoopFor(Home);
         L && !L->contains(MI.getParent()); L = L->getParentLoop()) {
      if (Calling.contains(L))
        Crossed = L;
      else if (!Crossed)
        Home = L->getLoopPreheader();
    }
    const auto LeavesEarly = [](const MachineBasicBlock *Block) {
      return Block->hasEHPadSuccessor() || Block->mayHaveInlineAsmBr();
    };
    if (!Crossed || !Home || LeavesEarly(Home))
      return nullptr;
    const MachineOperand &Base = MI.getOperand(1);
    return !Base.isReg() || isHeld(Base.getReg(), *Crossed) ? Home : nullptr;
  }

  bool isHeld(Register Base, const MachineLoop &L) {
    const auto [Known, IsNew] = Held.try_emplace({Base, &L});
    if (IsNew)
      Known->second = any_of(
          T.MRI.use_nodbg_operands(Base),
          [&](const MachineOperand &Use) { return L.contains(blockOf(Use)); });
    return Known->second;
  }

  MachineBasicBlock::iterator firstNeed(MachineBasicBlock &Block,
                                        Register Value) const {
    return find_if(make_range(Block.getFirstNonPHI(), Block.end()),
                   [&](const MachineInstr &MI) {
                     return MI.isTerminator() || MI.readsVirtualRegister(Value);
                   });
  }

  const Target &T;
  const MachineLoopInfo &Loops;
  SmallPtrSet<const MachineLoop *, 8> Calling;
  DenseMap<std::pair<Register, const MachineLoop *>, bool> Held;
};

/// Short of registers, the allocator would build a position-independent address
/// anew at each use, in three instructions. Behind a move it is reloaded in
/// one.
bool holdAddresses(const Context &Pass) {
  const Target &T = Pass.target();
  const auto &Frequencies =
      Pass.get<MachineBlockFrequencyInfoWrapperPass>().getMBFI();
  bool Changed = false;
  for (MachineBasicBlock &Block : T.MF)
    for (MachineInstr &MI : Block) {
      if (!T.name(MI).contains("_ga_pcrel"))
        continue;
      const Register Address = MI.getOperand(0).getReg();
      const auto IsHotter = [&](const MachineInstr &Reader) {
        return Frequencies.getBlockFreq(Reader.getParent()).getFrequency() / 2 >
               Frequencies.getBlockFreq(&Block).getFrequency();
      };
      if (!Address.isVirtual() ||
          none_of(T.MRI.use_nodbg_instructions(Address), IsHotter))
        continue;
      const Register Built = T.MRI.cloneVirtualRegister(Address);
      MI.getOperand(0).setReg(Built);
      const MachineInstrBuilder Move =
          BuildMI(Block, std::next(MI.getIterator()), MI.getDebugLoc(),
                  T.TII.get(T.opcode(T.IsThumb ? "tMOVr" : "MOVr")), Address)
              .addReg(Built)
              .addImm(Always)
              .addReg(0);
      if (!T.IsThumb)
        Move.addReg(0);
      Pass.applied(Block, "Held",
                   "an address is kept for a loop, not built in it");
      Changed = true;
    }
  return Changed;
}

bool run(Context &Pass) {
  if (Pass.function().getFunction().hasOptSize())
    return false;
  bool Changed = holdAddresses(Pass);
  Sinker Mover(Pass);
  if (!Mover.hasWork())
    return Changed;
  for (MachineBasicBlock &Block : Pass.function()) {
    unsigned Moved = 0;
    for (MachineInstr &MI : make_early_inc_range(reverse(Block)))
      Moved += Mover.sink(MI) ? 1 : 0;
    if (Moved > 0)
      Pass.applied(Block, "Sunk",
                   Twine(Moved) + " cheap values are computed where they are "
                                  "used, not held across calls");
    Changed |= Moved > 0;
  }
  return Changed;
}

const PassInfo Info("cortune-sink",
                    "Puts cheap invariants back into loops that make calls",
                    {&MinCalls});
const Registration<Info, run, MachineLoopInfoWrapperPass,
                   MachineBlockFrequencyInfoWrapperPass>
    Registered;

} // namespace
} // namespace cortune::machine
