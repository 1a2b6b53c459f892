// What a machine pass is handed, and how it is registered.

#ifndef CORTUNE_MACHINE_COMMON_MACHINEPASS_H
#define CORTUNE_MACHINE_COMMON_MACHINEPASS_H

#include "machine/common/Target.h"
#include "support/Refusal.h"
#include "support/Registry.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"

namespace cortune::machine {

class Context {
public:
  Context(llvm::MachineFunction &MF, const llvm::Pass &Host, Settings Chosen)
      : Machine(MF), Host(Host), Chosen(std::move(Chosen)) {}

  const Target &target() const { return Machine; }
  llvm::MachineFunction &function() const { return Machine.MF; }
  const Settings &settings() const { return Chosen; }
  int operator[](const Parameter &Wanted) const { return Chosen[Wanted]; }

  /// One of the analyses that the pass's registration names.
  template <typename Wrapper> Wrapper &get() const {
    return Host.getAnalysis<Wrapper>();
  }

  void applied(const llvm::MachineBasicBlock &Block, llvm::StringRef Name,
               const llvm::Twine &Message) const;
  void declined(const llvm::MachineBasicBlock &Block, Reason Why,
                const llvm::Twine &Text) const;

  /// True under `-cortune-verify`, unless the code is invalid already.
  bool isToBeVerified() const;
  /// Stops the compilation if the code is invalid.
  void verify() const;

private:
  template <typename Remark>
  void emit(const llvm::MachineBasicBlock &Block, llvm::StringRef Name,
            const llvm::Twine &Text) const;

  Target Machine;
  const llvm::Pass &Host;
  Settings Chosen;
};

/// Defining a global of this type makes \p Run known to the code generator
/// under the name in \p Info. MachinePipeline.cpp says where it runs.
template <const PassInfo &Info, bool (*Run)(Context &), typename... Analyses>
class Registration {
public:
  /// A pass that runs in two places gives the second a \p Name of its own.
  explicit Registration(llvm::StringRef Name = Info.Name)
      : Entry(
            Info.Summary, Name, &ID,
            []() -> llvm::Pass * { return new Adaptor; }, false, false) {
    llvm::PassRegistry::getPassRegistry()->registerPass(Entry);
  }

private:
  struct Adaptor : llvm::MachineFunctionPass {
    Adaptor() : MachineFunctionPass(ID) {}

    void getAnalysisUsage(llvm::AnalysisUsage &Usage) const override {
      (Usage.addRequired<Analyses>(), ...);
      MachineFunctionPass::getAnalysisUsage(Usage);
    }

    bool runOnMachineFunction(llvm::MachineFunction &MF) override {
      Settings Chosen = Settings(Info).forFunction(MF.getFunction());
      if (!Chosen.enabled() ||
          (!Info.IsRequired && skipFunction(MF.getFunction())))
        return false;
      Context Given(MF, *this, std::move(Chosen));
      const bool Verifies = Given.isToBeVerified();
      const bool Changed = Run(Given);
      if (Changed && Verifies)
        Given.verify();
      return Changed;
    }
  };

  static inline char ID = 0;
  llvm::PassInfo Entry;
};

} // namespace cortune::machine

#endif
