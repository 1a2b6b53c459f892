#include "target/Pressure.h"

#include "target/Folding.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace cortune {
namespace {

double registersFor(const Type *T) {
  if (T->isStructTy())
    return sum_of(map_range(T->subtypes(), registersFor), 0.0);
  return isa<FixedVectorType>(T)
             ? double(T->getPrimitiveSizeInBits()) / DoubleBits
             : 0;
}

double registersOf(const Value *V) { return registersFor(V->getType()); }

/// True for shift counts, and for zeros that comparisons have built in.
bool isImmediate(const Use &Operand) {
  const auto *Fixed = dyn_cast<Constant>(Operand);
  const auto *User = cast<Instruction>(Operand.getUser());
  if (!Fixed)
    return false;
  if (const auto *Call = dyn_cast<IntrinsicInst>(User))
    return Intrinsic::getBaseName(Call->getIntrinsicID()).contains("shift");
  return User->isShift() || Fixed->isNullValue() || isa<UndefValue>(Fixed);
}

/// Addresses are parts of their accesses, and conditions lie in the flags.
int wordsOf(const Value *V) {
  constexpr unsigned WordBits = 32;
  if (isa<Constant, GetElementPtrInst>(V) || !V->getType()->isIntOrPtrTy() ||
      V->getType()->isIntegerTy(1))
    return 0;
  return bitsIn(V) > WordBits ? 2 : 1;
}

bool outlivesBlock(const Instruction &I) {
  return any_of(I.users(), [&](const User *Reader) {
    return isa<PHINode>(Reader) ||
           cast<Instruction>(Reader)->getParent() != I.getParent();
  });
}

} // namespace

double coreSpillCycles(const BasicBlock &Block) {
  constexpr int Registers = 13;
  // A load and a store share their cycle with other work, but not in pairs.
  constexpr double CyclesPerMiss[] = {0, 0.8, 2};
  SmallPtrSet<const Value *, 32> Live;
  int Current = 0;
  const auto Keep = [&](const Value *V) {
    if (wordsOf(V) != 0 && Live.insert(V).second)
      Current += wordsOf(V);
  };
  for (const Instruction &I : make_filter_range(Block, outlivesBlock))
    Keep(&I);
  int Most = std::max(Current, Registers);
  double IfAllMiss = 0;
  for (const Instruction &I : reverse(Block)) {
    if (isa<PHINode>(I))
      break;
    if (Live.erase(&I))
      Current -= wordsOf(&I);
    if (isa<BinaryOperator, CallInst>(I))
      IfAllMiss += CyclesPerMiss[wordsOf(&I)];
    for_each(I.operand_values(), Keep);
    Most = std::max(Most, Current);
  }
  return IfAllMiss * (Most - Registers) / Most;
}

Pressure pressureIn(const BasicBlock &Block) {
  DenseMap<const Value *, double> Invariants;
  SmallPtrSet<const Value *, 32> Live;
  double Current = 0;
  const auto Keep = [&](const Value *V) {
    if (Live.insert(V).second)
      Current += registersOf(V);
  };
  for (const Instruction &I : make_filter_range(Block, outlivesBlock))
    Keep(&I);
  double Most = Current;
  for (const Instruction &I : reverse(Block)) {
    if (isa<PHINode>(I))
      break;
    if (Live.erase(&I))
      Current -= registersOf(&I);
    for (const Use &Operand : I.operands()) {
      const auto *Source = dyn_cast<Instruction>(Operand);
      if (Source && Source->getParent() == &Block) {
        // A tuple's members are counted as they are taken out, and a widened
        // operand is read straight from its narrow register.
        if (!isa<ExtractValueInst>(I))
          Keep(Source);
      } else if (!isImmediate(Operand)) {
        const bool IsLane = takesLane(
            isa<BitCastInst>(I) && I.hasOneUse() ? *I.use_begin() : Operand);
        double &Share = Invariants[Operand];
        Share =
            std::max(Share, IsLane ? Operand->getType()->getScalarSizeInBits() /
                                         double(DoubleBits)
                                   : registersOf(Operand));
      }
    }
    if (!isa<CastInst, ShuffleVectorInst>(I))
      Most = std::max(Most, Current);
  }
  return {Most, sum_of(make_second_range(Invariants), 0.0)};
}

} // namespace cortune
