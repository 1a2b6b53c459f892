#include "plan/transform/Reroll.h"

#include "analysis/Streams.h"
#include "support/Blocks.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr unsigned FewestStatements = 4;
constexpr unsigned MostStatements = 64;
constexpr unsigned MostInBlock = 2000;
constexpr unsigned MostDepth = 16;
/// Comparisons of two values for one statement, as operands may be tried both
/// ways round.
constexpr unsigned MostSteps = 400;

class Matcher {
public:
  Matcher(StoreInst &First, const PassContext &Context)
      : Evolution(Context.get<ScalarEvolutionAnalysis>()),
        Aliases(Context.get<AAManager>()) {
    Found.Stores.push_back(&First);
  }

  /// False if the statement of \p Store is unlike the others.
  bool add(StoreInst &Store);

  Statements Found;
  /// Some store may reach a later load.
  bool IsTangled = false;

private:
  using Pairs = MapVector<Instruction *, Instruction *>;

  bool match(Value *First, Value *Later, Pairs &Made, unsigned Depth);
  bool matchOperands(Instruction &First, Instruction &Later, Pairs &Made,
                     unsigned Depth);
  bool keepsStep(Instruction &First, Instruction &Later) const;
  bool mayWait(Instruction &Load, StoreInst &Store);
  std::optional<int64_t> distance(Instruction &First,
                                  Instruction &Later) const {
    return constantDistance(
        Evolution.getSCEV(getLoadStorePointerOperand(&First)),
        Evolution.getSCEV(getLoadStorePointerOperand(&Later)), Evolution);
  }

  ScalarEvolution &Evolution;
  BatchAAResults Aliases;
  unsigned StepsLeft = 0;
  /// What all statements have in common.
  SmallPtrSet<const Value *, 4> Shared;
};

bool Matcher::keepsStep(Instruction &First, Instruction &Later) const {
  constexpr int64_t MostElements = 4;
  const std::optional<int64_t> Apart = distance(First, Later);
  if (Found.Stores.size() > 1)
    return Apart == Found.Steps.lookup(&First) * std::ssize(Found.Stores);
  const auto Bytes =
      int64_t(First.getDataLayout().getTypeStoreSize(getLoadStoreType(&First)));
  return Apart &&
         (isa<StoreInst>(First) ? std::abs(*Apart) == Bytes
                                : std::abs(*Apart) <= MostElements * Bytes);
}

bool Matcher::matchOperands(Instruction &First, Instruction &Later, Pairs &Made,
                            unsigned Depth) {
  const size_t Before = Made.size();
  for (const unsigned Swap : seq(First.isCommutative() ? 2U : 1U)) {
    while (Made.size() > Before)
      Made.pop_back();
    if (all_of(seq(First.getNumOperands()), [&](unsigned Index) {
          return match(First.getOperand(Index),
                       Later.getOperand(Index < 2 ? Index ^ Swap : Index), Made,
                       Depth + 1);
        }))
      return true;
  }
  return false;
}

bool Matcher::match(Value *First, Value *Later, Pairs &Made, unsigned Depth) {
  auto *One = dyn_cast<Instruction>(First);
  auto *Other = dyn_cast<Instruction>(Later);
  if (First == Later) {
    Shared.insert(First);
    return true;
  }
  if (const auto *Known = Made.find(One); Known != Made.end())
    return Known->second == Other;
  const BasicBlock *Block = Found.Stores.front()->getParent();
  if (!One || !Other || One->getParent() != Block ||
      Other->getParent() != Block || Depth == MostDepth || StepsLeft == 0 ||
      !One->isSameOperationAs(Other, Instruction::CompareIgnoringAlignment))
    return false;
  --StepsLeft;
  if (isa<LoadInst>(One)
          ? !cast<LoadInst>(One)->isSimple() || !keepsStep(*One, *Other)
          : !isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst,
                 IntrinsicInst>(One) ||
                One->mayReadOrWriteMemory() || One->mayHaveSideEffects() ||
                !matchOperands(*One, *Other, Made, Depth))
    return false;
  return Made.insert({One, Other}).second;
}

/// True if \p Load may run just before \p Store.
bool Matcher::mayWait(Instruction &Load, StoreInst &Store) {
  const MemoryLocation Place = MemoryLocation::get(&Load);
  IsTangled |=
      &Store != Found.Stores.back() &&
      !Aliases.isNoAlias(Place, MemoryLocation::get(Found.Stores.back()));
  return none_of(make_range(Load.getIterator(), Store.getIterator()),
                 [&](const Instruction &I) {
                   return isModSet(
                       Aliases.getModRefInfo(&I, Place.getWithoutAATags()));
                 });
}

bool Matcher::add(StoreInst &Store) {
  StoreInst &First = *Found.Stores.front();
  Pairs Made;
  StepsLeft = MostSteps;
  if (!First.isSameOperationAs(&Store, Instruction::CompareIgnoringAlignment) ||
      !keepsStep(First, Store) ||
      !match(First.getValueOperand(), Store.getValueOperand(), Made, 0))
    return false;
  Made[&First] = &Store;
  const bool IsSecond = Found.Stores.size() == 1;
  if (!IsSecond && Made.size() != Found.Model.size())
    return false;
  for (const auto &[One, Other] : Made)
    if (Shared.contains(One) || (!IsSecond && !Found.Model.contains(One)) ||
        (isa<LoadInst>(One) &&
         (!mayWait(*Other, Store) || (IsSecond && !mayWait(*One, First)))))
      return false;
  for (const auto &[One, Other] : Made) {
    Found.Model[One].push_back(Other);
    if (IsSecond && isa<LoadInst, StoreInst>(One))
      Found.Steps[One] = distance(*One, *Other).value_or(0);
  }
  Found.Stores.push_back(&Store);
  return true;
}

auto rangeOf(const Statements &Found) {
  return make_range(Found.Stores.front()->getIterator(),
                    std::next(Found.Stores.back()->getIterator()));
}

/// True if nothing computed among the statements is needed after them.
bool standsAlone(const Statements &Found) {
  const StoreInst *Last = Found.Stores.back();
  return all_of(rangeOf(Found), [&](const Instruction &I) {
    return !isa<AllocaInst>(I) && all_of(I.users(), [&](const User *Reader) {
      const auto *At = cast<Instruction>(Reader);
      return At->getParent() == Last->getParent() && !isa<PHINode>(At) &&
             !Last->comesBefore(At);
    });
  });
}

} // namespace

std::optional<Statements> Statements::in(BasicBlock &Block,
                                         const PassContext &Context) {
  SmallVector<Instruction *> Effects;
  for (Instruction &I : Block)
    if (I.mayHaveSideEffects())
      Effects.push_back(&I);
  if (Effects.size() < FewestStatements || Block.size() > MostInBlock)
    return std::nullopt;
  const auto AsStore = [](Instruction *I) {
    auto *Store = dyn_cast<StoreInst>(I);
    return Store && Store->isSimple() &&
                   (getLoadStoreType(Store)->isIntegerTy() ||
                    getLoadStoreType(Store)->isFloatTy())
               ? Store
               : nullptr;
  };
  for (size_t Start = 0; Start + FewestStatements <= Effects.size(); ++Start) {
    if (!AsStore(Effects[Start]))
      continue;
    Matcher Row(*AsStore(Effects[Start]), Context);
    for (Instruction *I :
         ArrayRef(Effects).drop_front(Start + 1).take_front(MostStatements - 1))
      if (!AsStore(I) || !Row.add(*AsStore(I)))
        break;
    const size_t Count = Row.Found.Stores.size();
    if (Count >= FewestStatements && Row.IsTangled && standsAlone(Row.Found))
      return std::move(Row.Found);
    Start += Count - 1;
  }
  return std::nullopt;
}

BranchInst *Statements::addLoop() const {
  BasicBlock *Before = Stores.front()->getParent();
  BasicBlock *Plain = Before->splitBasicBlock(Stores.front(), "statements");
  BasicBlock *After = Plain->splitBasicBlock(Stores.back()->getNextNode());
  IRBuilder<> Builder(Before->getTerminator());
  Builder.SetCurrentDebugLocation(Stores.front()->getDebugLoc());
  BasicBlock *Entry = newBlock(Builder, "rolled");
  // Scalar evolution would take a constant at its word.
  auto *Choice = BranchInst::Create(
      Entry, Plain,
      Builder.CreateFreeze(PoisonValue::get(Builder.getInt1Ty())));
  ReplaceInstWithInst(Before->getTerminator(), Choice);

  Builder.SetInsertPoint(Entry);
  PlainLoop Rolled(Builder, Builder.getInt32(0), "rolled.loop");
  ValueToValueMapTy Copies;
  for (const auto &[First, Others] : Model) {
    Instruction *Copy = First->clone();
    Copy->dropUBImplyingAttrsAndUnknownMetadata();
    Copy->dropPoisonGeneratingMetadata();
    RemapInstruction(Copy, Copies,
                     RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
    for (const Instruction *Other : Others)
      Copy->andIRFlags(Other);
    if (isa<LoadInst, StoreInst>(First)) {
      Value *Offset = Builder.CreateNSWMul(
          Rolled.Phi, Builder.getInt32(Lo_32(Steps.lookup(First))));
      Copy->setOperand(
          Copy->getNumOperands() - 1,
          Builder.CreatePtrAdd(getLoadStorePointerOperand(First), Offset));
      for (const Instruction *Other : Others)
        setLoadStoreAlignment(Copy, std::min(getLoadStoreAlignment(Copy),
                                             getLoadStoreAlignment(Other)));
    }
    Copies[First] = Builder.Insert(Copy);
  }
  Value *Next = Builder.CreateNUWAdd(Rolled.Phi, Builder.getInt32(1));
  Rolled.repeatWhile(
      Builder.CreateICmpNE(Next, Builder.getInt32(Stores.size())), Next);
  Rolled.Phi->getParent()->getTerminator()->setMetadata(LLVMContext::MD_loop,
                                                        nullptr);
  Builder.CreateBr(After);
  return Choice;
}

} // namespace cortune::plan
