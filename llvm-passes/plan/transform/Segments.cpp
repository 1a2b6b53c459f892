// Runs a loop in segments, within which its tests on counters stand still.
//
//   for (x = 0; x < n; x++)
//     y[x] = in[max(x - 1, 0)] + ring[x & 63];
//
// At the head of each segment, the counters tell for how long all tests keep
// their usual outcome and no ring wraps around. A copy without them takes those
// iterations. The loop itself takes the edges, unless it does nothing there,
// and the last iteration.
//
// A loop with a mask such as `-(i < secret)` stays whole, since the time of its
// segments would show the limit.

#include "plan/transform/Reshape.h"

#include "analysis/Counts.h"
#include "analysis/Loops.h"
#include "plan/emit/Scalar.h"
#include "llvm/Analysis/LoopIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune::plan {

using namespace PatternMatch;

namespace {

/// Shorter periods are unrolled.
constexpr unsigned SmallestRing = 16;
/// Shorter loops are not worth looking at their tests.
constexpr unsigned FewestTrips = 16;
constexpr unsigned MostTests = 24;
/// Finding the lengths of two or three segments, and changing between them.
constexpr int SetUpCycles = 100;
/// What seems an edge may be much of the loop, as with `i < symbol`.
constexpr double EdgeShare = 0.125;

/// `Left Relation Right` is to hold in the segment, which gives an instruction
/// the value Outcome.
struct Choice {
  /// Null for the difference of the two.
  Value *Outcome;
  CmpInst::Predicate Relation;
  Value *Left;
  Value *Right;
};

/// The outcome that \p Test seems to have away from the edges of the data.
std::optional<bool> usualOutcome(ICmpInst &Test, const Loop &L,
                                 const PassContext &Context) {
  const auto &Tree = Context.get<DominatorTreeAnalysis>();
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const auto StepOf = [&](Value *V) {
    const auto *Counter = V->getType()->isIntegerTy()
                              ? dyn_cast<SCEVAddRecExpr>(Evolution.getSCEV(V))
                              : nullptr;
    return Counter ? Counter->getOperand(1) : nullptr;
  };
  const auto IsArm = [&](const BasicBlock *Block) {
    return !Tree.dominates(Block, L.getLoopLatch()) &&
           (Block->getSinglePredecessor() || L.isInnermost());
  };
  const auto TouchesMemory = [&](const BasicBlock *Block) {
    return IsArm(Block) &&
           any_of(*Block, std::mem_fn(&Instruction::mayReadOrWriteMemory));
  };
  for (User *Reader : Test.users()) {
    if (auto *Branch = dyn_cast<BranchInst>(Reader);
        Branch && (L.isLoopExiting(Branch->getParent()) ||
                   any_of(L, [&](const Loop *Inner) {
                     return Inner->getLoopLatch() == Branch->getParent();
                   })))
      return std::nullopt;
  }
  if (Test.isEquality())
    return Test.getPredicate() == CmpInst::ICMP_NE;
  for (User *Reader : Test.users()) {
    if (match(Reader, m_LogicalAnd()) || match(Reader, m_LogicalOr()))
      return match(Reader, m_LogicalAnd());
    if (auto *Branch = dyn_cast<BranchInst>(Reader)) {
      const BasicBlock *IfTrue = Branch->getSuccessor(0);
      const BasicBlock *IfFalse = Branch->getSuccessor(1);
      // Both halves would want to be fast.
      if (TouchesMemory(IfTrue) && TouchesMemory(IfFalse) &&
          IfTrue->getSinglePredecessor() && IfFalse->getSinglePredecessor())
        return std::nullopt;
      if (TouchesMemory(IfTrue) && TouchesMemory(IfFalse))
        return !is_contained(successors(IfFalse), IfTrue);
      return TouchesMemory(IfTrue) ||
             (!TouchesMemory(IfFalse) && IfTrue->getSinglePredecessor());
    }
    // Beyond an edge an index stands still, or runs back as in a mirror.
    if (auto *Select = dyn_cast<SelectInst>(Reader)) {
      const SCEV *Step = StepOf(Test.getOperand(0));
      return !L.isLoopInvariant(Select->getTrueValue()) &&
             (L.isLoopInvariant(Select->getFalseValue()) ||
              Select->getTrueValue() == Test.getOperand(0) ||
              (Step && StepOf(Select->getTrueValue()) == Step &&
               StepOf(Select->getFalseValue()) ==
                   Evolution.getNegativeSCEV(Step)));
    }
  }
  return std::nullopt;
}

/// The size of the ring within which \p I keeps its first operand, or null.
Value *ringSizeOf(Instruction &I, const Loop &L) {
  if (!I.getType()->isIntegerTy(WordBits) || !isa<BinaryOperator>(I) ||
      !L.isLoopInvariant(I.getOperand(1)))
    return nullptr;
  const APInt *Size = nullptr;
  const bool IsFixed = match(I.getOperand(1), m_APInt(Size));
  if (I.getOpcode() == Instruction::And)
    return !IsFixed || (Size->isMask() && Size->uge(SmallestRing - 1))
               ? I.getOperand(1)
               : nullptr;
  return I.isIntDivRem() && match(&I, m_IRem(m_Value(), m_Value())) &&
                 (!IsFixed || Size->sge(SmallestRing))
             ? I.getOperand(1)
             : nullptr;
}

/// If \p Phi counts but for a wrap-around, its next value without that.
Instruction *unwrappedNext(PHINode &Phi, const Loop &L) {
  auto *Next =
      dyn_cast<Instruction>(Phi.getIncomingValueForBlock(L.getLoopLatch()));
  const auto Steps = [&](Value *V) {
    auto *Step = dyn_cast<Instruction>(V);
    return isa_and_nonnull<GetElementPtrInst, BinaryOperator>(Step) &&
           (isa<GetElementPtrInst>(Step) ||
            Step->getOpcode() == Instruction::Add) &&
           Step->getNumOperands() == 2 && Step->getOperand(0) == &Phi &&
           isa<ConstantInt>(Step->getOperand(1));
  };
  if (!Next || !L.contains(Next))
    return nullptr;
  if (ringSizeOf(*Next, L) && Steps(Next->getOperand(0)))
    return cast<Instruction>(Next->getOperand(0));
  if (!isa<SelectInst>(Next) || !isa<ICmpInst>(Next->getOperand(0)))
    return nullptr;
  const auto &Test = *cast<ICmpInst>(Next->getOperand(0));
  for (Value *Arm : drop_begin(Next->operand_values()))
    if (Steps(Arm) && any_of(std::array{0, 1}, [&](unsigned Side) {
          return is_contained<std::initializer_list<Value *>>(
                     {Arm, &Phi}, Test.getOperand(Side)) &&
                 L.isLoopInvariant(Test.getOperand(1 - Side));
        }))
      return cast<Instruction>(Arm);
  return nullptr;
}

class Segmenter {
public:
  Segmenter(Loop &L, const PassContext &Context)
      : L(L), Evolution(Context.get<ScalarEvolutionAnalysis>()),
        Loops(Context.get<LoopAnalysis>()) {
    for (BasicBlock *Block : L.blocks())
      for (Instruction &I : *Block)
        if (auto *Test = dyn_cast<ICmpInst>(&I))
          UsualOutcomes[Test] = usualOutcome(*Test, L, Context);
  }

  bool findsAny();
  /// Folds what stands still in the loop, and emits before \p Place for how
  /// many iterations that is right.
  void fold(Instruction &Place);

  Value *Run = nullptr;
  /// For so many iterations some test certainly has its other outcome.
  Value *Edge = nullptr;
  /// The same, for the tests without which an iteration does nothing.
  Value *Idle = nullptr;

private:
  const SCEVAddRecExpr *counterOf(Value *V) const;
  std::optional<Choice> choiceOf(Instruction &I) const;
  bool isRing(Instruction &I) const;
  SmallPtrSet<const Value *, 4> idleTests() const;
  void require(const Choice &Made, bool IsIdleOtherwise);
  void unwrap(Instruction &Ring, bool IsNextOfPhi);
  Value *expand(const SCEV *S);
  void combine(Value *&Total, Intrinsic::ID How, Value *Count);

  Loop &L;
  ScalarEvolution &Evolution;
  LoopInfo &Loops;
  /// As they seem before any is folded.
  DenseMap<const ICmpInst *, std::optional<bool>> UsualOutcomes;
  IRBuilder<> Builder{L.getHeader()->getContext()};
};

/// \p V as a counter of the loop, or of an inner one that starts from such.
const SCEVAddRecExpr *Segmenter::counterOf(Value *V) const {
  if (!V->getType()->isIntegerTy(WordBits) && !V->getType()->isPointerTy())
    return nullptr;
  const auto *Counter = dyn_cast<SCEVAddRecExpr>(Evolution.getSCEV(V));
  const auto Steps = [&](const SCEVAddRecExpr *Each) {
    const auto *Step =
        Each ? dyn_cast<SCEVConstant>(Each->getStepRecurrence(Evolution))
             : nullptr;
    return Step && Step->getAPInt().isSignedIntN(WordBits / 2);
  };
  if (!Counter || !Counter->isAffine() || !L.contains(Counter->getLoop()))
    return nullptr;
  const SCEVExpander Expander(Evolution, "");
  const auto IsKnown = [&](const SCEV *S) {
    return !isa<SCEVCouldNotCompute>(S) && Evolution.isLoopInvariant(S, &L) &&
           Expander.isSafeToExpandAt(S, L.getLoopPreheader()->getTerminator());
  };
  if (Counter->getLoop() == &L)
    return Steps(Counter) && IsKnown(Counter->getStart()) ? Counter : nullptr;
  const auto *Outer = dyn_cast<SCEVAddRecExpr>(Counter->getStart());
  const SCEV *Repeats = Evolution.getBackedgeTakenCount(Counter->getLoop());
  return Steps(Outer) && Outer->getLoop() == &L && IsKnown(Outer->getStart()) &&
                 IsKnown(Counter->getOperand(1)) && IsKnown(Repeats) &&
                 Repeats->getType()->isIntegerTy(WordBits)
             ? Counter
             : nullptr;
}

std::optional<Choice> Segmenter::choiceOf(Instruction &I) const {
  if (Value *Counter = nullptr, *Less = nullptr;
      match(&I, m_Intrinsic<Intrinsic::usub_sat>(m_Value(Counter),
                                                 m_Value(Less))) &&
      counterOf(Counter) && L.isLoopInvariant(Less))
    return Choice{nullptr, CmpInst::ICMP_UGE, Counter, Less};
  if (!isa<ICmpInst, MinMaxIntrinsic>(I))
    return std::nullopt;
  Value *Left = I.getOperand(0);
  Value *Right = I.getOperand(1);
  const bool IsSwapped = L.isLoopInvariant(Left);
  if (IsSwapped)
    std::swap(Left, Right);
  if (!counterOf(Left) || !L.isLoopInvariant(Right))
    return std::nullopt;
  if (const auto *Clamp = dyn_cast<MinMaxIntrinsic>(&I))
    return Choice{Left, CmpInst::getNonStrictPredicate(Clamp->getPredicate()),
                  Left, Right};
  auto &Test = cast<ICmpInst>(I);
  const std::optional<bool> Usual = UsualOutcomes.lookup(&Test);
  if (!Usual)
    return std::nullopt;
  const CmpInst::Predicate Relation =
      *Usual ? Test.getPredicate() : Test.getInversePredicate();
  return Choice{ConstantInt::getBool(I.getContext(), *Usual),
                IsSwapped ? CmpInst::getSwappedPredicate(Relation) : Relation,
                Left, Right};
}

bool Segmenter::isRing(Instruction &I) const {
  const SCEVAddRecExpr *Counter =
      ringSizeOf(I, L) ? counterOf(I.getOperand(0)) : nullptr;
  return Counter && Counter->getLoop() == &L;
}

bool Segmenter::findsAny() {
  // The mask of a ring is looked for on the right.
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (I.getOpcode() == Instruction::And &&
          L.isLoopInvariant(I.getOperand(0)) &&
          !L.isLoopInvariant(I.getOperand(1)))
        cast<BinaryOperator>(I).swapOperands();
  unsigned Found = count_if(L.getHeader()->phis(), [&](PHINode &Phi) {
    return unwrappedNext(Phi, L) && !counterOf(&Phi);
  });
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      Found += isRing(I) || choiceOf(I);
  return Found != 0 && Found <= MostTests;
}

/// The tests at the top of the loop that, if they fail, skip all its work.
SmallPtrSet<const Value *, 4> Segmenter::idleTests() const {
  // The copy ends in a block of its own, which only counts.
  BasicBlock *Latch = L.getLoopLatch()->getSinglePredecessor();
  const auto IsQuiet = [](const BasicBlock *Block) {
    return none_of(*Block, std::mem_fn(&Instruction::mayHaveSideEffects));
  };
  SmallPtrSet<const Value *, 4> Tests;
  for (BasicBlock *Block = L.getHeader()->getSingleSuccessor();
       Block && Latch && IsQuiet(Block) && IsQuiet(Latch);) {
    const auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
    const auto Stays = [&](PHINode &Phi) {
      const auto *Next =
          dyn_cast<PHINode>(Phi.getIncomingValueForBlock(L.getLoopLatch()));
      return counterOf(&Phi) ||
             Phi.getIncomingValueForBlock(L.getLoopLatch()) == &Phi ||
             (Next && Next->getParent() == Latch &&
              Next->getIncomingValueForBlock(Block) == &Phi);
    };
    if (Block == Latch || !Branch || Branch->isUnconditional() ||
        !is_contained(successors(Branch), Latch) ||
        !all_of(L.getHeader()->phis(), Stays))
      break;
    const bool Works = Branch->getSuccessor(1) == Latch;
    for (Value *Part : partsOf(Branch->getCondition(), Works))
      if (const auto Made = isa<Instruction>(Part)
                                ? choiceOf(*cast<Instruction>(Part))
                                : std::nullopt;
          Made &&
          Made->Outcome == ConstantInt::getBool(Part->getContext(), Works))
        Tests.insert(Part);
    Block = Branch->getSuccessor(Works ? 0 : 1);
    if (!Block->getSinglePredecessor())
      break;
  }
  return Tests;
}

/// The source may never look at a value that is poison.
Value *Segmenter::expand(const SCEV *S) {
  return Builder.CreateFreeze(Builder.CreateBitOrPointerCast(
      SCEVExpander(Evolution, "segment")
          .expandCodeFor(S, nullptr, Builder.GetInsertPoint()),
      Builder.getInt32Ty()));
}

void Segmenter::combine(Value *&Total, Intrinsic::ID How, Value *Count) {
  Total = Total ? Builder.CreateBinaryIntrinsic(How, Total, Count) : Count;
}

int64_t stepOf(const SCEVAddRecExpr &Counter) {
  return cast<SCEVConstant>(Counter.getOperand(1))->getAPInt().getSExtValue();
}

// A test in an inner loop holds throughout if it does in the first run of that,
// and then at both its ends.
void Segmenter::require(const Choice &Made, bool IsIdleOtherwise) {
  const SCEVAddRecExpr *Counter = counterOf(Made.Left);
  const SCEVAddRecExpr *Inner = Counter->getLoop() == &L ? nullptr : Counter;
  if (Inner)
    Counter = cast<SCEVAddRecExpr>(Inner->getStart());
  Value *Limit = expand(Evolution.getSCEV(Made.Right));
  SmallVector<Value *, 2> Ends{expand(Counter->getStart())};
  if (Inner) {
    Value *Repeats = expand(Evolution.getBackedgeTakenCount(Inner->getLoop()));
    Value *Step = expand(Inner->getOperand(1));
    Ends.push_back(advanced(Builder, Ends[0], Step, Repeats));
    // It must hold all the way up from the lower end.
    Value *Lower =
        Builder.CreateSelect(Builder.CreateIsNeg(Step), Ends[1], Ends[0]);
    const auto Long = [&](Value *V) {
      return Builder.CreateZExt(V, Builder.getInt64Ty());
    };
    Value *Way =
        Builder.CreateMul(Long(Builder.CreateBinaryIntrinsic(
                              Intrinsic::abs, Step, Builder.getFalse())),
                          Long(Repeats));
    const CounterTest Upwards{Made.Relation, nullptr, nullptr, 1};
    combine(Run, Intrinsic::umin,
            Builder.CreateSExt(
                Builder.CreateICmpUGT(
                    Long(Upwards.emitLifetime(Builder, Lower, Limit)), Way),
                Builder.getInt32Ty()));
  }
  const CounterTest Test{Made.Relation, nullptr, nullptr, stepOf(*Counter)};
  for (Value *Now : Ends) {
    combine(Run, Intrinsic::umin, Test.emitLifetime(Builder, Now, Limit));
    combine(IsIdleOtherwise ? Idle : Edge, Intrinsic::umax,
            Test.inverse().emitLifetime(Builder, Now, Limit));
  }
}

/// Makes \p Ring a counter, up to where it would wrap around.
void Segmenter::unwrap(Instruction &Ring, bool IsNextOfPhi) {
  const SCEVAddRecExpr &Counter = *counterOf(Ring.getOperand(0));
  const int64_t Step = stepOf(Counter);
  Value *Now = expand(Counter.getStart());
  Value *Operand = expand(Evolution.getSCEV(Ring.getOperand(1)));
  const auto Require = [&](CmpInst::Predicate Relation, Value *Left,
                           Value *Right) {
    combine(Run, Intrinsic::umin,
            CounterTest{Relation, nullptr, nullptr, Step}.emitLifetime(
                Builder, Left, Right));
  };
  Value *Place = nullptr;
  Value *Size = Operand;
  Value *IsRing = nullptr;
  if (Ring.getOpcode() == Instruction::And) {
    Size = Builder.CreateAdd(Operand, Builder.getInt32(1));
    IsRing = Builder.CreateIsNull(Builder.CreateAnd(Operand, Size));
    Place = Builder.CreateAnd(Now, Operand);
  } else {
    IsRing = Builder.CreateICmpSGT(Size, Builder.getInt32(0));
    // Seeing the division, scalar evolution would have it repeated.
    Place = Builder.CreateFreeze(Builder.CreateURem(
        Now, Builder.CreateSelect(IsRing, Size, Builder.getInt32(1))));
    Require(CmpInst::ICMP_SGE, Now, Builder.getInt32(0));
  }
  combine(Run, Intrinsic::umin,
          Builder.CreateSExt(IsRing, Builder.getInt32Ty()));
  Require(CmpInst::ICMP_ULT, Place, Size);
  // The next value of a phi has lost its wrap-around, so there must be none.
  if (IsNextOfPhi)
    Require(CmpInst::ICMP_ULT, Now, Size);
  Value *Turns = Builder.CreateSub(Now, Place);
  Evolution.forgetValue(&Ring);
  Ring.replaceAllUsesWith(
      IRBuilder<>(&Ring).CreateSub(Ring.getOperand(0), Turns));
}

void Segmenter::fold(Instruction &Place) {
  Builder.SetInsertPoint(&Place);
  SmallVector<std::pair<SelectInst *, Value *>> Resets;
  SmallPtrSet<const Value *, 2> Rings;
  for (PHINode &Phi : L.getHeader()->phis()) {
    Instruction *Plain = counterOf(&Phi) ? nullptr : unwrappedNext(Phi, L);
    if (!Plain)
      continue;
    Value *Next = Phi.getIncomingValueForBlock(L.getLoopLatch());
    if (auto *Reset = dyn_cast<SelectInst>(Next))
      Resets.emplace_back(Reset, Plain);
    else
      Rings.insert(cast<Instruction>(Next));
    Plain->dropPoisonGeneratingAnnotations();
    Phi.setIncomingValueForBlock(L.getLoopLatch(), Plain);
  }
  Evolution.forgetLoop(&L);
  SmallPtrSet<const Value *, 4> Skipping;
  if (Rings.empty() && Resets.empty() && L.getExitingBlock())
    Skipping = idleTests();
  LoopBlocksRPO Order(&L);
  Order.perform(&Loops);
  for (BasicBlock *Block : Order) {
    for (Instruction &I : *Block) {
      std::optional<Choice> Made = choiceOf(I);
      if (Made) {
        require(*Made, Skipping.contains(&I));
        Evolution.forgetValue(&I);
        I.replaceAllUsesWith(
            Made->Outcome ? Made->Outcome
                          : IRBuilder<>(&I).CreateSub(Made->Left, Made->Right));
      } else if (isRing(I)) {
        unwrap(I, Rings.erase(&I));
      }
    }
  }
  // Each phi must have been right to count.
  const auto Stands = [](const auto &Reset) {
    const auto *Condition = dyn_cast<ConstantInt>(Reset.first->getCondition());
    return Condition &&
           Reset.first->getOperand(Condition->isOne() ? 1 : 2) == Reset.second;
  };
  // The iteration that wraps around brings the usual outcome back.
  if (!Resets.empty())
    Edge = nullptr;
  if (!Rings.empty() || !all_of(Resets, Stands))
    Run = nullptr;
}

const SCEV *repeatsOf(Loop &L, ScalarEvolution &Evolution) {
  if (!L.isLoopExiting(L.getLoopLatch()) ||
      !isa<BranchInst>(L.getLoopLatch()->getTerminator()))
    return nullptr;
  const SCEV *Repeats = Evolution.getExitCount(&L, L.getLoopLatch());
  return !isa<SCEVCouldNotCompute>(Repeats) &&
                 Repeats->getType()->isIntegerTy(WordBits) &&
                 SCEVExpander(Evolution, "")
                     .isSafeToExpandAt(Repeats,
                                       L.getLoopPreheader()->getTerminator())
             ? Repeats
             : nullptr;
}

/// \p Values, and all that they are made of, up to the invariants of \p L.
SmallSetVector<Value *, 16> sourcesOf(ArrayRef<Value *> Values, const Loop &L) {
  SmallSetVector<Value *, 16> Found(from_range, Values);
  for (size_t Next = 0; Next < Found.size(); ++Next)
    if (auto *I = dyn_cast<Instruction>(Found[Next]); I && L.contains(I))
      Found.insert_range(I->operand_values());
  return Found;
}

/// True if \p L holds a counter against something on which none of its branches
/// and addresses depends.
bool masksBySecret(const Loop &L) {
  SmallVector<Value *> Visible;
  SmallVector<Value *> Tests;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block) {
      if (I.isTerminator())
        Visible.push_back(&I);
      else if (Value *Address = getLoadStorePointerOperand(&I))
        Visible.push_back(Address);
      else if (isa<ICmpInst, MinMaxIntrinsic, SaturatingInst>(I) ||
               (I.getOpcode() == Instruction::And &&
                I.getType()->isIntegerTy(WordBits)))
        Tests.push_back(&I);
    }
  const auto Steering = sourcesOf(Visible, L);
  const auto IsSecret = [&](Value *V) {
    // A limit of `n - 1` tells no more than `n`.
    Value *Base = nullptr;
    return L.isLoopInvariant(V) && !isa<Constant>(V) && !Steering.contains(V) &&
           !(match(V, m_Add(m_Value(Base), m_ConstantInt())) &&
             Steering.contains(Base));
  };
  return any_of(Tests, [&](Value *Test) {
    const auto Sources = sourcesOf(Test, L);
    return none_of(Sources,
                   [&](Value *V) {
                     return isa<LoadInst>(V) && !L.isLoopInvariant(V);
                   }) &&
           any_of(Sources, IsSecret);
  });
}

bool suits(Loop &L, const PassContext &Context) {
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const unsigned Most = Evolution.getSmallConstantMaxTripCount(&L);
  return (Most == 0 || Most > FewestTrips) && repeatsOf(L, Evolution) &&
         Segmenter(L, Context).findsAny() && !masksBySecret(L);
}

/// Settles the tests of the loop at \p Header, and gives the \p StandIns for
/// the lengths of its segments their values.
BasicBlock *foldTests(BasicBlock *Header, ArrayRef<Instruction *> StandIns,
                      const PassContext &Context) {
  Loop *Copy = reanalysed(Header, Context);
  if (!Copy)
    return nullptr;
  Segmenter Folder(*Copy, Context);
  Folder.fold(*StandIns.front());
  if (!Folder.Run)
    return nullptr;
  for (const auto &[StandIn, Real] :
       zip_equal(StandIns, std::array{Folder.Run, Folder.Edge, Folder.Idle})) {
    StandIn->replaceAllUsesWith(
        Real ? Real : Constant::getNullValue(StandIn->getType()));
    StandIn->eraseFromParent();
  }
  for (BasicBlock *Block : Copy->blocks())
    SimplifyInstructionsInBlock(Block);
  return Header;
}

BasicBlock *apply(Loop &L, const PassContext &Context) {
  BasicBlock *Entry = L.getLoopPreheader();
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  Value *Repeats = computeBefore(repeatsOf(L, Evolution), L, Context);
  PhiValues State;
  SmallVector<std::pair<const void *, Value *>> Steps;
  for (PHINode &Phi : L.getHeader()->phis()) {
    State[&Phi] = Phi.getIncomingValueForBlock(Entry);
    if (const auto *Counter =
            Evolution.isSCEVable(Phi.getType())
                ? dyn_cast<SCEVAddRecExpr>(Evolution.getSCEV(&Phi))
                : nullptr)
      if (const auto *Step = dyn_cast<SCEVConstant>(Counter->getOperand(1));
          Step && Counter->getLoop() == &L)
        Steps.emplace_back(&Phi, Step->getValue());
  }
  // The iterations before the last travel with the phis.
  const void *const LeftKey = &L;
  State[LeftKey] = Repeats;

  IRBuilder<> Builder(Entry->getTerminator());
  const auto Least = [&](Value *A, Value *B) {
    return Builder.CreateBinaryIntrinsic(Intrinsic::umin, A, B);
  };
  const auto Unknown = [&] {
    return cast<Instruction>(
        Builder.CreateFreeze(PoisonValue::get(Builder.getInt32Ty())));
  };
  BasicBlock *Pause = newBlock(Builder, "segment.pause");
  BasicBlock *Resume = newBlock(Builder, "segment.edge");
  BasicBlock *Head = newBlock(Builder, "segment");
  Entry->getTerminator()->eraseFromParent();
  L.getHeader()->replacePhiUsesWith(Entry, Resume);
  Builder.SetInsertPoint(Entry);
  Builder.CreateCondBr(
      Builder.CreateICmpULT(Repeats, Builder.getInt32(FewestTrips)), Resume,
      Head);

  Builder.SetInsertPoint(Resume);
  PhiValues Resumed = State;
  carry(Resumed, Entry, Builder);
  PHINode *Budget = Builder.CreatePHI(Builder.getInt32Ty(), 3);
  Budget->addIncoming(Builder.getInt32(0), Entry);
  Builder.CreateBr(L.getHeader());

  Builder.SetInsertPoint(Head);
  const PhiValues AtHead = carry(State, Entry, Builder);
  Value *Left = State[LeftKey];
  const std::array StandIns{Unknown(), Unknown(), Unknown()};
  const auto [Run, Edge, Idle] = StandIns;
  const auto Fork = [&](Value *Count, const char *Name) {
    BasicBlock *Otherwise = newBlock(Builder, "segment.else");
    BasicBlock *Then = newBlock(Builder, Name);
    Builder.CreateCondBr(Builder.CreateIsNull(Count), Otherwise, Then);
    Builder.SetInsertPoint(Then);
    return Otherwise;
  };
  const auto GoOn = [&](PhiValues After, Value *Count) {
    After[LeftKey] = Builder.CreateSub(Left, Count);
    addIncoming(AtHead, After, Builder);
    addIncoming(Resumed, After, Builder);
    Budget->addIncoming(Builder.getInt32(0), Builder.GetInsertBlock());
    Builder.CreateCondBr(Builder.CreateIsNull(After[LeftKey]), Resume, Head);
  };

  Value *Length = Least(Run, Left);
  BasicBlock *Otherwise = Fork(Length, "segment.inside");
  BasicBlock *Before = Builder.GetInsertBlock();
  PlainLoop Inside(Builder, Builder.getInt32(0), "segment.loop");
  const PhiValues Phis = carry(State, Before, Builder);
  emitIteration(L, State, /*EndsAtLatch=*/false, Builder,
                DenseMap<Value *, Value *>());
  addIncoming(Phis, State, Builder);
  BasicBlock *Latch = Builder.GetInsertBlock();
  Value *Next = Builder.CreateNUWAdd(Inside.Phi, Builder.getInt32(1));
  Inside.repeatWhile(Builder.CreateICmpNE(Next, Length), Next);
  Latch->getTerminator()->setMetadata(LLVMContext::MD_loop, L.getLoopID());
  GoOn(State, Length);

  Builder.SetInsertPoint(Otherwise);
  Value *Skipped = Least(Idle, Left);
  Otherwise = Fork(Skipped, "segment.skip");
  State = AtHead;
  for (const auto &[Phi, Step] : Steps)
    State[Phi] = advanced(Builder, State[Phi], Step, Skipped);
  GoOn(State, Skipped);

  Builder.SetInsertPoint(Otherwise);
  addIncoming(Resumed, AtHead, Builder);
  Budget->addIncoming(
      Builder.CreateBinaryIntrinsic(Intrinsic::umax, Edge, Builder.getInt32(1)),
      Otherwise);
  Builder.CreateBr(Resume);

  for (PHINode &Phi : L.getHeader()->phis()) {
    Phi.setIncomingValueForBlock(Resume, Resumed[&Phi]);
    State[&Phi] = Phi.getIncomingValueForBlock(L.getLoopLatch());
  }
  Builder.SetInsertPoint(Pause);
  State[LeftKey] = Builder.CreateSub(Resumed[LeftKey], Budget);
  addIncoming(AtHead, State, Builder);
  Builder.CreateBr(Head);
  for (Loop *Each : L.getLoopsInPreorder())
    setRank(*Each, Rank::Minor);
  Builder.SetInsertPoint(Resume->getTerminator());
  Value *WithLast = Builder.CreateAdd(Resumed[LeftKey], Builder.getInt32(1));
  leaveAlone(
      *pauseAfter(L, Budget, WithLast, Pause, Context.get<LoopAnalysis>()));

  return foldTests(Inside.Phi->getParent(), StandIns, Context);
}

Value *hasLongRings(Loop &L, BasicBlock &Fork, const PassContext &Context) {
  IRBuilder<> Builder(Fork.getTerminator());
  Value *AreLong = Builder.getTrue();
  for (Value *Size : ringSizesOf(L, Context))
    AreLong = Builder.CreateAnd(
        Builder.CreateICmpUGE(Builder.CreateFreeze(Size),
                              Builder.getInt32(SmallestRing - 1)),
        AreLong);
  return AreLong;
}

} // namespace

SmallVector<Value *, 2> ringSizesOf(Loop &L, const PassContext &Context) {
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  SmallSetVector<Value *, 2> Sizes;
  for (PHINode &Phi : L.getHeader()->phis())
    if (unwrappedNext(Phi, L)) {
      auto *Next =
          cast<Instruction>(Phi.getIncomingValueForBlock(L.getLoopLatch()));
      Sizes.insert_range((isa<SelectInst>(Next)
                              ? cast<Instruction>(Next->getOperand(0))
                              : Next)
                             ->operand_values());
    }
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (Value *Size = ringSizeOf(I, L);
          Size && isa<SCEVAddRecExpr>(Evolution.getSCEV(I.getOperand(0))))
        Sizes.insert(Size);
  Sizes.remove_if([&](Value *Size) {
    return !L.isLoopInvariant(Size) || isa<Constant>(Size) ||
           !Size->getType()->isIntegerTy(WordBits);
  });
  return Sizes.takeVector();
}

const Reshape Segments{"split where its tests on counters change",
                       suits,
                       apply,
                       hasLongRings,
                       SetUpCycles,
                       EdgeShare};

} // namespace cortune::plan
