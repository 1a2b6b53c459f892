// Spells out what hides the accesses and the arithmetic of a loop.

#include "plan/transform/Reshape.h"

#include "analysis/Library.h"
#include "plan/transform/Simd32.h"
#include "llvm/Analysis/DomTreeUpdater.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr unsigned MostElements = 8;

/// A `memcpy`, `memmove`, `memset` or test for equal bytes, as a few elements.
struct SmallCall {
  static std::optional<SmallCall> of(Instruction &I);
  void replace() const;

  CallInst *Call;
  unsigned Elements;
  unsigned Bytes;
};

std::optional<SmallCall> SmallCall::of(Instruction &I) {
  auto *Call = dyn_cast<CallInst>(&I);
  if (!Call || I.isVolatile() ||
      (!isa<MemTransferInst, MemSetInst>(I) && !testsEqualBytes(*Call)))
    return std::nullopt;
  const auto *Size = dyn_cast<ConstantInt>(Call->getArgOperand(2));
  if (!Size || Size->isZero())
    return std::nullopt;
  const unsigned Bytes = forbidsMisalignment(*I.getFunction())
                             ? 1
                             : MinAlign(Size->getZExtValue(), WordBits / 8);
  if (Size->getZExtValue() > MostElements * Bytes)
    return std::nullopt;
  return SmallCall{Call, unsigned(Size->getZExtValue() / Bytes), Bytes};
}

void SmallCall::replace() const {
  IRBuilder<> Builder(Call);
  Type *Element = Builder.getIntNTy(8 * Bytes);
  const auto Place = [&](unsigned Operand, unsigned Index) {
    return Builder.CreateConstGEP1_32(Element, Call->getArgOperand(Operand),
                                      Index);
  };
  const auto Load = [&](unsigned Operand, unsigned Index) {
    return Builder.CreateAlignedLoad(Element, Place(Operand, Index), Align(1));
  };
  SmallVector<Value *> Values;
  for (const unsigned Index : seq(Elements))
    Values.push_back(
        isa<MemSetInst>(Call)
            ? Builder.CreateMul(
                  Builder.CreateZExt(Call->getArgOperand(1), Element),
                  Builder.getInt(APInt::getSplat(8 * Bytes, APInt(8, 1))))
            : Load(1, Index));
  for (auto [Index, Each] : enumerate(Values))
    if (isa<MemIntrinsic>(Call))
      Builder.CreateAlignedStore(Each, Place(0, Index), Align(1));
    else
      Each = Builder.CreateICmpNE(Each, Load(0, Index));
  if (!isa<MemIntrinsic>(Call))
    Call->replaceAllUsesWith(
        Builder.CreateZExt(Builder.CreateOr(Values), Call->getType()));
  Call->eraseFromParent();
}

SmallVector<Instruction *> instructionsOf(const Loop &L) {
  SmallVector<Instruction *> All;
  for (BasicBlock *Block : L.blocks())
    append_range(All, make_pointer_range(*Block));
  return All;
}

/// LLVM makes such an access of a copy of three bytes.
bool movesOddBytes(const Instruction &I) {
  const Type *Made =
      isa<LoadInst, StoreInst>(I) ? getLoadStoreType(&I) : nullptr;
  return Made && Made->isIntegerTy(24) && !I.isVolatile() && !I.isAtomic();
}

void moveByBytes(Instruction &I) {
  IRBuilder<> Builder(&I);
  Type *Whole = getLoadStoreType(&I);
  Value *Loaded = Builder.getInt32(0);
  for (const unsigned Index : seq(Whole->getIntegerBitWidth() / 8)) {
    Value *Place = Builder.CreatePtrAdd(getLoadStorePointerOperand(&I),
                                        Builder.getInt32(Index));
    if (isa<StoreInst>(I))
      Builder.CreateStore(
          Builder.CreateTrunc(
              Builder.CreateLShr(I.getOperand(0), 8 * uint64_t(Index)),
              Builder.getInt8Ty()),
          Place);
    else
      Loaded = Builder.CreateOr(
          Builder.CreateShl(
              Builder.CreateZExt(Builder.CreateLoad(Builder.getInt8Ty(), Place),
                                 Loaded->getType()),
              8 * uint64_t(Index)),
          Loaded);
  }
  if (isa<LoadInst>(I))
    I.replaceAllUsesWith(Builder.CreateTrunc(Loaded, Whole));
  I.eraseFromParent();
}

bool hasSpelling(Loop &L, const PassContext & /*Context*/) {
  return any_of(instructionsOf(L), [](Instruction *I) {
    return SmallCall::of(*I) || isSimd32(*I) || movesOddBytes(*I);
  });
}

BasicBlock *spellOut(Loop &L, const PassContext & /*Context*/) {
  for (Instruction *I : instructionsOf(L))
    if (const std::optional<SmallCall> Small = SmallCall::of(*I))
      Small->replace();
    else if (isSimd32(*I))
      replaceSimd32(cast<CallInst>(*I));
    else if (movesOddBytes(*I))
      moveByBytes(*I);
  return L.getHeader();
}

/// The select or phi that decides which array \p I loads from, or null.
Instruction *chooserOf(Instruction &I, const Loop &L) {
  const auto *Load = dyn_cast<LoadInst>(&I);
  if (!Load || !Load->isSimple())
    return nullptr;
  Value *Address = I.getOperand(0);
  if (auto *Element = dyn_cast<GetElementPtrInst>(Address);
      Element && L.contains(Element))
    Address = Element->getPointerOperand();
  auto *Chooser = dyn_cast<Instruction>(Address);
  if (!Chooser || !L.contains(Chooser))
    return nullptr;
  const bool Joins = isa<PHINode>(Chooser) && Chooser->getNumOperands() == 2 &&
                     cast<PHINode>(Chooser)->getIncomingBlock(0) !=
                         cast<PHINode>(Chooser)->getIncomingBlock(1) &&
                     Chooser->getParent() != L.getHeader() && L.isInnermost();
  return Joins || isa<SelectInst>(Chooser) ? Chooser : nullptr;
}

bool choosesArrays(Loop &L, const PassContext & /*Context*/) {
  return any_of(instructionsOf(L),
                [&](Instruction *I) { return chooserOf(*I, L); });
}

/// A copy of \p Load before \p Place, with \p Chosen for \p Chooser.
Value *loadFrom(Instruction &Load, Instruction &Chooser, Value *Chosen,
                Instruction *Place) {
  if (Load.getOperand(0) != &Chooser) {
    Instruction *Element = cast<Instruction>(Load.getOperand(0))->clone();
    Element->setOperand(0, Chosen);
    Element->insertBefore(Place->getIterator());
    Chosen = Element;
  }
  Instruction *Copy = Load.clone();
  Copy->setOperand(0, Chosen);
  Copy->insertBefore(Place->getIterator());
  return Copy;
}

BasicBlock *separateLoads(Loop &L, const PassContext &Context) {
  auto &Loops = Context.get<LoopAnalysis>();
  for (Instruction *Load : instructionsOf(L)) {
    Instruction *Chooser = chooserOf(*Load, L);
    if (!Chooser)
      continue;
    Value *Condition = Chooser->getOperand(0);
    std::array<Value *, 2> Choices{};
    if (auto *Phi = dyn_cast<PHINode>(Chooser)) {
      auto &Tree = Context.get<DominatorTreeAnalysis>();
      IRBuilder<> Builder(Phi);
      PHINode *Way = Builder.CreatePHI(Builder.getInt1Ty(), 2);
      Way->addIncoming(Builder.getTrue(), Phi->getIncomingBlock(0));
      Way->addIncoming(Builder.getFalse(), Phi->getIncomingBlock(1));
      for (const unsigned Side : {0, 1}) {
        Choices[Side] = Phi->getIncomingValue(Side);
        auto *Address = dyn_cast<Instruction>(Choices[Side]);
        if (!Address || Tree.dominates(Address, Phi))
          continue;
        if (!isa<GetElementPtrInst>(Address) ||
            !all_of(Address->operand_values(),
                    [&](Value *V) { return Tree.dominates(V, Phi); }))
          return nullptr;
        Choices[Side] = Address->clone();
        cast<Instruction>(Choices[Side])->insertBefore(Load->getIterator());
      }
      Condition = Way;
    } else {
      Choices = {Chooser->getOperand(1), Chooser->getOperand(2)};
    }
    std::array<Instruction *, 2> Ends{};
    DomTreeUpdater Updater(Context.get<DominatorTreeAnalysis>(),
                           DomTreeUpdater::UpdateStrategy::Eager);
    SplitBlockAndInsertIfThenElse(Condition, Load->getIterator(), &Ends.front(),
                                  &Ends.back(), nullptr, &Updater, &Loops);
    PHINode *Result = IRBuilder<>(Load).CreatePHI(Load->getType(), 2);
    for (const auto &[Chosen, End] : zip_equal(Choices, Ends))
      Result->addIncoming(loadFrom(*Load, *Chooser, Chosen, End),
                          End->getParent());
    Load->replaceAllUsesWith(Result);
    Load->eraseFromParent();
  }
  return L.getHeader();
}

/// The last store of \p Block whose place depends on the way into it, or null.
Instruction *lastSharedStore(BasicBlock &Block, const Loop &L) {
  constexpr unsigned MostWays = 3;
  if (&Block == L.getHeader() || !L.isInnermost() ||
      pred_size(&Block) > MostWays ||
      !all_of(predecessors(&Block), [](const BasicBlock *From) {
        return isa<BranchInst>(From->getTerminator());
      }))
    return nullptr;
  SmallPtrSet<const Value *, 8> Chosen(from_range,
                                       make_pointer_range(Block.phis()));
  Instruction *Last = nullptr;
  for (Instruction &I : Block) {
    if (isa<GetElementPtrInst>(I) && any_of(I.operand_values(), [&](Value *V) {
          return Chosen.contains(V);
        }))
      Chosen.insert(&I);
    else if (isa<StoreInst>(I) && Chosen.contains(I.getOperand(1)))
      Last = &I;
  }
  return Last;
}

bool sharesStores(Loop &L, const PassContext & /*Context*/) {
  return any_of(L.blocks(),
                [&](BasicBlock *Block) { return lastSharedStore(*Block, L); });
}

BasicBlock *separateStores(Loop &L, const PassContext &Context) {
  DomTreeUpdater Updater(Context.get<DominatorTreeAnalysis>(),
                         DomTreeUpdater::UpdateStrategy::Eager);
  for (BasicBlock *Block : to_vector(L.blocks())) {
    Instruction *Last = lastSharedStore(*Block, L);
    const SmallSetVector<BasicBlock *, 2> Ways(from_range, predecessors(Block));
    if (!Last || Ways.size() != pred_size(Block))
      continue;
    const auto Shared = to_vector(make_pointer_range(
        make_range(Block->getFirstNonPHIIt(), std::next(Last->getIterator()))));
    std::deque<std::pair<BasicBlock *, ValueToValueMapTy>> Copies;
    for (BasicBlock *From : Ways) {
      auto &[Way, Map] = Copies.emplace_back();
      Way = DuplicateInstructionsInSplitBetween(
          Block, From, Last->getNextNode(), Map, Updater);
    }
    for (Instruction *I : reverse(Shared)) {
      if (!I->use_empty()) {
        PHINode *Merged =
            PHINode::Create(I->getType(), Ways.size(), "", Block->begin());
        for (auto &[Way, Map] : Copies)
          Merged->addIncoming(Map[I], Way);
        I->replaceAllUsesWith(Merged);
      }
      I->eraseFromParent();
    }
    DeleteDeadPHIs(Block);
  }
  return L.getHeader();
}

} // namespace

bool hasOnlySpeltCalls(const Loop &L) {
  return all_of(instructionsOf(L), [](Instruction *I) {
    return !isa<CallBase>(I) ||
           (!I->mayHaveSideEffects() && !I->mayReadOrWriteMemory()) ||
           isa<AssumeInst, NoAliasScopeDeclInst>(I) || mathsFunctionOf(*I) ||
           SmallCall::of(*I) || isSimd32(*I);
  });
}

const Reshape SpellOut{"spelt out its small calls and copies", hasSpelling,
                       spellOut};
const Reshape SeparateLoads{"gave each array that it chooses from a load",
                            choosesArrays, separateLoads};
const Reshape SeparateStores{"gave each way through it stores of its own",
                             sharesStores, separateStores};

} // namespace cortune::plan
