// cortune-dispatch: turns the `switch` of an interpreter into a computed goto.
//
//   for (;;) switch (*pc++) { case ADD: ...; break; case LOAD: ...; break; }
//
// These cores predict that an indirect jump goes where it went last time, so a
// single jump for all operations is nearly always wrong. A jump at the end of
// each operation learns what follows that one. ARM's jump tables lie in the
// code and cannot be shared between jumps; this table is data, and
// cortune-thread-jumps makes the copies.

#include "analysis/Loops.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cortune {
namespace {

constexpr Parameter MinCases{"min-cases", 16, 2, 1000,
                             "Fewest different cases of an interpreter"};
/// Each case gains an edge to every other, and LLVM's block placement takes
/// more than linear time in those. This allows all 256 values of a byte.
constexpr Parameter MaxEdges{
    "max-edges", 80000, 0, 1000000,
    "Most pairs of cases in a function; compile time grows with them"};

constexpr uint64_t MaxEntries = 1024;
/// A table is worth its size if one entry in this many is a case.
constexpr uint64_t MaxSparseness = 8;

/// The values that the table covers. Any others go to an entry after those.
struct Span {
  APInt First;
  uint64_t Count;
  bool IsComplete;
};

std::optional<Span> spanOf(const SwitchInst &Switch) {
  const unsigned Bits = Switch.getCondition()->getType()->getIntegerBitWidth();
  const uint64_t Allowed =
      std::min(MaxEntries, MaxSparseness * Switch.getNumCases());
  const APInt Largest =
      computeKnownBits(Switch.getCondition(), Switch.getDataLayout())
          .getMaxValue();
  if (Largest.ult(Allowed))
    return Span{APInt::getZero(Bits), Largest.getZExtValue() + 1, true};
  APInt Low = APInt::getSignedMaxValue(Bits);
  APInt High = APInt::getSignedMinValue(Bits);
  for (const auto &Case : Switch.cases()) {
    Low = APIntOps::smin(Low, Case.getCaseValue()->getValue());
    High = APIntOps::smax(High, Case.getCaseValue()->getValue());
  }
  if (Bits > 32 || (High - Low).uge(Allowed))
    return std::nullopt;
  return Span{Low, (High - Low).getZExtValue() + 1,
              Switch.defaultDestUnreachable()};
}

/// Each entry is the distance from the table to a block, and so needs no
/// relocation at load time.
GlobalVariable *tableOf(ArrayRef<BasicBlock *> Targets, Function &F) {
  IntegerType *Word = Type::getInt32Ty(F.getContext());
  auto *Shape = ArrayType::get(Word, Targets.size());
  auto *Table =
      new GlobalVariable(*F.getParent(), Shape, true,
                         GlobalValue::PrivateLinkage, nullptr, "dispatch");
  // The linker must be free to drop the table along with its function.
  Table->setComdat(F.getComdat());
  Table->setSectionPrefix(("dispatch." + F.getName()).str());
  SmallVector<Constant *> Entries;
  for (BasicBlock *Target : Targets)
    Entries.push_back(ConstantExpr::getSub(
        ConstantExpr::getPtrToInt(BlockAddress::get(Target), Word),
        ConstantExpr::getPtrToInt(Table, Word)));
  Table->setInitializer(ConstantArray::get(Shape, Entries));
  return Table;
}

void jumpThroughTable(SwitchInst &Switch, const Span &Covered) {
  BasicBlock *Block = Switch.getParent();
  // No copy can be put on the edge of a computed goto, so each target gets a
  // block that nothing else leads to.
  const SmallSetVector<BasicBlock *, 32> Shared(succ_begin(Block),
                                                succ_end(Block));
  for (BasicBlock *Target : Shared)
    if (Target->getUniquePredecessor() != Block || !Target->phis().empty())
      SplitKnownCriticalEdge(
          &Switch, GetSuccessorNumber(Block, Target),
          CriticalEdgeSplittingOptions().setMergeIdenticalEdges());

  const uint64_t Entries = Covered.Count + (Covered.IsComplete ? 0 : 1);
  SmallVector<BasicBlock *> Targets(Entries, Switch.getDefaultDest());
  for (const auto &Case : Switch.cases())
    if (const APInt Place = Case.getCaseValue()->getValue() - Covered.First;
        Place.ult(Covered.Count))
      Targets[Place.getZExtValue()] = Case.getCaseSuccessor();

  IRBuilder<> Builder(&Switch);
  IntegerType *Word = Builder.getInt32Ty();
  Value *Index = Builder.CreateZExtOrTrunc(
      Builder.CreateSub(Switch.getCondition(), Builder.getInt(Covered.First)),
      Word);
  if (!Covered.IsComplete)
    Index = Builder.CreateBinaryIntrinsic(Intrinsic::umin, Index,
                                          Builder.getInt32(Covered.Count));
  GlobalVariable *Table = tableOf(Targets, *Block->getParent());
  Value *Distance =
      Builder.CreateLoad(Word, Builder.CreateInBoundsGEP(Word, Table, Index));
  IndirectBrInst *Jump = Builder.CreateIndirectBr(Builder.CreateIntToPtr(
      Builder.CreateAdd(Builder.CreatePtrToInt(Table, Word), Distance),
      Builder.getPtrTy()));
  for (BasicBlock *Target :
       SmallSetVector<BasicBlock *, 32>(Targets.begin(), Targets.end()))
    Jump->addDestination(Target);
  Switch.eraseFromParent();
}

/// The switch with which each iteration of \p L begins, if it has enough cases.
SwitchInst *dispatchOf(const Loop &L, const PassContext &Context) {
  auto *Switch = dyn_cast<SwitchInst>(L.getHeader()->getTerminator());
  if (!Switch)
    return nullptr;
  SmallPtrSet<const BasicBlock *, 32> Cases;
  for (const BasicBlock *Case : successors(Switch))
    if (L.contains(Case))
      Cases.insert(Case);
  return std::ssize(Cases) >= Context[MinCases] ? Switch : nullptr;
}

uint64_t edgesFor(const SwitchInst &Switch) {
  const SmallPtrSet<const BasicBlock *, 32> Cases(from_range,
                                                  successors(&Switch));
  return uint64_t(Cases.size()) * Cases.size();
}

/// Where \p Block has found a variable equal to a constant, the next operation
/// gets the variable. The constant would need an instruction in each operation,
/// and a second register while the test still reads the first.
bool passOnTested(BasicBlock &Block, const PassContext &Context) {
  CmpPredicate Predicate;
  Value *Tested = nullptr;
  Constant *Known = nullptr;
  BasicBlock *Equal = nullptr;
  BasicBlock *Unequal = nullptr;
  if (!match(Block.getTerminator(),
             m_Br(m_ICmp(Predicate, m_Value(Tested), m_Constant(Known)), Equal,
                  Unequal)) ||
      !ICmpInst::isEquality(Predicate) || Equal == Unequal ||
      !isa<ConstantInt, ConstantPointerNull>(Known))
    return false;
  if (Predicate == ICmpInst::ICMP_NE)
    std::swap(Equal, Unequal);
  // A bit test sets the flags without a register for its result.
  if (isa<BinaryOperator, CastInst>(Tested) && Tested->hasOneUse())
    return false;

  BasicBlock *From = &Block;
  if (Equal->getSinglePredecessor() && Equal->getSingleSuccessor() &&
      Equal->sizeWithoutDebug() == 1)
    From = std::exchange(Equal, Equal->getSingleSuccessor());
  bool Changed = false;
  for (PHINode &Merge : Equal->phis()) {
    if (Merge.getIncomingValueForBlock(From) != Known)
      continue;
    Merge.setIncomingValueForBlock(From, Tested);
    Context.applied(*Block.getTerminator(), "Reused",
                    "the tested variable stands in for the constant");
    Changed = true;
  }
  return Changed;
}

bool threadSwitches(const PassContext &Context) {
  if (Context.function().getFnAttribute("no-jump-tables").getValueAsBool())
    return false;
  SmallVector<std::pair<SwitchInst *, Span>> Chosen;
  uint64_t EdgesLeft = Context[MaxEdges];
  for (const Loop *L : Context.get<LoopAnalysis>().getLoopsInPreorder()) {
    SwitchInst *Switch = dispatchOf(*L, Context);
    if (!Switch)
      continue;
    const auto Covered = spanOf(*Switch);
    if (!mayGrow(*L)) {
      Context.declined(*Switch, Reason::CodeSize, "this loop is to stay small");
    } else if (Context.function().hasSection()) {
      Context.declined(*Switch, Reason::Obstacle,
                       "the table would lie outside its function's section");
    } else if (!Covered) {
      Context.declined(*Switch, Reason::Obstacle,
                       "its cases lie too far apart");
    } else if (edgesFor(*Switch) > EdgesLeft) {
      Context.declined(*Switch, Reason::CodeSize,
                       "so many cases would take too long to compile");
    } else {
      EdgesLeft -= edgesFor(*Switch);
      Context.applied(*Switch, "Threaded", "each case jumps to the next");
      Chosen.emplace_back(Switch, *Covered);
    }
  }
  for (const auto &[Switch, Covered] : Chosen)
    jumpThroughTable(*Switch, Covered);
  return !Chosen.empty();
}

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  bool Changed = threadSwitches(Context);
  if (any_of(F, std::mem_fn(&BasicBlock::hasAddressTaken)))
    for (BasicBlock &Block : F)
      Changed |= passOnTested(Block, Context);
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

const PassInfo Info("cortune-dispatch",
                    "Turns the switch of an interpreter into a computed goto",
                    {&MinCases, &MaxEdges}, run);

} // namespace
} // namespace cortune
