// The instructions of IR that touch memory, as the core will make them.

#ifndef CORTUNE_TARGET_ACCESS_H
#define CORTUNE_TARGET_ACCESS_H

#include "llvm/IR/Instruction.h"
#include "llvm/Support/Alignment.h"

#include <optional>

namespace llvm {
class SCEVAddRecExpr;
} // namespace llvm

namespace cortune {

constexpr unsigned DoubleBits = 64;
constexpr unsigned QuadBits = 128;

/// A plain load or store, a NEON load or store intrinsic, or a prefetch.
struct Access {
  /// The instructions differ in their addressing modes: NEON ones take no
  /// offset, and prefetches cannot write the address back.
  enum class Unit : uint8_t { Core, Vfp, Neon, Preload };

  /// Nothing for any other instruction, or for a volatile or atomic one.
  static std::optional<Access> of(llvm::Instruction &I);

  llvm::Value *pointer() const { return Inst->getOperand(PointerIndex); }
  void setPointer(llvm::Value *To) const { Inst->setOperand(PointerIndex, To); }
  llvm::Align alignment() const;
  /// For an alignment that is proved or tested, or that clang's code needs too.
  void setAlignment(llvm::Align To) const;
  bool hasProvedAlignment() const;
  /// True for a load or store that the code generator may turn into a vld2 or
  /// the like.
  bool isShuffled() const;

  llvm::Instruction *Inst;
  unsigned PointerIndex;
  unsigned Bytes;
  Unit Via;
  bool Writes;
  /// Once it is part of a stream: its address, and how far that lies from the
  /// stream's first access.
  const llvm::SCEVAddRecExpr *Address = nullptr;
  int64_t Offset = 0;
};

} // namespace cortune

#endif
