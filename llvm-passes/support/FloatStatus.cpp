#include "support/FloatStatus.h"

#include "support/Assembly.h"
#include "support/Blocks.h"
#include "support/Testing.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/FormatVariadic.h"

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

/// The assembly of \p Test, whose operands join \p Inputs. Those are numbered
/// after \p Outputs.
std::string comparison(FCmpInst &Test, size_t Outputs,
                       SmallVectorImpl<Value *> &Inputs,
                       std::string &Constraints) {
  const bool IsSingle = Test.getOperand(0)->getType()->isFloatTy();
  const auto Named = [&](Value *Operand) {
    if (!is_contained(Inputs, Operand)) {
      Inputs.push_back(Operand);
      Constraints += IsSingle ? "t," : "w,";
    }
    return formatv(IsSingle ? "${0}" : "${{{0}:P}",
                   Outputs + (find(Inputs, Operand) - Inputs.begin()))
        .str();
  };
  const std::string First = Named(Test.getOperand(0));
  return formatv(
      "vcmp.f{0} {1}, {2}\n\t", IsSingle ? 32 : 64, First,
      PatternMatch::match(Test.getOperand(1), PatternMatch::m_AnyZeroFP())
          ? "#0"
          : Named(Test.getOperand(1)));
}

Value *readAtEnd(IRBuilder<> &Builder, FCmpInst *Test) {
  if (!Test)
    return barrier(Builder, Builder.getInt32Ty(), End, "=r,", {});
  SmallVector<Value *, 2> Inputs;
  std::string Constraints = "=r,";
  const std::string Text = comparison(*Test, 1, Inputs, Constraints);
  return barrier(Builder, Builder.getInt32Ty(), Text + End.str(),
                 Constraints + ComparisonFlags, Inputs);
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
  // N, Z and V each stand for one relation, and none of them for "greater".
  constexpr std::pair<CmpInst::Predicate, unsigned> Flags[] = {
      {CmpInst::FCMP_OLT, 1U << 31},
      {CmpInst::FCMP_OEQ, 1U << 30},
      {CmpInst::FCMP_UNO, 1U << 28}};
  const auto HoldsFor = [&](CmpInst::Predicate Relation) {
    return (Test.getPredicate() & Relation) != 0;
  };
  const bool IfNone = HoldsFor(CmpInst::FCMP_OGT);
  unsigned Others = 0;
  for (const auto &[Relation, Flag] : Flags)
    Others |= HoldsFor(Relation) != IfNone ? Flag : 0;
  Value *Set = Builder.CreateAnd(Status, Others);
  return IfNone ? Builder.CreateIsNull(Set) : Builder.CreateIsNotNull(Set);
}

SmallVector<Value *> compareAll(IRBuilder<> &Builder,
                                ArrayRef<FCmpInst *> Tests) {
  std::string Text;
  std::string Outputs;
  std::string Constraints;
  SmallVector<Value *> Inputs;
  for (const auto [Index, Test] : enumerate(Tests)) {
    Text += comparison(*Test, Tests.size(), Inputs, Constraints) +
            formatv("vmrs ${0}, fpscr\n\t", Index).str();
    Outputs += "=r,";
  }
  const SmallVector<Type *> Words(Tests.size(), Builder.getInt32Ty());
  Value *All = barrier(
      Builder,
      Tests.size() == 1 ? Words[0]
                        : StructType::get(Builder.getContext(), Words),
      StringRef(Text).rtrim(), Outputs + Constraints + ComparisonFlags, Inputs);
  return map_to_vector(seq<unsigned>(Tests.size()), [&](unsigned Index) {
    return Tests.size() == 1 ? All : Builder.CreateExtractValue(All, Index);
  });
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
