// cortune-states: makes a state machine's state part of the program counter.
//
//   for (...) switch (state) { case IDLE: if (start) state = BUSY; break; ... }
//
// Each path through such a loop knows the next state, yet it goes round to ask
// for it again. The pass copies each block once for every state in which it can
// be reached, so that the end of one case jumps straight to the next.

#include "analysis/Loops.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Scalar/SCCP.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cortune {
namespace {

constexpr Parameter MaxGrowth{"max-growth", 200, 0, 5000,
                              "Most instructions to add for one loop"};

/// Each costs a new analysis of its function.
constexpr unsigned MaxMachines = 16;

/// The phis and selects through which the state flows.
using Web = SmallSetVector<Instruction *, 8>;

/// A block, and what is known of the state once its phis have run.
struct Place {
  BasicBlock *Block;
  /// Null if nothing is.
  Value *Holder = nullptr;
  ConstantInt *State = nullptr;

  auto key() const { return std::tuple(Block, Holder, State); }
};

/// Where \p Jump goes if \p Holder is \p State, or null if that is not enough.
BasicBlock *targetOf(Instruction &Jump, const Value *Holder,
                     ConstantInt *State) {
  if (auto *Switch = dyn_cast<SwitchInst>(&Jump))
    return Switch->getCondition() == Holder
               ? Switch->findCaseValue(State)->getCaseSuccessor()
               : nullptr;
  auto *Branch = dyn_cast<BranchInst>(&Jump);
  if (!Holder || !Branch || Branch->isUnconditional())
    return nullptr;
  if (Branch->getCondition() == Holder)
    return Branch->getSuccessor(State->isOne() ? 0 : 1);
  CmpPredicate Predicate;
  const APInt *Other = nullptr;
  if (!match(Branch->getCondition(),
             m_ICmp(Predicate, m_Specific(Holder), m_APInt(Other))))
    return nullptr;
  return Branch->getSuccessor(
      ICmpInst::compare(State->getValue(), *Other, Predicate) ? 0 : 1);
}

bool isFlag(const Value *V) {
  return isa<ZExtInst>(V) && cast<ZExtInst>(V)->getSrcTy()->isIntegerTy(1);
}

/// Empty unless \p State picks a branch and is only ever set to constants.
Web webOf(PHINode &State, const Loop &L) {
  auto *Kind = dyn_cast<IntegerType>(State.getType());
  if (!Kind || none_of(L.blocks(), [&](BasicBlock *Block) {
        return targetOf(*Block->getTerminator(), &State,
                        ConstantInt::get(Kind, 0));
      }))
    return {};
  Web Found;
  SmallPtrSet<Value *, 8> Constants;
  SmallVector<Value *> Pending;
  for (const auto [Incoming, From] :
       zip(State.incoming_values(), State.blocks()))
    if (L.contains(From))
      Pending.push_back(Incoming);
  Found.insert(&State);
  while (!Pending.empty()) {
    Value *Next = Pending.pop_back_val();
    if (isa<ConstantInt>(Next)) {
      Constants.insert(Next);
      continue;
    }
    auto *I = dyn_cast<Instruction>(Next);
    if (!I || !L.contains(I) || !(isa<PHINode, SelectInst>(I) || isFlag(I)))
      return {};
    if (!Found.insert(I))
      continue;
    if (isFlag(I))
      Constants.insert_range(
          std::array{ConstantInt::get(Kind, 0), ConstantInt::get(Kind, 1)});
    else
      append_range(Pending,
                   drop_begin(I->operand_values(), isa<SelectInst>(I) ? 1 : 0));
  }
  return Constants.size() >= 2 ? Found : Web();
}

/// Turns a choice of the next state into a branch.
PHINode *unfold(Instruction &Choice, const PassContext &Context) {
  const auto Arm = [&](unsigned Index, uint64_t OfFlag) -> Value * {
    return isFlag(&Choice) ? ConstantInt::get(Choice.getType(), OfFlag)
                           : Choice.getOperand(Index);
  };
  IRBuilder<> Builder(&Choice);
  BasicBlock *Head = Choice.getParent();
  Instruction *Then = SplitBlockAndInsertIfThen(
      Builder.CreateFreeze(Choice.getOperand(0)), &Choice, false, nullptr,
      nullptr, &Context.get<LoopAnalysis>());
  Builder.SetInsertPoint(&Choice);
  PHINode *Phi = Builder.CreatePHI(Choice.getType(), 2);
  Phi->addIncoming(Arm(1, 1), Then->getParent());
  Phi->addIncoming(Arm(2, 0), Head);
  Choice.replaceAllUsesWith(Phi);
  Choice.eraseFromParent();
  return Phi;
}

class Threader {
public:
  Threader(Loop &L, Web Carriers) : L(L), Carriers(std::move(Carriers)) {}

  /// Finds the places that the loop can reach; false if they are too large.
  bool plan(size_t Budget);
  void rewrite();

private:
  Place follow(const Place &From, BasicBlock *To) const;
  size_t indexOf(const Place &Wanted);
  SmallVector<AllocaInst *> moveValuesToStack();

  struct Copy {
    Place At;
    /// The only way on, if the state decides it.
    BasicBlock *Decided = nullptr;
    SmallDenseMap<BasicBlock *, size_t> Next;
    BasicBlock *Block = nullptr;
  };

  Loop &L;
  Web Carriers;
  std::vector<Copy> Copies;
  DenseMap<std::tuple<BasicBlock *, Value *, ConstantInt *>, size_t> Indices;
};

Place Threader::follow(const Place &From, BasicBlock *To) const {
  for (PHINode &Phi : To->phis()) {
    if (!Carriers.contains(&Phi))
      continue;
    Value *Incoming = Phi.getIncomingValueForBlock(From.Block);
    ConstantInt *State =
        Incoming == From.Holder ? From.State : dyn_cast<ConstantInt>(Incoming);
    return {To, State ? &Phi : nullptr, State};
  }
  return {To, From.Holder, From.State};
}

size_t Threader::indexOf(const Place &Wanted) {
  const auto [Entry, IsNew] = Indices.try_emplace(Wanted.key(), Copies.size());
  if (IsNew)
    Copies.emplace_back().At = Wanted;
  return Entry->second;
}

bool Threader::plan(size_t Budget) {
  indexOf(follow({L.getLoopPreheader()}, L.getHeader()));
  for (const BasicBlock *Block : L.blocks())
    Budget += Block->size();
  // Copies grows as it is walked.
  for (size_t Index = 0; Index < Copies.size(); ++Index) {
    const Place At = Copies[Index].At;
    if (At.Block->size() > Budget)
      return false;
    Budget -= At.Block->size();
    BasicBlock *Decided =
        targetOf(*At.Block->getTerminator(), At.Holder, At.State);
    Copies[Index].Decided = Decided;
    for (BasicBlock *To : successors(At.Block)) {
      if (!L.contains(To) || (Decided && To != Decided))
        continue;
      const size_t Next = indexOf(follow(At, To));
      Copies[Index].Next[To] = Next;
    }
  }
  return true;
}

/// Afterwards each block stands alone, and can be copied without repairs.
SmallVector<AllocaInst *> Threader::moveValuesToStack() {
  SmallVector<BasicBlock *> Blocks(L.blocks());
  L.getUniqueExitBlocks(Blocks);
  SmallVector<Instruction *> Escaping;
  SmallVector<PHINode *> Phis;
  for (BasicBlock *Block : Blocks) {
    for (Instruction &I : *Block) {
      const bool Escapes = any_of(I.users(), [&](const User *Reader) {
        return isa<PHINode>(Reader) ||
               cast<Instruction>(Reader)->getParent() != Block;
      });
      if (Escapes && L.contains(Block))
        Escaping.push_back(&I);
      if (auto *Phi = dyn_cast<PHINode>(&I))
        Phis.push_back(Phi);
    }
  }
  SmallVector<AllocaInst *> Slots;
  for (Instruction *I : Escaping)
    Slots.push_back(DemoteRegToStack(*I));
  for (PHINode *Phi : Phis)
    Slots.push_back(DemotePHIToStack(Phi));
  erase(Slots, nullptr);
  return Slots;
}

void Threader::rewrite() {
  const SmallVector<AllocaInst *> Slots = moveValuesToStack();
  Function &F = *L.getHeader()->getParent();
  for (Copy &Each : Copies) {
    ValueToValueMapTy Values;
    Each.Block = CloneBasicBlock(Each.At.Block, Values, ".state", &F);
    remapInstructionsInBlocks(Each.Block, Values);
    // The loops that result are not the one that this described.
    Each.Block->getTerminator()->setMetadata(LLVMContext::MD_loop, nullptr);
  }
  for (const Copy &Each : Copies) {
    if (Each.Decided)
      ReplaceInstWithInst(Each.Block->getTerminator(),
                          BranchInst::Create(Each.Decided));
    for (const auto &[Original, Next] : Each.Next)
      Each.Block->getTerminator()->replaceSuccessorWith(Original,
                                                        Copies[Next].Block);
  }
  L.getLoopPreheader()->getTerminator()->replaceSuccessorWith(
      L.getHeader(), Copies.front().Block);
  EliminateUnreachableBlocks(F);
  DominatorTree Tree(F);
  PromoteMemToReg(Slots, Tree);
}

bool isPlain(const Loop &L) {
  const auto IsPlain = [](const BasicBlock *Block) {
    return isa<BranchInst, SwitchInst>(Block->getTerminator()) &&
           none_of(*Block, IsaPred<AllocaInst, NoAliasScopeDeclInst>);
  };
  return all_of(L.blocks(), IsPlain);
}

/// Returns whether the function changed; its analyses are then stale.
bool threadLoop(Loop &L, PHINode &State, const PassContext &Context) {
  if (!mayGrow(L) || !isPlain(L) ||
      hasUnrollTransformation(&L) == TM_SuppressedByUser) {
    Context.declined(L, Reason::CodeSize, "its blocks are not to be copied");
    return false;
  }
  const WeakVH StillThere(&State);
  if (!canonicalize(L, Context) || !StillThere ||
      State.getParent() != L.getHeader())
    return true;
  Web Carriers;
  for (Instruction *Part : webOf(State, L))
    Carriers.insert(isa<PHINode>(Part) ? Part : unfold(*Part, Context));
  Threader Machine(L, std::move(Carriers));
  if (!Machine.plan(Context[MaxGrowth])) {
    Context.declined(L, Reason::CodeSize,
                     "a copy for each state would be too large");
    return true;
  }
  Context.applied(L, "Threaded", "each state jumps straight to the next");
  Machine.rewrite();
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  SmallVector<WeakVH> States;
  for (Loop *L : Context.get<LoopAnalysis>().getLoopsInPreorder())
    for (PHINode &Phi : L->getHeader()->phis())
      if (States.size() < MaxMachines && !isRemainder(*L) && !isMinor(*L) &&
          !webOf(Phi, *L).empty())
        States.push_back(&Phi);

  Function &F = Context.function();
  bool Changed = false;
  for (Value *Left : States) {
    auto *State = cast_or_null<PHINode>(Left);
    if (!State)
      continue;
    Loop *L = Context.get<LoopAnalysis>().getLoopFor(State->getParent());
    if (!L || !threadLoop(*L, *State, Context))
      continue;
    Context.analyses().invalidate(F, PreservedAnalyses::none());
    Changed = true;
  }
  if (!Changed)
    return PreservedAnalyses::all();
  FunctionPassManager Cleanup;
  Cleanup.addPass(SCCPPass());
  Cleanup.addPass(SimplifyCFGPass(
      SimplifyCFGOptions().needCanonicalLoops(false).speculateBlocks(false)));
  Cleanup.run(F, Context.analyses());
  return PreservedAnalyses::none();
}

const PassInfo
    Info("cortune-states",
         "Lets each state of a state machine jump straight to the next",
         {&MaxGrowth}, run);

} // namespace
} // namespace cortune
