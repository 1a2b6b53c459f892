#include "plan/emit/pack/Packer.h"

#include "plan/ir/FloatPlan.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/LoopIterator.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace cortune::neon_float {
namespace {

constexpr int64_t FloatBytes = 4;
constexpr uint32_t SignBit = 1U << 31;

bool isSum(const Value *V) {
  const auto *I = dyn_cast<Instruction>(V);
  return I && (I->getOpcode() == Instruction::FAdd ||
               I->getOpcode() == Instruction::FSub);
}

bool isDifference(const Instruction &I) {
  return I.getOpcode() == Instruction::FSub;
}

/// Where a scalar is to be found.
struct Home {
  Instruction *Vector;
  int Lane;
  /// The other lane holds the same.
  bool Twice;
};

class Packer {
public:
  Packer(Loop &L, const PassContext &Context)
      : L(L), Loops(Context.get<LoopAnalysis>()),
        Tree(Context.get<DominatorTreeAnalysis>()),
        Evolution(Context.get<ScalarEvolutionAnalysis>()),
        Aliases(Context.get<AAManager>()), Builder(L.getHeader()->getContext()),
        Pair(FixedVectorType::get(Builder.getFloatTy(), 2)) {}

  void run();

private:
  /// True for what is to be computed on NEON.
  bool isPacked(const Value *V) const {
    const auto *I = dyn_cast<Instruction>(V);
    if (!I || !Varying.contains(I) || !I->getType()->isFloatTy())
      return false;
    return isa<PHINode>(I) ||
           (isMovable(*I) &&
            (!isa<SelectInst>(I) || Varying.contains(I->getOperand(0))));
  }
  Instruction *neighbourOf(Instruction &Earlier, bool &IsAbove);
  void pairLoads(BasicBlock &Block);
  void pairStores(BasicBlock &Block);

  std::optional<Home> homeOf(Value *Scalar) const;
  Value *pack(Value *First, Value *Second);
  Value *gather(Value *First, Value *Second);
  Value *spread(Value *Scalar);
  bool areAlike(Value *First, Value *Second) const;
  unsigned likeness(Value *First, Value *Second, unsigned Depth) const;
  Value *compute(Instruction &First, Instruction &Second);
  Value *computeBinary(Instruction &First, Instruction &Second);
  Value *convert(CastInst &First, CastInst &Second);
  Value *fenced(Value *Vector);
  void serve(Use &Reader);
  void pairResults();

  Loop &L;
  LoopInfo &Loops;
  DominatorTree &Tree;
  ScalarEvolution &Evolution;
  AAResults &Aliases;
  IRBuilder<> Builder;
  FixedVectorType *Pair;
  /// What changes in the loop. Anything else could be hoisted out of the guard.
  SmallPtrSet<const Value *, 32> Varying;
  DenseMap<Value *, SmallVector<Home, 1>> Homes;
  DenseMap<std::pair<Value *, Value *>, Instruction *> Packs;
  /// The vector phi, and the two that it stands for, until it has its operands.
  SmallVector<std::array<PHINode *, 3>> OpenPhis;
  /// What a store of two floats is to write; null for the two that it replaces.
  DenseMap<StoreInst *, std::array<Value *, 2>> StoredPairs;
};

bool accessesFloat(const Instruction &I) {
  return isa<LoadInst, StoreInst>(I) && getLoadStoreType(&I)->isFloatTy() &&
         getLoadStoreAlignment(&I) >= FloatBytes;
}

/// The next access of the same kind to an adjacent float, if the two can meet:
/// a load moves up to \p Earlier, and a store takes \p Earlier down with it.
Instruction *Packer::neighbourOf(Instruction &Earlier, bool &IsAbove) {
  const SCEV *Address = Evolution.getSCEV(getLoadStorePointerOperand(&Earlier));
  const auto Rest =
      make_range(std::next(Earlier.getIterator()), Earlier.getParent()->end());
  for (Instruction &Later : Rest) {
    if (Later.getOpcode() != Earlier.getOpcode() || !accessesFloat(Later) ||
        Homes.contains(&Later) ||
        StoredPairs.contains(dyn_cast<StoreInst>(&Later)))
      continue;
    const auto Distance = constantDistance(
        Address, Evolution.getSCEV(getLoadStorePointerOperand(&Later)),
        Evolution);
    if (!Distance || std::abs(*Distance) != FloatBytes)
      continue;
    IsAbove = *Distance > 0;
    const bool Loads = isa<LoadInst>(Earlier);
    const bool Blocked = Aliases.canInstructionRangeModRef(
        *Rest.begin(), Later, MemoryLocation::get(Loads ? &Later : &Earlier),
        Loads ? ModRefInfo::Mod : ModRefInfo::ModRef);
    return Blocked ? nullptr : &Later;
  }
  return nullptr;
}

void Packer::pairLoads(BasicBlock &Block) {
  for (Instruction &I : Block) {
    bool IsAbove = false;
    if (!isa<LoadInst>(I) || !accessesFloat(I) || Homes.contains(&I))
      continue;
    Instruction *Other = neighbourOf(I, IsAbove);
    if (!Other) {
      // Even a plain copy must stay on this side: the integer side would have
      // to wait for NEON's stores.
      Homes[&I].push_back({cast<Instruction>(spread(&I)), 0, true});
      continue;
    }
    Builder.SetInsertPoint(&I);
    Value *Address = Builder.CreatePtrAdd(
        I.getOperand(0), ConstantInt::getSigned(Builder.getInt32Ty(),
                                                IsAbove ? 0 : -FloatBytes));
    // As a double it is a `vldr`, which unlike `vld1` takes an offset.
    LoadInst *Both = Builder.CreateAlignedLoad(Builder.getDoubleTy(), Address,
                                               Align(FloatBytes));
    Both->setAAMetadata(I.getAAMetadata().concat(Other->getAAMetadata()));
    auto *Vector = cast<Instruction>(Builder.CreateBitCast(Both, Pair));
    Homes[&I].push_back({Vector, IsAbove ? 0 : 1, false});
    Homes[Other].push_back({Vector, IsAbove ? 1 : 0, false});
  }
}

void Packer::pairStores(BasicBlock &Block) {
  for (Instruction &I : make_early_inc_range(Block)) {
    auto *Store = dyn_cast<StoreInst>(&I);
    bool IsAbove = false;
    if (!Store || !accessesFloat(I) || StoredPairs.contains(Store))
      continue;
    auto *Other = cast_or_null<StoreInst>(neighbourOf(I, IsAbove));
    if (!Other)
      continue;
    StoreInst *Lower = IsAbove ? Store : Other;
    StoreInst *Upper = IsAbove ? Other : Store;
    // It stays in place of both until its value is known, and must keep later
    // pairs from crossing either half.
    Builder.SetInsertPoint(Other);
    StoreInst *Both = Builder.CreateAlignedStore(
        PoisonValue::get(Builder.getDoubleTy()), Lower->getPointerOperand(),
        Align(FloatBytes));
    Both->setAAMetadata(Store->getAAMetadata().concat(Other->getAAMetadata()));
    StoredPairs[Both] = {Lower->getValueOperand(), Upper->getValueOperand()};
    StoredPairs[Store] = {};
    StoredPairs[Other] = {};
  }
}

std::optional<Home> Packer::homeOf(Value *Scalar) const {
  const auto Found = Homes.find(Scalar);
  if (Found != Homes.end())
    for (const Home &Each : Found->second)
      if (Tree.dominates(Each.Vector, &*Builder.GetInsertPoint()))
        return Each;
  return std::nullopt;
}

/// The code generator would move arithmetic on two splats back to the VFP, and
/// would let a lane that nothing reads hold anything. This hides both from it.
Value *Packer::fenced(Value *Vector) {
  return Builder.CreateArithmeticFence(Vector, Pair);
}

/// A scalar from memory, from the VFP or from outside the loop, in both lanes.
Value *Packer::spread(Value *Scalar) {
  const IRBuilderBase::InsertPointGuard Restore(Builder);
  if (L.isLoopInvariant(Scalar))
    Builder.SetInsertPoint(L.getLoopPreheader()->getTerminator());
  else
    Builder.SetInsertPoint(
        *cast<Instruction>(Scalar)->getInsertionPointAfterDef());
  return Builder.CreateVectorSplat(2, Scalar);
}

Value *Packer::gather(Value *First, Value *Second) {
  if (L.isLoopInvariant(First) && L.isLoopInvariant(Second)) {
    const IRBuilderBase::InsertPointGuard Restore(Builder);
    Builder.SetInsertPoint(L.getLoopPreheader()->getTerminator());
    return Builder.CreateInsertElement(spread(First), Second, 1);
  }
  const auto Source = [&](Value *Scalar, int Lane) -> std::pair<Value *, int> {
    const auto Found = homeOf(Scalar);
    if (Found && !Found->Twice)
      return {Found->Vector, Found->Lane};
    Value *Both = pack(Scalar, Scalar);
    return {isPacked(Scalar) ? fenced(Both) : Both, Lane};
  };
  const auto [Low, LowLane] = Source(First, 0);
  const auto [High, HighLane] = Source(Second, 1);
  if (Low != High)
    return Builder.CreateShuffleVector(Low, High, {LowLane, 2 + HighLane});
  if (LowLane == 0 && HighLane == 1)
    return Low;
  return Builder.CreateShuffleVector(Low, {LowLane, HighLane});
}

/// True if one instruction can compute both.
bool Packer::areAlike(Value *First, Value *Second) const {
  if (!isPacked(First) || !isPacked(Second) || homeOf(First) || homeOf(Second))
    return false;
  const auto &One = *cast<Instruction>(First);
  const auto &Other = *cast<Instruction>(Second);
  if (isa<PHINode>(One))
    return isa<PHINode>(Other) && One.getParent() == Other.getParent();
  if (isa<SelectInst>(One))
    return First == Second;
  return (isSum(First) && isSum(Second)) || One.isSameOperationAs(&Other);
}

/// Higher if the two are cheaper to pack.
unsigned Packer::likeness(Value *First, Value *Second, unsigned Depth) const {
  const auto One = homeOf(First);
  const auto Other = homeOf(Second);
  if (First == Second || (One && Other && One->Vector == Other->Vector) ||
      (L.isLoopInvariant(First) && L.isLoopInvariant(Second)))
    return 4;
  if (!areAlike(First, Second))
    return 0;
  if (Depth == 0 || !isa<BinaryOperator>(First))
    return 1;
  const auto Match = [&](unsigned Mine, unsigned Theirs) {
    return likeness(cast<User>(First)->getOperand(Mine),
                    cast<User>(Second)->getOperand(Theirs), Depth - 1);
  };
  return 1 + std::max(Match(0, 0) + Match(1, 1), Match(0, 1) + Match(1, 0)) / 2;
}

Value *Packer::computeBinary(Instruction &First, Instruction &Second) {
  constexpr unsigned LookAhead = 2;
  std::array Ones{First.getOperand(0), First.getOperand(1)};
  std::array Others{Second.getOperand(0), Second.getOperand(1)};
  if (likeness(Ones[0], Others[1], LookAhead) +
          likeness(Ones[1], Others[0], LookAhead) >
      likeness(Ones[0], Others[0], LookAhead) +
          likeness(Ones[1], Others[1], LookAhead)) {
    if (Second.isCommutative())
      std::swap(Others[0], Others[1]);
    else if (First.isCommutative())
      std::swap(Ones[0], Ones[1]);
  }
  Value *Left = pack(Ones[0], Others[0]);
  Value *Right = pack(Ones[1], Others[1]);
  if (Ones[0] == Others[0] && Ones[1] == Others[1] &&
      !isa<PHINode, BinaryOperator>(Left))
    Left = fenced(Left);
  if (First.getOpcode() == Second.getOpcode())
    return Builder.CreateBinOp(cast<BinaryOperator>(First).getOpcode(), Left,
                               Right);
  // One lane subtracts, which is the same as adding the negative.
  Constant *Signs = ConstantDataVector::get(
      Builder.getContext(),
      ArrayRef<uint32_t>{isDifference(First) ? SignBit : 0,
                         isDifference(Second) ? SignBit : 0});
  Value *Flipped =
      Builder.CreateXor(Builder.CreateBitCast(Right, Signs->getType()), Signs);
  return Builder.CreateFAdd(Left, Builder.CreateBitCast(Flipped, Pair));
}

Value *Packer::convert(CastInst &First, CastInst &Second) {
  const auto WordOf = [&](CastInst &Conversion) {
    return Builder.CreateIntCast(Conversion.getOperand(0), Builder.getInt32Ty(),
                                 isa<SIToFPInst>(Conversion));
  };
  Value *Words = Builder.CreateVectorSplat(2, WordOf(First));
  if (&First != &Second)
    Words = Builder.CreateInsertElement(Words, WordOf(Second), 1);
  Value *Hidden = fenced(Builder.CreateBitCast(Words, Pair));
  return Builder.CreateCast(
      First.getOpcode(), Builder.CreateBitCast(Hidden, Words->getType()), Pair);
}

Value *Packer::compute(Instruction &First, Instruction &Second) {
  const auto Operand = [&](const User &One, const User &Other, unsigned Index) {
    return pack(One.getOperand(Index), Other.getOperand(Index));
  };
  if (auto *Phi = dyn_cast<PHINode>(&First)) {
    auto *Both = PHINode::Create(Pair, Phi->getNumIncomingValues(), "",
                                 Phi->getIterator());
    OpenPhis.push_back({Both, Phi, cast<PHINode>(&Second)});
    return Both;
  }
  if (isa<BinaryOperator>(First))
    return computeBinary(First, Second);
  if (isa<SelectInst>(First)) {
    const auto &Test = *cast<FCmpInst>(First.getOperand(0));
    Value *Left = fenced(Operand(Test, Test, 0));
    Value *Mask =
        Builder.CreateFCmp(Test.getPredicate(), Left, Operand(Test, Test, 1));
    Value *IfTrue = Operand(First, First, 1);
    return Builder.CreateSelect(Mask, IfTrue, Operand(First, First, 2));
  }
  if (isa<CastInst>(First))
    return convert(cast<CastInst>(First), cast<CastInst>(Second));
  Value *Input = fenced(Operand(First, Second, 0));
  return isa<UnaryOperator>(First)
             ? Builder.CreateFNeg(Input)
             : Builder.CreateUnaryIntrinsic(Intrinsic::fabs, Input);
}

/// Emits, at the builder's place, a vector of these two.
Value *Packer::pack(Value *First, Value *Second) {
  if (Instruction *Known = Packs.lookup({First, Second});
      Known && Tree.dominates(Known, &*Builder.GetInsertPoint()))
    return Known;
  const auto Found = homeOf(First);
  if (First == Second && Found && Found->Twice)
    return Found->Vector;
  const bool Computed = areAlike(First, Second);
  Value *Vector = nullptr;
  if (Computed)
    Vector = compute(*cast<Instruction>(First), *cast<Instruction>(Second));
  else
    Vector = First == Second && !Found ? spread(First) : gather(First, Second);
  auto *Made = dyn_cast<Instruction>(Vector);
  Packs[{First, Second}] = Made;
  if (Computed && Made) {
    Homes[First].push_back({Made, 0, First == Second});
    Homes[Second].push_back({Made, 1, First == Second});
  }
  return Vector;
}

/// Gives a reader that stays scalar its operand back.
void Packer::serve(Use &Reader) {
  auto *At = cast<Instruction>(Reader.getUser());
  const bool After = !L.contains(At);
  Builder.SetInsertPoint(After ? L.getLoopLatch()->getTerminator() : At);
  if (!homeOf(Reader))
    pack(Reader, Reader);
  const auto Found = homeOf(Reader);
  if (!Found)
    return;
  if (isa<StoreInst>(At)) {
    // Only an integer lane is stored with write-back.
    Value *Words = Builder.CreateBitCast(fenced(Found->Vector),
                                         VectorType::getInteger(Pair));
    Reader = Builder.CreateExtractElement(Words, Found->Lane);
    return;
  }
  Value *Whole = fenced(Found->Vector);
  if (!After) {
    Reader = Builder.CreateExtractElement(Whole, Found->Lane);
    return;
  }
  Builder.SetInsertPoint(At->getParent()->getFirstInsertionPt());
  At->replaceAllUsesWith(Builder.CreateExtractElement(Whole, Found->Lane));
  At->eraseFromParent();
}

/// Computes two at a time the results that are alike and that no store needed.
void Packer::pairResults() {
  constexpr unsigned LookAhead = 4;
  constexpr unsigned LeastLikeness = 4;
  SmallVector<Value *> Results;
  for (const PHINode &Result : L.getExitBlock()->phis())
    Results.push_back(Result.getOperand(0));
  Builder.SetInsertPoint(L.getLoopLatch()->getTerminator());
  for (Value *First : Results) {
    const auto Likeness = [&](Value *Second) {
      return First != Second && areAlike(First, Second)
                 ? likeness(First, Second, LookAhead)
                 : 0;
    };
    Value *Best = *max_element(Results, [&](Value *Left, Value *Right) {
      return Likeness(Left) < Likeness(Right);
    });
    if (Likeness(Best) < LeastLikeness)
      continue;
    // Lanes in the order of the source are more often those of memory.
    const bool InOrder =
        Tree.dominates(cast<Instruction>(First), cast<Instruction>(Best));
    pack(InOrder ? First : Best, InOrder ? Best : First);
  }
}

void Packer::run() {
  LoopBlocksRPO Blocks(&L);
  Blocks.perform(&Loops);
  for (BasicBlock *Block : Blocks)
    for (Instruction &I : *Block)
      if (isa<PHINode, LoadInst>(I) || I.mayHaveSideEffects() ||
          any_of(I.operand_values(),
                 [&](const Value *V) { return Varying.contains(V); }))
        Varying.insert(&I);
  SmallVector<WeakTrackingVH> Originals;
  for (BasicBlock *Block : Blocks) {
    pairLoads(*Block);
    pairStores(*Block);
    for (Instruction &I : *Block)
      if (!I.getType()->isVectorTy())
        Originals.push_back(&I);
  }

  for (Value *Original : Originals) {
    auto *I = cast<Instruction>(Original);
    const auto Stored = StoredPairs.find(dyn_cast<StoreInst>(I));
    if (Stored == StoredPairs.end()) {
      const auto IsPacked = [&](const User *Reader) {
        return isPacked(Reader);
      };
      if (isPacked(I) || (isa<FCmpInst>(I) && all_of(I->users(), IsPacked)))
        continue;
      for (Use &Operand : I->operands())
        if (isPacked(Operand) || Homes.contains(Operand))
          serve(Operand);
    } else if (const auto [Lower, Upper] = Stored->second; Lower) {
      Builder.SetInsertPoint(I);
      I->setOperand(
          0, Builder.CreateBitCast(pack(Lower, Upper), Builder.getDoubleTy()));
    }
  }
  if (none_of(L.getHeader()->phis(),
              [&](const PHINode &Phi) { return isPacked(&Phi); }))
    pairResults();
  for (PHINode &Result : make_early_inc_range(L.getExitBlock()->phis()))
    if (isPacked(Result.getOperand(0)))
      serve(Result.getOperandUse(0));
  while (!OpenPhis.empty()) {
    const auto [Both, First, Second] = OpenPhis.pop_back_val();
    for (BasicBlock *From : First->blocks()) {
      Builder.SetInsertPoint(From->getTerminator());
      Both->addIncoming(pack(First->getIncomingValueForBlock(From),
                             Second->getIncomingValueForBlock(From)),
                        From);
    }
  }

  for (const auto &[Store, Values] : StoredPairs)
    if (!Values[0])
      Store->eraseFromParent();
}

} // namespace

void packLoop(Loop &L, const PassContext &Context) { Packer(L, Context).run(); }

} // namespace cortune::neon_float
