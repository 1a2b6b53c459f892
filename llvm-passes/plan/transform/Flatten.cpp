#include "plan/transform/Flatten.h"

#include "analysis/Loops.h"
#include "analysis/Streams.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ScalarEvolutionPatternMatch.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// An address that moves by the same bytes within a row and to the next.
struct Run {
  const SCEV *Start;
  const APInt *Step;
};

class Flattening {
public:
  Flattening(Loop &Rows, const PassContext &Context)
      : Rows(Rows), Row(*Rows.getSubLoops()[0]), Context(Context),
        Evolution(Context.get<ScalarEvolutionAnalysis>()) {}

  bool isRight() {
    if (!onlyRunsRows())
      return false;
    findRuns();
    const auto IsCertain = [&](const Instruction *Access) {
      return Context.get<DominatorTreeAnalysis>().dominates(Access->getParent(),
                                                            Row.getLoopLatch());
    };
    return countersServeRuns() && any_of(make_first_range(Runs), IsCertain);
  }

  /// A row that reads an earlier one would no longer pass the vectoriser's
  /// tests, if it is short.
  bool dependsOnOtherRows() const {
    for (const auto &[Store, To] : Runs)
      for (const Run &Other : make_second_range(Runs))
        if (isa<StoreInst>(Store) &&
            Evolution.getPointerBase(To.Start) ==
                Evolution.getPointerBase(Other.Start) &&
            !constantDistance(To.Start, Other.Start, Evolution))
          return true;
    return false;
  }

  void apply();

private:
  const SCEV *tripsOf(Loop &L) const {
    const SCEV *Repeats = L.getExitingBlock() == L.getLoopLatch()
                              ? repeatsOf(L, Context)
                              : nullptr;
    return Repeats && isKnownBefore(Repeats, Rows, Context)
               ? Evolution.getAddExpr(Repeats,
                                      Evolution.getOne(Repeats->getType()))
               : nullptr;
  }

  bool onlyRunsRows() {
    Width = tripsOf(Row);
    Height = tripsOf(Rows);
    const auto OnlyComputes = [](const Instruction &I) {
      return !I.mayReadOrWriteMemory() && !I.mayHaveSideEffects();
    };
    const auto GoesOneWay = [&](const BasicBlock *Block) {
      const auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
      return Block == Rows.getLoopLatch() ||
             (Branch && (Branch->isUnconditional() ||
                         Rows.isLoopInvariant(Branch->getCondition())));
    };
    return Width && Height && all_of(Rows.blocks(), [&](BasicBlock *Block) {
             return Row.contains(Block) ||
                    (GoesOneWay(Block) && all_of(*Block, OnlyComputes));
           });
  }

  void findRuns() {
    using namespace SCEVPatternMatch;
    for (BasicBlock *Block : Row.blocks())
      for (Instruction &I : *Block) {
        Value *Address = getLoadStorePointerOperand(&I);
        Run Found{};
        const SCEV *Pitch = nullptr;
        if (Address &&
            match(Evolution.getSCEV(Address),
                  m_scev_AffineAddRec(
                      m_scev_AffineAddRec(m_SCEV(Found.Start), m_SCEV(Pitch),
                                          m_SpecificLoop(&Rows)),
                      m_scev_APInt(Found.Step), m_SpecificLoop(&Row))) &&
            Pitch == Evolution.getMulExpr(Width,
                                          Evolution.getConstant(*Found.Step)) &&
            isKnownBefore(Found.Start, Rows, Context))
          Runs[&I] = Found;
      }
  }

  /// If the inner loop's \p Phi starts each row where it ended the last: the
  /// phi that hands it on. Otherwise null.
  PHINode *relayOf(const PHINode &Phi) const {
    auto *Outer =
        dyn_cast<PHINode>(Phi.getIncomingValueForBlock(Row.getLoopPreheader()));
    if (!Outer || Outer->getParent() != Rows.getHeader())
      return nullptr;
    const auto IsLast = [&](const Value *V) {
      const auto *Last = dyn_cast<PHINode>(V);
      return Last && Last->getParent() == Row.getExitBlock() &&
             Last->getIncomingValue(0) ==
                 Phi.getIncomingValueForBlock(Row.getLoopLatch());
    };
    auto *Relay =
        dyn_cast<PHINode>(Outer->getIncomingValueForBlock(Rows.getLoopLatch()));
    if (!Relay || IsLast(Relay))
      return Relay;
    // Rows of no elements are skipped, and leave it as it was.
    const auto Joins = [&](unsigned After) {
      return Relay->getIncomingBlock(After) == Row.getExitBlock() &&
             IsLast(Relay->getIncomingValue(After)) &&
             Relay->getIncomingBlock(1 - After) ==
                 Row.getLoopPreheader()->getSinglePredecessor() &&
             Relay->getIncomingValue(1 - After) == Outer;
    };
    return Relay->getNumIncomingValues() == 2 && (Joins(0) || Joins(1))
               ? Relay
               : nullptr;
  }

  bool countersServeRuns() const {
    // What will have other values, once the outer loop runs once.
    SetVector<Instruction *> Changed(
        from_range, make_pointer_range(Rows.getHeader()->phis()));
    // Where a value that goes on enters a row, or passes it by.
    DenseSet<std::pair<const Value *, const User *>> Handovers;
    for (PHINode &Phi : Row.getHeader()->phis()) {
      const Value *Start = Phi.getIncomingValueForBlock(Row.getLoopPreheader());
      const PHINode *Relay = relayOf(Phi);
      if (Relay && Start != Phi.getIncomingValueForBlock(Row.getLoopLatch()))
        Handovers.insert_range(
            std::array<std::pair<const Value *, const User *>, 2>{
                {{Start, &Phi}, {Start, Relay}}});
      else
        Changed.insert(&Phi);
    }
    for (size_t Next = 0; Next < Changed.size(); ++Next)
      for (const Use &Reading : Changed[Next]->uses()) {
        auto *Reader = cast<Instruction>(Reading.getUser());
        const bool IsReplaced =
            (Runs.contains(Reader) &&
             Reading.getOperandNo() + 1 == Reader->getNumOperands()) ||
            Reader == Row.getLoopLatch()->getTerminator() ||
            Reader == Rows.getLoopLatch()->getTerminator();
        if (IsReplaced || Handovers.contains({Reading.get(), Reader}))
          continue;
        if (!Rows.contains(Reader) || Reader->isTerminator() ||
            Reader->mayReadOrWriteMemory() || Reader->mayHaveSideEffects())
          return false;
        Changed.insert(Reader);
      }
    return true;
  }

  Loop &Rows;
  Loop &Row;
  const PassContext &Context;
  ScalarEvolution &Evolution;
  const SCEV *Width = nullptr;
  const SCEV *Height = nullptr;
  MapVector<Instruction *, Run> Runs;
};

void Flattening::apply() {
  Value *Trips =
      computeBefore(Evolution.getMulExpr(Width, Height), Rows, Context);
  SmallVector<Value *> Starts;
  for (const Run &Each : make_second_range(Runs))
    Starts.push_back(
        SCEVExpander(Evolution, "flat")
            .expandCodeFor(Each.Start, nullptr,
                           Rows.getLoopPreheader()->getTerminator()));

  IRBuilder<> Builder(Row.getHeader(), Row.getHeader()->begin());
  PHINode *Index = Builder.CreatePHI(Builder.getInt32Ty(), 2, "flat");
  Builder.SetInsertPoint(Row.getLoopLatch()->getTerminator());
  Index->addIncoming(Builder.getInt32(0), Row.getLoopPreheader());
  Index->addIncoming(Builder.CreateAdd(Index, Builder.getInt32(1)),
                     Row.getLoopLatch());
  for (const auto &[Found, Start] : zip_equal(Runs, Starts)) {
    const auto &[Access, Each] = Found;
    Builder.SetInsertPoint(Access);
    Access->setOperand(
        Access->getNumOperands() - 1,
        Builder.CreatePtrAdd(
            Start, Builder.CreateMul(Index, Builder.getInt(*Each.Step))));
  }
  endAfter(Row, Trips);
  Row.setLoopID(makePostTransformationMetadata(
      Builder.getContext(), Row.getLoopID(),
      {ShortMark, "llvm.loop.parallel_accesses"}, {}));

  BasicBlock *Latch = Rows.getLoopLatch();
  auto *Again = cast<BranchInst>(Latch->getTerminator());
  Again->setCondition(Builder.getInt1(!Rows.contains(Again->getSuccessor(0))));
  Again->setMetadata(LLVMContext::MD_loop, nullptr);
  dropDeadCode(Rows);
  Context.analyses().invalidate(Context.function(), PreservedAnalyses::none());
  ConstantFoldTerminator(Latch);
}

} // namespace

bool flatten(Loop &Rows, const PassContext &Context) {
  Flattening Nest(Rows, Context);
  if (!Nest.isRight() || Nest.dependsOnOtherRows())
    return false;
  Context.applied(Rows, "Flattened",
                  "its rows follow each other in memory, and become one loop");
  Nest.apply();
  return true;
}

} // namespace cortune::plan
