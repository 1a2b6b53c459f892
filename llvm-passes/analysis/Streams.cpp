#include "analysis/Streams.h"

#include "llvm/Analysis/LoopIterator.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsARM.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune {
Align provedAlignment(const Access &Made, ScalarEvolution &Evolution) {
  constexpr unsigned WidestHint = 5;
  const SCEV *Address = Evolution.getSCEV(Made.pointer());
  return Align(
      1ULL << std::min(Evolution.getMinTrailingZeros(Address), WidestHint));
}

const SCEV *Stream::step() const { return Address->getOperand(1); }

std::optional<int64_t> Stream::constantStep() const {
  if (const auto *Constant = dyn_cast<SCEVConstant>(step()))
    return Constant->getAPInt().getSExtValue();
  return std::nullopt;
}

bool Stream::uses(Access::Unit Via) const {
  return any_of(Accesses, [Via](const Access &A) { return A.Via == Via; });
}

Value *Stream::start(SCEVExpander &Expander) const {
  const Loop &L = *Address->getLoop();
  Instruction *Entry = L.getLoopPreheader()->getTerminator();
  // The expander would rebuild from scratch what an outer loop hands over.
  ScalarEvolution &Evolution = *Expander.getSE();
  for (PHINode &Phi : L.getHeader()->phis()) {
    if (Phi.getType() != Address->getType())
      continue;
    const auto Distance =
        constantDistance(Evolution.getSCEV(&Phi), Address, Evolution);
    if (!Distance)
      continue;
    Value *First = Phi.getIncomingValueForBlock(Entry->getParent());
    if (*Distance == 0)
      return First;
    IRBuilder<> Builder(Entry);
    return Builder.CreatePtrAdd(
        First, ConstantInt::getSigned(Builder.getInt32Ty(), *Distance));
  }
  return Expander.expandCodeFor(Address->getStart(), nullptr, Entry);
}

std::optional<Derivation> Derivation::of(Value *Address, const Loop &L) {
  constexpr unsigned MaxSteps = 4;
  if (L.isLoopInvariant(Address))
    return std::nullopt;
  Derivation Found{cast<Instruction>(Address), {}};
  while (!isa<LoadInst, PHINode>(Found.Origin)) {
    Instruction *Step = Found.Origin;
    auto Varying = make_filter_range(Step->operands(), [&](Value *Operand) {
      return !L.isLoopInvariant(Operand);
    });
    if (!isa<GetElementPtrInst, CastInst, BinaryOperator>(Step) ||
        Step->isIntDivRem() || !hasSingleElement(Varying) ||
        Found.Steps.size() == MaxSteps)
      return std::nullopt;
    Found.Steps.insert(Found.Steps.begin(), Step);
    Found.Origin = cast<Instruction>(*Varying.begin());
  }
  return Found;
}

Value *Derivation::repeatFrom(Value *Other, IRBuilder<> &Builder) const {
  Value *Original = Origin;
  for (Instruction *Step : Steps) {
    Instruction *Copy = Builder.Insert(Step->clone());
    Copy->dropPoisonGeneratingAnnotations();
    Copy->replaceUsesOfWith(Original, Other);
    Original = Step;
    Other = Copy;
  }
  return Other;
}

Instruction *emitPreload(IRBuilder<> &Builder, Value *Address) {
  // A read of data that is to stay in the cache. Not every core has `pldw`.
  constexpr unsigned Read = 0, Keep = 3, Data = 1;
  return Builder.CreateIntrinsic(Intrinsic::prefetch, Address->getType(),
                                 {Address, Builder.getInt32(Read),
                                  Builder.getInt32(Keep),
                                  Builder.getInt32(Data)});
}

bool isStreamed(Instruction &I, const Loop &L, ScalarEvolution &Evolution) {
  const auto *Address =
      isa<LoadInst>(I)
          ? dyn_cast<SCEVAddRecExpr>(Evolution.getSCEV(I.getOperand(0)))
          : nullptr;
  return Address && Address->getLoop() == &L;
}

std::optional<int64_t> constantDistance(const SCEV *From, const SCEV *To,
                                        ScalarEvolution &Evolution) {
  if (From->getType() != To->getType())
    return std::nullopt;
  if (const auto Distance = Evolution.computeConstantDifference(To, From))
    return Distance->trySExtValue();
  return std::nullopt;
}

SmallVector<Access> accessesOf(Loop &L, const LoopInfo &Loops) {
  LoopBlocksRPO Blocks(&L);
  Blocks.perform(&Loops);
  SmallVector<Access> Accesses;
  for (BasicBlock *Block : Blocks)
    for (Instruction &I : *Block)
      if (const auto Found = Access::of(I))
        Accesses.push_back(*Found);
  return Accesses;
}

SmallVector<Stream> streamsOf(ArrayRef<Access> Accesses, const Loop &L,
                              ScalarEvolution &Evolution) {
  const SCEVExpander Expander(Evolution, "stream");
  const Instruction *Entry = L.getLoopPreheader()->getTerminator();
  SmallVector<Stream> Streams;
  for (Access Next : Accesses) {
    const auto *Address =
        dyn_cast<SCEVAddRecExpr>(Evolution.getSCEV(Next.pointer()));
    if (!Address || Address->getLoop() != &L || !Address->isAffine())
      continue;
    Next.Address = Address;
    auto *Home = find_if(Streams, [&](const Stream &Each) {
      const auto Distance = constantDistance(Each.Address, Address, Evolution);
      Next.Offset = Distance.value_or(0);
      return Distance && std::abs(*Distance) <= MaxStreamSpan;
    });
    if (Home != Streams.end()) {
      Home->Accesses.push_back(Next);
      continue;
    }
    const auto IsAvailable = [&](const SCEV *Operand) {
      return Expander.isSafeToExpandAt(Operand, Entry);
    };
    Next.Offset = 0;
    if (all_of(Address->operands(), IsAvailable))
      Streams.push_back({Address, {Next}});
  }
  return Streams;
}

} // namespace cortune
