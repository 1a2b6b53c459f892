#include "shim/jit/Program.h"

#include "shim/Process.h"
#include "shim/Sink.h"
#include "shim/jit/Importer.h"
#include "shim/jit/Prepare.h"

#include "llvm/Analysis/InlineCost.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;
using namespace cortune;
using namespace cortune::jit;

namespace {

/// A larger frame stays out of its callers, which may be recursive.
constexpr uint64_t MostInlinedFrameBytes = 512;

bool dependsOnFrame(const CallBase &Call) {
  switch (Call.getIntrinsicID()) {
  case Intrinsic::addressofreturnaddress:
  case Intrinsic::eh_dwarf_cfa:
  case Intrinsic::eh_sjlj_longjmp:
  case Intrinsic::eh_sjlj_setjmp:
  case Intrinsic::eh_typeid_for:
  case Intrinsic::frameaddress:
  case Intrinsic::localescape:
  case Intrinsic::returnaddress:
  case Intrinsic::sponentry:
  case Intrinsic::stackrestore:
  case Intrinsic::stacksave:
  case Intrinsic::vastart:
    return true;
  default:
    return Call.hasFnAttr(Attribute::ReturnsTwice) || Call.hasOperandBundles();
  }
}

bool isPinned(const Instruction &I) {
  if (const auto *Call = dyn_cast<CallInst>(&I))
    return dependsOnFrame(*Call) && !isa<AssumeInst>(Call);
  return isa<AllocaInst>(I) || I.isEHPad() ||
         (I.isTerminator() && !isa<BranchInst, SwitchInst, UnreachableInst>(I));
}

bool isInlinable(Function &F) {
  uint64_t FrameBytes = 0;
  for (const BasicBlock &Block : F) {
    for (const Instruction &I : Block) {
      const auto *Variable = dyn_cast<AllocaInst>(&I);
      if (Variable && !Variable->isStaticAlloca())
        return false;
      if (Variable)
        FrameBytes += *Variable->getAllocationSize(F.getDataLayout());
      const auto *Call = dyn_cast<CallInst>(&I);
      if (Call && (isPinned(I) || Call->isMustTailCall()))
        return false;
    }
  }
  return FrameBytes <= MostInlinedFrameBytes && !F.isVarArg() &&
         !F.hasFnAttribute(Attribute::NoInline) &&
         !F.hasFnAttribute(Attribute::Naked);
}

void checkRead(Error Failure) {
  if (Failure)
    reportFatalUsageError("damaged bitcode: " +
                          Twine(toString(std::move(Failure))));
}

void checkValid(const Function &F) {
  std::string Problem;
  raw_string_ostream Stream(Problem);
  if (verifyFunction(F, &Stream))
    reportFatalUsageError("invalid IR: " +
                          StringRef(Problem).split('\n').first);
}

void read(Function &F, bool IsFirst) {
  checkRead(F.materialize());
  if (F.getSubprogram())
    stripDebugInfo(F);
  if (!IsFirst)
    return;
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    if (I.isLifetimeStartOrEnd())
      I.eraseFromParent();
    else
      I.dropUnknownNonDebugMetadata();
  }
  checkValid(F);
}

/// Bitcode for ThinLTO, or that no pass has seen, leaves its coroutines whole.
/// Splitting them adds functions, so it cannot wait for their first calls.
void splitCoroutines(Module &M) {
  if (none_of(M, [](const Function &F) {
        return F.getName().starts_with("llvm.coro.");
      }))
    return;
  checkRead(M.materializeAll());
  StripDebugInfo(M);
  for (const Function &F : M)
    checkValid(F);
  LoopAnalysisManager OfLoops;
  FunctionAnalysisManager OfFunctions;
  CGSCCAnalysisManager OfCalls;
  ModuleAnalysisManager OfModule;
  PassBuilder Builder;
  Builder.registerModuleAnalyses(OfModule);
  Builder.registerCGSCCAnalyses(OfCalls);
  Builder.registerFunctionAnalyses(OfFunctions);
  Builder.registerLoopAnalyses(OfLoops);
  Builder.crossRegisterProxies(OfLoops, OfFunctions, OfCalls, OfModule);
  ModulePassManager Passes;
  cantFail(Builder.parsePassPipeline(
      Passes, "coro-early,cgscc(coro-split),coro-cleanup"));
  Passes.run(M, OfModule);
}

/// Quick code is laid out in the reverse of this order. The successor that is
/// visited last comes next: one that stays in the loop, or else the one that
/// came first in the source.
std::vector<BasicBlock *> postOrder(Function &F, const CycleInfo &Loops) {
  std::vector<BasicBlock *> Order;
  BitVector IsSeen(F.getMaxBlockNumber());
  SmallVector<std::pair<BasicBlock *, bool>> Pending{{&F.front(), false}};
  while (!Pending.empty()) {
    const auto [Block, IsFinished] = Pending.pop_back_val();
    if (IsFinished)
      Order.push_back(Block);
    if (IsSeen[Block->getNumber()])
      continue;
    IsSeen.set(Block->getNumber());
    Pending.emplace_back(Block, true);
    const size_t First = Pending.size();
    for (BasicBlock *Next : successors(Block))
      if (!IsSeen[Next->getNumber()])
        Pending.emplace_back(Next, false);
    const Cycle *Loop = Loops.getCycle(Block);
    const auto Rank = [&](const BasicBlock *Next) {
      return std::pair(Loop && !Loop->contains(Next), Next->getNumber());
    };
    std::sort(Pending.begin() + First, Pending.end(),
              [&](auto One, auto Other) {
                return Rank(One.first) < Rank(Other.first);
              });
  }
  return Order;
}

std::unique_ptr<Source> describe(Function &F, const CortuneProgram &Program) {
  DominatorTree Dominators;
  CycleInfo Loops;
  auto Result = std::make_unique<Source>();
  Result->IsUnoptimised = prepare(F, Dominators, Loops);
  Result->IsInlinable = isInlinable(F);
  DenseMap<const BasicBlock *, uint32_t> Indices;
  const std::vector<BasicBlock *> Order = postOrder(F, Loops);
  for (BasicBlock *Block : reverse(Order)) {
    Indices[Block] = Result->Blocks.size();
    Result->Blocks.push_back(Block);
  }
  const auto HeaderOf = [&](const Cycle *Loop) {
    return Loop ? Indices[Loop->getHeader()] : CortuneNone;
  };
  for (BasicBlock *Block : Result->Blocks) {
    CortuneBlock &Shape = Result->Shape.emplace_back();
    const DomTreeNode *Above = Dominators[Block]->getIDom();
    Shape.Dominator = Above ? Indices[Above->getBlock()] : CortuneNone;
    const Cycle *Loop = Loops.getCycle(Block);
    Shape.Loop = HeaderOf(Loop);
    Shape.OuterLoop = HeaderOf(Loop ? Loop->getParentCycle() : nullptr);

    auto &Successors = Result->Lists.emplace_back();
    for (const BasicBlock *Successor : successors(Block))
      Successors.push_back(Indices[Successor]);
    Shape.Successors = {Successors.data(), Successors.size()};
    auto &Callees = Result->Lists.emplace_back();
    for (const Instruction &I : *Block) {
      Shape.Size += !isa<PHINode, AllocaInst>(I) && !I.isLifetimeStartOrEnd();
      Shape.IsPinned |= isPinned(I);
      if (const uint32_t Callee = Program.calleeOf(I); Callee != CortuneNone)
        Callees.push_back(Callee);
    }
    Shape.Callees = {Callees.data(), Callees.size()};
  }
  return Result;
}

/// Versions lie in objects of their own, so every variable needs a name for
/// the linker. A static one must not hide a function of the C library.
void nameVariables(Module &M) {
  SmallVector<GlobalValue *> NamedInAssembly;
  collectUsedGlobalVariables(M, NamedInAssembly, /*CompilerUsed=*/false);
  collectUsedGlobalVariables(M, NamedInAssembly, /*CompilerUsed=*/true);
  const SmallPtrSet<GlobalValue *, 8> Kept(from_range, NamedInAssembly);
  for (auto [Index, Variable] : enumerate(M.globals()))
    if (!Variable.hasName() ||
        (Variable.hasLocalLinkage() && !Kept.contains(&Variable)))
      Variable.setName(".data." + Twine(Index));
}

bool isImport(const GlobalObject &Global) {
  const bool IsElsewhere = isa<Function>(Global)
                               ? Global.isDeclaration()
                               : Global.isDeclarationForLinker();
  return IsElsewhere && !isDefinedInAssembly(Global) &&
         !Global.hasExternalWeakLinkage() &&
         !Global.getName().starts_with("llvm.");
}

} // namespace

const Source &CortuneProgram::source(uint32_t Function) {
  if (!Sources[Function]) {
    read(*Functions[Function], IsFirst);
    Sources[Function] = describe(*Functions[Function], *this);
  }
  return *Sources[Function];
}

uint32_t CortuneProgram::calleeOf(const Instruction &I) const {
  const auto *Call = dyn_cast<CallBase>(&I);
  return Call ? Indices.lookup_or(Call->getCalledFunction(), CortuneNone)
              : CortuneNone;
}

CortuneProgram *cortuneOpenProgram(const char *Data, size_t Size,
                                   const char *Name, bool IsFirst,
                                   CortuneSink Errors) {
  auto Program = std::make_unique<CortuneProgram>();
  Program->IsFirst = IsFirst;
  SMDiagnostic Failure;
  Program->Module =
      getLazyIRModule(MemoryBuffer::getMemBuffer(StringRef(Data, Size), Name),
                      Failure, Program->Context);
  if (!Program->Module) {
    std::string Message;
    raw_string_ostream Stream(Message);
    Failure.print(nullptr, Stream, /*ShowColors=*/false);
    send(Errors, Message);
    return nullptr;
  }
  Program->Context.setDiscardValueNames(true);
  splitCoroutines(*Program->Module);
  for (Function &F : *Program->Module) {
    if (F.isDeclaration())
      continue;
    Program->Indices[&F] = Program->Functions.size();
    Program->Functions.push_back(&F);
  }
  Program->Sources.resize(Program->Functions.size());
  nameVariables(*Program->Module);
  return Program.release();
}

void cortuneTargetProgram(CortuneProgram *Program, const char *TripleName) {
  const Triple Target(TripleName);
  Program->Module->setTargetTriple(Target);
  Program->Module->setDataLayout(Target.computeDataLayout());
}

LLVMModuleRef cortuneProgramModule(CortuneProgram *Program) {
  return wrap(Program->Module.get());
}

void cortuneListProgram(CortuneProgram *Program, CortuneSink Functions,
                        CortuneSink Imports) {
  for (const Function *F : Program->Functions)
    send(Functions, GlobalValue::dropLLVMManglingEscape(F->getName()));
  for (const GlobalObject &Global : Program->Module->global_objects())
    if (isImport(Global))
      send(Imports, GlobalValue::dropLLVMManglingEscape(Global.getName()));
}

bool cortuneUsesImport(CortuneProgram *Program, const char *Name) {
  const GlobalValue *Import = Program->Module->getNamedValue(Name);
  for (Function *F : Program->Functions)
    consumeError(F->materialize());
  return !Import || !Import->materialized_use_empty();
}

CortuneShape cortuneReadFunction(CortuneProgram *Program, uint32_t Function,
                                 CortuneSink Errors) {
  CortuneShape Shape = {};
  recovering(Errors, [&] {
    const Source &Read = Program->source(Function);
    const llvm::Function &F = *Program->Functions[Function];
    Shape = {Read.Shape.data(), Read.Shape.size(),
             F.hasOptNone() || F.hasFnAttribute(Attribute::Naked),
             Read.IsInlinable, Read.IsUnoptimised};
  });
  return Shape;
}
