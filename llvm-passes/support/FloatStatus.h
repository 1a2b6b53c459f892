// Reading and writing FPSCR, whose flags tell whether NEON flushed a denormal.

#ifndef CORTUNE_SUPPORT_FLOATSTATUS_H
#define CORTUNE_SUPPORT_FLOATSTATUS_H

#include "llvm/IR/IRBuilder.h"

namespace cortune::guard {

constexpr unsigned InvalidOperation = 1 << 0;
constexpr unsigned Overflow = 1 << 2;
constexpr unsigned Underflow = 1 << 3;
constexpr unsigned InputDenormal = 1 << 7;
constexpr unsigned Flushed = Underflow | InputDenormal;
constexpr unsigned RoundingMode = 3 << 22;
constexpr unsigned FlushToZero = 1 << 24;

/// The inline assembly around a strip. A comparison may come before End.
constexpr llvm::StringLiteral Begin = "@ flush flags are clear";
constexpr llvm::StringLiteral End = "vmrs $0, fpscr @ were denormals flushed?";

/// Function attribute: it may have NEON floats that need no guard.
constexpr llvm::StringLiteral UnguardedMark = "cortune-unguarded-floats";

/// Gives \p F that attribute if it computes with vectors of floats. A pass
/// calls this before it adds guards.
void noteFloatVectors(llvm::Function &F);

/// True if the user's flags let an operation ignore the rounding mode.
bool isRelaxed(llvm::FastMathFlags Flags);

/// True if the user's flags let an operation of \p F flush denormals.
bool mayFlush(const llvm::Function &F, llvm::FastMathFlags Flags);

/// True for a comparison whose result may differ on NEON, where it may not.
bool flushCouldChange(const llvm::Instruction &I);

llvm::Value *readStatus(llvm::IRBuilder<> &Builder);
void writeStatus(llvm::IRBuilder<> &Builder, llvm::Value *Status);

/// Clears those of \p Flags that are set in \p Status, the present status.
void setFlagsAside(llvm::IRBuilder<> &Builder, llvm::Value *Status,
                   unsigned Flags);
/// Gives them back. \p Merged is the union of that status and the present one.
void returnFlags(llvm::IRBuilder<> &Builder, llvm::Value *Merged,
                 unsigned Flags);

void beginStrip(llvm::IRBuilder<> &Builder);
/// Ends the strip once \p Results are computed, and goes to \p Failed if one of
/// \p Flags shows that the VFP might have computed others. Returns the status.
/// \p MayFlushAsVfp holds if NEON ran the operations of the source. The VFP
/// compares the operands of any \p Test first.
llvm::Value *endStrip(llvm::IRBuilder<> &Builder,
                      llvm::ArrayRef<llvm::Value *> Results, unsigned Flags,
                      llvm::BasicBlock *Failed, llvm::BasicBlock *Passed,
                      bool MayFlushAsVfp = true,
                      llvm::FCmpInst *Test = nullptr);
/// The status after each of \p Tests. The core waits once for them all.
llvm::SmallVector<llvm::Value *>
compareAll(llvm::IRBuilder<> &Builder, llvm::ArrayRef<llvm::FCmpInst *> Tests);
/// The result of \p Test, from the \p Status after its operands were compared.
llvm::Value *outcomeOf(llvm::IRBuilder<> &Builder, const llvm::FCmpInst &Test,
                       llvm::Value *Status);

llvm::Value *hasAny(llvm::IRBuilder<> &Builder, llvm::Value *Status,
                    unsigned Bits);

/// Runs what \p Emit emits only if \p Condition, which is unlikely, holds.
void rarely(llvm::IRBuilder<> &Builder, llvm::Value *Condition,
            llvm::function_ref<void()> Emit);

} // namespace cortune::guard

#endif
