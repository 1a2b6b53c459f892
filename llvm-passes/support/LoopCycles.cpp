#include "support/LoopCycles.h"

#include "support/Streams.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr unsigned QuadBits = 128;
/// How often a block that not every iteration reaches is assumed to run.
constexpr double ConditionalShare = 0.5;

unsigned issueOf(StringRef Class, const Core &Cpu) {
  return Cpu.facts()["classes"][Class]["issue"].number();
}

StringRef vfpClassOf(const Instruction &I) {
  switch (I.getOpcode()) {
  case Instruction::FAdd:
  case Instruction::FSub:
    return "vfp_add";
  case Instruction::FMul:
    return "vfp_multiply_s";
  case Instruction::FDiv:
    return "vfp_divide_s";
  default:
    return "vfp_convert";
  }
}

StringRef moveClassOf(const Access &Made) {
  constexpr unsigned QuadBytes = QuadBits / 8;
  if (Made.Via == Access::Unit::Vfp)
    return "vfp_load";
  if (Made.Bytes > QuadBytes)
    return "vld1_x4";
  return Made.Bytes == QuadBytes ? "vld1_x2" : "vld1_x1";
}

/// The cycles that one run of \p I adds.
LoopCycles cyclesOf(Instruction &I, const Core &Cpu) {
  constexpr unsigned WidestAccess = 32;
  LoopCycles Cost{.Issue = 1};
  if (const auto Made = Access::of(I)) {
    const unsigned Parts = std::max(1U, divideCeil(Made->Bytes, WidestAccess));
    Cost.Memory = Parts;
    if (Made->Via == Access::Unit::Neon || Made->Via == Access::Unit::Vfp)
      Cost.Moves = Parts * issueOf(moveClassOf(*Made), Cpu);
  } else if (isa<ShuffleVectorInst, ExtractValueInst, BitCastInst,
                 GetElementPtrInst, PHINode>(I)) {
    Cost.Issue = 0;
  } else if (I.getType()->isVectorTy()) {
    // Most changes of width are part of a neighbouring instruction.
    const double Quads =
        divideCeil(I.getType()->getPrimitiveSizeInBits(), QuadBits);
    Cost.Issue = Cost.Arithmetic = isa<CastInst>(I) ? 0 : Quads;
  } else if (I.getType()->isFloatingPointTy()) {
    Cost.Arithmetic = issueOf(vfpClassOf(I), Cpu);
  } else if (isa<CastInst>(I)) {
    Cost.Issue = 0;
  }
  return Cost;
}

} // namespace

LoopCycles LoopCycles::of(const Loop &L, const PassContext &Context) {
  const Core &Cpu = Context.core();
  const auto &Tree = Context.get<DominatorTreeAnalysis>();
  LoopCycles Sum{.Decoupled = Cpu.facts()["neon_dual_issue"].Text == "true",
                 .Width = Cpu.number("issue_width")};
  for (BasicBlock *Block : L.blocks()) {
    const double Share =
        Tree.dominates(Block, L.getLoopLatch()) ? 1 : ConditionalShare;
    for (Instruction &I : *Block) {
      const LoopCycles Cost = cyclesOf(I, Cpu);
      Sum.Issue += Share * Cost.Issue / Sum.Width;
      Sum.Arithmetic += Share * Cost.Arithmetic;
      Sum.Moves += Share * Cost.Moves;
      if (Sum.Decoupled || Cost.Moves == 0)
        Sum.Memory += Share * Cost.Memory;
    }
  }
  return Sum;
}

double LoopCycles::total() const {
  if (Decoupled)
    return std::max({Issue, Memory, Arithmetic, Moves});
  return std::max(Issue, Memory + Arithmetic + Moves);
}

LoopCycles LoopCycles::withPreloads(double Count) const {
  LoopCycles More = *this;
  More.Issue += Count / Width;
  More.Memory += Count;
  return More;
}

} // namespace cortune
