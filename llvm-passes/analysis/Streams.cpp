#include "analysis/Streams.h"

#include "llvm/Analysis/LoopIterator.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsARM.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr StringLiteral AlignedMark = "cortune.aligned";

struct NeonIntrinsic {
  Intrinsic::ID Id;
  unsigned Vectors;
  /// Moves one element for each vector.
  bool OneLane;
  /// The alignment is its last argument, not an attribute of the pointer.
  bool AlignmentArgument;
};

constexpr NeonIntrinsic NeonIntrinsics[] = {
    {Intrinsic::arm_neon_vld1, 1, false, true},
    {Intrinsic::arm_neon_vld2, 2, false, true},
    {Intrinsic::arm_neon_vld3, 3, false, true},
    {Intrinsic::arm_neon_vld4, 4, false, true},
    {Intrinsic::arm_neon_vld1x2, 2, false, false},
    {Intrinsic::arm_neon_vld1x3, 3, false, false},
    {Intrinsic::arm_neon_vld1x4, 4, false, false},
    {Intrinsic::arm_neon_vld2lane, 2, true, true},
    {Intrinsic::arm_neon_vld3lane, 3, true, true},
    {Intrinsic::arm_neon_vld4lane, 4, true, true},
    {Intrinsic::arm_neon_vld2dup, 2, true, true},
    {Intrinsic::arm_neon_vld3dup, 3, true, true},
    {Intrinsic::arm_neon_vld4dup, 4, true, true},
    {Intrinsic::arm_neon_vst1, 1, false, true},
    {Intrinsic::arm_neon_vst2, 2, false, true},
    {Intrinsic::arm_neon_vst3, 3, false, true},
    {Intrinsic::arm_neon_vst4, 4, false, true},
    {Intrinsic::arm_neon_vst1x2, 2, false, false},
    {Intrinsic::arm_neon_vst1x3, 3, false, false},
    {Intrinsic::arm_neon_vst1x4, 4, false, false},
    {Intrinsic::arm_neon_vst2lane, 2, true, true},
    {Intrinsic::arm_neon_vst3lane, 3, true, true},
    {Intrinsic::arm_neon_vst4lane, 4, true, true},
};

const NeonIntrinsic *findNeonIntrinsic(const IntrinsicInst &Call) {
  const auto *Found = find_if(NeonIntrinsics, [&](const NeonIntrinsic &Each) {
    return Each.Id == Call.getIntrinsicID();
  });
  return Found == std::end(NeonIntrinsics) ? nullptr : Found;
}

std::optional<Access> intrinsicAccess(IntrinsicInst &Call) {
  if (Call.getIntrinsicID() == Intrinsic::prefetch)
    return Access{&Call, 0, 0, Access::Unit::Preload, false};
  const NeonIntrinsic *Known = findNeonIntrinsic(Call);
  if (!Known)
    return std::nullopt;
  const bool Writes = Call.getType()->isVoidTy();
  Type *Vector = Writes ? Call.getArgOperand(1)->getType() : Call.getType();
  if (Vector->isStructTy())
    Vector = Vector->getStructElementType(0);
  Type *Moved = Known->OneLane ? Vector->getScalarType() : Vector;
  const unsigned Bytes = Call.getDataLayout().getTypeStoreSize(Moved);
  return Access{&Call, 0, Bytes * Known->Vectors, Access::Unit::Neon, Writes};
}

/// True if a scalar goes straight between memory and a lane of a vector.
bool movesLane(const Instruction &I) {
  if (const auto *Store = dyn_cast<StoreInst>(&I))
    return isa<ExtractElementInst>(Store->getValueOperand());
  if (!I.hasOneUse())
    return false;
  const auto *Insert = dyn_cast<InsertElementInst>(I.user_back());
  return Insert && Insert->getOperand(1) == &I;
}

Access::Unit unitOf(const Instruction &I) {
  const Type *Moved = getLoadStoreType(&I);
  if (Moved->isVectorTy() || movesLane(I))
    return Access::Unit::Neon;
  return Moved->isFloatingPointTy() ? Access::Unit::Vfp : Access::Unit::Core;
}

} // namespace

std::optional<Access> Access::of(Instruction &I) {
  if (auto *Call = dyn_cast<IntrinsicInst>(&I))
    return intrinsicAccess(*Call);
  if (!isa<LoadInst, StoreInst>(I) || I.isVolatile() || I.isAtomic())
    return std::nullopt;
  const bool Writes = isa<StoreInst>(I);
  const unsigned Bytes =
      I.getDataLayout().getTypeStoreSize(getLoadStoreType(&I));
  return Access{&I, Writes ? 1U : 0U, Bytes, unitOf(I), Writes};
}

Align Access::alignment() const {
  const auto *Call = dyn_cast<IntrinsicInst>(Inst);
  if (!Call)
    return getLoadStoreAlignment(Inst);
  if (!findNeonIntrinsic(*Call)->AlignmentArgument)
    return Call->getParamAlign(PointerIndex).valueOrOne();
  const auto *Argument =
      dyn_cast<ConstantInt>(Call->getArgOperand(Call->arg_size() - 1));
  return Argument ? Argument->getMaybeAlignValue().valueOrOne() : Align();
}

void Access::setAlignment(Align To) const {
  auto *Call = dyn_cast<IntrinsicInst>(Inst);
  if (!Call) {
    setLoadStoreAlignment(Inst, To);
    Inst->setMetadata(AlignedMark, MDNode::get(Inst->getContext(), {}));
    return;
  }
  LLVMContext &Types = Call->getContext();
  Call->addParamAttr(PointerIndex, Attribute::getWithAlignment(Types, To));
  if (findNeonIntrinsic(*Call)->AlignmentArgument)
    Call->setArgOperand(Call->arg_size() - 1,
                        ConstantInt::get(Type::getInt32Ty(Types), To.value()));
}

bool Access::hasProvedAlignment() const {
  return Inst->hasMetadata(AlignedMark);
}

bool Access::isShuffled() const {
  return Writes ? isa<ShuffleVectorInst>(Inst->getOperand(0))
                : any_of(Inst->users(), IsaPred<ShuffleVectorInst>);
}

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

void emitPreload(IRBuilder<> &Builder, Value *Address) {
  // A read of data that is to stay in the cache. Not every core has `pldw`.
  constexpr unsigned Read = 0, Keep = 3, Data = 1;
  Builder.CreateIntrinsic(Intrinsic::prefetch, Address->getType(),
                          {Address, Builder.getInt32(Read),
                           Builder.getInt32(Keep), Builder.getInt32(Data)});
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
