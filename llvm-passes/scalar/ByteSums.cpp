// cortune-byte-sums: adds four neighbouring bytes, or their distances, at once.
//
//   sum += abs(a[0] - b[0]) + abs(a[1] - b[1]) +      ldr    r2, [r0]
//          abs(a[2] - b[2]) + abs(a[3] - b[3]);       ldr    r3, [r1]
//                                                     usada8 r4, r2, r3, r4
//
// It takes the sums that no vectoriser has, such as those that are tested after
// each row and so could not stay in NEON. Each byte was loaded anyway.

#include "analysis/Streams.h"
#include "support/PassContext.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsARM.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cortune {
namespace {

constexpr unsigned WordBytes = 4;
/// Each term is compared with the others.
constexpr unsigned MostTerms = 256;

/// `abs(Bytes[0] - Bytes[1])`, or the one byte.
struct Term {
  Value *Whole;
  SmallVector<LoadInst *, 2> Bytes;
};

using Group = std::array<const Term *, WordBytes>;

/// A byte that has another use would have to be loaded twice.
LoadInst *byteOf(Value *V, const BasicBlock &Block) {
  Value *Narrow = nullptr;
  auto *Load = match(V, m_OneUse(m_ZExt(m_OneUse(m_Value(Narrow)))))
                   ? dyn_cast<LoadInst>(Narrow)
                   : nullptr;
  return Load && Load->isSimple() && Load->getType()->isIntegerTy(8) &&
                 Load->getParent() == &Block
             ? Load
             : nullptr;
}

Term termOf(Value *V, const BasicBlock &Block) {
  Value *A = nullptr;
  Value *B = nullptr;
  if (LoadInst *Byte = byteOf(V, Block))
    return {V, {Byte}};
  if (match(V, m_OneUse(m_Intrinsic<Intrinsic::abs>(
                   m_OneUse(m_Sub(m_Value(A), m_Value(B)))))) &&
      byteOf(A, Block) && byteOf(B, Block))
    return {V, {byteOf(A, Block), byteOf(B, Block)}};
  return {V, {}};
}

bool isSum(const Value *V, const BasicBlock &Block) {
  return match(V, m_Add(m_Value(), m_Value())) &&
         V->getType()->isIntegerTy(8 * WordBytes) && isa<Instruction>(V) &&
         cast<Instruction>(V)->getParent() == &Block;
}

SmallVector<Term> termsOf(Instruction &Root) {
  const BasicBlock &Block = *Root.getParent();
  SmallVector<Term> Terms;
  for (SmallVector<Value *> Pending(Root.operand_values()); !Pending.empty();) {
    Value *V = Pending.pop_back_val();
    if (V->hasOneUse() && isSum(V, Block))
      append_range(Pending, cast<Instruction>(V)->operand_values());
    else
      Terms.push_back(termOf(V, Block));
  }
  return Terms;
}

/// The last of the loads on one \p Side, or null if a store lies among them.
LoadInst *lastLoadOf(const Group &Four, unsigned Side) {
  const auto [First, Last] = std::minmax_element(
      Four.begin(), Four.end(), [&](const Term *A, const Term *B) {
        return A->Bytes[Side]->comesBefore(B->Bytes[Side]);
      });
  return none_of(make_range((*First)->Bytes[Side]->getIterator(),
                            (*Last)->Bytes[Side]->getIterator()),
                 std::mem_fn(&Instruction::mayWriteToMemory))
             ? (*Last)->Bytes[Side]
             : nullptr;
}

SmallVector<Group> groupsOf(ArrayRef<Term> Terms, ScalarEvolution &Evolution) {
  SmallPtrSet<const Term *, 16> Taken;
  const auto Beside = [&](const Term &From, int64_t Distance) -> const Term * {
    const auto *Found = find_if(Terms, [&](const Term &Other) {
      return !Taken.contains(&Other) &&
             equal(From.Bytes, Other.Bytes, [&](LoadInst *A, LoadInst *B) {
               return constantDistance(Evolution.getSCEV(A->getOperand(0)),
                                       Evolution.getSCEV(B->getOperand(0)),
                                       Evolution) == Distance;
             });
    });
    return Found == Terms.end() ? nullptr : Found;
  };
  SmallVector<Group> Groups;
  for (const Term &Start : Terms) {
    if (Start.Bytes.empty() || Taken.contains(&Start) || Beside(Start, -1))
      continue;
    for (const Term *Next = &Start; Next; Next = Beside(*Next, WordBytes)) {
      const Group Four{Next, Beside(*Next, 1), Beside(*Next, 2),
                       Beside(*Next, 3)};
      if (is_contained(Four, nullptr) ||
          !all_of(seq(Start.Bytes.size()),
                  [&](unsigned Side) { return lastLoadOf(Four, Side); }))
        break;
      Taken.insert_range(Four);
      Groups.push_back(Four);
    }
  }
  return Groups;
}

Value *wordOf(const Group &Four, unsigned Side) {
  LoadInst *Last = lastLoadOf(Four, Side);
  const auto *Place = find_if(
      Four, [&](const Term *Each) { return Each->Bytes[Side] == Last; });
  IRBuilder<> Builder(Last);
  return Builder.CreateAlignedLoad(
      Builder.getInt32Ty(),
      Builder.CreatePtrAdd(
          Last->getPointerOperand(),
          ConstantInt::getSigned(Builder.getInt32Ty(), Four.begin() - Place)),
      Align(1));
}

bool rewrite(Instruction &Root, const PassContext &Context) {
  const SmallVector<Term> Terms = termsOf(Root);
  const auto Bytes = size_t(
      count_if(Terms, [](const Term &Each) { return !Each.Bytes.empty(); }));
  if (Bytes < WordBytes || Terms.size() > MostTerms)
    return false;
  const SmallVector<Group> Groups =
      groupsOf(Terms, Context.get<ScalarEvolutionAnalysis>());
  if (Groups.empty())
    return false;
  Context.applied(Root, "Packed", "adds four bytes at a time");
  IRBuilder<> Builder(&Root);
  Value *Sum = nullptr;
  for (const Term &Each : reverse(Terms))
    if (none_of(Groups, [&](const Group &G) { return is_contained(G, &Each); }))
      Sum = Sum ? Builder.CreateAdd(Sum, Each.Whole) : Each.Whole;
  for (const Group &Four : Groups) {
    SmallVector<Value *> Operands{wordOf(Four, 0), Four[0]->Bytes.size() == 2
                                                       ? wordOf(Four, 1)
                                                       : Builder.getInt32(0)};
    if (Sum)
      Operands.push_back(Sum);
    Sum = Builder.CreateIntrinsic(
        Sum ? Intrinsic::arm_usada8 : Intrinsic::arm_usad8, Operands);
  }
  Root.replaceAllUsesWith(Sum);
  RecursivelyDeleteTriviallyDeadInstructions(&Root);
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  if (forbidsMisalignment(Context.function()))
    return PreservedAnalyses::all();
  SmallVector<WeakVH> Roots;
  for (BasicBlock *Block : depth_first(&Context.function()))
    for (Instruction &I : *Block)
      if (isSum(&I, *Block) && !(I.hasOneUse() && isSum(I.user_back(), *Block)))
        Roots.emplace_back(&I);
  bool Changed = false;
  for (Value *Root : Roots)
    Changed |= Root && rewrite(*cast<Instruction>(Root), Context);
  return Changed ? PreservedAnalyses::none().preserveSet<CFGAnalyses>()
                 : PreservedAnalyses::all();
}

const PassInfo Info("cortune-byte-sums",
                    "Adds four neighbouring bytes, or their distances, at once",
                    {}, run);

} // namespace
} // namespace cortune
