#include "support/FloatStatus.h"

#include "support/Assembly.h"
#include "support/Blocks.h"
#include "support/Testing.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace cortune::guard {
namespace {

/// Writing FPSCR overwrites the result of a comparison.
constexpr const char *ComparisonFlags = "~{fpscr_nzcv},";

/// Zero and the denormals all lie on one side of such a constant.
bool isFarFromZero(Value *Operand) {
  const APFloat *Constant = nullptr;
  return PatternMatch::match(Operand, PatternMatch::m_APFloat(Constant)) &&
         !Constant->isZero() && !Constant->isDenormal();
}

Value *readAtEnd(IRBuilder<> &Builder, FCmpInst *Test) {
  if (!Test)
    return barrier(Builder, Builder.getInt32Ty(), End, "=r,", {});
  SmallVector<Value *, 2> Inputs(Test->operand_values());
  const bool WithZero =
      PatternMatch::match(Inputs[1], PatternMatch::m_AnyZeroFP());
  if (WithZero)
    Inputs.pop_back();
  return barrier(
      Builder, Builder.getInt32Ty(),
      (Twine("vcmp.f32 $1, ") + (WithZero ? "#0" : "$2") + "\n\t" + End).str(),
      std::string(WithZero ? "=r,t," : "=r,t,t,") + ComparisonFlags, Inputs);
}

} // namespace

void noteFloatVectors(Function &F) {
  const auto IsFloatVector = [](const Value *V) {
    return V->getType()->isVectorTy() && V->getType()->isFPOrFPVectorTy();
  };
  if (any_of(instructions(F), [&](const Instruction &I) {
        return any_of(I.operand_values(), IsFloatVector);
      }))
    F.addFnAttr(UnguardedMark);
}

bool isRelaxed(FastMathFlags Flags) {
  return Flags.allowReassoc() && Flags.approxFunc();
}

bool mayFlush(const Function &F, FastMathFlags Flags) {
  return F.getDenormalMode(APFloat::IEEEsingle()) ==
             DenormalMode::getPreserveSign() ||
         isRelaxed(Flags);
}

bool flushCouldChange(const Instruction &I) {
  using namespace PatternMatch;
  // The code generator may test a class by comparing with zero.
  const bool Compares =
      isa<FCmpInst>(I) || match(&I, m_Intrinsic<Intrinsic::is_fpclass>());
  return Compares && I.getOperand(0)->getType()->isFloatTy() &&
         none_of(I.operands(), isFarFromZero) &&
         !mayFlush(*I.getFunction(),
                   isa<FCmpInst>(I) ? I.getFastMathFlags() : FastMathFlags());
}

void writeStatus(IRBuilder<> &Builder, Value *Status) {
  barrier(Builder, Builder.getVoidTy(), "vmsr fpscr, $0",
          std::string("r,") + ComparisonFlags, Status);
}

Value *readStatus(IRBuilder<> &Builder) {
  return barrier(Builder, Builder.getInt32Ty(), "vmrs $0, fpscr", "=r,", {});
}

Value *hasAny(IRBuilder<> &Builder, Value *Status, unsigned Bits) {
  return Builder.CreateIsNotNull(Builder.CreateAnd(Status, Bits));
}

void setFlagsAside(IRBuilder<> &Builder, Value *Status, unsigned Flags) {
  // As IR, the mask would grow to a constant that takes two instructions.
  rarely(Builder, hasAny(Builder, Status, Flags), [&] {
    barrier(Builder, Builder.getInt32Ty(), "bic $0, $1, $2\n\tvmsr fpscr, $0",
            std::string("=r,r,i,") + ComparisonFlags,
            {Status, Builder.getInt32(Flags)});
  });
}

void returnFlags(IRBuilder<> &Builder, Value *Merged, unsigned Flags) {
  rarely(Builder, hasAny(Builder, Merged, Flags),
         [&] { writeStatus(Builder, Merged); });
}

void beginStrip(IRBuilder<> &Builder) {
  barrier(Builder, Builder.getVoidTy(), Begin, "", {});
}

Value *endStrip(IRBuilder<> &Builder, ArrayRef<Value *> Results, unsigned Flags,
                BasicBlock *Failed, BasicBlock *Passed, bool MayFlushAsVfp,
                FCmpInst *Test) {
  // One at a time, as there may be more results than registers.
  for (Value *Result : Results)
    notAfter(Builder, Result);
  Value *Status = testing::maySpoil(Builder, readAtEnd(Builder, Test));
  MDNode *Unlikely =
      MDBuilder(Builder.getContext()).createUnlikelyBranchWeights();
  BasicBlock *Flagged = BasicBlock::Create(Builder.getContext(), "neon.flagged",
                                           Failed->getParent(), Failed);
  Builder.CreateCondBr(hasAny(Builder, Status, Flags | testing::spoiledBit()),
                       Flagged, Passed, Unlikely);
  // In flush-to-zero mode the VFP flushes just as NEON does.
  Builder.SetInsertPoint(Flagged);
  Value *Mode = Builder.CreateAnd(Status, (Flags & ~Flushed) | RoundingMode |
                                              FlushToZero);
  Builder.CreateCondBr(
      MayFlushAsVfp ? Builder.CreateICmpEQ(Mode, Builder.getInt32(FlushToZero))
                    : Builder.getFalse(),
      Passed, Failed, Unlikely);
  return Status;
}

Value *outcomeOf(IRBuilder<> &Builder, const FCmpInst &Test, Value *Status) {
  // The flags N, Z, C and V after each relation, in the order of a predicate's
  // bits.
  constexpr unsigned FlagsAfter[] = {0b0110, 0b0010, 0b1000, 0b0011};
  constexpr unsigned FlagsAt = 28;
  unsigned Table = 0;
  for (const auto [Relation, Flags] : enumerate(FlagsAfter))
    Table |= (Test.getPredicate() >> Relation & 1) << Flags;
  return Builder.CreateTrunc(
      Builder.CreateLShr(Builder.getInt32(Table),
                         Builder.CreateLShr(Status, FlagsAt)),
      Builder.getInt1Ty());
}

void rarely(IRBuilder<> &Builder, Value *Condition, function_ref<void()> Emit) {
  if (const auto *Fixed = dyn_cast<Constant>(Condition)) {
    if (Fixed->isOneValue())
      Emit();
    return;
  }
  BasicBlock *After = newBlock(Builder, "neon.guard");
  BasicBlock *Then = newBlock(Builder, "neon.guard");
  Builder.CreateCondBr(
      Condition, Then, After,
      MDBuilder(Builder.getContext()).createUnlikelyBranchWeights());
  Builder.SetInsertPoint(Then);
  Emit();
  Builder.CreateBr(After);
  Builder.SetInsertPoint(After);
}

} // namespace cortune::guard
