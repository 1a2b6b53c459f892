// The timings in configs/cores/, by opcode.

#ifndef CORTUNE_MACHINE_COMMON_TIMING_H
#define CORTUNE_MACHINE_COMMON_TIMING_H

#include "target/Core.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/CodeGen/MachineInstr.h"

#include <deque>

namespace cortune::machine {

class OpcodeTimings {
public:
  static const OpcodeTimings &of(const Core &Cpu);
  explicit OpcodeTimings(const Core &Cpu) : Cpu(Cpu) {}

  const Timing *ofOpcode(unsigned Opcode,
                         const llvm::TargetInstrInfo &TII) const;
  /// \p Time, corrected for the register list or the alignment hint of \p MI.
  Timing ofInstruction(Timing Time, const llvm::MachineInstr &MI) const;

private:
  const Core &Cpu;
  mutable llvm::DenseMap<unsigned, const Timing *> ByOpcode;
  mutable std::deque<Timing> Found;
};

} // namespace cortune::machine

#endif
