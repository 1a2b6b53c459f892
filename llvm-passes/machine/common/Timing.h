// The timings in configs/cores/, by opcode.

#ifndef CORTUNE_MACHINE_COMMON_TIMING_H
#define CORTUNE_MACHINE_COMMON_TIMING_H

#include "target/Core.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/CodeGen/MachineInstr.h"

#include <array>
#include <deque>

namespace cortune::machine {

enum class Unit : uint8_t {
  Alu,
  Multiply,
  Load,
  Store,
  Branch,
  System,
  // The rest go through the queue to the NEON and VFP unit.
  Vfp,
  Neon,
  Permute,
  NeonLoad,
  NeonStore,
  ToCore,
  FromCore,
};

/// One timing class. docs/cycle-model.md explains the figures.
struct Timing {
  int read(unsigned Source) const {
    return Read[std::min<size_t>(Source, Read.size() - 1)];
  }
  bool isVector() const { return Pipe >= Unit::Vfp; }
  bool isCoreMemory() const {
    return Pipe == Unit::Load || Pipe == Unit::Store;
  }
  bool isVectorMemory() const {
    return Pipe == Unit::NeonLoad || Pipe == Unit::NeonStore;
  }

  llvm::StringRef Name;
  Unit Pipe = Unit::Alu;
  int Issue = 1;
  /// Cycles on the integer side, which only passes vector operations on.
  int CoreIssue = 1;
  /// Cycles on the path between L1 and the NEON unit.
  int Path = 0;
  /// Cycles from a NEON store until a load can have its data.
  int ToLoad = 0;
  int Slots = 1;
  int Result = 1;
  std::array<uint8_t, 4> Read = {};
  int Accumulator = -1;
  int Hint = 0;
  int Bytes = 0;
  bool Forwards = false;
  bool UsesDivider = false;
  bool IsPreload = false;
  bool IsList = false;
  /// NEON proper, not an instruction that VFP has too.
  bool IsNeon = false;
};

class CoreTimings {
public:
  static const CoreTimings &of(const Core &Cpu);
  explicit CoreTimings(const Core &Cpu);

  Timing ofClass(llvm::StringRef Name) const;
  const Timing *ofOpcode(unsigned Opcode,
                         const llvm::TargetInstrInfo &TII) const;
  /// \p Time, corrected for the register list or the alignment hint of \p MI.
  Timing ofInstruction(Timing Time, const llvm::MachineInstr &MI) const;
  Timing ofCopy(bool ToVector, bool FromVector, unsigned Width) const;

  /// \p Time for a list of \p Length core or vector registers.
  Timing ofList(Timing Time, int Length) const;

  /// The stage at which \p Time reads the flags and the value that a failed
  /// condition keeps.
  int flagsRead(const Timing &Time) const {
    return (Time.Pipe == Unit::Branch ? Time : Alu).read(0);
  }

  bool reorders() const { return Window > 0; }

private:
  const Facts &Root;
  mutable llvm::DenseMap<unsigned, const Timing *> ByOpcode;
  mutable std::deque<Timing> Found;

public:
  const Timing Alu;
  const int AddressRead;
  const int IssueWidth;
  const int WritebackResult;
  const int TakenBubble;
  /// Instructions among which the core picks; 0 if it issues in order.
  const int Window;
  const int NeonQueue;
  const int NeonBytesPerCycle;
  const int NeonStoreCycles;
  const int NeonStoreSlack;
  const int NeonStoreToLoad;
  const bool NeonLoadsWaitForStores;
  const bool NeonDualIssue;
  const bool NeonExcludesVfp;
};

} // namespace cortune::machine

#endif
