#include "plan/ir/Footprint.h"

#include "analysis/Library.h"
#include "analysis/Streams.h"
#include "plan/ir/Blame.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/CaptureTracking.h"
#include "llvm/Analysis/Loads.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// Bounds the pairwise dependence tests.
constexpr unsigned MaxReferences = 256;

bool isLaneType(const Type *T) {
  return T->isFloatTy() || T->isIntegerTy(8) || T->isIntegerTy(16) ||
         T->isIntegerTy(32) || T->isIntegerTy(64);
}

/// Splits the address of \p I into a start and a step for each loop around it.
std::optional<Walk> walkOf(Instruction &I, Nest &N) {
  Value *Address = getLoadStorePointerOperand(&I);
  const SCEV *Rest = N.evolutionOf(Address);
  if (!N.Evolution.isLoopInvariant(Rest, &N.Root))
    if (const SCEV *Linear = N.recurrenceOf(Address))
      Rest = Linear;
  Walk Found{.Start = nullptr,
             .Step = N.Evolution.getZero(N.Repeats.front().second->getType()),
             .InnerSteps = {}};
  if (const auto *Base =
          dyn_cast<SCEVUnknown>(N.Evolution.getPointerBase(Rest));
      Base && isa<LoadInst>(Base->getValue()) && !N.isAvailable(Base)) {
    Found.Row = cast<LoadInst>(Base->getValue());
    Rest = N.Evolution.getAddExpr(
        N.Evolution.getUnknown(Constant::getNullValue(Base->getType())),
        N.Evolution.removePointerBase(Rest));
  }
  while (!N.isAvailable(Rest)) {
    const auto *Linear = dyn_cast<SCEVAddRecExpr>(Rest);
    if (!Linear || !Linear->isAffine() || !N.Root.contains(Linear->getLoop()) ||
        !Linear->getLoop()->contains(&I) ||
        !N.isAvailable(Linear->getOperand(1)))
      return std::nullopt;
    if (Linear->getLoop() == &N.Root)
      Found.Step = Linear->getOperand(1);
    else
      Found.InnerSteps.push_back({Linear->getLoop(), Linear->getOperand(1)});
    Rest = Linear->getStart();
  }
  Found.Start = Rest;
  if (!Found.Row)
    return Found;
  // It moves with the loop that loads its row, if only by that.
  const Loop *Loading = N.scopeOf(*Found.Row);
  if (!isa<LoadInst>(I) || !N.Root.contains(Loading) || !Loading->contains(&I))
    return std::nullopt;
  auto *Place = find_if(Found.InnerSteps, [&](const Walk::InnerStep &Inner) {
    return Inner.In->contains(Loading);
  });
  if (Place == Found.InnerSteps.end() || Place->In != Loading)
    Found.InnerSteps.insert(
        Place, {Loading, N.Evolution.getZero(Found.Step->getType())});
  return Found;
}

/// True if every iteration makes the access \p Made, on one path or another.
/// A store also vouches for a load, but a load not for a store.
bool isCertain(const Reference &Made, const Walk &W, const Nest &N) {
  Paths Covered;
  // Only an inner loop's last store is kept, so that one must always happen.
  const auto Vouches = [&](const Reference &Other) {
    return Other.Writes && (!Made.InInnerLoop ||
                            N.scopeOf(*Other.Inst) == N.scopeOf(*Made.Inst));
  };
  for (const Reference &Other : W.References)
    if (Other.coincides(Made) && (!Made.Writes || Vouches(Other)))
      Covered |= N.Reaching.lookup(Other.Inst->getParent());
  return Covered.all();
}

/// The offsets from its base that \p Address takes, by the loops' counts alone.
/// LLVM's own ranges also trust what holds only where the address is used.
std::optional<ConstantRange> offsetsOf(const SCEV *Address, Nest &N) {
  constexpr unsigned Bits = 64;
  if (const auto *Fixed = dyn_cast<SCEVConstant>(Address))
    return ConstantRange(Fixed->getAPInt().sext(Bits));
  const auto *Linear = dyn_cast<SCEVAddRecExpr>(Address);
  if (!Linear || !Linear->isAffine())
    return std::nullopt;
  const auto Start = offsetsOf(Linear->getStart(), N);
  const auto *Step = dyn_cast<SCEVConstant>(Linear->getOperand(1));
  const unsigned Trips =
      N.Evolution.getSmallConstantMaxTripCount(Linear->getLoop());
  if (!Start || !Step || Trips == 0)
    return std::nullopt;
  return Start->add(ConstantRange(APInt(Bits, 0), APInt(Bits, Trips))
                        .smul_fast(Step->getAPInt().sext(Bits)));
}

/// The object within which all iterations could make the access, or null.
const Value *enclosingObject(const Reference &Made, Nest &N) {
  const SCEV *Address =
      N.Evolution.getSCEV(getLoadStorePointerOperand(Made.Inst));
  const auto *Base = dyn_cast<SCEVUnknown>(N.Evolution.getPointerBase(Address));
  const auto Offsets = offsetsOf(N.Evolution.removePointerBase(Address), N);
  constexpr unsigned AddressBits = 32;
  if (!Base || !Offsets || Offsets->getActiveBits() >= AddressBits)
    return nullptr;
  const APInt End = Offsets->getUnsignedMax().trunc(AddressBits) + Made.Bytes;
  return isDereferenceableAndAlignedPointer(
             Base->getValue(), Align(), End, Made.Inst->getDataLayout(),
             N.Root.getLoopPreheader()->getTerminator(), &N.Assumptions,
             &N.Tree)
             ? Base->getValue()
             : nullptr;
}

bool cannotFault(const Reference &Made, Nest &N) {
  const Value *Object = enclosingObject(Made, N);
  if (!Made.Writes)
    return Object || (!Made.InInnerLoop && !N.leavesEarly() &&
                      isDereferenceableAndAlignedInLoop(
                          cast<LoadInst>(Made.Inst), &N.Root, N.Evolution,
                          N.Tree, &N.Assumptions));
  const auto *Global = dyn_cast_or_null<GlobalVariable>(Object);
  return isa_and_nonnull<AllocaInst>(Object) ||
         (Global && !Global->isConstant() && Global->hasExactDefinition());
}

/// True if no other thread can reach what \p Made stores to.
bool isPrivate(const Reference &Made, Nest &N) {
  const Value *Object = enclosingObject(Made, N);
  return isa_and_nonnull<AllocaInst>(Object) &&
         !PointerMayBeCaptured(Object, /*ReturnCaptures=*/true);
}

/// `out[3] = 255; out += 3;`
void findDeadStores(Walk &W, const Nest &N) {
  const int64_t Stride = W.stride().value_or(0);
  if (Stride == 0 || W.Blends || W.isMasked() || !N.Root.isInnermost())
    return;
  for (Reference &Made : W.References) {
    const auto Replaces = [&](const Reference &Later) {
      return Later.Writes && Later.Offset + Stride == Made.Offset &&
             Later.Bytes == Made.Bytes;
    };
    const auto Reads = [&](const Reference &Load) {
      return !Load.Writes &&
             ((Load.Order > Made.Order && Load.overlaps(Made)) ||
              Made.iterationsUntil(Load, Stride) == 1);
    };
    Made.IsDead = Made.Writes && any_of(W.References, Replaces) &&
                  none_of(W.References, Reads);
  }
}

/// Arrays that lie \p Apart bytes from each other in one struct are walks of
/// their own, unless one soon comes to where the other was.
bool isSeparate(const Walk &W, int64_t Apart, const Nest &N) {
  constexpr int64_t ManyIterations = 256;
  const int64_t Stride = std::abs(W.stride().value_or(0));
  return Stride != 0 && std::abs(Apart) >= MaxStreamSpan &&
         (std::abs(Apart) >= Stride * ManyIterations ||
          (N.MaxTrips != 0 && std::abs(Apart) >= Stride * N.MaxTrips));
}

} // namespace

std::optional<uint64_t> sizeOfObject(const Value &Base) {
  const auto *Global = dyn_cast<GlobalVariable>(&Base);
  if (Global && Global->hasDefinitiveInitializer())
    return Global->getDataLayout().getTypeAllocSize(Global->getValueType());
  if (const auto *Local = dyn_cast<AllocaInst>(&Base))
    return Local->getAllocationSize(Local->getDataLayout());
  return std::nullopt;
}

std::pair<int64_t, int64_t> extentOf(Instruction &Access, Value &Base,
                                     ScalarEvolution &SE) {
  const SCEV *Distance = SE.getMinusSCEV(
      SE.getSCEV(getLoadStorePointerOperand(&Access)), SE.getSCEV(&Base));
  if (isa<SCEVCouldNotCompute>(Distance))
    return {};
  const auto Bytes = int64_t(
      Access.getDataLayout().getTypeStoreSize(getLoadStoreType(&Access)));
  const std::optional<uint64_t> Size = sizeOfObject(Base);
  return {std::max(SE.getSignedRangeMin(Distance).getSExtValue(),
                   Size ? 0 : -Boundless),
          std::min(SE.getSignedRangeMax(Distance).getSExtValue() + Bytes,
                   Size ? int64_t(*Size) : Boundless)};
}

std::optional<int64_t> Reference::iterationsUntil(const Reference &Later,
                                                  int64_t Stride) const {
  const int64_t Gap = Stride > 0 ? Offset - Later.end() : Later.Offset - end();
  const int64_t Iterations = std::max<int64_t>(Gap, 0) / std::abs(Stride) + 1;
  Reference Moved = Later;
  Moved.Offset += Iterations * Stride;
  return Moved.overlaps(*this) ? std::optional(Iterations) : std::nullopt;
}

std::optional<int64_t> Walk::stride() const {
  if (const auto *Fixed = dyn_cast<SCEVConstant>(Step))
    return Fixed->getAPInt().getSExtValue();
  return std::nullopt;
}

bool Walk::writes() const {
  return any_of(References, [](const Reference &R) { return R.Writes; });
}

bool Walk::hasDeadStores() const {
  return any_of(References, std::mem_fn(&Reference::IsDead));
}

bool Walk::isMasked() const {
  return any_of(References, std::mem_fn(&Reference::IsMasked));
}

bool Walk::reads() const {
  return Blends ||
         any_of(References, [](const Reference &R) { return !R.Writes; });
}

bool Walk::overwritesInput() const {
  const std::optional<int64_t> Stride = stride();
  for (const Reference &Load : References)
    for (const Reference &Store : References)
      if (!Load.Writes && Store.Writes && !Store.IsMasked &&
          (Load.overlaps(Store) ||
           (Stride && Load.iterationsUntil(Store, *Stride))))
        return true;
  return Blends;
}

bool Walk::fillsScratch(const Nest &N, unsigned Lanes) const {
  constexpr int64_t MostBytes = 128;
  const auto *Address = dyn_cast<SCEVUnknown>(Start);
  return Address && isa<AllocaInst>(Address->getValue()) && writesDensely() &&
         N.MaxTrips == Lanes && Lanes * (High - Low) <= MostBytes;
}

bool Walk::writesDensely() const {
  if (High - Low != std::abs(stride().value_or(0)) || isMasked())
    return false;
  const auto IsWritten = [&](const Reference &Made) {
    return any_of(References, [&](const Reference &Other) {
      return Other.Writes && Other.coincides(Made);
    });
  };
  const auto IsFollowed = [&](const Reference &Made) {
    return Made.end() == High ||
           any_of(References, [&](const Reference &Other) {
             return Other.Offset == Made.end();
           });
  };
  return all_of(References, IsWritten) && all_of(References, IsFollowed);
}

/// True if \p Row walks through a list of pointers, the same in each iteration.
bool Footprint::startsRows(const LoadInst &Row, const Nest &N) const {
  const Walk *List = Places.lookup(&Row).first;
  return List && !List->Row && List->Step->isZero() &&
         List->InnerSteps.size() == 1 &&
         List->InnerSteps[0].In == N.scopeOf(Row) &&
         N.Reaching.lookup(Row.getParent()).all();
}

bool Footprint::addTable(Instruction &I, unsigned Bytes, Nest &N) {
  constexpr unsigned AddressBits = 32;
  SmallMapVector<Value *, APInt, 4> Terms;
  APInt Offset(AddressBits, 0);
  Value *Base = getLoadStorePointerOperand(&I);
  while (auto *Element = dyn_cast<GEPOperator>(Base)) {
    if (N.Root.isLoopInvariant(Base) && !Element->hasAllConstantIndices())
      break;
    if (!Element->collectOffset(I.getDataLayout(), AddressBits, Terms, Offset))
      return false;
    Base = Element->getPointerOperand();
  }
  if (!isa<LoadInst>(I) || !N.Root.isLoopInvariant(Base) ||
      Bytes > AddressBits / 8)
    return false;

  ScalarEvolution &SE = N.Evolution;
  const SCEV *Start = SE.getSCEV(Base);
  const auto [Low, High] = extentOf(I, *Base, SE);
  if (High - Low < Bytes || !N.isAvailable(Start))
    return false;
  auto Table = find_if(
      Walks, [&](const Walk &W) { return W.IsTable && W.Start == Start; });
  if (Table == Walks.end())
    Table = Walks.insert(
        Table, {.Start = Start,
                .Step = SE.getZero(SE.getEffectiveSCEVType(Base->getType())),
                .InnerSteps = {},
                .Low = Low,
                .High = High,
                .IsTable = true});
  Table->Low = std::min(Table->Low, Low);
  Table->High = std::max(Table->High, High);
  Table->References.push_back({&I, Low, unsigned(High - Low), false,
                               Places.size(), N.scopeOf(I) != &N.Root});
  Places[&I] = {&*Table, Table->References.size() - 1};
  TableLoad &Found = Tables[&I] = {&*Table, Base, Offset.getSExtValue(), {}};
  for (const auto &[Index, Scale] : Terms)
    Found.Terms.emplace_back(Index, Scale.getSExtValue());
  return true;
}

Verdict Footprint::add(Instruction &I, Nest &N) {
  if (I.isVolatile() || I.isAtomic())
    return refuse(Reason::Volatile, "it makes a volatile or atomic access");
  Type *Element = getLoadStoreType(&I);
  if (Element->isDoubleTy())
    return refuse(Reason::DoublePrecision,
                  "NEON has no double precision; use float");
  if (!isLaneType(Element) && !(Element->isPointerTy() && isa<LoadInst>(I)))
    return refuse(Reason::NoInstruction,
                  "it moves values that are not integers or floats");
  const unsigned Bytes = I.getDataLayout().getTypeStoreSize(Element);
  if (forbidsMisalignment(*I.getFunction()) &&
      getLoadStoreAlignment(&I) < Bytes)
    return refuse(Reason::NoInstruction,
                  "an element may be misaligned, which the flags forbid");
  std::optional<Walk> Own = walkOf(I, N);
  if (Own && Own->Row && !startsRows(*Own->Row, N))
    Own.reset();
  if (!Own && Places.size() < MaxReferences && addTable(I, Bytes, N))
    return std::nullopt;
  if (!Own)
    return refuse(Reason::IrregularAddress,
                  "an address does not move in equal steps");
  const bool Writes = isa<StoreInst>(I);
  if (Writes && Own->Step->isZero())
    return refuse(Reason::InvariantStore,
                  "every iteration stores to the same address; keep the value "
                  "in a local variable, or use restrict");
  if (Places.size() == MaxReferences)
    return refuse(Reason::TooLarge,
                  "it has more than " + Twine(MaxReferences) + " accesses");

  Walk *Joined = nullptr;
  int64_t Offset = 0;
  for (Walk &Known : Walks)
    if (!Known.IsTable && Known.Step == Own->Step && Known.Row == Own->Row &&
        Known.InnerSteps == Own->InnerSteps)
      if (const auto Apart =
              constantDistance(Known.Start, Own->Start, N.Evolution);
          Apart && !isSeparate(Known, *Apart, N))
        std::tie(Joined, Offset) = std::pair(&Known, *Apart);
  if (!Joined)
    Joined = &Walks.emplace_back(std::move(*Own));
  Joined->References.push_back(
      {&I, Offset, Bytes, Writes, Places.size(), N.scopeOf(I) != &N.Root});
  Places[&I] = {Joined, Joined->References.size() - 1};
  return std::nullopt;
}

/// Sets the extent of \p W, and finds how lanes can make the accesses that only
/// some iterations make.
Verdict Footprint::measure(Walk &W, Nest &N, bool MayRace) {
  W.Low = std::numeric_limits<int64_t>::max();
  W.High = std::numeric_limits<int64_t>::min();
  const auto Cover = [&](const Reference &Made) {
    W.Low = std::min(W.Low, Made.Offset);
    W.High = std::max(W.High, Made.end());
  };
  for (const Reference &Made : W.References)
    if (isCertain(Made, W, N) || cannotFault(Made, N))
      Cover(Made);
  bool MayBeUnreadable = false;
  bool MayBeUnwritable = false;
  const Instruction *Unsure = nullptr;
  for (Reference &Made : W.References) {
    if (isCertain(Made, W, N)) {
      W.IsAlwaysTouched = true;
      continue;
    }
    // Between two bytes on neighbouring pages there is no third page.
    const bool IsReadable =
        cannotFault(Made, N) || (Made.Offset >= W.Low && Made.end() <= W.High &&
                                 W.High - W.Low <= SmallestPage);
    MayBeUnreadable |= !IsReadable;
    if (!Unsure || !IsReadable)
      Unsure = Made.Inst;
    IsConditional |= Made.Writes || !IsReadable;
    if (!Made.Writes)
      continue;
    if (Made.InInnerLoop)
      return refuse(Reason::ConditionalStore,
                    "an inner loop stores only in some iterations" +
                        at(*Made.Inst));
    Made.IsMasked = !isPrivate(Made, N) && !(MayRace && W.stride());
    W.Blends |= !Made.IsMasked;
    MayBeUnwritable |= !Made.IsMasked && !cannotFault(Made, N);
  }
  for_each(W.References, Cover);
  findDeadStores(W, N);
  if (!MayBeUnwritable && !(MayBeUnreadable && W.reads()))
    return std::nullopt;
  constexpr int64_t MostBytes = 32;
  if (!N.Root.isInnermost() || !W.stride() || W.High - W.Low > MostBytes ||
      std::abs(*W.stride()) > MostBytes)
    return refuse(Reason::ConditionalLoad,
                  "a load is conditional and might fault in the other lanes; "
                  "move it above the condition" +
                      at(*Unsure));
  for (const Reference &Made : W.References)
    if (Made.Writes || !MayBeUnwritable)
      W.Witnesses.push_back(Made.Inst);
  return std::nullopt;
}

Verdict Footprint::analyse(Nest &N, bool MayRace) {
  for (BasicBlock *Block : N.Blocks) {
    for (Instruction &I : *Block) {
      if (isa<AssumeInst, NoAliasScopeDeclInst>(I) || mathsFunctionOf(I))
        continue;
      if (I.isLifetimeStartOrEnd())
        return refuse(Reason::Stack,
                      "each iteration has a local array of its own");
      if (isa<LoadInst, StoreInst>(I)) {
        if (Verdict Refused = add(I, N))
          return refuse(Refused->Why, Refused->Text + at(I));
      } else if (I.mayReadOrWriteMemory() || I.mayHaveSideEffects()) {
        return refuse(Reason::Call, effectOf(I) + at(I));
      }
    }
  }
  for (Walk &W : Walks)
    if (Verdict Refused = W.IsTable ? std::nullopt : measure(W, N, MayRace))
      return Refused;
  return std::nullopt;
}

std::pair<const Walk &, const Reference &>
Footprint::find(const Instruction &I) const {
  const auto [W, Index] = Places.at(&I);
  return {*W, W->References[Index]};
}

bool Footprint::isInterleaved() const {
  return any_of(Walks, [](const Walk &W) {
    const auto TakesSeveral = [&](const SCEV *Step) {
      const auto *Fixed = dyn_cast<SCEVConstant>(Step);
      const int64_t Stride = Fixed ? Fixed->getAPInt().abs().getSExtValue() : 0;
      return any_of(W.References, [&](const Reference &Made) {
        return Stride % Made.Bytes == 0 && structureOf(Stride / Made.Bytes) > 1;
      });
    };
    // Otherwise cortune-interleave would take the inner loop before its nest.
    return TakesSeveral(W.Step) ||
           (!W.InnerSteps.empty() && TakesSeveral(W.InnerSteps[0].Step));
  });
}

unsigned structureOf(int64_t Factor) {
  if (Factor < 1 || Factor > MaxInterleave)
    return 0;
  for (const unsigned Members : {4, 3, 2, 1})
    if (Factor % Members == 0 && isPowerOf2_64(Factor / Members))
      return Members;
  return 0;
}

} // namespace cortune::plan
