// Turns a histogram of a few bins into as many sums.
//
//   for (i = 0; i < n; i++)          sum0 += x[i] >> 6 == 0;
//     bins[x[i] >> 6]++;             sum1 += x[i] >> 6 == 1; ...

#include "plan/transform/Reshape.h"

#include "analysis/Extent.h"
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
constexpr unsigned MostTests = 6;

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
  return Tally{cast<LoadInst>(Load), Store, Amount,
               Base->getValue(),     Low,   unsigned((High - Low) / Bytes)};
}

/// The tallies of a loop, and what must be apart for them to wait until its
/// end.
struct Histograms {
  static Histograms of(Loop &L, const PassContext &Context);
  /// False if no test could keep \p Bins and \p Other apart.
  bool separate(const Access &Bins, const Access &Other, Loop &L,
                const PassContext &Context);

  SmallVector<Tally, 2> Tallies;
  SmallVector<std::pair<Extent, Extent>> Apart;
};

bool Histograms::separate(const Access &Bins, const Access &Other, Loop &L,
                          const PassContext &Context) {
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const auto ObjectOf = [&](const Access &Made) {
    const auto *Object = dyn_cast<SCEVUnknown>(
        Evolution.getPointerBase(Evolution.getSCEV(Made.pointer())));
    return MemoryLocation::getBeforeOrAfter(Object ? Object->getValue()
                                                   : Made.pointer(),
                                            Made.Inst->getAAMetadata());
  };
  if (Context.get<AAManager>().isNoAlias(ObjectOf(Bins), ObjectOf(Other)))
    return true;
  const std::optional<Extent> Own = Extent::of(Bins, L, Context);
  const std::optional<Extent> Theirs = Extent::of(Other, L, Context);
  if (!Own || !Theirs || Own->moves() || !repeatsOf(L, Context))
    return false;
  if (const auto Distance =
          constantDistance(Own->Base, Theirs->Base, Evolution);
      Distance && !Theirs->moves())
    return *Distance + Theirs->Low >= Own->High ||
           *Distance + Theirs->High <= Own->Low;
  if (none_of(Apart, [&](std::pair<Extent, Extent> &Pair) {
        return absorb(Pair, {*Own, *Theirs}, Evolution);
      }))
    Apart.emplace_back(*Own, *Theirs);
  return Apart.size() <= MostTests;
}

Histograms Histograms::of(Loop &L, const PassContext &Context) {
  Histograms Found;
  if (!L.isInnermost() || !L.getExitBlock() || !isTransparent(L))
    return Found;
  const auto Accesses = accessesOf(L, Context.get<LoopAnalysis>());
  for (const Access &Made : Accesses) {
    const std::optional<Tally> Own = tallyOf(*Made.Inst, L, Context);
    if (!Own)
      continue;
    for (const Access &Other : Accesses)
      if (Other.Inst != Own->Load && Other.Inst != Own->Store &&
          !Found.separate(Made, Other, L, Context))
        return {};
    Found.Tallies.push_back(*Own);
  }
  return Found;
}

bool suits(Loop &L, const PassContext &Context) {
  return !Histograms::of(L, Context).Tallies.empty();
}

Value *test(Loop &L, BasicBlock &Fork, const PassContext &Context) {
  SCEVExpander Expander(Context.get<ScalarEvolutionAnalysis>(), "bins");
  ApartTest Test(Fork, repeatsOf(L, Context), Expander);
  Test.require(ConstantInt::getTrue(L.getHeader()->getContext()));
  for (const auto &[Bins, Other] : Histograms::of(L, Context).Apart)
    Test.require(Bins, Other);
  return Test.result();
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
  Loop *Now = &L;
  for (const Tally &Each : Histograms::of(L, Context).Tallies) {
    const std::optional<Tally> Fresh = tallyOf(*Each.Store, *Now, Context);
    if (!Fresh)
      return nullptr;
    replace(*Fresh, *Now, Context);
    Now = reanalysed(Header, Context);
    if (!Now)
      return nullptr;
  }
  return Header;
}

} // namespace

const Reshape CountBins{"gave each bin of its histogram a sum", suits, apply,
                        test};

} // namespace cortune::plan
