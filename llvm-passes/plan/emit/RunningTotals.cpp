#include "plan/emit/RunningTotals.h"

using namespace llvm;

namespace cortune::plan {
namespace {

Value *nextOf(const PHINode &Phi, const Loop &L) {
  return Phi.getIncomingValueForBlock(L.getLoopLatch());
}

/// The phi after \p L that takes the last value of \p Phi.
PHINode *resultOf(const PHINode &Phi, const Loop &L) {
  PHINode *Found = nullptr;
  for (PHINode &Result : L.getExitBlock()->phis()) {
    if (Result.getIncomingValue(0) != nextOf(Phi, L))
      continue;
    if (Found)
      return nullptr;
    Found = &Result;
  }
  return Found;
}

/// The phi of the loop around \p L that does nothing but lead the total \p Phi
/// from one run of \p L to the next, perhaps past runs that are skipped.
PHINode *outerPhiOf(const PHINode &Phi, const Loop &L,
                    const DominatorTree &Tree) {
  const Loop *Outer = L.getParentLoop();
  if (!Outer || !Outer->isLoopSimplifyForm() || !Outer->getExitBlock() ||
      Outer->getExitingBlock() != Outer->getLoopLatch())
    return nullptr;
  auto *Carrier =
      dyn_cast<PHINode>(Phi.getIncomingValueForBlock(L.getLoopPreheader()));
  PHINode *Result = resultOf(Phi, L);
  if (!Carrier || Carrier->getParent() != Outer->getHeader() || !Result)
    return nullptr;
  auto *Next = dyn_cast<PHINode>(nextOf(*Carrier, *Outer));
  if (!Next || Next == Carrier || !resultOf(*Carrier, *Outer))
    return nullptr;
  if (Next != Result) {
    for (const Use &Incoming : Next->incoming_values()) {
      const BasicBlock *From = Next->getIncomingBlock(Incoming);
      if (Incoming != Result &&
          (Incoming != Carrier || !Tree.dominates(From, L.getHeader())))
        return nullptr;
    }
    if (!Result->hasOneUser() || Result->user_back() != Next)
      return nullptr;
  }
  const auto OnlyFeeds = [](const Value *V, const User *A, const User *B) {
    return all_of(V->users(), [&](const User *U) { return U == A || U == B; });
  };
  return OnlyFeeds(Carrier, &Phi, Next) &&
                 OnlyFeeds(Next, Carrier, resultOf(*Carrier, *Outer))
             ? Carrier
             : nullptr;
}

/// Follows \p Total outwards as far as it is only passed on.
std::pair<const PHINode *, Loop *> outermost(const Reduction &Total,
                                             const Nest &N) {
  const PHINode *Phi = Total.Phi;
  Loop *Scope = &N.Root;
  while (const PHINode *Outer = outerPhiOf(*Phi, *Scope, N.Tree))
    std::tie(Phi, Scope) = std::pair(Outer, Scope->getParentLoop());
  return {Phi, Scope};
}

} // namespace

Loop *widestLoopSumming(const Reduction &Total, const Kernel &K,
                        const Nest &N) {
  if (N.leavesEarly())
    return nullptr;
  // Any other result of the loop might be derived from the scalar total.
  const bool OnlyTotalsLeave =
      all_of(N.Root.getExitBlock()->phis(), [&](PHINode &Result) {
        Value *Inside = Result.getIncomingValue(0);
        return phiUpdatedBy(Inside, N.Root) || Inside->getType()->isPointerTy();
      });
  // Lanes that never saw a term must leave the scalar as it is.
  const bool StartsNeutral =
      is_contained({Op::Add, Op::Or, Op::Xor}, Total.Kind);
  const bool IsFullType = Total.Type.Bits == bitsOf(Total.Phi) &&
                          Total.Type.Signed == Total.ComparesSigned;
  // A loop that may start over must not have added anything yet.
  if (any_of(K.Reductions, std::mem_fn(&Reduction::isFloatExtreme)))
    return nullptr;
  if (Total.IfAny || K.SecondSum || !Total.Phi->getType()->isIntegerTy() ||
      !OnlyTotalsLeave || !(StartsNeutral || IsFullType))
    return nullptr;
  Loop *Scope = outermost(Total, N).second;
  return Scope == &N.Root ? nullptr : Scope;
}

AllocaInst *keepAcross(const Reduction &Total, const Nest &N, Loop &Around) {
  BasicBlock &Entry = Around.getHeader()->getParent()->getEntryBlock();
  IRBuilder<> Builder(&Entry, Entry.begin());
  Constant *Empty = identityOf(Total, QuadBits);
  AllocaInst *Slot = Builder.CreateAlloca(Empty->getType(), nullptr, "total");
  Builder.SetInsertPoint(Around.getLoopPreheader()->getTerminator());
  Builder.CreateStore(Empty, Slot);

  // Part of a sum can overflow where the whole does not.
  SmallSetVector<Instruction *, 8> Partial;
  Partial.insert(Total.Phi);
  for (unsigned Next = 0; Next < Partial.size(); ++Next) {
    Partial[Next]->dropPoisonGeneratingAnnotations();
    for (User *Reader : Partial[Next]->users())
      if (N.Root.contains(cast<Instruction>(Reader)))
        Partial.insert(cast<Instruction>(Reader));
  }

  PHINode *Scalar = resultOf(*outermost(Total, N).first, Around);
  const SmallVector<Use *> Readers(make_pointer_range(Scalar->uses()));
  Builder.SetInsertPoint(Around.getExitBlock(),
                         Around.getExitBlock()->getFirstInsertionPt());
  Builder.SetCurrentDebugLocation(N.Location);
  Value *Whole = finish(Builder, Total, Scalar,
                        Builder.CreateLoad(Empty->getType(), Slot));
  for (Use *Reader : Readers)
    Reader->set(Whole);
  return Slot;
}

} // namespace cortune::plan
