// Moves packs between memory and registers.
//
// Contiguous elements use vld1 and vst1 of up to four D registers. Interleaved
// ones use vld2, vld3 or vld4, followed by vuzp for more members, and the
// reverse for stores. Whatever is left goes lane by lane, neighbours in a row
// together, but never through a core register. Nothing is written that the
// source would not write.

#ifndef CORTUNE_PLAN_EMIT_NEON_TRANSFERS_H
#define CORTUNE_PLAN_EMIT_NEON_TRANSFERS_H

#include "plan/emit/neon/Neon.h"
#include "plan/ir/Kernel.h"

#include <map>

namespace cortune::plan {

/// Where a walk stands in the first of the iterations that run side by side.
struct Cursor {
  const Walk *Along;
  llvm::Value *Pointer;
  llvm::Value *Step;
};

/// Adjacent bytes that one lane loads at once.
struct Row {
  int64_t Offset;
  unsigned Bits;
};

class Transfers {
public:
  /// With \p Mirrored, lane 0 is the last of the iterations.
  Transfers(Neon &Ops, bool Mirrored)
      : Ops(Ops), Builder(Ops.Builder), Mirrored(Mirrored) {}

  /// Nothing if the lanes are too narrow to fill a register.
  std::optional<Pack> load(const Node &N, Cursor At);
  /// Loads each lane from an address of its own.
  Pack gather(llvm::function_ref<llvm::Value *(unsigned Lane)> Address,
              unsigned Bits, llvm::Align Alignment);
  llvm::Value *laneAddress(Cursor At, unsigned Lane, int64_t Offset);
  llvm::Value *loadScalar(const Node &N, Cursor At);
  /// Stores \p Members, which are adjacent and start at \p Offset. A scratch
  /// array gets plain stores, which LLVM can forward to the loads that follow.
  bool store(llvm::ArrayRef<Pack> Members, unsigned Bits, int64_t Offset,
             Cursor At, bool IsScratch);
  /// Copies the bytes that the dense walk \p At is about to overwrite.
  void backUp(Cursor At, llvm::Value *Copy, llvm::Align Alignment);
  void storeBytes(const Registers &Parts, llvm::Value *Pointer, int64_t Offset,
                  llvm::Align Alignment);

  /// Some load runs into the bytes of the next iteration, so there must be one.
  bool ReadsAhead = false;
  /// The walks whose single lanes would be faster with a hint.
  llvm::SmallSetVector<const Walk *, 2> LackHints;

private:
  llvm::Align laneAlignment(const Walk &W, int64_t Offset, unsigned Bytes);
  llvm::Value *address(llvm::Value *Pointer, int64_t Offset);
  int64_t lowest(int64_t Offset, int64_t Stride) const;
  int64_t windowOf(const Node &N, int64_t Stride);
  Pack oriented(Pack P, int64_t Stride);

  Registers loadBytes(llvm::Value *Pointer, int64_t Offset, unsigned Bytes,
                      unsigned Bits);
  llvm::SmallVector<Registers, 4> loadStructures(llvm::Value *Pointer,
                                                 int64_t Offset,
                                                 unsigned Members,
                                                 unsigned Count, unsigned Bits);
  Pack loadMember(const Node &N, Cursor At, int64_t Stride);
  Pack gather(Cursor At, int64_t Offset, unsigned Bits);
  Pack column(Cursor At, int64_t Start, int64_t Offset, unsigned Bits);
  Pack cut(Cursor At, Row Whole, int64_t Offset, unsigned Bits);
  Registers unzip(const Registers &Source, bool Odd);

  void storeStructures(llvm::ArrayRef<Registers> Members, llvm::Value *Pointer,
                       int64_t Offset);
  void scatter(llvm::ArrayRef<Pack> Members, unsigned Bits, int64_t Offset,
               Cursor At);
  Registers zip(const Registers &Even, const Registers &Odd);
  /// Interleaves lists, half of them with the other half, until few remain.
  void zipDownTo(unsigned Wanted, llvm::SmallVectorImpl<Registers> &Lists);

  Neon &Ops;
  llvm::IRBuilder<> &Builder;
  const bool Mirrored;
  /// By pointer, offset, element bits and members; 0 for a transposed row.
  std::map<std::tuple<llvm::Value *, int64_t, unsigned, unsigned>,
           llvm::SmallVector<Registers, 4>>
      Loaded;
  /// By pointer, then the offset and bits of the row and of its part.
  std::map<std::tuple<llvm::Value *, int64_t, unsigned, int64_t, unsigned>,
           Pack>
      Cut;
};

} // namespace cortune::plan

#endif
