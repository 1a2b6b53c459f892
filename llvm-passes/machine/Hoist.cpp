// cortune-hoist: fills a block's idle cycles from the block that follows it.
//
//   ldr r0, [r1]            ldr r0, [r1]
//   cmp r0, #0              add r2, r3, #4
//   beq 1f             ->   cmp r0, #0
//   add r2, r3, #4          beq 1f
//
// Branchy code spends much of its time waiting for a load in a block that has
// nothing else to do. Integer arithmetic from the likelier successor runs there
// for free, if the other successor does not need the register that it writes.
// Of loads only those from the function's own stack frame move, which cannot
// fault; floating point never does.

#include "machine/common/Arrangement.h"
#include "machine/common/MachinePass.h"
#include "llvm/CodeGen/LivePhysRegs.h"

using namespace llvm;

namespace cortune::machine {
namespace {

constexpr Parameter MinOdds{"min-odds", 30, 0, 100,
                            "Least likelihood of a successor, in percent"};

/// Instructions looked at on either side of the branch.
constexpr unsigned Window = 12;
constexpr unsigned Percent = 100;

struct Footprint {
  void add(const Operation &Op) {
    for (const Operand &Side : Op.Operands)
      (Side.IsDef ? Writes : Reads) |= Side.Slots;
    Stores |= Op.MI->mayStore();
  }

  SlotMask Reads = 0;
  SlotMask Writes = 0;
  bool Stores = false;
};

class Hoister {
public:
  Hoister(const Target &T, MachineBasicBlock &Block, BatchAAResults &Aliases)
      : T(T), Block(Block), Aliases(Aliases),
        Branch(*Block.getFirstTerminator()) {}

  /// False if the block's last instructions leave no slot idle.
  bool measure() {
    auto Begin = Branch.getIterator();
    for (unsigned Count = 0; Count < Window && Begin != Block.instr_begin() &&
                             !isBarrier(T, *std::prev(Begin));)
      Count += (--Begin)->isMetaInstruction() ? 0 : 1;
    const auto Waits = [&](const MachineInstr &MI) {
      const Timing *Time = T.timing(MI.getOpcode());
      return Time && Time->Result > T.Cpu.Alu.Result;
    };
    if (none_of(make_range(Begin, Branch.getIterator()), Waits))
      return false;
    for (MachineInstr &MI : make_range(Begin, Branch.getIterator()))
      describe(T, MI, Tail);
    Cycles = cyclesOf(Tail);
    return hasIdleSlot();
  }

  /// Returns how many instructions moved up from \p From.
  unsigned hoist(MachineBasicBlock &From) {
    SlotMask Needed = 0;
    for (const MachineBasicBlock *Other : Block.successors())
      Needed |= Other == &From ? 0 : neededBy(*Other);
    Footprint Passed;
    unsigned Moved = 0;
    unsigned Seen = 0;
    for (MachineInstr &MI : make_early_inc_range(From)) {
      if (MI.isDebugInstr())
        continue;
      if (MI.isMetaInstruction() || isBarrier(T, MI) || ++Seen > Window ||
          !hasIdleSlot())
        break;
      std::vector<Operation> Longer = Tail;
      describe(T, MI, Longer);
      if (mayPass(Longer.back(), Passed, Needed) &&
          cyclesOf(Longer) <= Cycles) {
        moveUp(Longer.back(), From);
        Tail = std::move(Longer);
        ++Moved;
      } else {
        Passed.add(Longer.back());
      }
    }
    if (Moved > 0) {
      T.repairLiveness(From);
      T.repairLiveness(Block);
    }
    return Moved;
  }

private:
  /// This includes the callee-saved registers that the function never saves.
  SlotMask neededBy(const MachineBasicBlock &Other) const {
    LivePhysRegs Live(T.TRI);
    Live.addLiveIns(Other);
    return T.slotsOf(Live);
  }

  bool hasIdleSlot() const {
    return std::ssize(Tail) + 1 < std::int64_t{Cycles} * T.Cpu.IssueWidth;
  }

  int cyclesOf(std::vector<Operation> Operations) {
    describe(T, Branch, Operations);
    std::vector<MemoryOrder> Orders = orderInBlock(Operations, Aliases);
    return InPlace::of(
               T, Body::ofBlock(std::move(Operations), std::move(Orders), 0))
        .Cycles;
  }

  bool mayPass(const Operation &Op, const Footprint &Passed,
               SlotMask Needed) const {
    const bool IsReload = Op.Time.Pipe == Unit::Load && !Passed.Stores &&
                          !Op.MI->hasOrderedMemoryRef() && Op.SpillSlot;
    if (Op.Condition != Always || Op.MI->hasUnmodeledSideEffects() ||
        Op.MI->isNotDuplicable() || (Op.Time.Pipe != Unit::Alu && !IsReload))
      return false;
    Footprint Own;
    Own.add(Op);
    return (Own.Writes &
            (~CoreSlots | Needed | Passed.Reads | Passed.Writes)) == 0 &&
           (Own.Reads & Passed.Writes) == 0;
  }

  void moveUp(const Operation &Op, MachineBasicBlock &From) {
    Block.splice(Branch.getIterator(), &From, Op.MI);
    // A profile would count its line as often as this block.
    if (T.MF.getFunction().shouldEmitDebugInfoForProfiling())
      Op.MI->setDebugLoc({});
    for (const Operand &Side : Op.Operands)
      if (Side.IsDef && !From.isLiveIn(Side.Reg))
        From.addLiveIn(Side.Reg);
  }

  const Target &T;
  MachineBasicBlock &Block;
  BatchAAResults &Aliases;
  MachineInstr &Branch;
  std::vector<Operation> Tail;
  int Cycles = 0;
};

/// The successors that only \p Block leads to, the likelier first.
SmallVector<MachineBasicBlock *, 2> sourcesFor(const Context &Pass,
                                               MachineBasicBlock &Block) {
  SmallVector<MachineBasicBlock *, 2> Sources;
  for (auto Next = Block.succ_begin(); Next != Block.succ_end(); ++Next) {
    const BranchProbability Odds = Block.getSuccProbability(Next);
    if (Odds < BranchProbability(Pass[MinOdds], Percent) ||
        (*Next)->pred_size() != 1 || (*Next)->isEHPad() ||
        (*Next)->hasAddressTaken() || any_of(**Next, isScheduled))
      continue;
    const bool IsLikelier = Odds > Odds.getCompl();
    Sources.insert(IsLikelier ? Sources.begin() : Sources.end(), *Next);
  }
  return Sources;
}

bool endsInPlainBranch(const Target &T, MachineBasicBlock &Block) {
  MachineBasicBlock *Taken = nullptr;
  MachineBasicBlock *Other = nullptr;
  SmallVector<MachineOperand, 2> Condition;
  return Block.succ_size() == 2 &&
         !T.TII.analyzeBranch(Block, Taken, Other, Condition) &&
         !Condition.empty() &&
         Block.getFirstTerminator()->isConditionalBranch();
}

bool run(Context &Pass) {
  const Target &T = Pass.target();
  BatchAAResults Aliases(Pass.get<AAResultsWrapperPass>().getAAResults());
  bool Changed = false;
  for (MachineBasicBlock &Block : T.MF) {
    if (!endsInPlainBranch(T, Block) || any_of(Block, isScheduled))
      continue;
    const auto Sources = sourcesFor(Pass, Block);
    Hoister Filler(T, Block, Aliases);
    if (Sources.empty() || !Filler.measure())
      continue;
    unsigned Moved = 0;
    for (MachineBasicBlock *From : Sources)
      Moved += Filler.hoist(*From);
    if (Moved > 0)
      Pass.applied(Block, "Hoisted",
                   Twine(Moved) +
                       " instructions fill idle cycles before a branch");
    else
      Pass.declined(
          Block, Reason::AlreadyBest,
          "nothing after the branch can fill the idle cycles before it");
    Changed |= Moved > 0;
  }
  return Changed;
}

const PassInfo Info("cortune-hoist",
                    "Fills a block's idle cycles from the block that follows",
                    {&MinOdds});
const Registration<Info, run, AAResultsWrapperPass> Registered;

} // namespace
} // namespace cortune::machine
