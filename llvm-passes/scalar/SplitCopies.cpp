// cortune-split-copies: keeps small local structs out of memory.
//
//   Descriptor d = from[i]; d.address += base; to[i] = d;
//
// LLVM puts the named field in a register, but still copies the others to the
// stack and back. Once the copies are split into words, those fit in registers
// too.

#include "analysis/Streams.h"
#include "support/PassContext.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Scalar/SROA.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr Parameter MaxBytes{"max-bytes", 40, 0, 256,
                             "Size of the largest local to keep in registers"};

constexpr unsigned WordBytes = 4;

bool isWordCopy(const MemCpyInst &Copy) {
  const auto *Length = dyn_cast<ConstantInt>(Copy.getLength());
  return !Copy.isVolatile() && Length &&
         Length->getZExtValue() % WordBytes == 0 &&
         Copy.getSourceAlign().valueOrOne() >= WordBytes &&
         Copy.getDestAlign().valueOrOne() >= WordBytes;
}

/// Collects the copies into and out of \p Address; false if it has other uses.
bool findCopies(Value &Address, SmallSetVector<MemCpyInst *, 4> &Copies) {
  return all_of(Address.users(), [&](User *Reader) {
    if (auto *Field = dyn_cast<GetElementPtrInst>(Reader))
      return Field->hasAllConstantIndices() && findCopies(*Field, Copies);
    if (auto *Copy = dyn_cast<MemCpyInst>(Reader)) {
      Copies.insert(Copy);
      return isWordCopy(*Copy);
    }
    return isa<LifetimeIntrinsic>(Reader);
  });
}

/// Words of the local that are alive across a call would only be spilled.
bool areSideBySide(ArrayRef<MemCpyInst *> Copies) {
  const BasicBlock *Block = Copies.front()->getParent();
  size_t Seen = 0;
  for (const Instruction &I : *Block) {
    Seen += is_contained(Copies, &I);
    if (Seen == Copies.size())
      return true;
    if (Seen > 0 && isa<CallBase>(I) && !isa<IntrinsicInst>(I))
      return false;
  }
  return false;
}

void split(MemCpyInst &Copy) {
  IRBuilder<> Builder(&Copy);
  const auto Length = cast<ConstantInt>(Copy.getLength())->getZExtValue();
  const auto At = [&](Value *Base, uint64_t Offset) {
    return Builder.CreateInBoundsPtrAdd(Base, Builder.getInt32(Offset));
  };
  // clang's ldm and stm need the same alignment.
  const auto Aligned = [](Instruction *Made) {
    Access::of(*Made)->setAlignment(Align(WordBytes));
    return Made;
  };
  SmallVector<Value *> Words;
  for (uint64_t Offset = 0; Offset < Length; Offset += WordBytes)
    Words.push_back(Aligned(Builder.CreateLoad(
        Builder.getInt32Ty(), At(Copy.getRawSource(), Offset))));
  for (uint64_t Offset = 0; Offset < Length; Offset += WordBytes)
    Aligned(Builder.CreateStore(Words[Offset / WordBytes],
                                At(Copy.getRawDest(), Offset)));
  Copy.eraseFromParent();
}

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  SmallSetVector<MemCpyInst *, 4> Chosen;
  for (Instruction &I : F.getEntryBlock()) {
    auto *Local = dyn_cast<AllocaInst>(&I);
    SmallSetVector<MemCpyInst *, 4> Copies;
    if (!Local || !Local->isStaticAlloca() || !findCopies(*Local, Copies) ||
        Copies.empty())
      continue;
    if (F.hasOptSize() || !areSideBySide(Copies.getArrayRef()) ||
        *Local->getAllocationSize(F.getDataLayout()) >
            static_cast<uint64_t>(Context[MaxBytes])) {
      Context.declined(
          *Copies.front(), Reason::Stack,
          "this local is too large, or lives too long, for registers");
      continue;
    }
    Context.applied(*Copies.front(), "Registers",
                    "this copy goes through registers, not the stack");
    Chosen.insert_range(Copies);
  }
  if (Chosen.empty())
    return PreservedAnalyses::all();
  for (MemCpyInst *Copy : Chosen)
    split(*Copy);
  SROAPass(SROAOptions::PreserveCFG).run(F, Context.analyses());
  return PreservedAnalyses::none().preserveSet<CFGAnalyses>();
}

const PassInfo Info("cortune-split-copies",
                    "Copies small local structs through registers", {&MaxBytes},
                    run);

} // namespace
} // namespace cortune
