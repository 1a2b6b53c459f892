#include "analysis/Spans.h"

#include "analysis/Extent.h"
#include "analysis/Loops.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr unsigned MostTests = 8;
constexpr unsigned WideBits = 64;

} // namespace

std::pair<Value *, const SCEV *> placeOf(Instruction &Access,
                                         ScalarEvolution &Evolution) {
  if (auto *Fill = dyn_cast<MemSetInst>(&Access))
    return {Fill->getRawDest(), Evolution.getSCEV(Fill->getLength())};
  return {getLoadStorePointerOperand(&Access),
          Evolution.getElementSize(&Access)};
}

bool mayFeed(Instruction &Writer, Instruction &Load,
             const PassContext &Context) {
  const auto Stored = Access::of(Writer);
  if (const auto Loaded = Access::of(Load); Stored && Loaded)
    return mayEverOverlap(*Loaded, *Stored, Order::StoreFirst, Context);
  // Scopes may hold within one iteration only, so they do not count.
  AAMDNodes Types;
  Types.TBAA = Load.getMetadata(LLVMContext::MD_tbaa);
  BatchAAResults Aliases(Context.get<AAManager>());
  Aliases.enableCrossIterationMode();
  return isModSet(Aliases.getModRefInfo(
      &Writer, MemoryLocation::getBeforeOrAfter(
                   getLoadStorePointerOperand(&Load), Types)));
}

std::optional<SpanTest::Span> SpanTest::spanOf(const SCEV *Address) const {
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  Type *Wide = Type::getIntNTy(Evolution.getContext(), WideBits);
  if (isKnownBefore(Address, Outer, Context)) {
    const SCEV *Number = Evolution.getPtrToIntExpr(Address, Wide);
    return isa<SCEVCouldNotCompute>(Number)
               ? std::nullopt
               : std::optional(Span(Number, Number));
  }
  const auto *Moving = dyn_cast<SCEVAddRecExpr>(Address);
  if (!Moving || !Moving->isAffine() || !Outer.contains(Moving->getLoop()) ||
      !isKnownBefore(Moving->getOperand(1), Outer, Context))
    return std::nullopt;
  const SCEV *Repeats = Evolution.getBackedgeTakenCount(Moving->getLoop());
  const std::optional<Span> First = spanOf(Moving->getStart());
  if (!First || !isKnownBefore(Repeats, Outer, Context) ||
      !Repeats->getType()->isIntegerTy(WideBits / 2))
    return std::nullopt;
  const SCEV *Way = Evolution.getMulExpr(
      Evolution.getSignExtendExpr(Moving->getOperand(1), Wide),
      Evolution.getZeroExtendExpr(Repeats, Wide));
  const SCEV *Zero = Evolution.getZero(Wide);
  return Span(
      Evolution.getAddExpr(First->first, Evolution.getSMinExpr(Way, Zero)),
      Evolution.getAddExpr(First->second, Evolution.getSMaxExpr(Way, Zero)));
}

/// The first byte that \p Access may touch, and the one after the last.
std::optional<SpanTest::Span> SpanTest::spanOf(Instruction &Access) const {
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const auto [Address, Bytes] = placeOf(Access, Evolution);
  if (!Address || !isKnownBefore(Bytes, Outer, Context))
    return std::nullopt;
  std::optional<Span> Found = spanOf(Evolution.getSCEV(Address));
  if (Found)
    Found->second = Evolution.getAddExpr(
        Found->second,
        Evolution.getNoopOrZeroExtend(Bytes, Found->second->getType()));
  return Found;
}

bool SpanTest::requireApart(Instruction &First, Instruction &Second) {
  const std::optional<Span> One = spanOf(First);
  const std::optional<Span> Other = spanOf(Second);
  if (!One || !Other)
    return false;
  Pairs.insert({*One, *Other});
  return Pairs.size() <= MostTests;
}

Value *SpanTest::emit() const {
  IRBuilder<> Builder(Outer.getLoopPreheader()->getTerminator());
  const auto IsAtMost = [&](const SCEV *A, const SCEV *B) {
    Value *Left = computeBefore(A, Outer, Context);
    return Builder.CreateICmpSLE(Left, computeBefore(B, Outer, Context));
  };
  Value *Holds = Builder.getTrue();
  for (const auto &[One, Other] : Pairs) {
    Value *IsBelow = IsAtMost(One.second, Other.first);
    Holds = Builder.CreateAnd(
        Builder.CreateOr(IsBelow, IsAtMost(Other.second, One.first)), Holds);
  }
  return Holds;
}

} // namespace cortune
