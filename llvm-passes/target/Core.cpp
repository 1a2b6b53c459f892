#include "target/Core.h"

#include "llvm/IR/Function.h"
#include "llvm/TargetParser/ARMTargetParser.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

CORTUNE_EMBED_CONFIG(CortexA8Yaml, "cores/cortex-a8.yaml");
CORTUNE_EMBED_CONFIG(CortexA9Yaml, "cores/cortex-a9.yaml");

namespace cortune {

bool isArmV7A(const Triple &Target) {
  if (Target.getArch() != Triple::arm && Target.getArch() != Triple::thumb)
    return false;
  const StringRef Name = Target.getArchName();
  return ARM::parseArchVersion(Name) == 7 &&
         ARM::parseArchProfile(Name) == ARM::ProfileKind::A;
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
