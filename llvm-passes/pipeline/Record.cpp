#include "pipeline/Record.h"

#include "support/Registry.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/JSON.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace cortune {

// LLVM's JSON reader finds these two by argument-dependent lookup.
static bool fromJSON(const json::Value &Value, FunctionSettings &Settings,
                     json::Path Path) {
  json::ObjectMapper Fields(Value, Path);
  return Fields && Fields.map("others_off", Settings.OthersOff) &&
         Fields.map("attributes", Settings.Attributes) &&
         Fields.map("unroll", Settings.Unroll);
}

static bool fromJSON(const json::Value &Value, PipelineRecord &Record,
                     json::Path Path) {
  json::ObjectMapper Fields(Value, Path);
  return Fields && Fields.map("passes", Record.Passes) &&
         Fields.map("options", Record.Options) &&
         Fields.map("default", Record.Default) &&
         Fields.map("functions", Record.Functions);
}

namespace {

/// Looks a function up by its symbol, then by its C++ name without parameters.
const FunctionSettings &settingsFor(const PipelineRecord &Record,
                                    const Function &F) {
  auto Found = Record.Functions.find(F.getName().str());
  std::string Readable;
  if (Found == Record.Functions.end() && !Record.Functions.empty() &&
      nonMicrosoftDemangle(F.getName(), Readable, /*CanHaveLeadingDot=*/false,
                           /*ParseParams=*/false))
    Found = Record.Functions.find(Readable);
  return Found == Record.Functions.end() ? Record.Default : Found->second;
}

/// Adds an attribute, unless the source asks for the opposite.
void addAttribute(Function &F, StringRef Name, StringRef Value) {
  Attribute::AttrKind Kind = Attribute::getAttrKindFromName(Name);
  if (Kind == Attribute::None) {
    F.addFnAttr(Name, Value);
    return;
  }
  bool Conflicts = F.hasOptNone() ||
                   (Kind == Attribute::NoInline &&
                    F.hasFnAttribute(Attribute::AlwaysInline)) ||
                   (Kind == Attribute::AlwaysInline &&
                    F.hasFnAttribute(Attribute::NoInline));
  if (!Conflicts)
    F.addFnAttr(Kind);
}

void setUnrollCount(Function &F, unsigned Count) {
  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  for (Loop *L : Loops.getLoopsInPreorder())
    if (L->isInnermost() && hasUnrollTransformation(L) == TM_Unspecified)
      addStringMetadataToLoop(L, "llvm.loop.unroll.count", Count);
}

} // namespace

PipelineRecord PipelineRecord::parse(StringRef JSON) {
  Expected<PipelineRecord> Record =
      json::parse<PipelineRecord>(JSON, "the Cortune pipeline");
  if (!Record)
    reportFatalUsageError(Record.takeError());
  return std::move(*Record);
}

void PipelineRecord::markFunctions(Module &M) const {
  for (Function &F : M) {
    if (F.isDeclaration())
      continue;
    const FunctionSettings &Settings = settingsFor(*this, F);
    if (Settings.OthersOff)
      for (const PassInfo *Pass : allPasses())
        F.addFnAttr(Pass->Name, "off");
    for (const auto &[Name, Value] : Settings.Attributes)
      addAttribute(F, Name, Value);
    if (Settings.Unroll)
      setUnrollCount(F, *Settings.Unroll);
  }
}

} // namespace cortune
