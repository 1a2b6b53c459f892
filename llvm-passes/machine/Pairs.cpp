// cortune-pairs: loads and stores two adjacent floats as one D register.
//
//   vldr s0, [r0]        ->   vldr d0, [r0]
//   vldr s1, [r0, #4]
//
// On the Cortex-A9 every VFP access takes the one port that the arithmetic
// needs too, and that port moves eight bytes at once. Complex numbers and
// coordinates are mostly read and written whole. Word alignment suffices.

#include "machine/common/MachinePass.h"
#include "machine/common/Memory.h"
#include "machine/common/Ssa.h"
#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace cortune::machine {
namespace {

constexpr Parameter Reach{"reach", 24, 1, 200,
                          "Most instructions between the two accesses"};

/// The operands of VLDRS and VSTRS.
enum : std::uint8_t { Data, Base, Offset };

/// The offset of an access, in words.
int wordOf(const MachineInstr &MI) {
  constexpr int64_t Backwards = 0x100;
  const int64_t Encoded = MI.getOperand(Offset).getImm();
  return static_cast<int>(Encoded & Backwards ? Backwards - Encoded : Encoded);
}

class Pairer {
public:
  explicit Pairer(Context &Pass)
      : T(Pass.target()),
        Aliases(Pass.get<AAResultsWrapperPass>().getAAResults()),
        Load(T.opcode("VLDRS")), Store(T.opcode("VSTRS")),
        MaxDistance(Pass[Reach]) {}

  unsigned pairAll(MachineBasicBlock &Block) {
    SmallVector<MachineInstr *> Single;
    for (MachineInstr &MI : Block)
      if (isCandidate(MI))
        Single.push_back(&MI);
    SmallPtrSet<const MachineInstr *, 16> Gone;
    for (MachineInstr *First : Single) {
      MachineInstr *Second = Gone.contains(First) ? nullptr : partnerOf(*First);
      if (!Second)
        continue;
      Gone.insert({First, Second});
      join(*First, *Second);
    }
    return Gone.size() / 2;
  }

private:
  bool isCandidate(const MachineInstr &MI) const {
    return (MI.getOpcode() == Load || MI.getOpcode() == Store) &&
           (MI.getOperand(Base).isReg() || MI.getOperand(Base).isFI()) &&
           MI.getOperand(Data).getReg().isVirtual() && MI.hasOneMemOperand() &&
           !MI.hasOrderedMemoryRef() && conditionOf(MI) == Always;
  }

  /// Loads meet at the first one's place, and stores at the second one's.
  MachineInstr *partnerOf(MachineInstr &First) {
    SmallVector<const MachineInstr *, 8> Between;
    int Distance = 0;
    for (MachineInstr &Next : instructionsWithoutDebug(
             std::next(First.getIterator()), First.getParent()->instr_end())) {
      if (Next.getOpcode() == First.getOpcode() && isCandidate(Next) &&
          Next.getOperand(Base).isIdenticalTo(First.getOperand(Base)) &&
          std::abs(wordOf(Next) - wordOf(First)) == 1) {
        const auto IsInTheWay = [&](const MachineInstr *Other) {
          return First.mayStore() ? mayConflict(First, *Other, Aliases)
                                  : mayConflict(*Other, Next, Aliases);
        };
        return any_of(Between, IsInTheWay) ? nullptr : &Next;
      }
      if (++Distance > MaxDistance || Next.isCall() || Next.isInlineAsm() ||
          Next.hasUnmodeledSideEffects() || Next.hasOrderedMemoryRef())
        break;
      if (Next.mayLoadOrStore())
        Between.push_back(&Next);
    }
    return nullptr;
  }

  MachineMemOperand *bothOf(const MachineInstr &Low,
                            const MachineInstr &High) const {
    const MachineMemOperand &A = **Low.memoperands_begin();
    const MachineMemOperand &B = **High.memoperands_begin();
    const auto ObjectOf = [](const MachineMemOperand &Word) {
      return std::pair(Word.getValue() ? getUnderlyingObject(Word.getValue())
                                       : nullptr,
                       Word.getPseudoValue());
    };
    // In a large frame, neighbouring locals share a base register.
    if (ObjectOf(A) != ObjectOf(B))
      return T.MF.getMachineMemOperand(MachinePointerInfo(),
                                       A.getFlags() & B.getFlags(),
                                       2 * sizeof(float), A.getAlign());
    return T.MF.getMachineMemOperand(
        A.getPointerInfo(), A.getFlags() & B.getFlags(), 2 * sizeof(float),
        A.getBaseAlign(), A.getAAInfo().merge(B.getAAInfo()));
  }

  void join(MachineInstr &First, MachineInstr &Second) {
    const bool Rises = wordOf(First) < wordOf(Second);
    MachineInstr &Low = Rises ? First : Second;
    MachineInstr &High = Rises ? Second : First;
    const bool Stores = First.mayStore();
    MachineInstr &Place = Stores ? Second : First;
    const auto Build = [&](unsigned Opcode) {
      return BuildMI(*Place.getParent(), Place, Place.getDebugLoc(),
                     T.TII.get(Opcode));
    };
    const Register Both =
        T.MRI.createVirtualRegister(&T.Regs.named("DPR_VFP2"));
    const std::array Halves{std::pair(Low.getOperand(Data), halfIndex(0)),
                            std::pair(High.getOperand(Data), halfIndex(1))};
    if (Stores) {
      const auto Joined = Build(TargetOpcode::REG_SEQUENCE).addDef(Both);
      for (const auto &[Half, Index] : Halves) {
        Joined.addReg(Half.getReg(), {}, Half.getSubReg()).addImm(Index);
        T.MRI.clearKillFlags(Half.getReg());
      }
    }
    Build(T.opcode(Stores ? "VSTRD" : "VLDRD"))
        .addReg(Both, getDefRegState(!Stores))
        .add(Low.getOperand(Base))
        .add(Low.getOperand(Offset))
        .addImm(Always)
        .addReg(0)
        .addMemOperand(bothOf(Low, High));
    if (!Stores)
      for (const auto &[Half, Index] : Halves)
        Build(TargetOpcode::COPY).addDef(Half.getReg()).addReg(Both, {}, Index);
    if (Low.getOperand(Base).isReg())
      T.MRI.clearKillFlags(Low.getOperand(Base).getReg());
    First.eraseFromParent();
    Second.eraseFromParent();
  }

  unsigned halfIndex(unsigned Half) const {
    return T.TRI.getSubRegIndex(T.Regs.at(T.Regs.named("DPR"), 0),
                                T.Regs.at(T.Regs.named("SPR"), Half));
  }

  const Target &T;
  BatchAAResults Aliases;
  unsigned Load;
  unsigned Store;
  int MaxDistance;
};

bool run(Context &Pass) {
  if (Pass.target().Cpu.Neon.DualIssue ||
      Pass.function().getFunction().hasOptSize())
    return false;
  Pairer Joiner(Pass);
  bool Changed = false;
  for (MachineBasicBlock &Block : Pass.function()) {
    const unsigned Pairs = Joiner.pairAll(Block);
    if (Pairs > 0)
      Pass.applied(Block, "Paired",
                   Twine(Pairs) + " pairs of floats take one access each");
    Changed |= Pairs > 0;
  }
  return Changed;
}

const PassInfo Info("cortune-pairs",
                    "Loads and stores adjacent floats as one D register",
                    {&Reach});
const Registration<Info, run, AAResultsWrapperPass> Registered;

} // namespace
} // namespace cortune::machine
