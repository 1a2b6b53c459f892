// Reading and writing FPSCR, whose flags tell whether NEON flushed a denormal.

#ifndef CORTUNE_SUPPORT_FLOATSTATUS_H
#define CORTUNE_SUPPORT_FLOATSTATUS_H

#include "llvm/IR/IRBuilder.h"

namespace cortune::guard {

constexpr unsigned InvalidOperation = 1 << 0;
constexpr unsigned Underflow = 1 << 3;
constexpr unsigned InputDenormal = 1 << 7;
constexpr unsigned RoundingMode = 3 << 22;

/// True if the user's flags let an operation of \p F flush denormals.
bool mayFlush(const llvm::Function &F, llvm::FastMathFlags Flags);

/// True for a comparison whose result may differ on NEON, where it may not.
bool flushCouldChange(const llvm::Instruction &I);

/// Calls assembly that no memory access and no other such call may cross.
llvm::CallInst *barrier(llvm::IRBuilder<> &Builder, llvm::Type *Result,
                        llvm::StringRef Text, std::string Constraints,
                        llvm::ArrayRef<llvm::Value *> Inputs);

llvm::Value *readStatus(llvm::IRBuilder<> &Builder);
void writeStatus(llvm::IRBuilder<> &Builder, llvm::Value *Status);

/// Clears those of \p Flags that are set in \p Status, the present status.
void setFlagsAside(llvm::IRBuilder<> &Builder, llvm::Value *Status,
                   unsigned Flags);
/// Gives them back. \p Merged is the union of that status and the present one.
void returnFlags(llvm::IRBuilder<> &Builder, llvm::Value *Merged,
                 unsigned Flags);

llvm::Value *hasAny(llvm::IRBuilder<> &Builder, llvm::Value *Status,
                    unsigned Bits);

/// Runs what \p Emit emits only if \p Condition, which is unlikely, holds.
void rarely(llvm::IRBuilder<> &Builder, llvm::Value *Condition,
            llvm::function_ref<void()> Emit);

} // namespace cortune::guard

#endif
