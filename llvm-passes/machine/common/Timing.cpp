#include "machine/common/Timing.h"

#include "machine/common/OpcodeRules.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/CodeGen/TargetInstrInfo.h"

#include <map>

using namespace llvm;

namespace cortune::machine {
namespace {

int numberOr(const Facts &Map, StringRef Path, int Absent) {
  const Facts *Entry = Map.find(Path);
  return Entry ? static_cast<int>(Entry->number()) : Absent;
}

int number(const Facts &Map, StringRef Path) {
  return static_cast<int>(Map[Path].number());
}

bool isSet(const Facts &Map, StringRef Path) {
  const Facts *Entry = Map.find(Path);
  return Entry && Entry->Text == "true";
}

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

int64_t firstImmediate(const MachineInstr &MI) {
  for (const MachineOperand &MO : MI.explicit_operands())
    if (MO.isImm())
      return MO.getImm();
  return 0;
}

int listLength(const MachineInstr &MI) {
  // The pseudo instructions that move one Q register have no list.
  if (!MI.isVariadic())
    return 2;
  return static_cast<int>(MI.getNumExplicitOperands() + 1 -
                          MI.getDesc().getNumOperands());
}

} // namespace

CoreTimings::CoreTimings(const Core &Cpu)
    : Root(Cpu.facts()), Alu(ofClass("alu")),
      AddressRead(ofClass("load").read(0)),
      IssueWidth(number(Root, "issue_width")),
      WritebackResult(number(Root, "writeback_result")),
      TakenBubble(number(Root, "front_end.taken_bubble")),
      Window(numberOr(Root, "reordering.window", 0)),
      NeonQueue(number(Root, "neon.queue")),
      NeonBytesPerCycle(number(Root, "neon.bytes_per_cycle")),
      NeonStoreCycles(number(Root, "neon.store_cycles_per_16_bytes")),
      NeonStoreSlack(number(Root, "neon.store_slack")),
      NeonStoreToLoad(number(Root, "neon.store_to_load")),
      NeonLoadsWaitForStores(isSet(Root, "neon.loads_wait_for_stores")),
      NeonDualIssue(isSet(Root, "neon_dual_issue")),
      NeonExcludesVfp(isSet(Root, "neon.exclusive_with_vfp")) {}

const CoreTimings &CoreTimings::of(const Core &Cpu) {
  // They fill in as they are used, and LTO generates code in several threads.
  thread_local std::map<const Core *, CoreTimings> All;
  return All.try_emplace(&Cpu, Cpu).first->second;
}

Timing CoreTimings::ofClass(StringRef Name) const {
  const Facts &Class = Root["classes"][Name];
  Timing Time;
  Time.Name = Class.Key;
  Time.Pipe = unitNamed(Class["unit"].Text);
  Time.Issue = number(Class, "issue");
  Time.CoreIssue = Time.isVector() ? 1 : Time.Issue;
  Time.Slots = numberOr(Class, "slots", 1);
  Time.Result = number(Class, "result");
  const std::vector<Facts> &Stages = Class["read"].Children;
  for (auto [Source, Stage] : enumerate(Time.Read))
    Stage = Stages[std::min(Source, Stages.size() - 1)].number();
  Time.Accumulator = numberOr(Class, "accumulator", -1);
  Time.Hint = numberOr(Class, "hint", 0);
  Time.Forwards = isSet(Class, "forwards");
  Time.UsesDivider = isSet(Class, "divider");
  Time.IsPreload = Name == "preload";
  Time.IsList = Name.ends_with("_multiple");
  Time.IsNeon = Name.starts_with("neon") || Name.starts_with("vld");
  return Time;
}

const Timing *CoreTimings::ofOpcode(unsigned Opcode,
                                    const TargetInstrInfo &TII) const {
  const auto [Entry, IsNew] = ByOpcode.try_emplace(Opcode, nullptr);
  if (!IsNew)
    return Entry->second;
  if (const Facts *Rule = ruleFor(TII.getName(Opcode))) {
    Found.push_back(ofClass((*Rule)["class"].Text));
    Found.back().Bytes = numberOr(*Rule, "bytes", 0);
    Entry->second = &Found.back();
  }
  return Entry->second;
}

Timing CoreTimings::ofList(Timing Time, int Length) const {
  Time.Bytes *= Length;
  if (Time.isVector()) {
    const int Transfers = divideCeilSigned(Time.Bytes, NeonBytesPerCycle);
    Time.Issue += Transfers;
    Time.Result += Transfers;
    return Time;
  }
  Time.Issue = Time.CoreIssue = divideCeilSigned(Time.Issue + Length, 2);
  Time.Result += Time.Issue - 1;
  Time.Slots += Length;
  return Time;
}

Timing CoreTimings::ofInstruction(Timing Time, const MachineInstr &MI) const {
  if (Time.IsList)
    Time = ofList(Time, listLength(MI));
  if (!Time.isVectorMemory())
    return Time;
  const int Saved = Time.Hint != 0 && firstImmediate(MI) >= Time.Hint ? 1 : 0;
  Time.Issue -= Saved;
  Time.Result -= Saved;
  const int Accesses =
      divideCeilSigned(Time.Bytes, NeonBytesPerCycle) + 1 - Saved;
  constexpr int StoreBytes = 16;
  Time.ToLoad = Time.Pipe == Unit::NeonStore ? NeonStoreToLoad : 0;
  Time.CoreIssue = reorders() ? 1 : Accesses;
  Time.Path = Time.Pipe == Unit::NeonLoad
                  ? Accesses
                  : divideCeilSigned(Time.Bytes * NeonStoreCycles, StoreBytes);
  return Time;
}

Timing CoreTimings::ofCopy(bool ToVector, bool FromVector,
                           unsigned Width) const {
  if (ToVector != FromVector)
    return ofClass(ToVector ? "from_core" : "to_core");
  if (!ToVector)
    return ofClass("move");
  return ofClass(Width == 1 ? "vfp_move" : "neon_add");
}

} // namespace cortune::machine
