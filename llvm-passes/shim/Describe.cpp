// Describes a function's IR for the driver's data-flow analyses: its values in
// the source's words, its loops, and what alias analysis knows of each access.
// src/llvm/ir.rs documents the JSON.

#include "shim/Sink.h"
#include "shim/Speller.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;
using namespace cortune;

namespace {

/// Hints to the optimiser and the cache, which compute nothing.
bool isHint(const Instruction &I) {
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  return Call && Call->use_empty() &&
         (Call->isAssumeLikeIntrinsic() ||
          Call->getIntrinsicID() == Intrinsic::prefetch);
}

bool isPlainAccess(const Instruction &I) {
  return isa<LoadInst, StoreInst>(I) && !I.isVolatile() && !I.isAtomic();
}

StringRef kindOf(const Instruction &I) {
  if (isa<AllocaInst>(I))
    return "constant";
  if (isPlainAccess(I))
    return isa<LoadInst>(I) ? "load" : "store";
  if (isa<PHINode>(I))
    return "phi";
  if (isa<GetElementPtrInst, CastInst, FreezeInst>(I))
    return "conversion";
  if (I.mayReadOrWriteMemory() || I.mayHaveSideEffects() || I.isEHPad())
    return isa<CallBase>(I) ? "call" : "other";
  return I.isTerminator() ? "branch" : "arithmetic";
}

/// Equal for two instructions if equal operands give them equal results.
std::string signatureOf(const Instruction &I) {
  std::string Text = I.getOpcodeName();
  raw_string_ostream Stream(Text);
  Stream << ' ' << *I.getType();
  if (const auto *Compare = dyn_cast<CmpInst>(&I))
    Stream << ' ' << Compare->getPredicate();
  if (const auto *Step = dyn_cast<GetElementPtrInst>(&I))
    Stream << ' ' << *Step->getSourceElementType();
  if (const auto *Call = dyn_cast<CallBase>(&I))
    Stream << ' ' << Call->getCalledOperand()->getName();
  if (const auto *Shuffle = dyn_cast<ShuffleVectorInst>(&I))
    interleaveComma(Shuffle->getShuffleMask(), Stream);
  if (const auto *Extract = dyn_cast<ExtractValueInst>(&I))
    interleaveComma(Extract->indices(), Stream);
  if (const auto *Insert = dyn_cast<InsertValueInst>(&I))
    interleaveComma(Insert->indices(), Stream);
  return Text;
}

class Describer {
public:
  Describer(Function &F, FunctionAnalysisManager &Analyses, bool Optimised)
      : F(F), Loops(Analyses.getResult<LoopAnalysis>(F)),
        Aliases(Analyses.getResult<AAManager>(F)),
        Source(F, Optimised ? Speller::Style::Prose : Speller::Style::Source),
        Short(F, Optimised ? Speller::Style::ThreeAddress
                           : Speller::Style::Source) {
    for (const BasicBlock &Block : F)
      BlockNumbers.try_emplace(&Block, BlockNumbers.size());
    for (const Loop *L : Loops.getLoopsInPreorder())
      LoopNumbers.try_emplace(L, LoopNumbers.size());
    for (const Instruction &I : instructions(F))
      if (isPlainAccess(I))
        Locations[MemoryLocation::get(&I)] |= isa<StoreInst>(I);
  }

  json::Object describe() {
    json::Array Blocks, Described, Nest, Places;
    for (const BasicBlock &Block : F)
      Blocks.push_back(block(Block));
    // Describing a value may number its operands.
    for (size_t Next = 0; Next < Values.size(); ++Next)
      Described.push_back(value(*(Values.begin() + Next)->first));
    for (const Loop *L : Loops.getLoopsInPreorder())
      Nest.push_back(
          json::Object{{"parent", numberOf(L->getParentLoop())},
                       {"start", framesOf(L->getStartLoc())},
                       {"end", framesOf(L->getLocRange().getEnd())}});
    for (const MemoryLocation &Location : make_first_range(Locations))
      Places.push_back(json::Object{
          {"name", Short.place(*Location.Ptr)},
          {"phrase", Source.place(*Location.Ptr)},
          {"bytes", Location.Size.getValue().getKnownMinValue()},
          {"is_local", isa<AllocaInst>(getUnderlyingObject(Location.Ptr))}});
    return json::Object{{"blocks", std::move(Blocks)},
                        {"values", std::move(Described)},
                        {"loops", std::move(Nest)},
                        {"locations", std::move(Places)}};
  }

private:
  size_t numberOf(const Value &V) {
    return Values.try_emplace(&V, Values.size()).first->second;
  }

  json::Value numberOf(const Loop *L) const {
    return L ? json::Value(LoopNumbers.at(L)) : nullptr;
  }

  json::Object block(const BasicBlock &Block) {
    json::Array Code, Successors, Passed;
    for (const Instruction &I : Block)
      if (!isHint(I) && !isa<AllocaInst>(I))
        Code.push_back(numberOf(I));
    SmallPtrSet<const BasicBlock *, 4> Seen;
    for (const BasicBlock *Next : successors(&Block)) {
      if (!Seen.insert(Next).second)
        continue;
      Successors.push_back(BlockNumbers.at(Next));
      for (const PHINode &Phi : Next->phis())
        Passed.push_back(numberOf(*Phi.getIncomingValueForBlock(&Block)));
    }
    return json::Object{{"code", std::move(Code)},
                        {"successors", std::move(Successors)},
                        {"passed", std::move(Passed)},
                        {"within", numberOf(Loops.getLoopFor(&Block))}};
  }

  json::Object value(const Value &V) {
    const auto *I = dyn_cast<Instruction>(&V);
    if (!I || isa<AllocaInst>(I))
      return json::Object{{"name", Short.name(V)},
                          {"kind", isa<Argument>(V) ? "argument" : "constant"}};
    json::Array Operands;
    const auto *Call = dyn_cast<CallBase>(I);
    for (const Use &Operand : I->operands())
      if (!isa<BasicBlock, MetadataAsValue>(Operand) &&
          !(Call && Call->isCallee(&Operand) && !Call->isIndirectCall()))
        Operands.push_back(numberOf(*Operand));
    json::Object Described{{"name", Short.name(V)},
                           {"kind", kindOf(*I)},
                           {"text", Short.operation(*I)},
                           {"phrase", Source.operation(*I)},
                           {"symbol", Speller::symbol(*I)},
                           {"signature", signatureOf(*I)},
                           {"operands", std::move(Operands)},
                           {"frames", framesOf(I->getDebugLoc())},
                           {"effects", effectsOf(*I)}};
    if (isPlainAccess(*I))
      Described["location"] =
          Locations.find(MemoryLocation::get(I)) - Locations.begin();
    return Described;
  }

  /// A digit for each location: 1 if \p I may read it, plus 2 if it may write.
  std::string effectsOf(const Instruction &I) {
    std::string Digits;
    if (!I.mayReadOrWriteMemory())
      return Digits;
    for (const auto &[Location, IsStored] : Locations) {
      // Two loads are nothing to each other.
      const ModRefInfo Effect = IsStored || I.mayWriteToMemory()
                                    ? Aliases.getModRefInfo(&I, Location)
                                    : ModRefInfo::NoModRef;
      Digits += char('0' + isRefSet(Effect) + 2 * isModSet(Effect));
    }
    return Digits;
  }

  const Function &F;
  const LoopInfo &Loops;
  BatchAAResults Aliases;
  Speller Source, Short;
  MapVector<const Value *, size_t> Values;
  /// Each accessed location, and whether it is stored to.
  MapVector<MemoryLocation, bool> Locations;
  DenseMap<const BasicBlock *, size_t> BlockNumbers;
  DenseMap<const Loop *, size_t> LoopNumbers;
};

} // namespace

void cortuneDescribeFunction(LLVMValueRef Function, int Optimised,
                             CortuneSink Description) {
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager CallGraph;
  ModuleAnalysisManager Modules;
  PassBuilder Builder;
  Builder.registerModuleAnalyses(Modules);
  Builder.registerFunctionAnalyses(Functions);
  Builder.crossRegisterProxies(Loops, Functions, CallGraph, Modules);
  Describer Reader(*unwrap<llvm::Function>(Function), Functions, Optimised);
  send(Description, formatv("{0}", json::Value(Reader.describe())).str());
}

void cortuneDemangle(const char *Symbol, int WithParameters, CortuneSink Name) {
  std::string Readable;
  const bool IsMangled =
      nonMicrosoftDemangle(Symbol, Readable, true, WithParameters);
  send(Name, IsMangled ? StringRef(Readable) : Symbol);
}
