#include "analysis/LoopCycles.h"

#include "analysis/Streams.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Dominators.h"

#include <cmath>

using namespace llvm;

namespace cortune {
namespace {

constexpr unsigned QuadBits = 128;
/// How often a block that not every iteration reaches is assumed to run.
constexpr double ConditionalShare = 0.5;

unsigned issueOf(StringRef Class, const Core &Cpu) {
  return Cpu.timing(Class).Issue;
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

/// Without an alignment hint.
double movesFor(const Access &Made, const Core &Cpu) {
  const double PerByte = Made.Writes ? Cpu.Neon.StoreCycles / (QuadBits / 8.0)
                                     : 1.0 / Cpu.Neon.BytesPerCycle;
  return std::ceil(Made.Bytes * PerByte) + 1;
}

/// The cycles that one run of \p I adds.
LoopCycles cyclesOf(Instruction &I, const Core &Cpu) {
  if (const auto Made = Access::of(I)) {
    const bool IsWide =
        Made->Via == Access::Unit::Neon || Made->Via == Access::Unit::Vfp;
    // It passes through the integer pipeline 16 bytes at a time.
    const double Parts = std::max(1U, divideCeil(Made->Bytes * 8, QuadBits));
    return {.Issue = 1,
            .Memory = Parts + (Made->Via == Access::Unit::Neon ? 1 : 0),
            .Moves = IsWide ? movesFor(*Made, Cpu) : 0};
  }
  // Most changes of width are part of a neighbouring instruction.
  if (isa<ShuffleVectorInst, ExtractValueInst, GetElementPtrInst, PHINode>(I) ||
      (isa<CastInst>(I) && !I.getType()->isFloatingPointTy()))
    return {};
  if (I.getType()->isVectorTy()) {
    const double Quads =
        divideCeil(I.getType()->getPrimitiveSizeInBits(), QuadBits);
    return {.Issue = Quads, .Arithmetic = Quads};
  }
  if (I.getType()->isFloatingPointTy())
    return {.Issue = 1, .Arithmetic = double(issueOf(vfpClassOf(I), Cpu))};
  return {.Issue = 1};
}

} // namespace

LoopCycles LoopCycles::of(const Loop &L, const PassContext &Context) {
  const Core &Cpu = Context.core();
  const auto &Tree = Context.get<DominatorTreeAnalysis>();
  LoopCycles Sum{.Decoupled = Cpu.Neon.DualIssue, .Width = Cpu.IssueWidth};
  for (BasicBlock *Block : L.blocks()) {
    const double Share =
        Tree.dominates(Block, L.getLoopLatch()) ? 1 : ConditionalShare;
    for (Instruction &I : *Block) {
      const LoopCycles Cost = cyclesOf(I, Cpu);
      Sum.Issue += Share * Cost.Issue / Sum.Width;
      Sum.Arithmetic += Share * Cost.Arithmetic;
      Sum.Moves += Share * Cost.Moves;
      Sum.Memory += Share * Cost.Memory;
    }
  }
  return Sum;
}

double LoopCycles::total() const {
  if (Decoupled)
    return std::max({Issue, Memory, Arithmetic, Moves});
  return std::max({Issue, Memory + Arithmetic, Moves});
}

double LoopCycles::costOfPreloads(double Count) const {
  LoopCycles More = *this;
  More.Issue += Count / Width;
  More.Memory += Count;
  if (!Decoupled)
    return More.total() - total();
  // The integer side hides them only if NEON arithmetic clearly sets the pace.
  constexpr double Margin = 2;
  return Arithmetic >= Margin * More.Memory ? 0 : Count;
}

} // namespace cortune
