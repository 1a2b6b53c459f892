// cortune-bit-compares: compares floats in core registers on the Cortex-A8.
//
//   if (curve[i] > limit)        ldr, five integer operations, cmp
//     curve[i] = limit;
//
// The flags of a vcmp take twenty cycles to reach the core. Floats that a loop
// only loads, chooses between or negates need not visit the VFP at all: their
// bits, read as a sign and a magnitude, are in the same order as they are.
// FPSCR is read before the loop, since in flush-to-zero mode denormals are
// equal.

#include "analysis/Loops.h"
#include "support/FloatStatus.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cortune {
namespace {

constexpr Parameter MinStall{
    "min-stall", 12, 0, 1000,
    "Cycles that the core must wait for the flags of a comparison"};
constexpr Parameter MaxValues{"max-values", 12, 1, 1000,
                              "Floats that one comparison may move"};

constexpr unsigned SignShift = 31;
constexpr uint32_t SignBit = 1U << SignShift;
constexpr uint32_t InfinityBits = 0x7f800000;

constexpr int32_t SmallestNormalBits = 0x00800000;

/// True if \p L may switch flush-to-zero mode on or off.
bool mayChangeMode(const Loop &L) {
  const auto MayWriteStatus = [](const Instruction &I) {
    const auto *Call = dyn_cast<CallBase>(&I);
    const auto *Builtin = dyn_cast<IntrinsicInst>(&I);
    return Call && !(Builtin && Builtin->isAssumeLikeIntrinsic()) &&
           isModSet(Call->getMemoryEffects().getModRef(
               IRMemLocation::InaccessibleMem));
  };
  return any_of(L.blocks(), [&](const BasicBlock *Block) {
    return any_of(*Block, MayWriteStatus);
  });
}

/// The floats of one loop that move to core registers.
class Mover {
public:
  explicit Mover(Loop &L) : L(L), Builder(L.getHeader()->getContext()) {}

  /// True if the bits of both operands are to be had without a transfer.
  bool canMove(FCmpInst &Compare, size_t MostValues) const;
  void move(FCmpInst &Compare);
  /// Lets what else reads the moved floats take them from the core.
  void finish();

private:
  Value *bitsOf(Value *Float);
  Value *compute(Instruction &Float);
  Value *rankOf(Value *Float);
  Value *flushLimit();
  Value *flushed(Value *Float, Value *Rank, int32_t To);

  Loop &L;
  IRBuilder<> Builder;
  MapVector<Value *, Value *> Bits;
  Value *FlushLimit = nullptr;
};

bool Mover::canMove(FCmpInst &Compare, size_t MostValues) const {
  SmallSetVector<Value *, 8> Floats(from_range, Compare.operand_values());
  // The set grows as it is walked.
  for (size_t Index = 0; Index < Floats.size(); ++Index) {
    if (Index == MostValues)
      return false;
    if (L.isLoopInvariant(Floats[Index]))
      continue;
    auto *I = cast<Instruction>(Floats[Index]);
    Value *Input = nullptr;
    if (isa<PHINode, SelectInst>(I))
      Floats.insert_range(drop_begin(I->operand_values(), isa<SelectInst>(I)));
    else if (isa<UnaryOperator>(I) || match(I, m_FAbs(m_Value())))
      Floats.insert(I->getOperand(0));
    else if (match(I, m_BitCast(m_Value(Input)))
                 ? !Input->getType()->isIntegerTy()
                 : !isa<LoadInst>(I) || !cast<LoadInst>(I)->isSimple())
      return false;
  }
  return true;
}

Value *Mover::compute(Instruction &Float) {
  if (auto *Load = dyn_cast<LoadInst>(&Float)) {
    LoadInst *Word = Builder.CreateAlignedLoad(
        Builder.getInt32Ty(), Load->getPointerOperand(), Load->getAlign());
    Word->setAAMetadata(Load->getAAMetadata());
    return Word;
  }
  if (auto *Phi = dyn_cast<PHINode>(&Float)) {
    PHINode *Word = Builder.CreatePHI(Builder.getInt32Ty(), 2);
    Bits[Phi] = Word;
    for (BasicBlock *From : Phi->blocks())
      Word->addIncoming(bitsOf(Phi->getIncomingValueForBlock(From)), From);
    return Word;
  }
  if (isa<BitCastInst>(Float))
    return Float.getOperand(0);
  Value *Input = bitsOf(Float.getOperand(isa<SelectInst>(Float)));
  if (isa<SelectInst>(Float))
    return Builder.CreateSelect(Float.getOperand(0), Input,
                                bitsOf(Float.getOperand(2)));
  return isa<UnaryOperator>(Float) ? Builder.CreateXor(Input, SignBit)
                                   : Builder.CreateAnd(Input, ~SignBit);
}

Value *Mover::bitsOf(Value *Float) {
  if (Value *Known = Bits.lookup(Float))
    return Known;
  const IRBuilderBase::InsertPointGuard Restore(Builder);
  const bool IsFixed = L.isLoopInvariant(Float);
  Builder.SetInsertPoint(IsFixed ? L.getLoopPreheader()->getTerminator()
                                 : cast<Instruction>(Float));
  Value *Word = IsFixed ? Builder.CreateBitCast(Float, Builder.getInt32Ty())
                        : compute(*cast<Instruction>(Float));
  // A way round the loop may have led back here, and been quicker.
  return Bits.insert({Float, Word}).first->second;
}

/// An integer that rises with the float. Both zeros get 0, and a NaN lies
/// beyond the infinity of its sign.
Value *Mover::rankOf(Value *Float) {
  Value *Word = bitsOf(Float);
  if (match(Float, m_FAbs(m_Value())))
    return Word;
  const IRBuilderBase::InsertPointGuard Restore(Builder);
  if (L.isLoopInvariant(Float))
    Builder.SetInsertPoint(L.getLoopPreheader()->getTerminator());
  Value *Sign = Builder.CreateAShr(Word, SignShift);
  return Builder.CreateSub(
      Builder.CreateXor(Builder.CreateAnd(Word, ~SignBit), Sign), Sign);
}

/// The magnitude below which a float counts as zero: none in the usual mode.
Value *Mover::flushLimit() {
  if (FlushLimit)
    return FlushLimit;
  const Loop *Steady = &L;
  for (const Loop *Around = L.getParentLoop();
       Around && Around->getLoopPreheader() && !mayChangeMode(*Around);
       Around = Around->getParentLoop())
    Steady = Around;
  IRBuilder<> Before(Steady->getLoopPreheader()->getTerminator());
  static_assert(guard::FlushToZero >> 1 == SmallestNormalBits);
  return FlushLimit =
             Before.CreateAnd(Before.CreateLShr(guard::readStatus(Before), 1),
                              SmallestNormalBits);
}

/// \p Rank, or \p To if \p Float counts as zero in flush-to-zero mode.
Value *Mover::flushed(Value *Float, Value *Rank, int32_t To) {
  Value *Limit = flushLimit();
  const IRBuilderBase::InsertPointGuard Restore(Builder);
  if (L.isLoopInvariant(Float))
    Builder.SetInsertPoint(L.getLoopPreheader()->getTerminator());
  return Builder.CreateSelect(
      Builder.CreateICmpULT(Builder.CreateAnd(bitsOf(Float), ~SignBit), Limit),
      ConstantInt::getSigned(Rank->getType(), To), Rank);
}

void Mover::move(FCmpInst &Compare) {
  Builder.SetInsertPoint(&Compare);
  const bool IsNegated = CmpInst::isUnordered(Compare.getPredicate());
  CmpInst::Predicate Relation =
      IsNegated ? Compare.getInversePredicate() : Compare.getPredicate();
  Value *Greater = Compare.getOperand(0);
  Value *Lesser = Compare.getOperand(1);
  if (Relation == CmpInst::FCMP_OLT || Relation == CmpInst::FCMP_OLE) {
    std::swap(Greater, Lesser);
    Relation = CmpInst::getSwappedPredicate(Relation);
  }
  Value *Upper = rankOf(Greater);
  Value *Lower = rankOf(Lesser);
  Value *Left = Upper;
  Value *Right = Lower;
  if (guard::flushCouldChange(Compare)) {
    // For an order it suffices to move one side to an end of the denormals.
    const int32_t End =
        (Relation == CmpInst::FCMP_OGT ? 1 : -1) * (SmallestNormalBits - 1);
    if (Relation == CmpInst::FCMP_OEQ) {
      Left = flushed(Greater, Upper, 0);
      Right = flushed(Lesser, Lower, 0);
    } else if (L.isLoopInvariant(Greater)) {
      Left = flushed(Greater, Upper, -End);
    } else {
      Right = flushed(Lesser, Lower, End);
    }
  }
  Value *Holds =
      Builder.CreateICmp(Relation == CmpInst::FCMP_OGT   ? CmpInst::ICMP_SGT
                         : Relation == CmpInst::FCMP_OGE ? CmpInst::ICMP_SGE
                                                         : CmpInst::ICMP_EQ,
                         Left, Right);
  // If the two are in order and either is a NaN, an outer one is.
  for (Value *IsNumber :
       {Builder.CreateICmpSLE(Upper, Builder.getInt32(InfinityBits)),
        Builder.CreateICmpSGE(Lower, Builder.getInt32(-InfinityBits))})
    if (!match(IsNumber, m_One()))
      Holds = Builder.CreateAnd(Holds, IsNumber);
  Compare.replaceAllUsesWith(IsNegated ? Builder.CreateNot(Holds) : Holds);
  Compare.eraseFromParent();
}

void Mover::finish() {
  SmallVector<WeakTrackingVH> Unused;
  for (const auto &[Float, Word] : Bits) {
    if (isa<Constant>(Float))
      continue;
    for (User *Reader : make_early_inc_range(Float->users()))
      if (auto *Store = dyn_cast<StoreInst>(Reader); Store && L.contains(Store))
        Store->setOperand(0, Word);
    if (L.isLoopInvariant(Float))
      continue;
    auto *Old = cast<Instruction>(Float);
    Builder.SetInsertPoint(*Old->getInsertionPointAfterDef());
    Value *Back = Builder.CreateBitCast(Word, Old->getType());
    Old->replaceAllUsesWith(Back);
    Unused.append({Old, Back});
  }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Unused);
}

bool isOrdering(const FCmpInst &Compare) {
  return Compare.getOperand(0)->getType()->isFloatTy() &&
         is_contained({CmpInst::FCMP_OEQ, CmpInst::FCMP_OGT, CmpInst::FCMP_OGE,
                       CmpInst::FCMP_OLT, CmpInst::FCMP_OLE},
                      CmpInst::isUnordered(Compare.getPredicate())
                          ? Compare.getInversePredicate()
                          : Compare.getPredicate());
}

SmallVector<FCmpInst *> comparesOf(Loop &L, const PassContext &Context) {
  SmallVector<FCmpInst *> Compares;
  for (BasicBlock *Block : L.blocks())
    if (Context.get<LoopAnalysis>().getLoopFor(Block) == &L)
      for (Instruction &I : *Block)
        if (auto *Compare = dyn_cast<FCmpInst>(&I))
          if (isOrdering(*Compare))
            Compares.push_back(Compare);
  return Compares;
}

bool moveCompares(Loop &L, const PassContext &Context) {
  if (comparesOf(L, Context).empty() || isRemainder(L) || !mayGrow(L) ||
      (L.isInnermost() && usesVectors(L)))
    return false;
  if (!canonicalize(L, Context))
    return true;
  Mover Floats(L);
  const bool ModeVaries = mayChangeMode(L);
  for (FCmpInst *Compare : comparesOf(L, Context)) {
    if (ModeVaries && guard::flushCouldChange(*Compare)) {
      Context.declined(*Compare, Reason::Call,
                       "a call in its loop may turn on flush-to-zero mode");
      continue;
    }
    if (!Floats.canMove(*Compare, Context[MaxValues])) {
      Context.declined(*Compare, Reason::Obstacle, "an operand is computed");
      continue;
    }
    Context.applied(*Compare, "Moved", "compares floats by their bits");
    Floats.move(*Compare);
  }
  Floats.finish();
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  const Function &F = Context.function();
  if (Context.core().timing("status_to_core").Result < Context[MinStall] ||
      F.getDenormalMode(APFloat::IEEEsingle()) != DenormalMode::getIEEE())
    return PreservedAnalyses::all();
  bool Changed = false;
  // Inner loops first: what they take from outside may then move as well.
  const auto OutermostFirst = Context.get<LoopAnalysis>().getLoopsInPreorder();
  for (Loop *L : reverse(OutermostFirst))
    Changed |= moveCompares(*L, Context);
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

const PassInfo Info("cortune-bit-compares",
                    "Compares loaded floats in the Cortex-A8's core registers",
                    {&MinStall, &MaxValues}, run);

} // namespace
} // namespace cortune
