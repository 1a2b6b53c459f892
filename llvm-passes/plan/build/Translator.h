// Translates a loop's instructions into nodes, on demand: what only computes
// addresses or controls the loop is never translated.

#ifndef CORTUNE_PLAN_BUILD_TRANSLATOR_H
#define CORTUNE_PLAN_BUILD_TRANSLATOR_H

#include "plan/build/Demand.h"
#include "plan/ir/Kernel.h"
#include "plan/ir/graph/Floats.h"

namespace llvm {
class CmpInst;
class IntrinsicInst;
} // namespace llvm

namespace cortune::plan {

class Translator {
public:
  Translator(Kernel &K, Nest &N, const Footprint &Memory)
      : K(K), G(K.G), N(N), Memory(Memory) {}

  /// Translates all that the loop does, but for leaving.
  Verdict run();
  /// Translates only the conditions of the searched exits.
  Verdict runSearch();

private:
  /// A word as Low + 2^16 High, where only 16 bits of High matter.
  struct Halves {
    Node *Low;
    Node *High;
  };

  // Translator.cpp: invariants, control flow and memory.
  Node *translate(llvm::Value *V);
  void notePromise(const llvm::Instruction &I, Node &Result) const;
  Node *invariant(llvm::Value *V);
  Node *leaf(Op Kind, llvm::Value *V, const llvm::SCEV *Facts);
  Node *phi(llvm::PHINode &Phi);
  Node *headerPhi(llvm::PHINode &Phi);
  Node *leaving(Node *Value, unsigned Bits, const llvm::Loop *To);
  Node *branches(llvm::BasicBlock *From, llvm::BasicBlock *To);
  Node *maskOf(llvm::BasicBlock *Block);
  Node *maskOf(llvm::BasicBlock *From, llvm::BasicBlock *To);
  Node *load(llvm::Instruction &I);
  Node *contents(const Walk &W, const Reference &Place, unsigned Before,
                 bool OnlyIfStored = false);
  Node *initialContents(const Walk &W, const Reference &Place);
  void addStores(const Walk &W);
  Node *relevanceOf(llvm::Instruction &I);
  Node *allDoubts();

  // Operations.cpp: arithmetic.
  Node *operation(llvm::Instruction &I);
  Node *conversion(llvm::Instruction &I);
  Node *comparison(llvm::CmpInst &I);
  Node *checked(llvm::WithOverflowInst &I, bool WantsFlag);
  Node *intrinsic(llvm::IntrinsicInst &I);
  Node *funnelShift(llvm::IntrinsicInst &I);
  Node *factor(llvm::Value *V, const Node *Other);
  Node *splitProduct(llvm::Instruction &I, Node *A, Node *B);
  Node *splitSum(llvm::Instruction &I, Node *A, Node *B);
  Node *joined(llvm::Instruction &I, Halves Parts);
  Node *shiftRight(llvm::Instruction &I);
  Node *smallest(Node *Operand, const llvm::Instruction &I);
  Node *shiftCount(llvm::Value *V);

  // InnerSums.cpp.
  Node *multipliedOut(llvm::PHINode &Phi);
  Node *expandedTotal(llvm::PHINode &Result);
  Node *sumOf(Node *Term, const Carried &Beside);

  // Tables.cpp.
  Node *tableLoad(llvm::Instruction &I, const TableLoad &Entry);
  bool mayStray(llvm::Instruction &I, Node *Offset) const;
  Node *entryAt(llvm::Instruction &I, const TableLoad &Entry, unsigned Bits);

  // Floats.cpp.
  Node *floatOperation(Op Kind, llvm::ArrayRef<Node *> Operands,
                       const llvm::Instruction &I);
  Node *floatComparison(llvm::CmpInst &I);
  Node *floatExtreme(llvm::CallBase &I);
  Node *floatFunction(llvm::CallBase &I, llvm::Intrinsic::ID Function);
  Node *toInteger(llvm::Instruction &I);
  Node *floatQuotient(llvm::Instruction &I);
  Node *floatRoot(llvm::CallBase &I);
  Node *refined(llvm::Instruction &I, Refined Result);

  /// The number that \p V stands for as a signed or unsigned integer.
  Node *number(llvm::Value *V, bool Signed);
  Node *mask(llvm::Value *V) { return number(V, /*Signed=*/true); }
  /// Records the first reason for failing, and returns a placeholder.
  Node *fail(Reason Why, const llvm::Twine &Text);

  Kernel &K;
  Graph &G;
  Nest &N;
  const Footprint &Memory;
  llvm::DenseMap<llvm::Value *, Node *> Translated;
  llvm::DenseMap<llvm::BasicBlock *, Node *> Masks;
  /// The sums that hold products with split factors.
  llvm::DenseMap<llvm::Value *, Halves> Split;
  /// By its update, what an inner loop's sum has become: other sums, each with
  /// a factor.
  llvm::DenseMap<const llvm::Value *,
                 llvm::SmallVector<std::pair<Node *, Node *>, 3>>
      Expansions;
  /// Where the vector code may not know the result of an instruction.
  llvm::SmallVector<std::pair<llvm::Instruction *, Node *>, 0> Doubts;
  Demand Demanded;
  Verdict Failure;
};

} // namespace cortune::plan

#endif
