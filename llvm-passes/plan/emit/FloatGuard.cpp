#include "plan/emit/FloatGuard.h"

using namespace llvm;

namespace cortune::plan {

FloatGuard::FloatGuard(IRBuilder<> &Builder, Value *Status, unsigned Flags,
                       unsigned BufferBytes)
    : Builder(Builder), Flags(Flags), Status(Status),
      Done(Builder.getInt32(0)) {
  guard::setFlagsAside(Builder, Status, Flags);
  if (BufferBytes != 0)
    Buffer = Space.take(Builder, BufferBytes);
}

BasicBlock *FloatGuard::newBlock(StringRef Name) const {
  BasicBlock *Here = Builder.GetInsertBlock();
  return BasicBlock::Create(Here->getContext(), Name, Here->getParent(),
                            Here->getNextNode());
}

void FloatGuard::repeat(Value *Iterations, ArrayRef<Value **> Carries) {
  Total = Iterations;
  BasicBlock *Header = newBlock("neon.strip");
  BasicBlock *Before = Builder.CreateBr(Header)->getParent();
  Builder.SetInsertPoint(Header);
  const auto Carry = [&](Value **V) {
    Phis.push_back(Builder.CreatePHI((*V)->getType(), 2));
    Phis.back()->addIncoming(std::exchange(*V, Phis.back()), Before);
  };
  for_each(Carries, Carry);
  Carry(&Done);
  Carry(&Status);
}

BasicBlock *FloatGuard::end(const Strip &Ended, function_ref<void()> Undo) {
  BasicBlock *Passed = newBlock("neon.passed");
  BasicBlock *Failed = newBlock("neon.failed");
  Value *After = guard::endStrip(Builder, Ended.Results, Flags | Ended.FailsOn,
                                 Failed, Passed);

  Builder.SetInsertPoint(Failed);
  guard::writeStatus(Builder, Status);
  Undo();
  Space.giveBack(Builder);
  BasicBlock *Undone = Builder.GetInsertBlock();

  Builder.SetInsertPoint(Passed);
  Value *Merged = Builder.CreateOr(Status, After);
  if (Total) {
    Value *Reached = Builder.CreateAdd(Done, Ended.Length);
    SmallVector<Value *> Next(Ended.Carries);
    Next.append({Reached, Merged});
    for (const auto &[Phi, Incoming] : zip_equal(Phis, Next))
      Phi->addIncoming(Incoming, Passed);
    BasicBlock *Finished = newBlock("neon.finished");
    Builder.CreateCondBr(Builder.CreateICmpEQ(Reached, Total), Finished,
                         Phis.front()->getParent());
    Builder.SetInsertPoint(Finished);
  }
  guard::returnFlags(Builder, Merged, Flags);
  Space.giveBack(Builder);
  return Undone;
}

} // namespace cortune::plan
