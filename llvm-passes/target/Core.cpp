#include "target/Core.h"

#include "target/Facts.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Function.h"
#include "llvm/TargetParser/ARMTargetParser.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

CORTUNE_EMBED_CONFIG(CortexA8Yaml, "cores/cortex-a8.yaml");
CORTUNE_EMBED_CONFIG(CortexA9Yaml, "cores/cortex-a9.yaml");

namespace cortune {
namespace {

Unit unitNamed(StringRef Name) {
  return StringSwitch<Unit>(Name)
      .Case("alu", Unit::Alu)
      .Case("multiply", Unit::Multiply)
      .Case("load", Unit::Load)
      .Case("store", Unit::Store)
      .Case("branch", Unit::Branch)
      .Case("vfp", Unit::Vfp)
      .Case("neon", Unit::Neon)
      .Case("permute", Unit::Permute)
      .Case("neon_load", Unit::NeonLoad)
      .Case("neon_store", Unit::NeonStore)
      .Case("to_core", Unit::ToCore)
      .Case("from_core", Unit::FromCore)
      .Default(Unit::System);
}

Timing timingFrom(const Facts &Class) {
  const StringRef Name = Class.Key;
  Timing Time;
  Time.Pipe = unitNamed(Class["unit"].Text);
  Time.Issue = Class["issue"].number();
  Time.CoreIssue = Time.isVector() ? 1 : Time.Issue;
  Time.Slots = Class.numberOr("slots", 1);
  Time.Result = Class["result"].number();
  const std::vector<Facts> &Stages = Class["read"].Children;
  for (auto [Source, Stage] : enumerate(Time.Read))
    Stage = Stages[std::min(Source, Stages.size() - 1)].number();
  Time.Accumulator = Class.numberOr("accumulator", -1);
  Time.Hint = Class.numberOr("hint", 0);
  Time.Forwards = Class.isSet("forwards");
  Time.UsesDivider = Class.isSet("divider");
  Time.IsPreload = Name == "preload";
  Time.IsList = Name.ends_with("_multiple");
  Time.IsNeon = Name.starts_with("neon") || Name.starts_with("vld");
  return Time;
}

} // namespace

bool isArmV7A(const Triple &Target) {
  if (Target.getArch() != Triple::arm && Target.getArch() != Triple::thumb)
    return false;
  const StringRef Name = Target.getArchName();
  return ARM::parseArchVersion(Name) == 7 &&
         ARM::parseArchProfile(Name) == ARM::ProfileKind::A;
}

Core::Core(StringRef Yaml) {
  const Facts Root = Facts::parse(Yaml);
  for (const Facts &Class : Root["classes"].Children) {
    auto &Entry = *Classes.try_emplace(Class.Key, timingFrom(Class)).first;
    Entry.second.Name = Entry.first();
  }
  LineBytes = Root["line_bytes"].number();
  MemoryLatency = Root["memory_latency"].number();
  PrefetchAboveKiB = Root["prefetch_above_kib"].number();
  BranchPenalty = Root["branch_penalty"].number();
  IssueWidth = Root["issue_width"].number();
  WritebackResult = Root["writeback_result"].number();
  Window = Root.numberOr("reordering.window", 0);
  LoadsForwardLate = Root.isSet("load_store.forwards_late");
  const Facts &Vectors = Root["neon"];
  Neon = {.Queue = Vectors["queue"].number(),
          .BytesPerCycle = Vectors["bytes_per_cycle"].number(),
          .StoreCycles = Vectors["store_cycles_per_16_bytes"].number(),
          .StoreSlack = Vectors["store_slack"].number(),
          .StoreToLoad = Vectors["store_to_load"].number(),
          .StoreHazard = Vectors["store_hazard"].number(),
          .LoadsWaitForStores = Vectors.isSet("loads_wait_for_stores"),
          .DualIssue = Vectors.isSet("dual_issue"),
          .ExcludesVfp = Vectors.isSet("exclusive_with_vfp"),
          .SharesMemoryPort = Vectors.isSet("shares_memory_port")};
  Alu = timing("alu");
  AddressRead = timing("load").read(0);
}

const Timing &Core::timing(StringRef Class) const {
  const auto Found = Classes.find(Class);
  if (Found == Classes.end())
    reportFatalInternalError("the core has no timing class '" + Class + "'");
  return Found->second;
}

Timing Core::ofList(Timing Time, int Length) const {
  Time.Bytes *= Length;
  if (Time.isVector()) {
    const int Transfers = divideCeilSigned(Time.Bytes, Neon.BytesPerCycle);
    Time.Issue += Transfers;
    Time.Result += Transfers;
    return Time;
  }
  Time.Issue = Time.CoreIssue = divideCeilSigned(Time.Issue + Length, 2);
  Time.Result += Time.Issue - 1;
  Time.Slots += Length;
  return Time;
}

Timing Core::ofAccess(Timing Time, int64_t Alignment) const {
  constexpr int StoreBytes = 16;
  const int Saved = Time.Hint != 0 && Alignment >= Time.Hint ? 1 : 0;
  Time.Issue -= Saved;
  Time.Result -= Saved;
  const int Accesses =
      divideCeilSigned(Time.Bytes, Neon.BytesPerCycle) + 1 - Saved;
  Time.ToLoad = Time.Pipe == Unit::NeonStore ? Neon.StoreToLoad : 0;
  Time.CoreIssue = Neon.SharesMemoryPort ? 1 : Accesses;
  Time.Path = Time.Pipe == Unit::NeonLoad
                  ? Accesses
                  : divideCeilSigned(Time.Bytes * Neon.StoreCycles, StoreBytes);
  return Time;
}

const Timing &Core::ofCopy(bool ToVector, bool FromVector,
                           unsigned Width) const {
  if (ToVector != FromVector)
    return timing(ToVector ? "from_core" : "to_core");
  if (!ToVector)
    return timing("move");
  return timing(Width == 1 ? "vfp_move" : "neon_add");
}

const Core &Core::named(StringRef Cpu) {
  if (Cpu.empty() || Cpu == "generic" || Cpu == "cortex-a8") {
    static const Core A8(CortexA8Yaml);
    return A8;
  }
  static const Core A9(CortexA9Yaml);
  return A9;
}

const Core &Core::of(const Function &F, StringRef Otherwise) {
  for (const StringRef Key : {"tune-cpu", "target-cpu"})
    if (const Attribute Cpu = F.getFnAttribute(Key); Cpu.isValid())
      return named(Cpu.getValueAsString());
  return named(Otherwise);
}

} // namespace cortune
