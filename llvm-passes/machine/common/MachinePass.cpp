#include "machine/common/MachinePass.h"

#include "support/Testing.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineOptimizationRemarkEmitter.h"

using namespace llvm;

namespace cortune::machine {
namespace {

/// Searches from the end, where a loop's branch names the loop statement.
DebugLoc locationOf(const MachineBasicBlock &Block) {
  for (const MachineInstr &MI : reverse(Block))
    if (!MI.isMetaInstruction() && MI.getDebugLoc() &&
        MI.getDebugLoc().getLine() != 0)
      return MI.getDebugLoc();
  return {};
}

} // namespace

template <typename Remark>
void Context::emit(const MachineBasicBlock &Block, StringRef Name,
                   const Twine &Text) const {
  MachineOptimizationRemarkEmitter(function(), nullptr).emit([&] {
    // A StringLiteral ends in a null character.
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
    return Remark(Chosen.pass().Name.data(), Name, locationOf(Block), &Block)
           << Text.str();
  });
}

void Context::applied(const MachineBasicBlock &Block, StringRef Name,
                      const Twine &Message) const {
  emit<MachineOptimizationRemark>(Block, Name, Message);
}

void Context::declined(const MachineBasicBlock &Block, Reason Why,
                       const Twine &Text) const {
  emit<MachineOptimizationRemarkMissed>(Block, codeOf(Why), Text);
}

bool Context::isToBeVerified() const {
  // LLVM's passes after the frame's layout may leave stale liveness themselves.
  return testing::verifies() &&
         (!function().getFrameInfo().isCalleeSavedInfoValid() ||
          function().verify(nullptr, nullptr, &nulls(),
                            /*AbortOnError=*/false));
}

void Context::verify() const {
  function().verify(nullptr, ("After " + Chosen.pass().Name).str().c_str(),
                    &errs());
}

} // namespace cortune::machine
