#include "plan/ir/Footprint.h"

#include "analysis/Streams.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/Loads.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// Two vtbl instructions of four registers each.
constexpr unsigned MaxTableBytes = 64;
/// Bounds the pairwise dependence tests.
constexpr unsigned MaxReferences = 256;

bool isLaneType(const Type *T) {
  return T->isFloatTy() || T->isIntegerTy(8) || T->isIntegerTy(16) ||
         T->isIntegerTy(32) || T->isIntegerTy(64);
}

/// Splits the address of \p I into a start and a step for each loop around it.
std::optional<Walk> walkOf(Instruction &I, Nest &N) {
  Value *Address = getLoadStorePointerOperand(&I);
  const SCEV *Rest = N.Evolution.getSCEV(Address);
  if (!N.Evolution.isLoopInvariant(Rest, &N.Root))
    if (const SCEV *Linear = N.recurrenceOf(Address))
      Rest = Linear;
  Walk Found{.Start = nullptr,
             .Step = N.Evolution.getZero(N.Repeats.front().second->getType()),
             .InnerSteps = {}};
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

bool cannotFault(const Reference &Made, Nest &N) {
  return !Made.InInnerLoop &&
         isDereferenceableAndAlignedInLoop(cast<LoadInst>(Made.Inst), &N.Root,
                                           N.Evolution, N.Tree, &N.Assumptions);
}

/// Sets the extent of \p W, and checks that all lanes may make all its
/// accesses.
Verdict measure(Walk &W, Nest &N) {
  W.Low = std::numeric_limits<int64_t>::max();
  W.High = std::numeric_limits<int64_t>::min();
  for (const Reference &Made : W.References) {
    if (isCertain(Made, W, N) || (!Made.Writes && cannotFault(Made, N))) {
      W.Low = std::min(W.Low, Made.Offset);
      W.High = std::max(W.High, Made.end());
    } else if (Made.Writes) {
      N.NeedsMasking = true;
      return refuse(Reason::ConditionalStore,
                    "a store is conditional, and NEON cannot skip lanes; store "
                    "the old value on the other path");
    }
  }
  // Between two bytes on neighbouring pages there is no third page.
  constexpr int64_t SmallestPage = 4096;
  for (const Reference &Made : W.References) {
    const bool Enclosed = Made.Offset >= W.Low && Made.end() <= W.High &&
                          W.High - W.Low <= SmallestPage;
    N.NeedsMasking =
        !Enclosed && !isCertain(Made, W, N) && !cannotFault(Made, N);
    if (N.NeedsMasking)
      return refuse(Reason::ConditionalLoad,
                    "a load is conditional and might fault in the other lanes; "
                    "move it above the condition");
  }
  return std::nullopt;
}

} // namespace

std::optional<int64_t> Walk::stride() const {
  if (const auto *Fixed = dyn_cast<SCEVConstant>(Step))
    return Fixed->getAPInt().getSExtValue();
  return std::nullopt;
}

bool Walk::writes() const {
  return any_of(References, [](const Reference &R) { return R.Writes; });
}

bool Walk::reads() const {
  return any_of(References, [](const Reference &R) { return !R.Writes; });
}

bool Walk::fillsScratch(const Nest &N, unsigned Lanes) const {
  constexpr int64_t MostBytes = 128;
  const auto *Address = dyn_cast<SCEVUnknown>(Start);
  return Address && isa<AllocaInst>(Address->getValue()) && writesDensely() &&
         N.MaxTrips == Lanes && Lanes * (High - Low) <= MostBytes;
}

bool Walk::writesDensely() const {
  if (High - Low != std::abs(stride().value_or(0)))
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

std::optional<TableLoad> TableLoad::of(Instruction &I) {
  auto *Load = dyn_cast<LoadInst>(&I);
  if (!Load || !Load->isSimple() || !Load->getType()->isIntegerTy(8))
    return std::nullopt;
  auto *Address = dyn_cast<GetElementPtrInst>(Load->getPointerOperand());
  if (!Address || Address->getNumIndices() != 1 ||
      I.getDataLayout().getTypeAllocSize(Address->getSourceElementType()) != 1)
    return std::nullopt;
  auto *Table = dyn_cast<GlobalVariable>(Address->getPointerOperand());
  if (!Table || !Table->isConstant() || !Table->hasDefinitiveInitializer())
    return std::nullopt;
  const auto *Bytes = dyn_cast<ConstantDataArray>(Table->getInitializer());
  // The last byte may be a string's terminator.
  if (!Bytes || !Bytes->isString() ||
      Bytes->getNumElements() > MaxTableBytes + Bytes->isCString())
    return std::nullopt;
  return TableLoad{Table, Address->getOperand(1)};
}

Verdict Footprint::add(Instruction &I, Nest &N) {
  if (I.isVolatile() || I.isAtomic())
    return refuse(Reason::Volatile, "it makes a volatile or atomic access");
  Type *Element = getLoadStoreType(&I);
  if (Element->isDoubleTy())
    return refuse(Reason::DoublePrecision,
                  "NEON has no double precision; use float");
  if (!isLaneType(Element))
    return refuse(Reason::NoInstruction,
                  "it moves values that are not integers or floats");
  if (forbidsMisalignment(*I.getFunction()) &&
      getLoadStoreAlignment(&I) < Element->getScalarSizeInBits() / 8)
    return refuse(Reason::NoInstruction,
                  "an element may be misaligned, which the flags forbid");
  std::optional<Walk> Own = walkOf(I, N);
  if (!Own)
    return refuse(Reason::IrregularAddress,
                  "an address does not move in equal steps");
  const bool Writes = isa<StoreInst>(I);
  if (Writes && Own->Step->isZero())
    return refuse(Reason::InvariantStore,
                  "every iteration stores to the same address; keep the value "
                  "in a local variable, or use restrict");
  if (Writes && !Own->InnerSteps.empty())
    return refuse(Reason::ControlFlow,
                  "an inner loop stores to a moving address");
  if (Places.size() == MaxReferences)
    return refuse(Reason::TooLarge,
                  "it has more than " + Twine(MaxReferences) + " accesses");

  Walk *Joined = nullptr;
  int64_t Offset = 0;
  for (Walk &Known : Walks)
    if (Known.Step == Own->Step && Known.InnerSteps == Own->InnerSteps)
      if (const auto Apart =
              constantDistance(Known.Start, Own->Start, N.Evolution))
        std::tie(Joined, Offset) = std::pair(&Known, *Apart);
  if (!Joined)
    Joined = &Walks.emplace_back(std::move(*Own));
  Joined->References.push_back({&I, Offset, Element->getScalarSizeInBits() / 8,
                                Writes, Places.size(),
                                N.scopeOf(I) != &N.Root});
  Places[&I] = {Joined, Joined->References.size() - 1};
  return std::nullopt;
}

Verdict Footprint::analyse(Nest &N) {
  for (BasicBlock *Block : N.Blocks) {
    for (Instruction &I : *Block) {
      if (TableLoad::of(I) || isa<AssumeInst, NoAliasScopeDeclInst>(I))
        continue;
      if (I.isLifetimeStartOrEnd())
        return refuse(Reason::Stack,
                      "each iteration has a local array of its own");
      if (isa<LoadInst, StoreInst>(I)) {
        if (Verdict Refused = add(I, N))
          return Refused;
      } else if (I.mayReadOrWriteMemory() || I.mayHaveSideEffects()) {
        return refuse(Reason::Call,
                      "it calls a function or has another side effect");
      }
    }
  }
  for (Walk &W : Walks)
    if (Verdict Refused = measure(W, N))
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
    const int64_t Stride = std::abs(W.stride().value_or(0));
    return any_of(W.References, [&](const Reference &Made) {
      return Stride % Made.Bytes == 0 && structureOf(Stride / Made.Bytes) > 1;
    });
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
