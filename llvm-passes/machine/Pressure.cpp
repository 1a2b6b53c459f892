// cortune-pressure: reorders a block that would spill, to need fewer registers.
//
//   vld1 q0; vld1 q1; vld1 q2        vld1 q0; vadd q8, q0
//   vadd q8, q0                 ->   vld1 q0; vadd q9, q0
//   vadd q9, q1; vadd q10, q2        vld1 q0; vadd q10, q0
//
// LLVM orders a block for latency before it allocates registers, and misjudges
// how many NEON tuples take. This pass ignores latency: cortune-modulo and
// cortune-rename bring the overlap back, as far as the registers really go.
//
// It works from the end of the block upwards, always taking the instruction
// that ends the most values and begins the fewest. It runs on SSA form.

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

/// Slots in use.
struct Load {
  void operator+=(const Load &Other) {
    Vector += Other.Vector;
    Core += Other.Core;
  }
  Load operator-() const { return {-Vector, -Core}; }

  int Vector = 0;
  int Core = 0;
};

struct Node {
  MachineInstr *MI;
  /// Indices of values.
  SmallVector<unsigned, 2> Defs;
  SmallVector<unsigned, 4> Uses;
  /// The nodes that must come earlier.
  SmallVector<unsigned, 4> After;
};

struct Live {
  Load Size;
  /// It is still wanted when the region ends.
  bool Lasts = false;
  SmallVector<unsigned, 2> Readers;
};

/// The values of a run of instructions, and the orders that they allow.
class Flow {
public:
  Flow(const Target &T, ArrayRef<MachineInstr *> Code) : T(T) {
    for (const auto &[Index, MI] : enumerate(Code))
      Positions[MI] = Index;
    for (MachineInstr *MI : Code)
      addNode(*MI);
  }

  /// The most in use at once, with the nodes in \p Order.
  Load peak(ArrayRef<unsigned> Order) const {
    BitVector InUse = lasting();
    Load Now;
    for (const unsigned Value : InUse.set_bits())
      Now += Values[Value].Size;
    Load Peak = Now;
    for (const unsigned Index : reverse(Order)) {
      Now += changeOf(Nodes[Index], InUse);
      step(Nodes[Index], InUse);
      Peak = {std::max(Peak.Vector, Now.Vector), std::max(Peak.Core, Now.Core)};
    }
    return Peak;
  }

  /// \p Bank is the kind of register to spare.
  std::vector<unsigned> frugalOrder(int Load::*Bank, BatchAAResults &Aliases) {
    addHiddenOrders(Aliases);
    std::vector<unsigned> Waiting(Nodes.size());
    for (const Node &N : Nodes)
      for (const unsigned Earlier : N.After)
        ++Waiting[Earlier];
    SmallVector<unsigned> Ready;
    copy_if(seq<unsigned>(Nodes.size()), std::back_inserter(Ready),
            [&](unsigned Index) { return Waiting[Index] == 0; });
    BitVector InUse = lasting();
    std::vector<unsigned> Order;
    while (!Ready.empty()) {
      // Of equals the newest goes first, which finishes what has been begun.
      const auto Best =
          min_element(reverse(Ready), [&](unsigned A, unsigned B) {
            return changeOf(Nodes[A], InUse).*Bank <
                   changeOf(Nodes[B], InUse).*Bank;
          });
      const Node &N = Nodes[Order.emplace_back(*Best)];
      Ready.erase(std::prev(Best.base()));
      step(N, InUse);
      for (const unsigned Earlier : N.After)
        if (--Waiting[Earlier] == 0)
          Ready.push_back(Earlier);
    }
    std::reverse(Order.begin(), Order.end());
    return Order;
  }

private:
  Load sizeOf(Register Reg) const {
    const TargetRegisterClass &Class = *T.MRI.getRegClass(Reg);
    const int Slots =
        static_cast<int>(T.TRI.getRegSizeInBits(Class) / SlotBits);
    return (T.Regs.starts(Class) & VectorSlots) != 0 ? Load{Slots, 0}
                                                     : Load{0, Slots};
  }

  /// A copy of part of a tuple will be that part, and keeps all of it live.
  Register holderOf(Register Reg) const {
    const MachineInstr *Def = T.MRI.getVRegDef(Reg);
    if (!Def || !Def->isCopy() || Def->getOperand(1).getSubReg() == 0 ||
        !Def->getOperand(1).getReg().isVirtual() || sizeOf(Reg).Vector == 0)
      return Reg;
    return holderOf(Def->getOperand(1).getReg());
  }

  bool isUsedElsewhere(Register Reg) const {
    return any_of(
        T.MRI.use_nodbg_instructions(Reg),
        [&](const MachineInstr &MI) { return !Positions.contains(&MI); });
  }

  unsigned valueOf(Register Reg) {
    const Register Holder = holderOf(Reg);
    const auto [Entry, IsNew] = Numbers.try_emplace(Holder, Values.size());
    if (IsNew) {
      const MachineInstr *Def = T.MRI.getVRegDef(Holder);
      const MachineBasicBlock *Block = Positions.begin()->first->getParent();
      Live &Value = Values.emplace_back();
      Value.Size = !Def || Def->isImplicitDef() ? Load() : sizeOf(Holder);
      // What comes from another block may be wanted again, in a loop.
      Value.Lasts =
          !Def || Def->getParent() != Block || isUsedElsewhere(Holder);
    }
    return Entry->second;
  }

  void addNode(MachineInstr &MI) {
    const unsigned Index = Nodes.size();
    Node &N = Nodes.emplace_back(Node{&MI, {}, {}, {}});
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
      Values[Value].Readers.push_back(Index);
    sort(N.After);
  }

  void followReaders(Node &N, unsigned Value) const {
    append_range(N.After, Values[Value].Readers);
  }

  /// Orders the accesses that may overlap, and all that name real registers.
  void addHiddenOrders(BatchAAResults &Aliases) {
    const auto IsReal = [&](const MachineOperand &MO) {
      return MO.isReg() && MO.getReg().isPhysical() &&
             (MO.isDef() || !T.MRI.isReserved(MO.getReg()) ||
              T.Regs.slots(MO.getReg()) == slotBit(FloatFlagsSlot));
    };
    SmallVector<unsigned> Accesses;
    int LastReal = None;
    for (auto [Index, N] : enumerate(Nodes)) {
      const bool NamesReal = any_of(N.MI->operands(), IsReal);
      if (NamesReal && LastReal != None)
        N.After.push_back(LastReal);
      LastReal = NamesReal ? static_cast<int>(Index) : LastReal;
      if (!needsOrder(*N.MI, T.timing(N.MI->getOpcode())))
        continue;
      for (const unsigned Earlier : Accesses)
        if (mayConflict(*Nodes[Earlier].MI, *N.MI, Aliases))
          N.After.push_back(Earlier);
      Accesses.push_back(Index);
    }
  }

  BitVector lasting() const {
    BitVector InUse(Values.size());
    for (const auto &[Index, Value] : enumerate(Values))
      InUse[Index] = Value.Lasts;
    return InUse;
  }

  /// How many more slots are in use before \p N than after it.
  Load changeOf(const Node &N, const BitVector &InUse) const {
    Load Change;
    for (const unsigned Value : N.Defs)
      if (InUse[Value])
        Change += -Values[Value].Size;
    for (const unsigned Value : N.Uses)
      if (!InUse[Value])
        Change += Values[Value].Size;
    return Change;
  }

  static void step(const Node &N, BitVector &InUse) {
    for (const unsigned Value : N.Defs)
      InUse.reset(Value);
    for (const unsigned Value : N.Uses)
      InUse.set(Value);
  }

  const Target &T;
  DenseMap<const MachineInstr *, unsigned> Positions;
  DenseMap<Register, unsigned> Numbers;
  std::vector<Node> Nodes;
  std::vector<Live> Values;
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
  Flow Values(Pass.target(), Code);
  const Load Before = Values.peak(to_vector(seq<unsigned>(Code.size())));
  const bool IsVector = Before.Vector > 2 * Pass[MaxDoubles];
  if (!IsVector && Before.Core <= Pass[MaxCore])
    return false;
  int Load::*const Bank = IsVector ? &Load::Vector : &Load::Core;
  const std::vector<unsigned> Order = Values.frugalOrder(Bank, Aliases);
  const Load After = Values.peak(Order);
  const MachineBasicBlock &Block = *Code.front()->getParent();
  const auto Count = [&](const Load &Peak) {
    return std::to_string(IsVector ? Peak.Vector / 2 : Peak.Core) +
           (IsVector ? " D registers" : " core registers");
  };
  if (After.*Bank >= Before.*Bank ||
      After.Core > std::max(Before.Core, Pass[MaxCore])) {
    Pass.declined(Block, "Crowded",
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
