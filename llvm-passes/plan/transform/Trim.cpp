// Cuts the inner loops of a nest down to the iterations that do anything.
//
//   for (c = 0; c < channels; c++)         first = max(0, -x);
//     for (k = 0; k < taps; k++)           end = min(taps, width - x);
//       if (x + k >= 0 && x + k < width)   for (c = 0; c < channels; c++)
//         sum += in[x + k][c] * w[k][c];     for (k = first; k < end; k++) ...
//
// That is right if:
//  1. an iteration for which such a test fails only counts;
//  2. the test is the same in each iteration of the nest;
//  3. the iterations that pass all tests are one stretch, and not an empty one.
//  This is tested.

#include "plan/transform/Reshape.h"

#include "analysis/Counts.h"
#include "analysis/Loops.h"
#include "plan/emit/Scalar.h"

using namespace llvm;

namespace cortune::plan {
namespace {

struct Border {
  ICmpInst *Compare;
  /// Its value where the iteration does something.
  bool Works;
  CounterTest Test;
};

bool isQuiet(const BasicBlock &Block) {
  return none_of(Block, std::mem_fn(&Instruction::mayHaveSideEffects));
}

/// LLVM freezes a counter when it moves a test on it out of a loop.
Value *thawed(Value *V, const Loop &Inner) {
  auto *Frozen = dyn_cast<FreezeInst>(V);
  return Frozen && Inner.contains(Frozen) ? Frozen->getOperand(0) : V;
}

/// True if going from \p Block straight to the latch changes only counters.
bool skipsAll(BasicBlock &Block, Loop &Inner, const PassContext &Context) {
  BasicBlock *Latch = Inner.getLoopLatch();
  const auto Stays = [&](PHINode &Phi) {
    auto *Next = dyn_cast<PHINode>(Phi.getIncomingValueForBlock(Latch));
    return Next && Next->getParent() == Latch &&
           Next->getIncomingValueForBlock(&Block) == &Phi;
  };
  const auto IsKept = [&](const PHINode &Result) {
    PHINode *Phi = phiUpdatedBy(Result.getIncomingValue(0), Inner);
    return Phi && Stays(*Phi);
  };
  return &Block != Latch && is_contained(successors(&Block), Latch) &&
         isQuiet(Block) && isQuiet(*Latch) &&
         all_of(Inner.getExitBlock()->phis(), IsKept) &&
         all_of(Inner.getHeader()->phis(), [&](PHINode &Phi) {
           return Stays(Phi) || stepOf(Phi, Inner, Context);
         });
}

SmallVector<Border> bordersOf(Loop &Inner, Loop &Nest,
                              const PassContext &Context) {
  SmallVector<Border> Found;
  const SCEV *Repeats =
      Inner.getExitingBlock() == Inner.getLoopLatch() && Inner.getExitBlock()
          ? repeatsOf(Inner, Context)
          : nullptr;
  if (!Repeats || !isKnownBefore(Repeats, Nest, Context))
    return Found;
  for (BasicBlock *Block = Inner.getHeader();
       Block && skipsAll(*Block, Inner, Context);) {
    auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
    if (!Branch || Branch->isUnconditional())
      break;
    const bool Works = Branch->getSuccessor(1) == Inner.getLoopLatch();
    for (Value *Part : partsOf(Branch->getCondition(), Works)) {
      auto *Compare = dyn_cast<ICmpInst>(Part);
      if (!Compare || !Inner.contains(Compare) ||
          !Compare->getOperand(0)->getType()->isIntegerTy(WordBits))
        continue;
      const auto Test = CounterTest::of(
          Works ? Compare->getPredicate() : Compare->getInversePredicate(),
          thawed(Compare->getOperand(0), Inner),
          thawed(Compare->getOperand(1), Inner), Inner,
          Context.get<ScalarEvolutionAnalysis>());
      if (Test && Test->isBorder() &&
          isKnownBefore(Test->Start, Nest, Context) &&
          isKnownBefore(Test->Limit, Nest, Context))
        Found.push_back({Compare, Works, *Test});
    }
    Block = Branch->getSuccessor(Works ? 0 : 1);
    if (!Block->getSinglePredecessor())
      break;
  }
  return Found;
}

/// Emits at the builder's place whether that is right.
Value *trim(Loop &Inner, ArrayRef<Border> Borders, IRBuilder<> &Builder,
            const PassContext &Context) {
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const auto Expanded = [&](const SCEV *S) {
    return Builder.CreateFreeze(
        SCEVExpander(Evolution, "trim")
            .expandCodeFor(S, nullptr, Builder.GetInsertPoint()));
  };
  SmallVector<std::pair<Value *, Value *>> Ends;
  for (const Border &Each : Borders)
    Ends.emplace_back(Expanded(Each.Test.Start), Expanded(Each.Test.Limit));
  // For how long, from iteration From on, all tests hold or some test fails.
  const auto Stretch = [&](Value *From, bool Passes) {
    Value *Length = Builder.getInt32(Passes ? UINT32_MAX : 0);
    for (const auto &[Each, End] : zip_equal(Borders, Ends))
      Length = Builder.CreateBinaryIntrinsic(
          Passes ? Intrinsic::umin : Intrinsic::umax, Length,
          (Passes ? Each.Test : Each.Test.inverse())
              .emitLifetime(Builder,
                            advanced(Builder, End.first,
                                     Builder.getInt32(Each.Test.Step), From),
                            End.second));
    return Length;
  };
  Value *Trips = Builder.CreateAdd(Expanded(repeatsOf(Inner, Context)),
                                   Builder.getInt32(1));
  Value *First = Stretch(Builder.getInt32(0), false);
  Value *Left =
      Builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, Trips, First);
  Value *Run = Builder.CreateBinaryIntrinsic(Intrinsic::umin, Left,
                                             Stretch(First, true));
  Value *Holds = Builder.CreateAnd(
      Builder.CreateIsNotNull(Run),
      Builder.CreateICmpUGE(Stretch(Builder.CreateAdd(First, Run), false),
                            Builder.CreateSub(Left, Run)));

  BasicBlock *Entry = Inner.getLoopPreheader();
  SmallVector<std::pair<PHINode *, Value *>> Counters;
  for (PHINode &Phi : Inner.getHeader()->phis())
    if (const SCEV *Step = stepOf(Phi, Inner, Context))
      Counters.emplace_back(
          &Phi, SCEVExpander(Evolution, "trim")
                    .expandCodeFor(Step, nullptr, Entry->getTerminator()));
  IRBuilder<> Before(Entry->getTerminator());
  for (const auto &[Phi, Step] : Counters)
    Phi->setIncomingValueForBlock(
        Entry,
        advanced(Before, Phi->getIncomingValueForBlock(Entry), Step, First));
  endAfter(Inner, Run);
  for (const Border &Each : Borders) {
    Each.Compare->replaceAllUsesWith(Builder.getInt1(Each.Works));
    // The source branched on it before it was frozen.
    for (Value *Operand : to_vector(Each.Compare->operand_values()))
      if (Value *Counter = thawed(Operand, Inner); Counter != Operand)
        Operand->replaceAllUsesWith(Counter);
  }
  Evolution.forgetTopmostLoop(&Inner);
  return Holds;
}

bool suits(Loop &Nest, const PassContext &Context) {
  return any_of(drop_begin(Nest.getLoopsInPreorder()), [&](Loop *Inner) {
    return !bordersOf(*Inner, Nest, Context).empty();
  });
}

Value *apply(Loop &Nest, Instruction &Place, const PassContext &Context) {
  IRBuilder<> Builder(&Place);
  Value *Holds = Builder.getTrue();
  const auto Loops = Nest.getLoopsInPreorder();
  for (Loop *Inner : drop_begin(Loops))
    if (const auto Borders = bordersOf(*Inner, Nest, Context); !Borders.empty())
      Holds = Builder.CreateAnd(trim(*Inner, Borders, Builder, Context), Holds);
  simplifyBlocksOf(Nest);
  return Holds;
}

} // namespace

const Narrowing Trim{"its inner loops skip the iterations that do nothing",
                     TrimmedMark, suits, apply};

} // namespace cortune::plan
