#include "target/Selection.h"

#include "target/Folding.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsARM.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr unsigned WordBits = 32;
/// What stands for a routine of the library, such as a division.
constexpr int CallCycles = 40;

/// Timing classes. Each waits for the one before.
using Classes = SmallVector<std::string, 2>;

bool takesVector(const Instruction &I) {
  return I.getType()->isVectorTy() ||
         any_of(I.operand_values(),
                [](const Value *V) { return V->getType()->isVectorTy(); });
}

unsigned widestOf(const Instruction &I) {
  unsigned Bits = bitsIn(&I);
  for (const Value *Operand : I.operand_values())
    Bits = std::max(Bits, bitsIn(Operand));
  return Bits;
}

StringRef intrinsicName(const Instruction &I) {
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  return Call
             ? Intrinsic::getBaseName(Call->getIntrinsicID()).rsplit('.').second
             : "";
}

std::string neonProduct(const Instruction &Product, bool Accumulates) {
  const Value *Factor = Product.getOperand(0);
  if (isLongProduct(&Product))
    Factor = cast<User>(Factor)->getOperand(0);
  const int Cycles =
      (bitsIn(Factor) > DoubleBits ? 2 : 1) *
      (Factor->getType()->getScalarSizeInBits() < WordBits ? 1 : 2);
  return (Accumulates ? "neon_multiply_add_" : "neon_multiply_") +
         std::to_string(Cycles);
}

Classes neonIntrinsic(const Instruction &I, const std::string &Size) {
  const StringRef Name = intrinsicName(I);
  if (Name.contains("mul"))
    return {neonProduct(I, /*Accumulates=*/false)};
  if (Name == "ucmp" || Name == "scmp")
    return {"neon_subtract_saturate", "neon_subtract_saturate",
            "neon_subtract"};
  if (Name == "ctpop") {
    Classes Chain{"neon_bits" + Size};
    Chain.append(Log2_32(I.getType()->getScalarSizeInBits() / 8),
                 "neon_add_long");
    return Chain;
  }
  if (Name.starts_with("vcvt"))
    return {"neon_float" + Size};
  if (Name == "fshl" || Name == "fshr")
    return {"neon_shift", "neon_shift", "neon_add"};
  if (Name.starts_with("vtb"))
    return {Name.back() > '2' ? "neon_table_long" : "neon_table_short"};
  if (Name.contains("shift") && Name != "vshiftins" &&
      isa<Constant>(cast<CallBase>(I).getArgOperand(1)))
    return {"neon_shift_round"};
  return {StringSwitch<std::string>(Name)
              .StartsWith("vpadal", "neon_accumulate_d")
              .StartsWith("vpaddl", "neon_add_long")
              .StartsWith("vshift", "neon_shift_register" + Size)
              .StartsWith("vqmovn", "neon_shift_round")
              .Cases({"vbsl", "ctlz", "copysign"}, "neon_bits" + Size)
              .Case("bswap", "neon_permute")
              .Cases({"vrecps", "vrsqrts"}, "neon_float_step" + Size)
              .Default(I.getType()->isFPOrFPVectorTy() ? "neon_float" + Size
                                                       : "neon_add_saturate")};
}

Classes onNeon(const Instruction &I) {
  const bool IsQuad = widestOf(I) > DoubleBits;
  const std::string Size = IsQuad ? "_q" : "_d";
  if (const Instruction *Part = absorbedBy(I)) {
    if (isProduct(Part))
      return {neonProduct(*Part, /*Accumulates=*/true)};
    if (isa<FPMathOperator>(I))
      return {"neon_float_multiply_add" + Size};
    if (isa<TruncInst>(I) && isFree(*Part) && absorbedBy(*Part))
      return {"neon_add_saturate"};
    return {isa<TruncInst>(I) ? "neon_shift" : "neon_shift_accumulate"};
  }
  switch (I.getOpcode()) {
  case Instruction::Mul:
    return {neonProduct(I, /*Accumulates=*/false)};
  case Instruction::Shl:
  case Instruction::LShr:
  case Instruction::AShr:
    return {isa<Constant>(I.getOperand(1)) ? "neon_shift"
                                           : "neon_shift_register" + Size};
  case Instruction::ZExt:
  case Instruction::SExt:
    return {"neon_shift"};
  case Instruction::Trunc:
    return {"neon_permute"};
  case Instruction::ShuffleVector:
    if (bitsIn(&I) <= DoubleBits)
      return {"neon_permute"};
    return {zipsOrUnzips(cast<ShuffleVectorInst>(I)) ? "neon_zip_q"
                                                     : "neon_permute_q"};
  case Instruction::Select:
    return {"neon_bits" + Size};
  case Instruction::InsertElement:
    return {"from_core_lane"};
  case Instruction::ExtractElement:
    return {"to_core"};
  case Instruction::Call:
    return neonIntrinsic(I, Size);
  default:
    return {isa<FPMathOperator, CastInst>(I) ? "neon_float" + Size
                                             : "neon_add"};
  }
}

Classes onVfp(const Instruction &I, const Core &Cpu) {
  const std::string Size = widestOf(I) > WordBits ? "_d" : "_s";
  const auto If = [&](const std::string &Class, StringRef Feature) {
    return isa<IntrinsicInst>(I) && Cpu.has(Class) &&
                   hasFeature(*I.getFunction(), Feature)
               ? Classes{Class}
               : Classes{};
  };
  switch (I.getOpcode()) {
  case Instruction::FAdd:
  case Instruction::FSub:
    return {"vfp_add"};
  case Instruction::FMul:
    return {"vfp_multiply" + Size};
  case Instruction::FDiv:
    return {"vfp_divide" + Size};
  case Instruction::FCmp:
    return {"vfp_compare", "status_to_core"};
  case Instruction::SIToFP:
  case Instruction::UIToFP:
    return {"from_core", "vfp_convert"};
  case Instruction::FPToSI:
  case Instruction::FPToUI:
    return {"vfp_convert", "to_core"};
  case Instruction::FPExt:
  case Instruction::FPTrunc:
    return {"vfp_convert"};
  case Instruction::FNeg:
  case Instruction::Select:
    return {"vfp_move"};
  default:
    return StringSwitch<Classes>(intrinsicName(I))
        .Case("sat", {"vfp_convert", "to_core"})
        .Case("sqrt", {"vfp_sqrt" + Size})
        .Case("fmuladd", {"vfp_multiply_add" + Size})
        .Cases({"fabs", "copysign"}, {"vfp_move"})
        .Case("fma", If("vfp_fused" + Size, "vfp4d16"))
        .Cases({"floor", "ceil", "trunc", "round", "rint", "nearbyint",
                "roundeven", "minnum", "maxnum"},
               If("vfp_round", "fp-armv8d16"))
        .Default({});
  }
}

Classes onCore(const Instruction &I, const Core &Cpu) {
  const bool IsLong = widestOf(I) > WordBits;
  const Instruction *Part = absorbedBy(I);
  if (Part && isProduct(Part))
    return {IsLong ? "multiply_add_long" : "multiply_add"};
  if (isProduct(&I))
    return {IsLong ? "multiply_long" : "multiply"};
  if (I.isIntDivRem() && isa<Constant>(I.getOperand(1)))
    return {"multiply_long", "alu_shift"};
  if (I.isIntDivRem())
    return !IsLong && Cpu.has("divide") && hasFeature(*I.getFunction(), "hwdiv")
               ? Classes{"divide"}
               : Classes{};
  if (I.isTerminator())
    return {isa<BranchInst>(I) ? "branch" : "branch_table"};
  if (isa<CallBase>(I) && (!isa<IntrinsicInst>(I) || isa<MemIntrinsic>(I)))
    return {};
  if (isa<CastInst>(I))
    return {"extend"};
  if (IsLong && intrinsicName(I).starts_with("fsh"))
    return {"shift", "alu_shift", "shift", "alu_shift"};
  if (shiftsByConstant(&I) && !IsLong)
    return {"shift"};
  if (is_contained({"bswap", "ctlz"}, intrinsicName(I)) && !IsLong)
    return {"bit_field"};
  if (IsLong || isa<IntrinsicInst>(I))
    return {"alu", "alu"};
  if (I.isShift())
    return {"shift_register"};
  if (Part)
    return {"alu_shift"};
  const bool HasImmediate =
      isa<SelectInst>(I) || any_of(I.operand_values(), IsaPred<ConstantInt>);
  return {HasImmediate ? "alu_immediate" : "alu"};
}

/// The class of a NEON access that moves \p Bytes.
std::string neonAccess(const Access &Made, unsigned Bytes) {
  const StringRef Name = intrinsicName(*Made.Inst);
  const std::string Form =
      Name.empty() ? (Made.Writes ? "vst1" : "vld1") : Name.take_front(4).str();
  const auto IsSplat = [](const User *Reader) {
    return isa<ZExtInst>(Reader) ||
           (Reader->hasOneUse() && isa<ShuffleVectorInst>(Reader->user_back()));
  };
  if (Name.ends_with("dup") || (Bytes < DoubleBits / 8 && !Made.Writes &&
                                all_of(Made.Inst->users(), IsSplat)))
    return Form + "_all_lanes";
  if (Name.ends_with("lane") || Bytes < DoubleBits / 8)
    return Form + "_lane";
  return Form.back() > '2'
             ? Form
             : Form + "_x" + std::to_string(Bytes * 8 / DoubleBits);
}

class Selector {
public:
  Selector(Trace Blocks, const Core &Cpu, const Outlook &Later)
      : Blocks(Blocks), Cpu(Cpu), Later(Later), Code{Cpu} {}

  TimedCode run() {
    for (unsigned Count = 0; Count < Later.Preloads; ++Count)
      Code.Operations.push_back({Cpu.timing("preload")});
    for (BasicBlock *Block : Blocks)
      for (Instruction &I : *Block) {
        if (const auto Made = Access::of(I))
          addAccess(*Made);
        else if (!isFree(I) && !becomesCondition(I) && !joinsSum(I))
          addWork(I);
      }
    for (const auto &[Op, I] : Readers) {
      for (const Use &Operand : I->operands())
        depend(Op, Operand, isAccumulator(Operand), 0, 0);
      if (const BasicBlock *Fork = I->getParent()->getSinglePredecessor();
          Fork && holds(Fork->getTerminator()) &&
          becomesCondition(*Fork->getTerminator()))
        depend(Op, Fork->getTerminator(), /*Accumulates=*/false, 0, 0);
    }
    return std::move(Code);
  }

private:
  bool holds(const Value *V) const {
    const auto *I = dyn_cast<Instruction>(V);
    return I && is_contained(Blocks, I->getParent());
  }

  bool becomesCondition(const Instruction &I) const {
    return isa<BranchInst>(I) && I.getParent() != Blocks.back() &&
           all_of(successors(&I), [&](const BasicBlock *Next) {
             return is_contained(Blocks, Next);
           });
  }

  /// A pipelined VFP multiplies and adds in one instruction.
  const Instruction *productIn(const Instruction &Sum) const {
    return Cpu.pipelinesVfp() && !Sum.getType()->isVectorTy()
               ? floatProductIn(Sum)
               : nullptr;
  }

  bool joinsSum(const Instruction &I) const {
    return I.hasOneUse() && productIn(*I.user_back()) == &I;
  }

  void add(const Timing &Time, const Instruction &I, bool Follows = false) {
    const unsigned Op = Code.size();
    Code.Operations.push_back(
        {.Time = Time,
         .UsesCoreRegisters = !Time.isVector() || Time.isVectorMemory() ||
                              Time.Pipe == Unit::FromCore});
    if (LastBranch)
      Code.Operations[Op].Inputs.push_back(
          {*LastBranch, Op, 0, 0, Carrier::Nothing, 0});
    if (Time.Pipe == Unit::Branch)
      LastBranch = Op;
    if (Follows)
      link(Op - 1, Op, /*Accumulates=*/false, 0);
    else
      Readers.emplace_back(Op, &I);
    Producers[&I] = Op;
  }

  void addAccess(const Access &Made) {
    constexpr unsigned MostBytes = 32;
    const auto Plain = [&](const char *Load, const char *Store) {
      return Cpu.timing(Made.Writes ? Store : Load);
    };
    if (Made.Via == Access::Unit::Preload)
      return add(Cpu.timing("preload"), *Made.Inst);
    if (Made.Via == Access::Unit::Core)
      return add(Made.Bytes > WordBits / 8
                     ? Plain("load_double", "store_double")
                     : Plain(Made.Bytes < WordBits / 8 ? "load_narrow" : "load",
                             "store"),
                 *Made.Inst);
    const unsigned Parts = divideCeil(Made.Bytes, MostBytes);
    const unsigned Bytes = Made.Bytes / Parts;
    Timing Time = Made.Via == Access::Unit::Vfp
                      ? Plain("vfp_load", "vfp_store")
                      : Cpu.timing(neonAccess(Made, Bytes));
    Time.Bytes = static_cast<int>(Bytes);
    // No hint can be written for a single byte.
    const uint64_t Alignment = Bytes == 1 ? 0
                               : Later.Hinted.contains(Made.Inst)
                                   ? Time.Hint
                                   : Made.alignment().value();
    for (unsigned Part = 0; Part < Parts; ++Part)
      add(Cpu.ofAccess(Time, static_cast<int64_t>(Alignment)), *Made.Inst);
  }

  Classes classesOf(const Instruction &I) const {
    if (takesVector(I))
      return onNeon(I);
    if (!I.getType()->isFloatingPointTy() &&
        !isa<FCmpInst, FPToSIInst, FPToUIInst>(I) &&
        (intrinsicName(I) != "sat" ||
         !I.getOperand(0)->getType()->isFloatingPointTy()))
      return onCore(I, Cpu);
    if (productIn(I))
      return {widestOf(I) > WordBits ? "vfp_multiply_add_d"
                                     : "vfp_multiply_add_s"};
    if (!Later.FloatsOnNeon || widestOf(I) != WordBits ||
        I.getOpcode() == Instruction::FDiv)
      return onVfp(I, Cpu);
    if (isa<SIToFPInst, UIToFPInst>(I))
      return {"from_core", "neon_float_d"};
    return isa<BinaryOperator, UnaryOperator, FCmpInst, SelectInst>(I)
               ? Classes{"neon_float_d"}
               : onVfp(I, Cpu);
  }

  void addWork(const Instruction &I) {
    const Classes Chain = classesOf(I);
    if (Chain.empty()) {
      Timing Call = Cpu.Alu;
      Call.Issue = Call.CoreIssue = Call.Result = CallCycles;
      Call.Slots = CallCycles * Cpu.IssueWidth;
      return add(Call, I);
    }
    // An accumulator is overwritten, so one that is still needed is copied.
    const auto IsCopied = [&](const Use &Operand) {
      return isAccumulator(Operand) && !holds(Operand);
    };
    if (I.getType()->isVectorTy() && any_of(I.operands(), IsCopied))
      Code.Operations.push_back(
          {.Time = Cpu.timing("neon_add"), .UsesCoreRegisters = false});
    const bool IsQuad = widestOf(I) > DoubleBits &&
                        !isa<InsertElementInst, ExtractElementInst>(I);
    for (unsigned Done = 0; Done == 0 || Done < widestOf(I); Done += QuadBits)
      for (const auto &[Index, Class] : enumerate(Chain))
        add(IsQuad && Cpu.timing(Class).isVector()
                ? Core::ofQuad(Cpu.timing(Class))
                : Cpu.timing(Class),
            I, /*Follows=*/Index > 0);
  }

  bool isAccumulator(const Use &Operand) const {
    const auto &I = *cast<Instruction>(Operand.getUser());
    const Instruction *Part = productIn(I) ? productIn(I) : absorbedBy(I);
    return Part ? Operand != Part
                : Operand.getOperandNo() == 0 &&
                      intrinsicName(I).starts_with("vpadal");
  }

  /// Makes \p Op wait for \p V, or for what that is made of at no cost.
  void depend(unsigned Op, const Value *V, bool Accumulates, int Distance,
              unsigned Depth) {
    constexpr unsigned MaxDepth = 6;
    if (!holds(V) || Depth == MaxDepth)
      return;
    const auto *I = cast<Instruction>(V);
    if (const auto Found = Producers.find(I); Found != Producers.end())
      return link(Found->second, Op, Accumulates, Distance);
    if (const Instruction *Twin = twinOf(*I))
      return depend(Op, Twin, Accumulates, Distance, Depth);
    const auto *Phi =
        I->getParent() == Blocks.front() ? dyn_cast<PHINode>(I) : nullptr;
    for (const Use &Operand : I->operands())
      if (!Phi || Phi->getIncomingBlock(Operand) == Blocks.back())
        depend(Op, Operand, Accumulates, Distance + (Phi ? 1 : 0), Depth + 1);
  }

  void link(unsigned From, unsigned To, bool Accumulates, int Distance) {
    const Timing &Source = Code.Operations[From].Time;
    const Timing &Time = Code.Operations[To].Time;
    // An accumulator is read last, and the data of a store first of its
    // sources.
    const int Read = Accumulates                ? *max_element(Time.Read)
                     : Time.Pipe == Unit::Store ? Time.read(0)
                                                : *min_element(Time.Read);
    // The second half of a Q register follows the first in step.
    const int InStep = Source.Pipe == Unit::Neon && Time.Pipe == Unit::Neon
                           ? std::min(Source.Issue, Time.Issue) / 2
                           : 0;
    const int Latency = std::max(Source.Result - Read + 1 - InStep, 0);
    const bool IsForwarded =
        Accumulates && Source.Forwards && Time.Accumulator >= 0;
    const bool InVector = Source.isVector() && Source.Pipe != Unit::ToCore;
    Code.Operations[To].Inputs.push_back(
        {From, To, IsForwarded ? Source.Issue : Latency, Distance,
         InVector ? Carrier::Vector : Carrier::Core, Latency});
  }

  Trace Blocks;
  const Core &Cpu;
  const Outlook &Later;
  TimedCode Code;
  /// Nothing after it can be moved ahead of it.
  std::optional<unsigned> LastBranch;
  /// The operation after which each value is ready.
  DenseMap<const Instruction *, unsigned> Producers;
  SmallVector<std::pair<unsigned, const Instruction *>> Readers;
};

} // namespace

TimedCode selectOperations(Trace Blocks, const Core &Cpu,
                           const Outlook &Later) {
  return Selector(Blocks, Cpu, Later).run();
}

} // namespace cortune
