// cortune-align: gives NEON loads and stores their alignment hints.
//
// An access with a hint, such as `vld1.8 {d0, d1}, [r0:128]`, takes a cycle
// less, and faults if the address does not keep the promise. A hint is added
//
//  1. where the address is proved to be aligned,
//  2. where raising the alignment of a global or a stack slot makes it so,
//  3. in a copy of the loop that runs only after a test of the real addresses.

#include "analysis/Loops.h"
#include "analysis/Streams.h"
#include "support/FloatStatus.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsARM.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr Parameter MinGain{
    "min-gain", 6, 0, 100,
    "Percent of a loop's time that hints must save for it to be copied"};
constexpr Parameter MinTrips{
    "min-trips", 8, 1, 1024,
    "Iterations that a loop must be able to run for it to be copied"};

constexpr Parameter MaxSize{"max-size", 100, 0, 1000,
                            "Instructions in the largest loop to copy"};

constexpr unsigned DoubleBytes = 8;
constexpr unsigned QuadBytes = 16;

/// The alignment that saves \p Made a cycle on this core, if any does.
MaybeAlign usefulAlignment(const Access &Made, const Core &Cpu) {
  if (Made.Via != Access::Unit::Neon || Made.Bytes % DoubleBytes != 0)
    return std::nullopt;
  // Three registers allow no hint above eight bytes.
  const bool Triple = Made.Bytes % 3 == 0;
  const StringRef Class = Triple                      ? "vld3"
                          : Made.Bytes == DoubleBytes ? "vld1_x1"
                                                      : "vld1_x2";
  return MaybeAlign(Cpu.timing(Class).Hint);
}

bool lacksHint(const Access &Made, const Core &Cpu) {
  const MaybeAlign Wanted = usefulAlignment(Made, Cpu);
  return Wanted && Made.alignment() < *Wanted;
}

/// The code generator hints a plain load or store that writes its address back
/// only if it is aligned to its whole size; the intrinsics take any hint.
void turnIntoIntrinsic(const Access &Made) {
  IRBuilder<> Builder(Made.Inst);
  Type *Vector = getLoadStoreType(Made.Inst);
  Type *Pointer = Made.pointer()->getType();
  Value *Alignment = Builder.getInt32(Made.alignment().value());
  CallInst *Call =
      Made.Writes
          ? Builder.CreateIntrinsic(
                Intrinsic::arm_neon_vst1, {Pointer, Vector},
                {Made.pointer(), Made.Inst->getOperand(0), Alignment})
          : Builder.CreateIntrinsic(Intrinsic::arm_neon_vld1, {Vector, Pointer},
                                    {Made.pointer(), Alignment});
  Call->setAAMetadata(Made.Inst->getAAMetadata());
  Made.Inst->replaceAllUsesWith(Call);
  Made.Inst->eraseFromParent();
}

bool needsIntrinsic(const Access &Made) {
  if (!isa<LoadInst, StoreInst>(Made.Inst) || Made.Bytes != QuadBytes ||
      Made.alignment() != DoubleBytes)
    return false;
  const Type *Element = getLoadStoreType(Made.Inst)->getScalarType();
  return !Made.isShuffled() &&
         (Element->isFloatTy() || Element->isIntegerTy(8) ||
          Element->isIntegerTy(16) || Element->isIntegerTy(32) ||
          Element->isIntegerTy(64));
}

class Aligner {
public:
  explicit Aligner(const PassContext &Context)
      : Context(Context), Evolution(Context.get<ScalarEvolutionAnalysis>()) {}

  void hintIfProved(const Access &Made) const;
  bool hintCopyOf(Loop &L) const;

private:
  /// A stream whose accesses can be hinted if it starts aligned.
  struct Candidate {
    Stream Walk;
    Align Wanted;
  };

  Align alignmentOf(const SCEV *Address, Align Wanted, Instruction &At,
                    unsigned Merges = 0) const;
  SmallVector<Candidate> candidatesIn(Loop &L) const;
  bool paysToCopy(Loop &L, ArrayRef<Candidate> Candidates) const;

  const PassContext &Context;
  ScalarEvolution &Evolution;
};

/// Raises the alignment of the underlying object if that achieves \p Wanted.
Align Aligner::alignmentOf(const SCEV *Address, Align Wanted, Instruction &At,
                           unsigned Merges) const {
  constexpr unsigned MaxMerges = 2;
  const auto FromZeros = [](unsigned Zeros) {
    return Align(1ULL << std::min(Zeros, Log2_32(2 * QuadBytes)));
  };
  const Align Known = FromZeros(Evolution.getMinTrailingZeros(Address));
  const auto *Base = dyn_cast<SCEVUnknown>(Evolution.getPointerBase(Address));
  if (!Base)
    return Known;
  const Align OfOffset = FromZeros(
      Evolution.getMinTrailingZeros(Evolution.removePointerBase(Address)));
  // A loop that takes over from another starts at either one's address.
  if (auto *Phi = dyn_cast<PHINode>(Base->getValue());
      Phi && Phi->getNumIncomingValues() == 2 && Merges < MaxMerges &&
      OfOffset >= Wanted &&
      all_of(
          Phi->incoming_values(),
          [&](const Use &Start) {
            return alignmentOf(Evolution.getSCEV(Start), Wanted,
                               *Phi->getIncomingBlock(Start)->getTerminator(),
                               Merges + 1) >= Wanted;
          }))
    return std::max(Known, Wanted);
  const Align OfBase = getOrEnforceKnownAlignment(
      Base->getValue(), OfOffset >= Wanted ? Wanted : MaybeAlign(),
      At.getDataLayout(), &At, &Context.get<AssumptionAnalysis>(),
      &Context.get<DominatorTreeAnalysis>());
  return std::max(Known, std::min(OfBase, OfOffset));
}

void Aligner::hintIfProved(const Access &Made) const {
  if (!lacksHint(Made, Context.core()))
    return;
  const Align Wanted = *usefulAlignment(Made, Context.core());
  const Align Proved =
      alignmentOf(Evolution.getSCEV(Made.pointer()), Wanted, *Made.Inst);
  if (Proved < Wanted)
    return;
  Context.applied(*Made.Inst, "Proved",
                  "the address is a multiple of " + Twine(Proved.value()));
  Made.setAlignment(Proved);
}

SmallVector<Aligner::Candidate> Aligner::candidatesIn(Loop &L) const {
  SmallVector<Access> Accesses = accessesOf(L, Context.get<LoopAnalysis>());
  erase_if(Accesses, [&](const Access &Made) {
    return !lacksHint(Made, Context.core());
  });
  SmallVector<Candidate> Candidates;
  for (Stream &Walk : streamsOf(Accesses, L, Evolution)) {
    const Align Wanted = *usefulAlignment(Walk.Accesses[0], Context.core());
    // Of a sliding window, nobody can tell which access is the aligned one.
    const bool InStep = all_of(Walk.Accesses, [&](const Access &Made) {
      return isAligned(Wanted, Made.Offset);
    });
    if (InStep && Evolution.getMinTrailingZeros(Walk.step()) >= Log2(Wanted))
      Candidates.push_back({std::move(Walk), Wanted});
  }
  return Candidates;
}

bool Aligner::paysToCopy(Loop &L, ArrayRef<Candidate> Candidates) const {
  const unsigned MaxTrips = Evolution.getSmallConstantMaxTripCount(&L);
  if (MaxTrips != 0 && MaxTrips < static_cast<unsigned>(Context[MinTrips]))
    return false;
  // Behind a guard the loop is in strips and its arithmetic is slow, so hints
  // gain less than the estimate says.
  if (sizeOf(L, Context) > static_cast<unsigned>(Context[MaxSize]) ||
      findOptionMDForLoop(&L, guard::GuardedMark))
    return false;
  Outlook Hints;
  // Allocators align to eight bytes; anything more is luck or the user's care.
  double Chance = 1;
  for (const auto [Index, Each] : enumerate(Candidates)) {
    if (Index > 0)
      Chance *= double(DoubleBytes) / Each.Wanted.value();
    for (const Access &Made : Each.Walk.Accesses)
      Hints.Hinted.insert(Made.Inst);
  }
  const double Plain = cyclesOf(L, Context);
  return Chance * (Plain - cyclesOf(L, Context, Hints)) * 100 >=
         Plain * Context[MinGain];
}

bool Aligner::hintCopyOf(Loop &L) const {
  if (isRemainder(L) || isForLargeData(L) ||
      forbidsMisalignment(Context.function()) ||
      none_of(accessesOf(L, Context.get<LoopAnalysis>()),
              [&](const Access &A) { return lacksHint(A, Context.core()); }))
    return false;
  if (!mayGrow(L) || hasCalls(L, Context) || !isMajor(L)) {
    Context.declined(L, Reason::UnknownAlignment,
                     "the alignment is unknown, and the loop is not copied "
                     "because it calls, or is to stay small");
    return false;
  }
  if (!canonicalize(L, Context))
    return true;
  const SmallVector<Candidate> Candidates = candidatesIn(L);
  if (Candidates.empty() || !paysToCopy(L, Candidates)) {
    Context.declined(L, Reason::UnknownAlignment,
                     "the alignment is unknown, and a test would not pay");
    return true;
  }

  Context.applied(L, "Tested",
                  "a copy with hints runs if " + Twine(Candidates.size()) +
                      " streams start aligned");
  SCEVExpander Expander(Evolution, "align");
  IRBuilder<> Builder(L.getLoopPreheader()->getTerminator());
  Value *Bits = nullptr;
  Align Tested;
  for (const auto &[Walk, Wanted] : Candidates) {
    Value *Start = Builder.CreateFreeze(
        Builder.CreatePtrToInt(Walk.start(Expander), Builder.getInt32Ty()));
    Bits = Bits ? Builder.CreateOr(Bits, Start) : Start;
    Tested = std::max(Tested, Wanted);
  }
  Value *IsAligned =
      Builder.CreateIsNull(Builder.CreateAnd(Bits, Tested.value() - 1));
  Expander.clear();
  versionLoop(L, IsAligned, Admits::Original, Context);
  for (const auto &[Walk, Wanted] : Candidates)
    for (const Access &Made : Walk.Accesses)
      Made.setAlignment(std::max(Wanted, Made.alignment()));
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  const auto NeonAccesses = [&F] {
    SmallVector<Access> Found;
    for (Instruction &I : instructions(F))
      if (const auto Made = Access::of(I);
          Made && Made->Via == Access::Unit::Neon)
        Found.push_back(*Made);
    return Found;
  };
  const SmallVector<Access> Accesses = NeonAccesses();
  if (Accesses.empty() || !Context.mayAddNeon())
    return PreservedAnalyses::all();

  const Aligner Hints(Context);
  for (const Access &Made : Accesses)
    Hints.hintIfProved(Made);
  changeInnermostLoops(Context, [&](Loop &L) { return Hints.hintCopyOf(L); });
  const LoopInfo &Loops = Context.get<LoopAnalysis>();
  for (const Access &Made : NeonAccesses())
    if (Loops.getLoopFor(Made.Inst->getParent()) && needsIntrinsic(Made) &&
        !lacksHint(Made, Context.core()))
      turnIntoIntrinsic(Made);
  return PreservedAnalyses::none();
}

const PassInfo Info("cortune-align",
                    "Adds alignment hints to NEON loads and stores",
                    {&MinGain, &MinTrips, &MaxSize}, run);

} // namespace
} // namespace cortune
