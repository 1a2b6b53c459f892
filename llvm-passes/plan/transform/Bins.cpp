// Turns a histogram of a few bins into as many sums.
//
//   for (i = 0; i < n; i++)          sum0 += x[i] >> 6 == 0;
//     bins[x[i] >> 6]++;             sum1 += x[i] >> 6 == 1; ...

#include "plan/transform/Reshape.h"

#include "analysis/Loops.h"
#include "analysis/Streams.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr unsigned MostBins = 8;

/// `Table[...] += Amount`.
struct Tally {
  LoadInst *Load;
  StoreInst *Store;
  Value *Amount;
  Value *Table;
  /// The offset of the first bin that it may hit.
  int64_t First;
  unsigned Bins;
};

std::optional<Tally> tallyOf(Instruction &I, Loop &L,
                             const PassContext &Context) {
  using namespace PatternMatch;
  auto *Store = dyn_cast<StoreInst>(&I);
  Instruction *Load = nullptr;
  Value *Amount = nullptr;
  if (!Store || !Store->isSimple() ||
      !Store->getValueOperand()->getType()->isIntegerTy(
          laneWith(bitsOf(Store->getValueOperand()))) ||
      !match(Store->getValueOperand(),
             m_OneUse(m_c_Add(m_CombineAnd(m_OneUse(m_Load(m_Specific(
                                               Store->getPointerOperand()))),
                                           m_Instruction(Load)),
                              m_Value(Amount)))) ||
      !cast<LoadInst>(Load)->isSimple() || Load->getParent() != I.getParent())
    return std::nullopt;

  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const SCEV *Address = Evolution.getSCEV(Store->getPointerOperand());
  const auto *Base = dyn_cast<SCEVUnknown>(Evolution.getPointerBase(Address));
  if (!Base || !L.isLoopInvariant(Base->getValue()) ||
      isa<SCEVAddRecExpr>(Address))
    return std::nullopt;
  const auto [Low, High] = extentOf(I, *Base->getValue(), Evolution);
  const int64_t Bytes = bitsOf(Amount) / 8;
  if (High - Low > MostBins * Bytes || High - Low <= Bytes ||
      Low % Bytes != 0 ||
      Evolution.getMinTrailingZeros(Evolution.removePointerBase(Address)) <
          Log2_64(Bytes))
    return std::nullopt;
  const auto ObjectOf = [&](Value *Pointer) {
    const auto *Object = dyn_cast<SCEVUnknown>(
        Evolution.getPointerBase(Evolution.getSCEV(Pointer)));
    return Object ? Object->getValue() : Pointer;
  };
  for (const Access &Other : accessesOf(L, Context.get<LoopAnalysis>()))
    if (Other.Inst != Load && Other.Inst != Store &&
        !Context.get<AAManager>().isNoAlias(
            MemoryLocation::getBeforeOrAfter(ObjectOf(Other.pointer()),
                                             Other.Inst->getAAMetadata()),
            MemoryLocation::getBeforeOrAfter(Base->getValue(),
                                             I.getAAMetadata())))
      return std::nullopt;
  return Tally{cast<LoadInst>(Load), Store, Amount,
               Base->getValue(),     Low,   unsigned((High - Low) / Bytes)};
}

std::optional<Tally> findTally(Loop &L, const PassContext &Context) {
  if (L.isInnermost() && L.getExitBlock() && isTransparent(L))
    for (BasicBlock *Block : L.blocks())
      for (Instruction &I : *Block)
        if (const std::optional<Tally> Found = tallyOf(I, L, Context))
          return Found;
  return std::nullopt;
}

bool suits(Loop &L, const PassContext &Context) {
  return findTally(L, Context).has_value();
}

void replace(const Tally &Found, Loop &L, const PassContext &Context) {
  const auto &[Load, Store, Amount, Table, First, Bins] = Found;
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const int64_t Bytes = bitsOf(Amount) / 8;
  const SCEV *Offset = Evolution.getMinusSCEV(
      Evolution.getSCEV(Store->getPointerOperand()), Evolution.getSCEV(Table));
  IRBuilder<> Builder(Store);
  // A byte tells so few bins apart.
  Value *Place = Builder.CreateTrunc(
      SCEVExpander(Evolution, "bin").expandCodeFor(Offset, nullptr, Store),
      Builder.getInt8Ty());
  BasicBlock *Exit = L.getExitBlock();
  Instruction *After = &*Exit->getFirstInsertionPt();
  Constant *Zero = Constant::getNullValue(Amount->getType());
  for (const unsigned Bin : seq(Bins)) {
    const int64_t Where = First + Bin * Bytes;
    Builder.SetInsertPoint(Store);
    Value *Term = Builder.CreateSelect(
        Builder.CreateICmpEQ(Place, Builder.getInt8(uint8_t(Where))), Amount,
        Zero);
    Instruction *Next = Builder.Insert(BinaryOperator::CreateAdd(Zero, Term));
    SSAUpdater Sum;
    Sum.Initialize(Zero->getType(), "bin");
    Sum.AddAvailableValue(L.getLoopPreheader(), Zero);
    Sum.AddAvailableValue(Store->getParent(), Next);
    Next->setOperand(0, Sum.GetValueInMiddleOfBlock(Store->getParent()));
    Value *Total = Sum.GetValueInMiddleOfBlock(Exit);
    // A bin that nothing has hit may not exist.
    Builder.SetInsertPoint(After);
    Builder.SetInsertPoint(SplitBlockAndInsertIfThen(
        Builder.CreateIsNotNull(Total), After, false));
    Value *Address = Builder.CreatePtrAdd(Table, Builder.getInt32(Where));
    Builder.CreateAlignedStore(
        Builder.CreateAdd(Builder.CreateAlignedLoad(Zero->getType(), Address,
                                                    Load->getAlign()),
                          Total),
        Address, Store->getAlign());
  }
  Value *Stored = Store->getValueOperand();
  Store->eraseFromParent();
  RecursivelyDeleteTriviallyDeadInstructions(Stored);
}

BasicBlock *apply(Loop &L, const PassContext &Context) {
  BasicBlock *Header = L.getHeader();
  for (Loop *Now = &L; Now; Now = reanalysed(Header, Context)) {
    const std::optional<Tally> Found = findTally(*Now, Context);
    if (!Found)
      return Header;
    replace(*Found, *Now, Context);
  }
  return nullptr;
}

} // namespace

const Reshape CountBins{"gave each bin of its histogram a sum", suits, apply};

} // namespace cortune::plan
