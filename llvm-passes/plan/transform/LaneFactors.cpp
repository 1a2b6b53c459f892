// cortune-lanes: packs a loop's invariant factors into the lanes of a few
// registers.
//
//   vmul.f32 q8, q8, q1     becomes     vmul.f32 q8, q8, d0[0]
//   vmla.f32 q8, q9, q2                 vmla.f32 q8, q9, d0[1]
//
// The sixteen coefficients of a matrix or a filter then take 8 or 4 D registers
// instead of all 32. It runs after the last loop-invariant code motion, which
// would undo it.

#include "target/Folding.h"

#include "analysis/Loops.h"
#include "plan/emit/neon/Neon.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsARM.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr Parameter MinFactors{
    "min-factors", 4, 1, 64,
    "Invariant factors that a loop must have for them to be packed"};

/// Multiplies take 16-bit lanes from d0-d7, and 32-bit lanes from d0-d15.
constexpr unsigned MaxFactors = 32;

using Factors = MapVector<Value *, SmallVector<Use *, 4>>;

/// The value in every lane of \p Vector, if there is one.
Value *commonLane(Value *Vector) {
  Value *Source = Vector;
  if (auto *Cast = dyn_cast<BitCastInst>(Vector))
    Source = Cast->getOperand(0);
  if (Source->getType()->getScalarSizeInBits() !=
      Vector->getType()->getScalarSizeInBits())
    return nullptr;
  if (auto *Shuffle = dyn_cast<ShuffleVectorInst>(Source);
      Shuffle && Shuffle->isIdentityWithExtract())
    Source = Shuffle->getOperand(0);
  return Source->getType()->isVectorTy() ? getSplatValue(Source) : nullptr;
}

void pack(Loop &L, ArrayRef<Factors::value_type> Group, Type *Element) {
  IRBuilder<> Builder(L.getLoopPreheader()->getTerminator());
  Type *Register = FixedVectorType::get(
      Element, DoubleBits / Element->getScalarSizeInBits());
  Value *Packed = PoisonValue::get(Register);
  for (const auto &[Lane, Factor] : enumerate(Group))
    Packed = Builder.CreateInsertElement(
        Packed, Builder.CreateBitCast(Factor.first, Element), Lane);
  // The code generator would see through constants, and splat them again.
  if (isa<Constant>(Packed))
    Packed = opaque(Builder, Packed);

  for (const auto &[Lane, Factor] : enumerate(Group)) {
    for (Use *Operand : Factor.second) {
      Builder.SetInsertPoint(cast<Instruction>(Operand->getUser()));
      Value *Splat = Operand->get();
      Operand->set(Builder.CreateShuffleVector(
          Packed, SmallVector<int>(lanesOf(Splat), int(Lane))));
      RecursivelyDeleteTriviallyDeadInstructions(Splat);
    }
  }
}

/// By the type of their lanes; only the types that have enough.
MapVector<Type *, Factors> factorsOf(Loop &L, const PassContext &Context) {
  MapVector<Type *, Factors> ByType;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      for (Use &Operand : I.operands())
        if (takesLane(Operand) && L.isLoopInvariant(Operand))
          if (Value *Scalar = commonLane(Operand)) {
            ByType[Operand->getType()->getScalarType()][Scalar].push_back(
                &Operand);
            break;
          }
  ByType.remove_if([&](const auto &Found) {
    return int(Found.second.size()) < Context[MinFactors];
  });
  return ByType;
}

bool packFactors(Loop &L, const PassContext &Context) {
  if (factorsOf(L, Context).empty())
    return false;
  if (!canonicalize(L, Context)) {
    Context.declined(L, Reason::ControlFlow, "the loop has several entries");
    return true;
  }
  for (const auto &[Element, Found] : factorsOf(L, Context)) {
    const unsigned PerRegister = DoubleBits / Element->getScalarSizeInBits();
    const auto All =
        ArrayRef(Found.begin(), Found.end()).take_front(MaxFactors);
    for (unsigned First = 0; First < All.size(); First += PerRegister)
      pack(L, All.drop_front(First).take_front(PerRegister), Element);
    Context.applied(L, "Packed",
                    Twine(All.size()) + " factors share registers");
  }
  return true;
}

/// The word that \p Splat spreads as a float factor, if it is loaded.
LoadInst *loadedFactor(Instruction &Splat) {
  using namespace PatternMatch;
  Value *Word = commonLane(&Splat);
  if (!Word &&
      !match(&Splat, m_Shuffle(m_BitCast(m_InsertElt(m_Value(), m_Value(Word),
                                                     m_Zero())),
                               m_Value(), m_ZeroMask())))
    return nullptr;
  return Word->getType()->isIntegerTy(WordBits) &&
                 Splat.getType()->getScalarType()->isFloatTy() &&
                 bitsIn(&Splat) == QuadBits && all_of(Splat.uses(), takesLane)
             ? dyn_cast<LoadInst>(Word)
             : nullptr;
}

/// Factors that each iteration loads go straight to a D register each.
bool halveLoadedFactors(Loop &L, const PassContext &Context) {
  SmallVector<std::pair<Instruction *, LoadInst *>> Splats;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (LoadInst *Word = loadedFactor(I); Word && L.contains(Word))
        Splats.emplace_back(&I, Word);
  if (int(Splats.size()) < Context[MinFactors])
    return false;
  for (const auto &[Splat, Word] : Splats) {
    IRBuilder<> Builder(Splat);
    Value *Half = Builder.CreateBitCast(
        opaque(Builder, Builder.CreateVectorSplat(2, Word)),
        FixedVectorType::get(Builder.getFloatTy(), 2));
    Splat->replaceAllUsesWith(
        Builder.CreateShuffleVector(Half, SmallVector<int>(lanesOf(Splat), 0)));
    RecursivelyDeleteTriviallyDeadInstructions(Splat);
  }
  Context.applied(L, "Packed",
                  Twine(Splats.size()) + " factors are loaded into lanes");
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  if (!Context.mayAddNeon())
    return PreservedAnalyses::all();
  return changeInnermostLoops(Context, [&](Loop &L) {
    const bool IsHalved = halveLoadedFactors(L, Context);
    return packFactors(L, Context) || IsHalved;
  });
}

const PassInfo Info("cortune-lanes",
                    "Multiplies by lanes, so that coefficients share registers",
                    {&MinFactors}, run);

} // namespace

} // namespace cortune::plan
