#include "support/Testing.h"

#include "support/Assembly.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/CommandLine.h"

using namespace llvm;

namespace cortune::testing {
namespace {

cl::opt<bool> Verify("cortune-verify", cl::Hidden,
                     cl::desc("Run LLVM's verifiers after each Cortune pass"));
cl::opt<unsigned>
    FailingTests("cortune-fail-tests", cl::Hidden, cl::value_desc("mask"),
                 cl::desc("Make run-time test i of each function fail if bit "
                          "i % 32 is set"));
cl::opt<unsigned>
    FailingStrip("cortune-fail-strip", cl::Hidden, cl::value_desc("k"),
                 cl::desc("Make every k-th strip of guarded floats fail"));

bool describes(const LoopInfo &Loops, Function &F) {
  const LoopInfo Fresh((DominatorTree(F)));
  const auto HeaderOf = [](const Loop *L) {
    return L ? L->getHeader() : nullptr;
  };
  return all_of(F, [&](const BasicBlock &Block) {
    return HeaderOf(Loops[&Block]) == HeaderOf(Fresh[&Block]) &&
           Loops.getLoopDepth(&Block) == Fresh.getLoopDepth(&Block);
  });
}

} // namespace

bool verifies() { return Verify; }

void verify(Function &F, FunctionAnalysisManager &Analyses,
            const PreservedAnalyses &Kept, StringRef Pass) {
  const auto Expect = [&](bool Holds, StringRef Otherwise) {
    if (!Holds)
      reportFatalInternalError(Pass + " left " + Otherwise + " in " +
                               F.getName());
  };
  Expect(!verifyFunction(F, &errs()), "invalid IR");
  Analyses.invalidate(F, Kept);
  const auto *Tree = Analyses.getCachedResult<DominatorTreeAnalysis>(F);
  Expect(!Tree || !Tree->compare(DominatorTree(F)), "a stale dominator tree");
  const auto *Loops = Analyses.getCachedResult<LoopAnalysis>(F);
  Expect(!Loops || describes(*Loops, F), "stale loops");
}

Value *mayFail(IRBuilder<> &Builder, Value *Passes) {
  constexpr StringLiteral TestsSoFar = "cortune-tests";
  constexpr unsigned MaskBits = 32;
  if (FailingTests == 0)
    return Passes;
  Function &F = *Builder.GetInsertBlock()->getParent();
  const uint64_t Number = F.getFnAttributeAsParsedInteger(TestsSoFar);
  F.addFnAttr(TestsSoFar, std::to_string(Number + 1));
  if ((FailingTests >> Number % MaskBits & 1) == 0)
    return Passes;
  // A plain false would have the faster version deleted.
  return Builder.CreateAnd(
      Passes, Builder.CreateIsNotNull(opaque(Builder, Builder.getInt32(0))));
}

unsigned spoiledBit() {
  constexpr unsigned Reserved = 1U << 5;
  return FailingStrip == 0 ? 0 : Reserved;
}

Value *maySpoil(IRBuilder<> &Builder, Value *Status) {
  constexpr StringLiteral StripsLeft = "cortune.strips";
  if (FailingStrip == 0)
    return Status;
  Module &M = *Builder.GetInsertBlock()->getModule();
  Type *Word = Builder.getInt32Ty();
  Constant *Period = Builder.getInt32(FailingStrip);
  Value *Counter = M.getOrInsertGlobal(StripsLeft, Word, [&] {
    return new GlobalVariable(M, Word, /*isConstant=*/false,
                              GlobalValue::InternalLinkage, Period, StripsLeft);
  });
  Value *Left =
      Builder.CreateSub(Builder.CreateLoad(Word, Counter, /*isVolatile=*/true),
                        Builder.getInt32(1));
  Value *Fails = Builder.CreateIsNull(Left);
  Builder.CreateStore(Builder.CreateSelect(Fails, Period, Left), Counter,
                      /*isVolatile=*/true);
  return Builder.CreateOr(Status, Builder.CreateSExt(Fails, Word));
}

} // namespace cortune::testing
