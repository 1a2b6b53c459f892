#include "plan/emit/FloatGuard.h"

#include "support/Blocks.h"

using namespace llvm;

namespace cortune::plan {

FloatGuard::FloatGuard(IRBuilder<> &Builder, Value *Status, unsigned Flags,
                       unsigned BufferBytes)
    : Builder(Builder), Flags(Flags), Status(Status),
      Done(Builder.getInt32(0)) {
  if (Status)
    guard::setFlagsAside(Builder, Status, Flags);
  if (BufferBytes != 0)
    Buffer = Space.take(Builder, BufferBytes);
}

void FloatGuard::repeat(Value *Iterations, ArrayRef<Value **> Carries) {
  Total = Iterations;
  BasicBlock *Header = newBlock(Builder, "neon.strip");
  BasicBlock *Before = Builder.CreateBr(Header)->getParent();
  Builder.SetInsertPoint(Header);
  const auto Carry = [&](Value **V) {
    Phis.push_back(Builder.CreatePHI((*V)->getType(), 2));
    Phis.back()->addIncoming(std::exchange(*V, Phis.back()), Before);
  };
  for_each(Carries, Carry);
  Carry(&Done);
  if (Status)
    Carry(&Status);
}

Value *FloatGuard::check(const Strip &Ended, function_ref<void()> Undo,
                         BasicBlock *&Undone) {
  BasicBlock *Passed = newBlock(Builder, "neon.passed");
  BasicBlock *Failed = newBlock(Builder, "neon.failed");
  Value *After = guard::endStrip(Builder, Ended.Results, Flags | Ended.FailsOn,
                                 Failed, Passed, Ended.IsLiteral);
  Builder.SetInsertPoint(Failed);
  guard::writeStatus(Builder, Status);
  Undo();
  Space.giveBack(Builder);
  Undone = Builder.GetInsertBlock();

  Builder.SetInsertPoint(Passed);
  if (Ended.Doubt)
    leaveIf(Builder, Ended.Doubt, Failed);
  return Builder.CreateOr(Status, After);
}

BasicBlock *FloatGuard::end(const Strip &Ended, function_ref<void()> Undo) {
  BasicBlock *Undone = nullptr;
  Value *Merged = Status ? check(Ended, Undo, Undone) : nullptr;
  if (Ended.Commit)
    Ended.Commit();
  if (Total) {
    Value *Reached = Builder.CreateAdd(Done, Ended.Length);
    SmallVector<Value *> Next(Ended.Carries);
    Next.append({Reached, Merged});
    for (const auto &[Phi, Incoming] : zip_first(Phis, Next))
      Phi->addIncoming(Incoming, Builder.GetInsertBlock());
    BasicBlock *Finished = newBlock(Builder, "neon.finished");
    Builder.CreateCondBr(Builder.CreateICmpEQ(Reached, Total), Finished,
                         Phis.front()->getParent());
    Builder.SetInsertPoint(Finished);
  }
  if (Status)
    guard::returnFlags(Builder, Merged, Flags);
  Space.giveBack(Builder);
  return Undone;
}

} // namespace cortune::plan
