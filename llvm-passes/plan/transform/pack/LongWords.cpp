// cortune-long-words: does arithmetic on words in NEON registers.
//
//   a += b;                       vadd.i64 d0, d0, d1
//   d = rotate(d ^ a, 14);        veor     d4, d3, d0
//                                 vshl.i64 d3, d4, #50
//                                 vsri.64  d3, d4, #14
//
// The core holds six such words and takes two to four instructions for each
// step; NEON holds thirty-two. Words that feed each other form a web, which is
// planned with one and with four like statements to a pack. For 32-bit words it
// takes four. The fastest plan is emitted, if it beats the core.

#include "analysis/Loops.h"
#include "plan/emit/pack/Words.h"
#include "plan/transform/pack/Words.h"
#include "target/Access.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <variant>

using namespace llvm;

namespace cortune::words {
namespace {

constexpr Parameter MinSpeedup{
    "min-speedup", 115, 0, 1000,
    "Estimated speed, in percent of the core's, that a web must reach"};

constexpr unsigned FewestWords = 24;
/// Pricing a longer block would take too long.
constexpr unsigned MostInBlock = 4000;
/// Each plan is priced in a copy of its function. This bounds their sizes.
constexpr size_t MostCopied = 200000;
/// Saving and restoring d8 to d15.
constexpr double CyclesPerCall = 12;

/// The estimator knows no pairs of core registers. Each long word that returns
/// to them is waited for on its own.
double transferCycles(const BasicBlock &Block, const Core &Cpu) {
  double Cycles = 0;
  for (const Instruction &I : Block) {
    if (isa<BitCastInst>(I) &&
        I.getOperand(0)->getType()->isIntegerTy(DoubleBits))
      Cycles += Cpu.timing("from_core_pair").Issue;
    if (isa<BitCastInst>(I) && I.getType()->isIntegerTy(DoubleBits))
      Cycles += Cpu.timing("to_core_pair").Result;
  }
  return Cycles;
}

/// Rounds are few, so the odds of their branch would hide the way in and out.
double countedRuns(const BasicBlock &Block, const PassContext &Context) {
  double Runs = runsOf(Block, Context);
  for (const Loop *L = Context.get<LoopAnalysis>().getLoopFor(&Block); L;
       L = L->getParentLoop()) {
    const unsigned Trips =
        likelyMostTrips(*L, Context.get<ScalarEvolutionAnalysis>());
    if (const BasicBlock *Before = L->getLoopPredecessor();
        Before && Trips != 0)
      Runs /= std::max(1.0, runsOf(*L->getHeader(), Context) /
                                runsOf(*Before, Context) / Trips);
  }
  return Runs;
}

bool movesVector(const Instruction &I) {
  return getLoadStoreType(&I)->isVectorTy() ||
         (isa<StoreInst>(I) ? isa<ExtractElementInst>(I.getOperand(0))
                            : all_of(I.users(), IsaPred<InsertElementInst>));
}

DenseSet<const Value *> objectsReadByCore(const Function &F) {
  DenseSet<const Value *> Objects;
  for (const Instruction &I : instructions(F))
    if (isa<LoadInst>(I) && !movesVector(I))
      Objects.insert(getUnderlyingObject(getLoadStorePointerOperand(&I)));
  return Objects;
}

/// Prices the blocks of a web, in its function or in copies of that.
class Prices {
public:
  Prices(const Web &Words, const PassContext &Context) : Context(Context) {
    const auto Add = [&](Value *V) {
      if (auto *I = dyn_cast<Instruction>(V))
        Blocks.insert(I->getParent());
    };
    for (Instruction *I : Words) {
      Add(I);
      for_each(I->users(), Add);
      for_each(I->operand_values(), Add);
      if (auto *Phi = dyn_cast<PHINode>(I))
        Blocks.insert_range(Phi->blocks());
    }
  }

  bool areKnown() const {
    return none_of(Blocks, [](const BasicBlock *Block) {
      return Block->size() > MostInBlock ||
             isa<CallBrInst>(Block->getTerminator());
    });
  }
  double inCore() const {
    return cyclesIn(Context.function(), [](BasicBlock *Same) { return Same; });
  }
  double with(Packs Plan) const;

private:
  double cyclesIn(const Function &F,
                  function_ref<BasicBlock *(BasicBlock *)> CopyOf) const;

  const PassContext &Context;
  SmallSetVector<BasicBlock *, 8> Blocks;
};

double Prices::cyclesIn(const Function &F,
                        function_ref<BasicBlock *(BasicBlock *)> CopyOf) const {
  const Core &Cpu = Context.core();
  const auto ReadByCore = objectsReadByCore(F);
  double Total = 0;
  for (BasicBlock *Block : Blocks) {
    BasicBlock &Copy = *CopyOf(Block);
    double Cycles =
        estimate(Copy, Cpu, {.Iterations = Pipelining::None}).Cycles +
        transferCycles(Copy, Cpu);
    // The core must wait to read what NEON has stored. A caller is taken to do
    // so, and so is any load of the same object that stays in the core.
    const bool InLoop = Context.get<LoopAnalysis>().getLoopFor(Block);
    if (any_of(Copy, [&](const Instruction &I) {
          return isa<StoreInst>(I) && movesVector(I) &&
                 (!InLoop || ReadByCore.contains(getUnderlyingObject(
                                 getLoadStorePointerOperand(&I))));
        }))
      Cycles += 2 * Cpu.Neon.StoreHazard + Cpu.timing("to_core").Result;
    Total += countedRuns(*Block, Context) * Cycles;
  }
  return Total;
}

double Prices::with(Packs Plan) const {
  ValueToValueMapTy Copies;
  Function *Trial = CloneFunction(&Context.function(), Copies);
  for (Pack &Each : Plan) {
    Each.Model = cast<Instruction>(Copies[Each.Model]);
    Each.forEachColumn([&](Column &Words) {
      for (Value *&Scalar : Words)
        if (!isa<Constant>(Scalar))
          Scalar = Copies[Scalar];
    });
  }
  emitWords(Plan);
  const double Cycles = cyclesIn(*Trial, [&](BasicBlock *Block) {
    return cast<BasicBlock>(Copies[Block]);
  });
  Copies.clear();
  Trial->eraseFromParent();
  return Cycles + CyclesPerCall;
}

/// The fastest plan for \p Words, or why there is none. Counts what it copies.
std::variant<Packs, Refusal> choose(const Web &Words, size_t &Copied,
                                    const PassContext &Context) {
  const Prices Price(Words, Context);
  if (!Price.areKnown() || Copied > MostCopied)
    return refuse(Reason::TooLarge, "pricing its words would take too long");
  Packs Best;
  std::optional<double> Least;
  for (const unsigned Lanes : {1, 4}) {
    Packs Plan = packWords(Words, Lanes, Context);
    if (Plan.empty())
      continue;
    if (!Least)
      Least = Price.inCore() * 100 / std::max(Context[MinSpeedup], 1);
    Copied += Context.function().getInstructionCount();
    const double Cycles = Price.with(Plan);
    if (Cycles <= *Least)
      std::tie(Least, Best) = std::pair(Cycles, std::move(Plan));
  }
  if (!Least)
    return refuse(Reason::NoPattern, "its rotations do not come in fours");
  if (Best.empty())
    return refuse(Reason::AlreadyBest,
                  "its words are as fast in core registers");
  return Best;
}

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  if (!Context.mayAddNeon() || forbidsMisalignment(F))
    return PreservedAnalyses::all();
  bool Changed = false;
  size_t Copied = 0;
  // Dead code in one web may go with another.
  SmallVector<SmallVector<WeakVH, 0>, 0> Webs;
  for (const Web &Words : websOf(F, FewestWords))
    Webs.emplace_back(Words.begin(), Words.end());
  for (const auto &Members : Webs) {
    if (is_contained(Members, nullptr))
      continue;
    const Web Words(from_range, map_range(Members, [](Value *V) {
                      return cast<Instruction>(V);
                    }));
    const Instruction &Middle = *Words[Words.size() / 2];
    const auto Choice = choose(Words, Copied, Context);
    const auto *Plan = std::get_if<Packs>(&Choice);
    if (!Plan) {
      Context.declined(Middle, std::get<Refusal>(Choice));
      continue;
    }
    Context.applied(Middle, "Moved",
                    "does " + Twine(Words.size()) + " steps on words as " +
                        Twine(Plan->size()) + " in NEON registers");
    emitWords(*Plan);
    Changed = true;
  }
  return Changed ? PreservedAnalyses::none().preserveSet<CFGAnalyses>()
                 : PreservedAnalyses::all();
}

const PassInfo
    Info("cortune-long-words",
         "Does additions, logic and rotations on words in NEON registers",
         {&MinSpeedup}, run);

} // namespace
} // namespace cortune::words
