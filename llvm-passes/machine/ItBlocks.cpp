// cortune-it: lets conditional instructions share their IT instruction.
//
//   it    gt              mov   r3, r0
//   movgt r2, r1     ->   ite   gt
//   mov   r3, r0          movgt r2, r1
//   it    le              movle r3, r1
//   movle r3, r1
//
// One IT covers up to four neighbours with the same or the opposite condition.
// LLVM forms the blocks from whatever order it finds, so this pass first moves
// the instructions in between out of the way. It runs after if-conversion.

#include "machine/common/Graph.h"
#include "machine/common/MachinePass.h"
#include "machine/common/Region.h"

#include <set>

using namespace llvm;

namespace cortune::machine {
namespace {

/// Conditional instructions further apart than this stay apart.
constexpr unsigned MaxRegion = 64;

unsigned countIts(ArrayRef<Operation> Operations, ArrayRef<unsigned> Order) {
  ItState Block;
  unsigned Count = 0;
  for (const unsigned Op : Order) {
    Count += Block.needsIt(Operations[Op].Condition) ? 1 : 0;
    Block.pass(Operations[Op].Condition, Operations[Op].setsFlags());
  }
  return Count;
}

/// The last operation that could share an IT with \p First.
unsigned lastPartner(const Body &Code, unsigned First) {
  unsigned Last = First;
  for (unsigned Op = First + 1;
       Op < Code.size() && !Code.Operations[Op - 1].setsFlags(); ++Op)
    if (shareItBlock(Code.Operations[Op].Condition,
                     Code.Operations[First].Condition))
      Last = Op;
  return Last;
}

/// Keeps to the given order, but carries an open IT block on while it can, and
/// before it opens one runs the plain operations that stand among its members.
std::vector<unsigned> gatherConditionals(const Body &Code,
                                         const Graph &Dependences) {
  std::vector<unsigned> Waiting(Code.size());
  std::set<unsigned> Ready;
  for (unsigned Op = 0; Op < Code.size(); ++Op) {
    Waiting[Op] = Dependences.into(Op).size();
    if (Waiting[Op] == 0)
      Ready.insert(Op);
  }
  const auto ConditionOf = [&](unsigned Op) {
    return Code.Operations[Op].Condition;
  };
  std::vector<unsigned> Order;
  ItState Block;
  while (!Ready.empty()) {
    auto Next = find_if(Ready, [&](unsigned Op) {
      return ConditionOf(Op) != Always && !Block.needsIt(ConditionOf(Op));
    });
    if (Next == Ready.end()) {
      Next = find_if(Ready,
                     [&](unsigned Op) { return ConditionOf(Op) == Always; });
      if (Next == Ready.end() || *Next > lastPartner(Code, *Ready.begin()))
        Next = Ready.begin();
    }
    const unsigned Op = Order.emplace_back(*Next);
    Ready.erase(Next);
    Block.pass(ConditionOf(Op), Code.Operations[Op].setsFlags());
    for (const Edge &E : Dependences.outOf(Op))
      if (--Waiting[E.To] == 0)
        Ready.insert(E.To);
  }
  return Order;
}

/// Returns how many ITs it saved, and how many are left.
std::pair<unsigned, unsigned> gather(const Target &T, Region &Part,
                                     BatchAAResults &Aliases) {
  const ArrayRef<Operation> Operations = Part.operations();
  const unsigned Before =
      countIts(Operations, to_vector(seq<unsigned>(Operations.size())));
  if (Before < 2)
    return {0, 0};
  Body Code = Part.body(Aliases);
  Code.pinRegisters();
  const std::vector<unsigned> Order =
      gatherConditionals(Code, Graph(Code, *Groups::of(Code, T.Regs), {}));
  const unsigned After = countIts(Operations, Order);
  if (After >= Before || !Part.reorder(Order))
    return {0, Before};
  return {Before - After, After};
}

bool run(Context &Pass) {
  const Target &T = Pass.target();
  if (!T.IsThumb)
    return false;
  BatchAAResults Aliases(Pass.get<AAResultsWrapperPass>().getAAResults());
  const auto IsConditional = [](const MachineInstr &MI) {
    return !MI.isTerminator() && conditionOf(MI) != Always;
  };
  for (MachineBasicBlock &Block : T.MF) {
    if (count_if(Block, IsConditional) < 2)
      continue;
    unsigned Saved = 0;
    unsigned Left = 0;
    changeRegions(T, Block, MaxRegion, [&](Region &Part) {
      const auto [SavedHere, LeftHere] = gather(T, Part, Aliases);
      Saved += SavedHere;
      Left += LeftHere;
    });
    if (Saved > 0)
      Pass.applied(Block, "Shared", Twine(Saved) + " IT instructions saved");
    else if (Left > 0)
      Pass.declined(Block, Reason::AlreadyBest,
                    Twine(Left) + " IT blocks stay apart: their conditions "
                                  "differ, or what lies between cannot move");
  }
  return true;
}

const PassInfo Info("cortune-it",
                    "Lets conditional Thumb-2 instructions share an IT", {});
const Registration<Info, run, AAResultsWrapperPass> Registered;

} // namespace
} // namespace cortune::machine
