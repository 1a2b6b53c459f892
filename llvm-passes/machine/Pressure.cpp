// cortune-pressure: reorders a block that would spill, to need fewer registers.
//
//   vld1 q0; vld1 q1; vld1 q2        vld1 q0; vadd q8, q0
//   vadd q8, q0                 ->   vld1 q0; vadd q9, q0
//   vadd q9, q1; vadd q10, q2        vld1 q0; vadd q10, q0
//
// LLVM orders a block for latency before it allocates registers, and misjudges
// how many NEON tuples take. This pass ignores latency: cortune-modulo and
// cortune-rename bring the overlap back, as far as the registers really go.
// It runs on SSA form.

#include "machine/common/Frugal.h"
#include "machine/common/MachinePass.h"
#include "machine/common/Memory.h"

using namespace llvm;

namespace cortune::machine {
namespace {

constexpr Parameter MaxDoubles{"max-doubles", 24, 0, 32,
                               "Most D registers in use that need no action"};
constexpr Parameter MaxCore{"max-core", 14, 0, 64,
                            "Most core registers in use that need no action"};
constexpr Parameter MaxRegion{"max-region", 1024, 2, 8192,
                              "Most instructions that are ordered at a time"};

/// Fewer instructions cannot be put in a much better order.
constexpr unsigned MinRegion = 16;
constexpr unsigned SlotBits = 32;

/// Finds the values of a run of instructions, and the orders that they allow.
class FlowBuilder {
public:
  FlowBuilder(const Target &T, ArrayRef<MachineInstr *> Code)
      : T(T), Code(Code) {
    for (const auto &[Index, MI] : enumerate(Code))
      Positions[MI] = Index;
    for (MachineInstr *MI : Code)
      addNode(*MI);
  }

  /// Orders the accesses that may overlap, and all that name real registers.
  void addHiddenOrders(BatchAAResults &Aliases) {
    SmallVector<unsigned> Accesses;
    int LastReal = None;
    for (auto [Index, MI, Node] : enumerate(Code, Flow.Nodes)) {
      if (namesRealRegister(*MI)) {
        if (LastReal != None)
          Node.After.push_back(LastReal);
        LastReal = static_cast<int>(Index);
      }
      if (!needsOrder(*MI, T.timing(MI->getOpcode())))
        continue;
      for (const unsigned Earlier : Accesses)
        if (mayConflict(*Code[Earlier], *MI, Aliases))
          Node.After.push_back(Earlier);
      Accesses.push_back(Index);
    }
  }

  Dataflow Flow;

private:
  bool namesRealRegister(const MachineInstr &MI) const {
    return any_of(MI.operands(), [&](const MachineOperand &MO) {
      return MO.isReg() && MO.getReg().isPhysical() &&
             (MO.isDef() || !T.MRI.isReserved(MO.getReg()) ||
              T.Regs.slots(MO.getReg()) == slotBit(FloatFlagsSlot));
    });
  }

  Demand sizeOf(Register Reg) const {
    const TargetRegisterClass &Class = *T.MRI.getRegClass(Reg);
    const int Slots =
        static_cast<int>(T.TRI.getRegSizeInBits(Class) / SlotBits);
    return (T.Regs.starts(Class) & VectorSlots) != 0 ? Demand{Slots, 0}
                                                     : Demand{0, Slots};
  }

  /// A copy of part of a tuple will be that part, and keeps all of it live.
  Register holderOf(Register Reg) const {
    const MachineInstr *Def = T.MRI.getVRegDef(Reg);
    if (!Def || !Def->isCopy() || Def->getOperand(1).getSubReg() == 0 ||
        !Def->getOperand(1).getReg().isVirtual() || sizeOf(Reg).Vector == 0)
      return Reg;
    return holderOf(Def->getOperand(1).getReg());
  }

  /// The allocator builds a small constant anew, rather than hold it.
  bool isRebuilt(const MachineInstr &Def) const {
    return Def.getParent() != Code.front()->getParent() &&
           Def.isMoveImmediate() && Def.isAsCheapAsAMove() &&
           sizeOf(Def.getOperand(0).getReg()).Vector == 0;
  }

  bool isUsedElsewhere(Register Reg) const {
    return any_of(
        T.MRI.use_nodbg_instructions(Reg),
        [&](const MachineInstr &MI) { return !Positions.contains(&MI); });
  }

  unsigned valueOf(Register Reg) {
    const Register Holder = holderOf(Reg);
    const auto [Entry, IsNew] = Numbers.try_emplace(Holder, Flow.Values.size());
    if (IsNew) {
      const MachineInstr *Def = T.MRI.getVRegDef(Holder);
      const MachineBasicBlock *Block = Code.front()->getParent();
      Readers.emplace_back();
      Dataflow::Value &Value = Flow.Values.emplace_back();
      Value.Size = !Def || Def->isImplicitDef() || isRebuilt(*Def)
                       ? Demand()
                       : sizeOf(Holder);
      // What comes from another block may be wanted again, in a loop.
      Value.Lasts =
          !Def || Def->getParent() != Block || isUsedElsewhere(Holder);
    }
    return Entry->second;
  }

  void addNode(MachineInstr &MI) {
    const unsigned Index = Flow.Nodes.size();
    Dataflow::Node &N = Flow.Nodes.emplace_back();
    for (const MachineOperand &Use : MI.all_uses()) {
      if (!Use.getReg().isVirtual())
        continue;
      const unsigned Value = valueOf(Use.getReg());
      if (const auto Def = Positions.find(T.MRI.getVRegDef(Use.getReg()));
          Def != Positions.end())
        N.After.push_back(Def->second);
      // To overwrite a value before its other readers would take a copy.
      if (Use.isTied() && holderOf(Use.getReg()) == Use.getReg())
        followReaders(N, Value);
      if (!is_contained(N.Uses, Value))
        N.Uses.push_back(Value);
    }
    for (const MachineOperand &Def : MI.all_defs())
      if (Def.getReg().isVirtual() && holderOf(Def.getReg()) == Def.getReg()) {
        N.Defs.push_back(valueOf(Def.getReg()));
        for (const MachineInstr &User :
             T.MRI.use_nodbg_instructions(Def.getReg()))
          if (User.isPHI() && User.getParent() == MI.getParent())
            followReaders(N, valueOf(User.getOperand(0).getReg()));
      }
    for (const unsigned Value : N.Uses)
      Readers[Value].push_back(Index);
    sort(N.After);
  }

  void followReaders(Dataflow::Node &N, unsigned Value) const {
    append_range(N.After, Readers[Value]);
  }

  const Target &T;
  ArrayRef<MachineInstr *> Code;
  DenseMap<const MachineInstr *, unsigned> Positions;
  DenseMap<Register, unsigned> Numbers;
  /// The nodes so far that read each value.
  std::vector<SmallVector<unsigned, 2>> Readers;
};

/// Debug values follow the instruction that computes them.
void reorder(const Target &T, ArrayRef<MachineInstr *> Code,
             ArrayRef<unsigned> Order) {
  MachineBasicBlock &Block = *Code.back()->getParent();
  const auto End = std::next(Code.back()->getIterator());
  DenseMap<const MachineInstr *, SmallVector<MachineInstr *, 1>> Followers;
  for (MachineInstr &MI : make_range(Code.front()->getIterator(), End))
    if (MI.isNonListDebugValue() && MI.getDebugOperand(0).isReg() &&
        MI.getDebugOperand(0).getReg().isVirtual())
      Followers[T.MRI.getVRegDef(MI.getDebugOperand(0).getReg())].push_back(
          &MI);
    else if (MI.isDebugValueList())
      MI.setDebugValueUndef();
  for (const unsigned Index : Order) {
    Block.splice(End, &Block, Code[Index]);
    for (const MachineOperand &Use : Code[Index]->all_uses())
      if (Use.getReg().isVirtual())
        T.MRI.clearKillFlags(Use.getReg());
    for (MachineInstr *Debug : Followers.lookup(Code[Index]))
      Block.splice(End, &Block, Debug);
  }
}

bool relieve(const Context &Pass, ArrayRef<MachineInstr *> Code,
             BatchAAResults &Aliases) {
  if (Code.size() < MinRegion)
    return false;
  FlowBuilder Builder(Pass.target(), Code);
  const Dataflow &Flow = Builder.Flow;
  const Demand Before = Flow.peakAsGiven();
  const bool IsVector = Before.Vector > 2 * Pass[MaxDoubles];
  // To spare core registers is not worth putting slow floating point in a row.
  if (!IsVector && (Before.Core <= Pass[MaxCore] || Before.Vector > 0))
    return false;
  const Dataflow::Bank Bank = IsVector ? &Demand::Vector : &Demand::Core;
  Builder.addHiddenOrders(Aliases);
  const std::vector<unsigned> Order = Flow.frugalOrder(Bank);
  const Demand After = Flow.peak(Order);
  const MachineBasicBlock &Block = *Code.front()->getParent();
  const auto Count = [&](const Demand &Peak) {
    return std::to_string(IsVector ? Peak.Vector / 2 : Peak.Core) +
           (IsVector ? " D registers" : " core registers");
  };
  if (After.*Bank >= Before.*Bank ||
      After.Core > std::max(Before.Core, Pass[MaxCore])) {
    Pass.declined(Block, Reason::Registers,
                  "no order was found that needs fewer than " + Count(Before));
    return false;
  }
  reorder(Pass.target(), Code, Order);
  Pass.applied(Block, "Relieved",
               "block reordered to need " + Count(After) + ", not " +
                   Count(Before));
  return true;
}

bool run(Context &Pass) {
  const Target &T = Pass.target();
  BatchAAResults Aliases(Pass.get<AAResultsWrapperPass>().getAAResults());
  bool Changed = false;
  for (MachineBasicBlock &Block : T.MF) {
    SmallVector<SmallVector<MachineInstr *>, 1> Regions(1);
    for (MachineInstr &MI :
         instructionsWithoutDebug(Block.begin(), Block.end())) {
      const bool Stays =
          !MI.isRegSequence() && !MI.isInsertSubreg() && isBarrier(T, MI);
      if ((Stays && !Regions.back().empty()) ||
          std::ssize(Regions.back()) == Pass[MaxRegion])
        Regions.emplace_back();
      if (!Stays)
        Regions.back().push_back(&MI);
    }
    for (const auto &Code : Regions)
      Changed |= relieve(Pass, Code, Aliases);
  }
  return Changed;
}

const PassInfo
    Info("cortune-pressure",
         "Reorders a block that would spill, to need fewer registers",
         {&MaxDoubles, &MaxCore, &MaxRegion});
const Registration<Info, run, AAResultsWrapperPass> Registered;

} // namespace
} // namespace cortune::machine
