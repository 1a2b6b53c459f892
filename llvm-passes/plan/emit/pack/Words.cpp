#include "plan/emit/pack/Words.h"

#include "support/Assembly.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsARM.h"
#include "llvm/Transforms/Utils/Local.h"

#include <map>

using namespace llvm;

namespace cortune::words {
namespace {

constexpr unsigned WordBits = 32;
constexpr unsigned DoubleBytes = 8;

FixedVectorType *vectorFor(const Column &Words) {
  return FixedVectorType::get(Words[0]->getType(), Words.size());
}

class WordEmitter {
public:
  explicit WordEmitter(Function &F) : Tree(F), Builder(F.getContext()) {}

  void run(const Packs &Plan);

private:
  Value *permute(Value *First, Value *Second, ArrayRef<int> Mask,
                 unsigned Bits);
  /// Keeps the code generator from merging a shuffle with its neighbours.
  Value *apart(Value *Vector) { return opaque(Builder, Vector); }
  Value *halfOf(Value *Pair, int Lane);
  Value *combine(unsigned Opcode, Value *Left, Value *Right);
  Value *assembleLong(const Column &Words);
  Value *assemble(const Column &Words);
  Value *gather(const Column &Words);
  Value *funnel(Value *High, Value *Low, unsigned Right);
  Value *access(const Pack &Step);
  Value *emit(const Pack &Step);
  void serveReaders(Value *Word);

  DominatorTree Tree;
  IRBuilder<> Builder;
  /// The vector and the lane of each word that has one.
  DenseMap<Value *, std::pair<Value *, int>> Homes;
  std::map<Column, SmallVector<Value *, 1>> Known;
  /// Pairs of long words that would have to be moved side by side.
  SmallPtrSet<Value *, 8> Loose;
};

/// Shuffles in units of \p Bits.
Value *WordEmitter::permute(Value *First, Value *Second, ArrayRef<int> Mask,
                            unsigned Bits) {
  Type *Units = FixedVectorType::get(Builder.getIntNTy(Bits), Mask.size());
  Value *Low = Builder.CreateBitCast(First, Units);
  Value *High = First == Second ? PoisonValue::get(Units)
                                : Builder.CreateBitCast(Second, Units);
  return Builder.CreateBitCast(Builder.CreateShuffleVector(Low, High, Mask),
                               First->getType());
}

/// One long word of \p Pair, as a D register.
Value *WordEmitter::halfOf(Value *Pair, int Lane) {
  if (Pair->getType()->getPrimitiveSizeInBits() == 8 * DoubleBytes)
    return Pair;
  if (Loose.contains(Pair))
    return cast<User>(Pair)->getOperand(Lane);
  return apart(Builder.CreateShuffleVector(apart(Pair), Lane));
}

/// Works on the halves of a loose pair where they are, which saves two moves.
Value *WordEmitter::combine(unsigned Opcode, Value *Left, Value *Right) {
  if (!Loose.contains(Left) && !Loose.contains(Right))
    return Builder.CreateBinOp(Instruction::BinaryOps(Opcode), Left, Right);
  const auto Half = [&](int Lane) {
    Value *First = halfOf(Left, Lane);
    return apart(combine(Opcode, First, halfOf(Right, Lane)));
  };
  return concatenateVectors(Builder, {Half(0), Half(1)});
}

/// For one long word, or two.
Value *WordEmitter::assembleLong(const Column &Words) {
  const auto [First, FirstLane] = Homes.lookup(Words.front());
  const auto [Second, SecondLane] = Homes.lookup(Words.back());
  // A cast would take a lane of LLVM's own vectors through the core.
  if (Words.size() == 1 && isa<ExtractElementInst>(Words[0]))
    return assemble(Words);
  if (Words.size() == 1)
    return First ? halfOf(First, FirstLane)
                 : Builder.CreateBitCast(Words[0], vectorFor(Words));
  const auto IsPair = [&](Value *V) {
    return V && V->getType() == vectorFor(Words);
  };
  if (IsPair(First) && First == Second && FirstLane < SecondLane)
    return First;
  // As a shuffle of long words it would not become a vext.
  if (IsPair(First) && IsPair(Second) && FirstLane > SecondLane) {
    Value *Low = apart(First);
    return apart(permute(Low, apart(Second), {2, 3, 4, 5}, WordBits));
  }
  Value *Pair =
      concatenateVectors(Builder, {gather({Words[0]}), gather({Words[1]})});
  if (isa<Instruction>(Pair) &&
      !(Words[0]->hasOneUse() && Words[1]->hasOneUse()))
    Loose.insert(Pair);
  return Pair;
}

/// One shuffle for the words that two registers hold, and a move for each
/// of the others.
Value *WordEmitter::assemble(const Column &Words) {
  const int Count = int(Words.size());
  SmallVector<Value *, 2> Sources;
  SmallVector<int> Mask(Count, PoisonMaskElem);
  SmallVector<Constant *> Fixed(Count, PoisonValue::get(Words[0]->getType()));
  for (const auto [Lane, Word] : enumerate(Words)) {
    const auto [Vector, From] = Homes.lookup(Word);
    if (auto *Number = dyn_cast<Constant>(Word))
      Fixed[Lane] = Number;
    if (!Vector)
      continue;
    if (Sources.size() < 2 && !is_contained(Sources, Vector))
      Sources.push_back(Vector);
    if (is_contained(Sources, Vector))
      Mask[Lane] = From + (Vector == Sources[0] ? 0 : Count);
  }
  Value *Result = ConstantVector::get(Fixed);
  if (Sources.size() == 1 && ShuffleVectorInst::isIdentityMask(Mask, Count))
    Result = Sources[0];
  else if (!Sources.empty())
    Result = permute(Sources.front(), Sources.back(), Mask, WordBits);
  for (auto [Lane, Word] : enumerate(Column(Words))) {
    if (Mask[Lane] != PoisonMaskElem ||
        (Sources.empty() && isa<Constant>(Word)))
      continue;
    if (const auto [Vector, From] = Homes.lookup(Word); Vector)
      Word = Builder.CreateExtractElement(Vector, From);
    if (Count > 1 && all_equal(Words))
      return Builder.CreateVectorSplat(Count, Word);
    Result = Builder.CreateInsertElement(Result, Word, Lane);
  }
  return Result;
}

Value *WordEmitter::gather(const Column &Words) {
  for (Value *Vector : Known[Words])
    if (Tree.dominates(Vector, &*Builder.GetInsertPoint()))
      return Vector;
  // What the core has from another block is moved there, and so only once.
  const IRBuilderBase::InsertPointGuard Restore(Builder);
  Instruction *Early = &*Tree.getRoot()->getFirstNonPHIOrDbgOrAlloca();
  for (Value *Word : Words) {
    auto *Source = dyn_cast<Instruction>(Word);
    if (Homes.contains(Word) || (Source && Source->isTerminator()))
      Early = &*Builder.GetInsertPoint();
    else if (Source && !Tree.dominates(Source, Early))
      Early = &**Source->getInsertionPointAfterDef();
  }
  if (Early->getParent() != Builder.GetInsertBlock())
    Builder.SetInsertPoint(Early);
  Value *Vector = Words[0]->getType()->isIntegerTy(WordBits)
                      ? assemble(Words)
                      : assembleLong(Words);
  Known[Words].push_back(Vector);
  return Vector;
}

/// The low halves of the lanes of \p High and \p Low together, shifted \p
/// Right.
Value *WordEmitter::funnel(Value *High, Value *Low, unsigned Right) {
  Type *Whole = High->getType();
  const int Bits = int(Whole->getScalarSizeInBits());
  const int Bytes = int(Whole->getPrimitiveSizeInBits() / 8);
  SmallVector<int> Mask;
  if (High == Low && int(2 * Right) == Bits) {
    for (const int Half : seq(Bytes * 16 / Bits))
      Mask.push_back(Half ^ 1);
    return permute(Low, Low, Mask, Right);
  }
  if (Right % 8 == 0 && Bytes == DoubleBytes) {
    for (const int Byte : seq(Bytes))
      Mask.push_back((Byte + int(Right / 8)) % (High == Low ? 8 : 16));
    return permute(Low, High, Mask, 8);
  }
  if (Right % 8 == 0 && Bits == 8 * DoubleBytes) {
    const auto Half = [&](int Lane) {
      Value *Lower = halfOf(Low, Lane);
      return apart(
          funnel(High == Low ? Lower : halfOf(High, Lane), Lower, Right));
    };
    return concatenateVectors(Builder, {Half(0), Half(1)});
  }
  return Builder.CreateIntrinsic(
      Whole, Intrinsic::arm_neon_vshiftins,
      {Builder.CreateShl(High, Bits - Right), Low,
       ConstantInt::getSigned(Whole, -int64_t(Right))});
}

Value *WordEmitter::access(const Pack &Step) {
  // Programs rely on the core's asking no more than a word's alignment of a
  // long word, and none of a word.
  auto *Lowest = cast<Instruction>(Step.Lanes[0]);
  const Align Alignment = std::min(getLoadStoreAlignment(Lowest),
                                   Align(Step.Lanes.size() == 1 ? 4 : 1));
  Value *Address = getLoadStorePointerOperand(Lowest);
  Instruction *Made = nullptr;
  if (isa<LoadInst>(Lowest))
    Made = Builder.CreateAlignedLoad(vectorFor(Step.Lanes), Address, Alignment);
  else
    Made = Builder.CreateAlignedStore(gather(Step.Operands[0]), Address,
                                      Alignment);
  return propagateMetadata(Made, Step.Lanes);
}

Value *WordEmitter::emit(const Pack &Step) {
  const Instruction &Model = *Step.Model;
  if (isa<PHINode>(Model))
    return Builder.CreatePHI(vectorFor(Step.Lanes), Step.Operands.size());
  if (isa<LoadInst, StoreInst>(Model))
    return access(Step);
  Value *Result = gather(Step.Operands[0]);
  const auto *Call = dyn_cast<IntrinsicInst>(&Model);
  if (!Call) {
    for (const Column &Next : drop_begin(Step.Operands))
      Result = combine(Model.getOpcode(), Result, gather(Next));
    return Result;
  }
  if (Call->getIntrinsicID() == Intrinsic::bswap)
    return Builder.CreateUnaryIntrinsic(Intrinsic::bswap, Result);
  const unsigned Count = cast<ConstantInt>(Call->getOperand(2))->getZExtValue();
  return funnel(Result, gather(Step.Operands[1]),
                Call->getIntrinsicID() == Intrinsic::fshr
                    ? Count
                    : Model.getType()->getIntegerBitWidth() - Count);
}

/// This also cuts the old statements apart, so that each is dead by itself.
void WordEmitter::serveReaders(Value *Word) {
  const auto [Vector, Lane] = Homes.lookup(Word);
  for (Use *Reader : to_vector(make_pointer_range(Word->uses()))) {
    if (Reader->get() != Word || !Tree.dominates(Vector, *Reader))
      continue;
    auto *Phi = dyn_cast<PHINode>(Reader->getUser());
    Builder.SetInsertPoint(Phi ? Phi->getIncomingBlock(*Reader)->getTerminator()
                               : cast<Instruction>(Reader->getUser()));
    Value *Scalar =
        Word->getType()->isIntegerTy(WordBits) ||
                isa<InsertElementInst>(Reader->getUser())
            ? Builder.CreateExtractElement(Vector, Lane)
            : Builder.CreateBitCast(halfOf(Vector, Lane), Word->getType());
    if (Phi)
      Phi->setIncomingValueForBlock(Builder.GetInsertBlock(), Scalar);
    else
      Reader->set(Scalar);
  }
}

void WordEmitter::run(const Packs &Plan) {
  SmallVector<Value *> Vectors;
  SmallVector<Value *> Computed;
  SmallVector<WeakTrackingVH> Old;
  for (const Pack &Step : Plan) {
    Builder.SetInsertPoint(Step.Model);
    Vectors.push_back(emit(Step));
    Known[Step.Lanes].push_back(Vectors.back());
    for (const auto [Lane, Word] : enumerate(Step.Lanes)) {
      if (!Step.computes(Lane))
        continue;
      Homes[Word] = {Vectors.back(), int(Lane)};
      Old.emplace_back(Word);
      // To load a word twice is cheaper than to transfer it.
      if (!isa<LoadInst>(Word))
        Computed.push_back(Word);
    }
  }
  for (const auto &[Step, Vector] : zip_equal(Plan, Vectors))
    if (auto *Phi = dyn_cast<PHINode>(Step.Model))
      for (const auto &[In, From] : zip_equal(Step.Operands, Phi->blocks())) {
        Builder.SetInsertPoint(From->getTerminator());
        cast<PHINode>(Vector)->addIncoming(gather(In), From);
      }
  for (Value *Word : Computed)
    serveReaders(Word);
  for (Value *Word : Computed)
    if (auto *Store = dyn_cast<StoreInst>(Word)) {
      append_range(Old, Store->operand_values());
      Store->eraseFromParent();
    }
  for (const auto &Each : make_second_range(Known))
    append_range(Old, Each);
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Old);
}

} // namespace

void emitWords(const Packs &Plan) {
  WordEmitter(*Plan.front().Model->getFunction()).run(Plan);
}

} // namespace cortune::words
