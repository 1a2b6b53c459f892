#include "pipeline/Required.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace cortune {
namespace {

/// They hold required passes, such as the splitting of coroutines and the
/// bounds sanitiser. Their optional passes are still asked about one by one.
constexpr std::initializer_list<StringLiteral> Containers = {
    "DevirtSCCRepeatedPass", "ModuleInlinerWrapperPass"};

/// Without them a module does not compile or link.
constexpr std::initializer_list<StringLiteral> Lowerings = {
    "CanonicalizeAliasesPass",    "CrossDSOCFIPass",
    "InstrProfilingLoweringPass", "LowerConstantIntrinsicsPass",
    "LowerExpectIntrinsicPass",   "LowerTypeTestsPass",
    "MemProfRemoveInfo",          "PGOCtxProfLoweringPass",
    "WholeProgramDevirtPass"};

constexpr std::initializer_list<StringLiteral> Instrumenters = {
    "GCOVProfilerPass", "PGOInstrumentationGen",
    "PGOInstrumentationGenCreateVar", "SampleProfileProbePass"};

} // namespace

std::optional<bool> RequiredPasses::decide(StringRef ClassName) {
  if (is_contained(Instrumenters, ClassName))
    return !Done || Done->insert(ClassName).second;
  if (is_contained(Containers, ClassName) || is_contained(Lowerings, ClassName))
    return true;
  return std::nullopt;
}

} // namespace cortune
