#include "plan/choose/Cost.h"

#include "analysis/Streams.h"
#include "plan/transform/LaneFactors.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IntrinsicsARM.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// Of 32: register tuples and the scheduler need some slack.
constexpr double DoubleRegisters = 29;
/// A store and a load of the register, which may have to wait for the store.
constexpr double CyclesPerSpill = 5;
/// The counter, the branch and a prefetch.
constexpr double LoopOverhead = 2;
/// Only the first and last cycles of an instruction can pair with another.
constexpr double UnpairedShare = 0.3;
/// Of a chain's latency, what scheduling across iterations fails to hide.
constexpr double ExposedShare = 0.25;
/// For inner loops whose trip count is not a constant.
constexpr double UsualTrips = 16;

/// Scalar code issues about this many instructions a cycle.
constexpr double ScalarThroughput = 1.4;
constexpr double DivisionCallCycles = 40;
/// A branch on data goes the unexpected way about this often.
constexpr double MispredictedShare = 0.15;

double tripsOf(const Nest &N, const Loop *Scope) {
  double Product = 1;
  for (; Scope != &N.Root; Scope = Scope->getParentLoop()) {
    const auto *Fixed = dyn_cast<SCEVConstant>(N.Repeats.lookup(Scope));
    Product *= Fixed ? Fixed->getAPInt().roundToDouble() + 1 : UsualTrips;
  }
  return Product;
}

double registersOf(const Value *V) {
  if (const auto *Tuple = dyn_cast<StructType>(V->getType()))
    return double(Tuple->getNumElements() *
                  Tuple->getElementType(0)->getPrimitiveSizeInBits()) /
           DoubleBits;
  return V->getType()->isVectorTy() ? double(sizeOf(V)) / DoubleBits : 0;
}

/// True for shift counts, and for zeros that comparisons have built in.
bool isImmediate(const Use &Operand) {
  const auto *Fixed = dyn_cast<Constant>(Operand);
  const auto *User = cast<Instruction>(Operand.getUser());
  if (!Fixed)
    return false;
  if (const auto *Call = dyn_cast<IntrinsicInst>(User))
    return Intrinsic::getBaseName(Call->getIntrinsicID()).contains("shift");
  return User->isShift() || Fixed->isNullValue() || isa<UndefValue>(Fixed);
}

/// The most D registers in use at once, in the order of emission.
double pressureIn(const BasicBlock &Block) {
  DenseMap<const Value *, double> Invariants;
  SmallPtrSet<const Value *, 32> Live;
  double Current = 0;
  const auto Keep = [&](const Value *V) {
    if (Live.insert(V).second)
      Current += registersOf(V);
  };
  for (const Instruction &I : Block)
    if (any_of(I.users(), [&](const User *Reader) {
          return isa<PHINode>(Reader) ||
                 cast<Instruction>(Reader)->getParent() != &Block;
        }))
      Keep(&I);
  double Most = Current;
  for (const Instruction &I : reverse(Block)) {
    if (isa<PHINode>(I))
      break;
    if (Live.erase(&I))
      Current -= registersOf(&I);
    for (const Use &Operand : I.operands()) {
      const auto *Source = dyn_cast<Instruction>(Operand);
      if (Source && Source->getParent() == &Block) {
        // A tuple's members are counted as they are taken out, and a widened
        // operand is read straight from its narrow register.
        if (!isa<ExtractValueInst>(I))
          Keep(Source);
      } else if (!isImmediate(Operand)) {
        const bool IsLane = takesLane(
            isa<BitCastInst>(I) && I.hasOneUse() ? *I.use_begin() : Operand);
        double &Share = Invariants[Operand];
        Share =
            std::max(Share, IsLane ? Operand->getType()->getScalarSizeInBits() /
                                         double(DoubleBits)
                                   : registersOf(Operand));
      }
    }
    if (!isa<CastInst, ShuffleVectorInst>(I))
      Most = std::max(Most, Current);
  }
  return Most + sum_of(make_second_range(Invariants), 0.0);
}

double memoryCycles(const Access &Made, const Core &Cpu) {
  constexpr double QuadBytes = QuadBits / 8.0;
  return Made.Writes ? Made.Bytes / QuadBytes * Cpu.Neon.StoreCycles
                     : divideCeil(Made.Bytes, Cpu.Neon.BytesPerCycle) + 1;
}

StageCost costOf(BasicBlock &Block, const Timings &Classes, const Core &Cpu,
                 bool IsSerial) {
  StageCost Cost;
  double Arithmetic = 0;
  double Moves = 0;
  double MemoryPath = 0;
  double Longest = 0;
  DenseMap<const Value *, double> Ready;
  for (Instruction &I : Block) {
    double At = 0;
    if (!isa<PHINode>(I))
      for (const Value *Operand : I.operand_values())
        At = std::max(At, Ready.lookup(Operand));
    if (const auto Found = Classes.find(&I); Found != Classes.end()) {
      const cortune::Timing &Class = Cpu.timing(Found->second.Class);
      (Class.Pipe == Unit::Neon || Class.Pipe == Unit::Vfp ? Arithmetic
                                                           : Moves) +=
          Found->second.Count * Class.Issue;
      if (const auto Made = Access::of(I))
        MemoryPath += memoryCycles(*Made, Cpu);
      Cost.Instructions += Found->second.Count;
      At += Class.Result + 1 - Class.read(0);
    }
    Longest = std::max(Longest, Ready[&I] = At);
  }
  const auto [Less, More] = std::minmax(Arithmetic, Moves);
  const bool Pairs = Cpu.Neon.DualIssue;
  const double Busy =
      std::max(MemoryPath, More + (Pairs ? UnpairedShare : 1) * Less);
  const double Excess = std::max(0.0, pressureIn(Block) - DoubleRegisters);
  Cost.Spills = Excess > 0;
  Cost.Cycles = Busy + LoopOverhead + Excess * CyclesPerSpill +
                (IsSerial ? 1 : ExposedShare) * std::max(0.0, Longest - Busy);
  return Cost;
}

/// The timing class of \p I, if it is slower than a plain instruction.
StringRef slowClassOf(const Instruction &I) {
  switch (I.getOpcode()) {
  case Instruction::Mul:
    return I.getType()->isIntegerTy(WidestLane) ? "multiply_long" : "multiply";
  case Instruction::FAdd:
  case Instruction::FSub:
    return "vfp_add";
  case Instruction::FMul:
    return "vfp_multiply_s";
  case Instruction::FDiv:
    return "vfp_divide_s";
  case Instruction::FCmp:
    return "status_to_core";
  case Instruction::SIToFP:
  case Instruction::UIToFP:
  case Instruction::FPToSI:
  case Instruction::FPToUI:
    return "vfp_convert";
  default:
    if (!I.getType()->isFloatTy() || isa<PHINode>(I))
      return {};
    if (const auto *Call = dyn_cast<IntrinsicInst>(&I))
      return Call->getIntrinsicID() == Intrinsic::fabs ? "vfp_move"
                                                       : "vfp_sqrt_s";
    return isa<LoadInst>(I) ? "vfp_load" : "vfp_move";
  }
}

double scalarCycles(const Instruction &I, const Nest &N, bool FloatsOnNeon) {
  const Core &Cpu = N.Cpu;
  if (isa<PHINode, GetElementPtrInst, TruncInst, ZExtInst, SExtInst>(I))
    return 0;
  if (const auto *Branch = dyn_cast<BranchInst>(&I))
    return Branch->isConditional() && !N.scopeOf(I)->isLoopLatch(I.getParent())
               ? MispredictedShare * Cpu.BranchPenalty
               : 0;
  if (I.isIntDivRem())
    return isa<Constant>(I.getOperand(1)) ? Cpu.timing("multiply_long").Result
                                          : DivisionCallCycles;
  if (StringRef Name = slowClassOf(I); !Name.empty()) {
    if (FloatsOnNeon && (Name == "vfp_add" || Name == "vfp_multiply_s"))
      Name = "neon_float_d";
    // Some of a result's latency shows, as there is little to overlap it with.
    const cortune::Timing &Class = Cpu.timing(Name);
    const double Issue = Class.Issue;
    return Issue +
           (Class.Result - Issue) * (isa<FCmpInst>(I) ? 1 : ExposedShare);
  }
  if (isa<LoadInst, StoreInst>(I))
    return 1;
  const bool TakesTwo =
      isa<IntrinsicInst>(I) || I.getType()->isIntegerTy(WidestLane);
  return (TakesTwo ? 2 : 1) / ScalarThroughput;
}

} // namespace

StageCost costOf(const Stage &Emitted, const Nest &N, const Kernel &K) {
  StageCost Total;
  for (const auto &[Block, Scope] : Emitted.Regions) {
    if (!Scope)
      continue;
    const StageCost Cost =
        costOf(*Block, Emitted.Classes, N.Cpu, !K.Recurrences.empty());
    Total.Cycles += Cost.Cycles * tripsOf(N, Scope);
    Total.Instructions += Cost.Instructions;
    Total.Spills |= Cost.Spills;
  }
  return Total;
}

double scalarCycles(const Nest &N, bool FloatsOnNeon) {
  double Total = 0;
  for (const BasicBlock *Block : N.Blocks) {
    const Paths Reaching = N.Reaching.lookup(Block);
    const double Runs = tripsOf(N, N.Loops.getLoopFor(Block)) *
                        double(Reaching.count()) / double(Reaching.size());
    for (const Instruction &I : *Block)
      Total += Runs * scalarCycles(I, N, FloatsOnNeon);
  }
  return Total;
}

} // namespace cortune::plan
