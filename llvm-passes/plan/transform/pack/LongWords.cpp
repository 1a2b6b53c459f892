// cortune-long-words: does 64-bit arithmetic in NEON registers.
//
//   a += b;                       vadd.i64 d0, d0, d1
//   d = rotate(d ^ a, 14);        veor     d4, d3, d0
//                                 vshl.i64 d3, d4, #50
//                                 vsri.64  d3, d4, #14
//
// The core holds six such words and takes two to four instructions for each
// step; NEON holds thirty-two. Words that feed each other form a web, which
// moves as a whole if that is estimated to pay for the transfers at its edge.

#include "analysis/Loops.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsARM.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr Parameter MinSpeedup{
    "min-speedup", 115, 0, 1000,
    "Estimated speed, in percent of the core's, that a web must reach"};

constexpr unsigned LongBits = 64;
constexpr unsigned FewestWords = 24;
/// Pricing a longer block would take too long.
constexpr unsigned MostInBlock = 4000;
/// The core needs two registers for addresses and counts.
constexpr double WordsInCore = (CoreRegisters - 2) / 2.0;
/// Fetching an operand from the stack, and putting a result there.
constexpr double CyclesPerMiss = 2;
/// Saving and restoring d8 to d15.
constexpr double CyclesPerCall = 12;

/// Definitions come before their uses, but for phis.
using Web = SmallSetVector<Instruction *, 32>;

bool isLong(const Value *V) { return V->getType()->isIntegerTy(LongBits); }

bool isShiftCount(const Value *V) {
  const auto *Count = dyn_cast<ConstantInt>(V);
  return Count && !Count->isZero() && Count->getValue().ult(LongBits);
}

bool suitsNeon(const Instruction &I) {
  if (const auto *Store = dyn_cast<StoreInst>(&I))
    return Store->isSimple() && isLong(Store->getValueOperand());
  const auto IsNarrowed = [](const User *U) { return isa<TruncInst>(U); };
  if (!isLong(&I) || (I.isShift() && all_of(I.users(), IsNarrowed)))
    return false;
  if (const auto *Call = dyn_cast<IntrinsicInst>(&I))
    return Call->getIntrinsicID() == Intrinsic::bswap ||
           (is_contained({Intrinsic::fshl, Intrinsic::fshr},
                         Call->getIntrinsicID()) &&
            isShiftCount(Call->getArgOperand(2)));
  if (const auto *Load = dyn_cast<LoadInst>(&I))
    return Load->isSimple();
  // Nothing can follow an invoke in its block.
  if (isa<PHINode>(I))
    return none_of(I.operand_values(), [](const Value *V) {
      return isa<Instruction>(V) && cast<Instruction>(V)->isTerminator();
    });
  return I.isShift() ? isShiftCount(I.getOperand(1))
                     : I.isBitwiseLogicOp() ||
                           is_contained({Instruction::Add, Instruction::Sub},
                                        I.getOpcode());
}

SmallVector<Web, 0> websOf(Function &F) {
  Web All;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    for (Instruction &I : *Block)
      if (suitsNeon(I))
        All.insert(&I);
  EquivalenceClasses<Instruction *> Linked;
  for (Instruction *I : All) {
    Linked.insert(I);
    for (Value *Operand : I->operand_values())
      if (auto *Source = dyn_cast<Instruction>(Operand); All.contains(Source))
        Linked.unionSets(I, Source);
  }
  MapVector<Instruction *, Web> Webs;
  for (Instruction *I : All)
    Webs[Linked.getLeaderValue(I)].insert(I);
  return SmallVector<Web, 0>(make_second_range(Webs));
}

class Mover {
public:
  explicit Mover(LLVMContext &Types)
      : Builder(Types), Double(FixedVectorType::get(Builder.getInt64Ty(), 1)) {}

  void move(const Web &Words);
  /// For a copy that was only priced, once that is gone.
  void eraseTransfers() {
    for (const WeakVH &Transfer : Transfers)
      if (Transfer)
        cast<Instruction>(Transfer)->eraseFromParent();
  }

private:
  Value *inNeon(Value *Word, Instruction &Reader);
  Value *funnel(Value *High, Value *Low, unsigned Right);
  Value *emit(Instruction &I);

  IRBuilder<> Builder;
  FixedVectorType *Double;
  DenseMap<Value *, Value *> Moved;
  SmallVector<WeakVH> Transfers;
};

Value *Mover::inNeon(Value *Word, Instruction &Reader) {
  if (Value *Known = Moved.lookup(Word))
    return Known;
  if (isa<Constant>(Word))
    return Builder.CreateBitCast(Word, Double);
  auto *Source = dyn_cast<Instruction>(Word);
  const bool IsAtReader = Source && Source->isTerminator();
  auto *Transfer =
      new BitCastInst(Word, Double, "",
                      IsAtReader ? Builder.GetInsertPoint()
                      : Source   ? Source->getInsertionPointAfterDef().value_or(
                                       Builder.GetInsertPoint())
                                 : Reader.getFunction()
                                       ->getEntryBlock()
                                       .getFirstNonPHIOrDbgOrAlloca());
  Transfers.emplace_back(Transfer);
  return IsAtReader ? Transfer : Moved[Word] = Transfer;
}

/// The low half of \p High and \p Low together, shifted \p Right.
Value *Mover::funnel(Value *High, Value *Low, unsigned Right) {
  if (Right % 8 != 0)
    return Builder.CreateIntrinsic(
        Double, Intrinsic::arm_neon_vshiftins,
        {Builder.CreateShl(High, LongBits - Right), Low,
         ConstantInt::getSigned(Double, -int64_t(Right))});
  Type *Bytes = FixedVectorType::get(Builder.getInt8Ty(), 8);
  Value *First = Builder.CreateBitCast(Low, Bytes);
  Value *Second = High == Low ? First : Builder.CreateBitCast(High, Bytes);
  return Builder.CreateBitCast(
      Builder.CreateShuffleVector(
          First, Second,
          to_vector(seq<int>(int(Right / 8), int(Right / 8 + 8)))),
      Double);
}

Value *Mover::emit(Instruction &I) {
  const auto In = [&](unsigned Index) {
    return inNeon(I.getOperand(Index), I);
  };
  if (auto *Phi = dyn_cast<PHINode>(&I))
    return Builder.CreatePHI(Double, Phi->getNumIncomingValues());
  if (isa<LoadInst, StoreInst>(I)) {
    // Programs rely on the core's asking no more than this of a long word.
    const Align Alignment = std::min(getLoadStoreAlignment(&I), Align(4));
    Value *Address = getLoadStorePointerOperand(&I);
    Instruction *Access =
        isa<LoadInst>(I)
            ? static_cast<Instruction *>(
                  Builder.CreateAlignedLoad(Double, Address, Alignment))
            : Builder.CreateAlignedStore(In(0), Address, Alignment);
    Access->setAAMetadata(I.getAAMetadata());
    return Access;
  }
  Value *First = In(0);
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  if (!Call)
    return Builder.CreateBinOp(Instruction::BinaryOps(I.getOpcode()), First,
                               In(1));
  if (Call->getIntrinsicID() == Intrinsic::bswap)
    return Builder.CreateBitCast(
        Builder.CreateShuffleVector(
            Builder.CreateBitCast(First,
                                  FixedVectorType::get(Builder.getInt8Ty(), 8)),
            to_vector(reverse(seq(8)))),
        Double);
  const unsigned Count = cast<ConstantInt>(I.getOperand(2))->getZExtValue();
  return funnel(First, In(1),
                Call->getIntrinsicID() == Intrinsic::fshr ? Count
                                                          : LongBits - Count);
}

void Mover::move(const Web &Words) {
  for (Instruction *I : Words) {
    Builder.SetInsertPoint(I);
    Value *Result = emit(*I);
    Moved[I] = Result;
  }
  for (Instruction *I : Words)
    if (auto *Phi = dyn_cast<PHINode>(I))
      for (const auto [Word, From] :
           zip(Phi->incoming_values(), Phi->blocks())) {
        Value *Incoming = inNeon(Word, *Phi);
        cast<PHINode>(Moved[Phi])->addIncoming(Incoming, From);
      }
  for (Instruction *I : Words)
    if (!isa<LoadInst>(I))
      I->dropAllReferences();
  for (Instruction *I : Words) {
    // To load a word twice is cheaper than to transfer it.
    if (!I->use_empty() && isa<LoadInst>(I))
      continue;
    if (!I->use_empty()) {
      Builder.SetInsertPoint(I->getParent(),
                             isa<PHINode>(I)
                                 ? I->getParent()->getFirstInsertionPt()
                                 : I->getIterator());
      I->replaceAllUsesWith(Builder.CreateBitCast(Moved[I], I->getType()));
    }
    I->eraseFromParent();
  }
}

/// The most of \p Words that are live at once in \p Block.
unsigned mostLiveIn(BasicBlock &Block, const Web &Words) {
  SmallPtrSet<const Value *, 32> Live;
  for (Instruction &I : Block)
    if (Words.contains(&I) && any_of(I.users(), [&](const User *U) {
          return isa<PHINode>(U) || cast<Instruction>(U)->getParent() != &Block;
        }))
      Live.insert(&I);
  unsigned Most = Live.size();
  for (Instruction &I : reverse(Block)) {
    if (!Words.contains(&I) || isa<PHINode>(I))
      continue;
    Live.erase(&I);
    for (const Value *Operand : I.operand_values())
      if (isLong(Operand) && !isa<Constant>(Operand))
        Live.insert(Operand);
    Most = std::max(Most, Live.size());
  }
  return Most;
}

/// The cycles of \p Block as it is, and with \p Words moved.
std::pair<double, double> cyclesOf(BasicBlock &Block, const Web &Words,
                                   const Core &Cpu) {
  ValueToValueMapTy Copies;
  BasicBlock *Copy = CloneBasicBlock(&Block, Copies, "", Block.getParent());
  Copies[&Block] = Copy;
  remapInstructionsInBlocks({Copy}, Copies);
  Web Copied;
  unsigned Steps = 0;
  for (Instruction &I : Block)
    if (Words.contains(&I)) {
      Copied.insert(cast<Instruction>(Copies[&I]));
      Steps += !isa<PHINode, LoadInst, StoreInst>(I);
    }
  Copies.clear();
  Mover Trial(Block.getContext());
  Trial.move(Copied);
  const Outlook Later{.Iterations = Pipelining::None};
  const double InNeon = estimate(*Copy, Cpu, Later).Cycles;
  Copy->dropAllReferences();
  Copy->eraseFromParent();
  Trial.eraseTransfers();

  const double Misses =
      1 - WordsInCore / std::max<double>(mostLiveIn(Block, Words), WordsInCore);
  return {estimate(Block, Cpu, Later).Cycles + Steps * Misses * CyclesPerMiss,
          InNeon};
}

double transferCycles(Instruction &I, const Web &Words, const Core &Cpu) {
  const auto IsOutside = [&](Value *V) {
    return !Words.contains(dyn_cast<Instruction>(V));
  };
  double Cycles = 0;
  for (Value *Operand : I.operand_values())
    if (isLong(Operand) && IsOutside(Operand))
      Cycles +=
          Cpu.timing(isa<Constant>(Operand) ? "vfp_load" : "from_core_pair")
              .Issue *
          !(I.isShift() || isa<CallBase>(I));
  if (!isa<LoadInst>(I) && any_of(I.users(), IsOutside))
    Cycles += Cpu.timing("to_core_pair").Result;
  return Cycles;
}

/// The core must wait to read what NEON has stored. A caller is taken to do so,
/// and so is any load of the same object that stays in the core.
double hazardCycles(const BasicBlock &Block, const Web &Words,
                    const DenseSet<const Value *> &ReadByCore,
                    const PassContext &Context) {
  const bool InLoop = Context.get<LoopAnalysis>().getLoopFor(&Block);
  const auto Collides = [&](const Instruction *I) {
    return isa<StoreInst>(I) && I->getParent() == &Block &&
           (!InLoop || ReadByCore.contains(
                           getUnderlyingObject(getLoadStorePointerOperand(I))));
  };
  const Core &Cpu = Context.core();
  return any_of(Words, Collides)
             ? 2 * Cpu.Neon.StoreHazard + Cpu.timing("to_core").Result
             : 0;
}

DenseSet<const Value *> objectsReadByCore(Function &F, const Web &Words) {
  const auto Stays = [&](User *U) {
    return !Words.contains(cast<Instruction>(U));
  };
  DenseSet<const Value *> Objects;
  for (Instruction &I : instructions(F))
    if (isa<LoadInst>(I) && !I.getType()->isVectorTy() &&
        (Stays(&I) || any_of(I.users(), Stays)))
      Objects.insert(getUnderlyingObject(getLoadStorePointerOperand(&I)));
  return Objects;
}

bool pays(const Web &Words, const PassContext &Context) {
  SmallSetVector<BasicBlock *, 8> Blocks;
  double InCore = 0;
  double InNeon = CyclesPerCall;
  for (Instruction *I : Words) {
    Blocks.insert(I->getParent());
    InNeon += runsOf(*I->getParent(), Context) *
              transferCycles(*I, Words, Context.core());
  }
  const auto ReadByCore = objectsReadByCore(Context.function(), Words);
  for (BasicBlock *Block : Blocks) {
    if (Block->size() > MostInBlock || Block->isEHPad() ||
        isa<CallBrInst>(Block->getTerminator()))
      return false;
    const auto [Before, After] = cyclesOf(*Block, Words, Context.core());
    InCore += runsOf(*Block, Context) * Before;
    InNeon += runsOf(*Block, Context) *
              (After + hazardCycles(*Block, Words, ReadByCore, Context));
  }
  return 100 * InCore >= double(Context[MinSpeedup]) * InNeon;
}

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  if (!Context.mayAddNeon() || forbidsMisalignment(F))
    return PreservedAnalyses::all();
  bool Changed = false;
  for (const Web &Words : websOf(F)) {
    if (Words.size() < FewestWords)
      continue;
    const Instruction &Middle = *Words[Words.size() / 2];
    if (!pays(Words, Context)) {
      Context.declined(Middle, Reason::AlreadyBest,
                       "its 64-bit words are as fast in core registers");
      continue;
    }
    Context.applied(Middle, "Moved",
                    "does " + Twine(Words.size()) +
                        " steps on 64-bit words in NEON registers");
    Mover(F.getContext()).move(Words);
    Changed = true;
  }
  return Changed ? PreservedAnalyses::none().preserveSet<CFGAnalyses>()
                 : PreservedAnalyses::all();
}

const PassInfo
    Info("cortune-long-words",
         "Does 64-bit additions, logic and rotations in NEON registers",
         {&MinSpeedup}, run);

} // namespace
} // namespace cortune
