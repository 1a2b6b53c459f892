#include "plan/transform/pack/Words.h"

#include "analysis/Loops.h"
#include "analysis/Streams.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"

#include <map>

using namespace llvm;

namespace cortune::words {
namespace {

/// How many levels of operands tell statements apart.
constexpr unsigned LookAhead = 4;
constexpr unsigned MostOperands = 8;
/// How far an access may move.
constexpr unsigned Reach = 256;

unsigned bitsOf(const Instruction &I) {
  const Type *Word = isa<StoreInst>(I) ? getLoadStoreType(&I) : I.getType();
  return Word->isIntegerTy() ? Word->getIntegerBitWidth() : 0;
}

Intrinsic::ID intrinsicOf(const Instruction &I) {
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  return Call ? Call->getIntrinsicID() : Intrinsic::not_intrinsic;
}

bool isRotation(const Instruction *I) {
  return is_contained({Intrinsic::fshl, Intrinsic::fshr}, intrinsicOf(*I));
}

/// For a shift or rotation by a constant; otherwise 0.
uint64_t countOf(const Instruction &I) {
  const auto *Count = dyn_cast_or_null<ConstantInt>(
      I.isShift() || isRotation(&I) ? I.getOperand(I.isShift() ? 1 : 2)
                                    : nullptr);
  return Count && Count->getValue().ult(bitsOf(I)) ? Count->getZExtValue() : 0;
}

auto kindOf(const Instruction &I) {
  return std::tuple(I.getParent(), I.getOpcode(), intrinsicOf(I), countOf(I),
                    bitsOf(I));
}

bool suitsNeon(const Instruction &I) {
  const bool IsLong = bitsOf(I) == DoubleBits;
  if ((!IsLong && bitsOf(I) != DoubleBits / 2) ||
      (IsLong && I.isShift() && all_of(I.users(), IsaPred<TruncInst>)))
    return false;
  if (isa<LoadInst, StoreInst>(I))
    return !I.isVolatile() && !I.isAtomic();
  // Nothing can follow an invoke in its block.
  if (isa<PHINode>(I))
    return none_of(I.operand_values(), [](const Value *V) {
      return isa<Instruction>(V) && cast<Instruction>(V)->isTerminator();
    });
  return countOf(I) != 0 || intrinsicOf(I) == Intrinsic::bswap ||
         I.isBitwiseLogicOp() ||
         is_contained({Instruction::Add, Instruction::Sub}, I.getOpcode()) ||
         (!IsLong && I.getOpcode() == Instruction::Mul);
}

/// What a pack of statements like \p Model reads for \p I.
Column operandsOf(Instruction &I, const Instruction &Model) {
  if (const auto *Phi = dyn_cast<PHINode>(&Model))
    return map_to_vector<4>(Phi->blocks(), [&](BasicBlock *From) {
      return cast<PHINode>(I).getIncomingValueForBlock(From);
    });
  const unsigned Count = isa<BinaryOperator>(I) || isRotation(&I) ? 2
                         : isa<LoadInst>(I)                       ? 0
                                                                  : 1;
  return Column(I.value_op_begin(), I.value_op_begin() + Count);
}

class Grouper {
public:
  Grouper(const Web &Words, unsigned Lanes, const PassContext &Context);

  Packs run();

private:
  struct Facts {
    /// In the web, from 1.
    unsigned Place = 0;
    /// The most steps that lead to it within its block.
    unsigned Depth = 0;
    /// Its operands, or those of the associative chain that it ends.
    Column Terms = {};
    /// Set within such a chain.
    Instruction *Reader = nullptr;
    /// Equal for statements that are alike down to each level.
    std::array<size_t, LookAhead> Shapes = {};
    std::optional<size_t> Pack = {};
  };
  const Facts &of(const Value *V) const {
    static const Facts Outside;
    const auto Found = Known.find(V);
    return Found == Known.end() ? Outside : Found->second;
  }

  unsigned likeness(Value *First, Value *Second) const;
  bool sortByAddress(Column &Accesses, Instruction &Last) const;
  std::optional<Pack> packOf(Column Members) const;
  void grow(const Column &Seed);
  void orderLanes();

  const Web &Words;
  unsigned Lanes;
  const PassContext &Context;
  DenseMap<const Value *, Facts> Known;
  Packs All;
};

Grouper::Grouper(const Web &Words, unsigned Lanes, const PassContext &Context)
    : Words(Words), Lanes(Lanes), Context(Context) {
  for (const auto [Index, I] : enumerate(Words)) {
    Facts New{.Place = unsigned(Index + 1)};
    // LLVM associates each statement in its own way.
    for (Value *Operand : operandsOf(*I, *I)) {
      auto *Source = dyn_cast<Instruction>(Operand);
      if (Lanes > 1 && I->isAssociative() && Words.contains(Source) &&
          Source->hasOneUse() && kindOf(*Source) == kindOf(*I) &&
          of(Source).Terms.size() < MostOperands) {
        append_range(New.Terms, of(Source).Terms);
        Known[Source].Reader = I;
      } else {
        New.Terms.push_back(Operand);
      }
    }
    for (const Value *Term : New.Terms)
      if (!isa<PHINode>(I) && of(Term).Place != 0 &&
          cast<Instruction>(Term)->getParent() == I->getParent())
        New.Depth = std::max(New.Depth, of(Term).Depth + 1);
    if (Lanes > 1 && I->isAssociative())
      stable_sort(New.Terms, [&](const Value *Left, const Value *Right) {
        return std::pair(of(Left).Depth, of(Left).Place) >
               std::pair(of(Right).Depth, of(Right).Place);
      });
    New.Shapes[0] = hash_value(kindOf(*I));
    Known[I] = std::move(New);
  }
  for (const unsigned Level : seq(1U, LookAhead))
    for (Instruction *I : Words) {
      size_t Sum = 0;
      for (const Value *Term : of(I).Terms)
        Sum += of(Term).Shapes[Level - 1];
      if (auto *Load = dyn_cast<LoadInst>(I))
        Sum = hash_value(getUnderlyingObject(Load->getPointerOperand()));
      Known[I].Shapes[Level] = hash_combine(of(I).Shapes[0], Sum);
    }
}

/// Higher if the two are more likely to share a register.
unsigned Grouper::likeness(Value *First, Value *Second) const {
  const Facts &One = of(First);
  const Facts &Other = of(Second);
  if (First == Second || (One.Pack && One.Pack == Other.Pack))
    return 2 * LookAhead;
  return count_if(seq(LookAhead),
                  [&](unsigned Level) {
                    return One.Shapes[Level] == Other.Shapes[Level];
                  }) +
         (First->getValueID() == Second->getValueID() &&
          One.Depth == Other.Depth);
}

/// Checks condition 2.
bool Grouper::sortByAddress(Column &Accesses, Instruction &Last) const {
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const auto AddressOf = [&](Value *Access) {
    return Evolution.getSCEV(getLoadStorePointerOperand(Access));
  };
  std::map<int64_t, Value *> Places;
  for (Value *Access : Accesses) {
    auto &I = *cast<Instruction>(Access);
    const auto Offset =
        constantDistance(AddressOf(&Last), AddressOf(&I), Evolution);
    const auto Crossed = make_range(I.getIterator(), Last.getIterator());
    // A store may reuse the memory for another type.
    MemoryLocation Place = MemoryLocation::get(&I);
    Place.AATags.TBAA = Place.AATags.TBAAStruct = nullptr;
    const auto Blocks = [&](Instruction &Other) {
      const ModRefInfo Effect =
          Context.get<AAManager>().getModRefInfo(&Other, Place);
      return !is_contained(Accesses, &Other) &&
             (isa<LoadInst>(I)
                  ? isModSet(Effect)
                  : isModOrRefSet(Effect) ||
                        !isGuaranteedToTransferExecutionToSuccessor(&Other));
    };
    if (!Offset || !hasNItemsOrLess(Crossed, Reach) || any_of(Crossed, Blocks))
      return false;
    Places[*Offset] = Access;
  }
  for (const int64_t Lane : seq<int64_t>(Lanes))
    if (!Places.contains(Places.begin()->first + Lane * (bitsOf(Last) / 8)))
      return false;
  copy(make_second_range(Places), Accesses.begin());
  return true;
}

std::optional<Pack> Grouper::packOf(Column Members) const {
  if (any_of(Members, [&](Value *V) {
        return of(V).Place == 0 || of(V).Reader || count(Members, V) > 1;
      }))
    return std::nullopt;
  auto &Model = *cast<Instruction>(*max_element(
      Members, [&](Value *A, Value *B) { return of(A).Place < of(B).Place; }));
  const auto IsLike = [&](Value *V) {
    return !of(V).Pack && kindOf(*cast<Instruction>(V)) == kindOf(Model);
  };
  // Condition 1.
  const auto Passed = filter_to_vector(Members, std::not_fn(IsLike));
  if (!IsLike(&Model) ||
      any_of(Passed,
             [&](Value *V) {
               return !Model.isAssociative() ||
                      of(V).Shapes[0] != of(of(&Model).Terms[0]).Shapes[0];
             }) ||
      (isa<LoadInst, StoreInst>(Model) && !sortByAddress(Members, Model)))
    return std::nullopt;

  Pack Made{&Model, Members, {}};
  const auto TermsOf = [&](Value *V) {
    return !IsLike(V)              ? Column{V}
           : Model.isAssociative() ? of(V).Terms
                                   : operandsOf(*cast<Instruction>(V), Model);
  };
  auto Terms = map_to_vector(Members, TermsOf);
  const Column Longest = *max_element(
      Terms, [](Column &A, Column &B) { return A.size() < B.size(); });
  Made.Operands.assign(
      Longest.size(),
      Column(Lanes,
             ConstantExpr::getBinOpIdentity(
                 Model.isAssociative() ? Model.getOpcode() : Instruction::Add,
                 IntegerType::get(Model.getContext(), bitsOf(Model)))));
  for (const auto [Lane, Mine] : enumerate(Terms)) {
    auto Free = to_vector(seq(Longest.size()));
    for (Value *Term : Mine) {
      auto *Best = max_element(Free, [&](size_t Left, size_t Right) {
        return Model.isAssociative() &&
               likeness(Term, Longest[Left]) < likeness(Term, Longest[Right]);
      });
      Made.Operands[*Best][Lane] = Term;
      Free.erase(Best);
    }
  }
  return Made;
}

void Grouper::grow(const Column &Seed) {
  for (SmallVector<Column> Open{Seed}; !Open.empty();) {
    const auto Made = packOf(Open.pop_back_val());
    if (!Made)
      continue;
    for (const auto [Lane, Member] : enumerate(Made->Lanes))
      if (Made->computes(Lane))
        Known[Member].Pack = All.size();
    append_range(Open, Made->Operands);
    All.push_back(*Made);
  }
}

/// The second turn carries the orders and times around loops.
void Grouper::orderLanes() {
  DenseMap<const Value *, std::pair<unsigned, unsigned>> Arrivals;
  const auto TimeOf = [&](const Column &In) {
    unsigned Time = 0;
    for (const Value *Word : In)
      Time = std::max(Time, Arrivals.lookup(Word).first);
    return Time;
  };
  const auto IsEarlier = [&](const Column &Left, const Column &Right) {
    return TimeOf(Left) < TimeOf(Right);
  };
  for ([[maybe_unused]] const int Turn : {1, 2})
    for (Pack &Each : All) {
      if (Each.Model->isAssociative())
        stable_sort(Each.Operands, IsEarlier);
      const Column Latest = Each.Operands.empty()
                                ? Each.Lanes
                                : *max_element(Each.Operands, IsEarlier);
      // Failing that, the order of the source, which makes rotations of them.
      const bool IsPacked = all_of(Latest, [&](const Value *Word) {
        return Arrivals.contains(Word) && of(Word).Pack == of(Latest[0]).Pack;
      });
      auto Order = to_vector(seq(Lanes));
      if (!isa<LoadInst, StoreInst>(Each.Model))
        stable_sort(Order, [&](unsigned Left, unsigned Right) {
          return IsPacked
                     ? Arrivals[Latest[Left]].second <
                           Arrivals[Latest[Right]].second
                     : of(Each.Lanes[Left]).Place < of(Each.Lanes[Right]).Place;
        });
      Each.forEachColumn([&](Column &In) {
        In = map_to_vector<4>(Order, [&](unsigned Lane) { return In[Lane]; });
      });
      const unsigned Time = TimeOf(Latest) + 1;
      for (const auto [Lane, Word] : enumerate(Each.Lanes))
        Arrivals[Word] = {Time, Lane};
    }
}

Packs Grouper::run() {
  // Seeds with one key wait for each other.
  DenseMap<size_t, Column> Waiting;
  const auto Offer = [&](Instruction *I, size_t Key) {
    Column &Like = Waiting[Key];
    erase_if(Like, [&](Value *V) { return of(V).Pack.has_value(); });
    if (!of(I).Pack && !of(I).Reader)
      Like.push_back(I);
    if (Like.size() == Lanes)
      grow(std::exchange(Like, {}));
  };
  const auto Rotations = filter_to_vector(Words, isRotation);
  if (Lanes > 1) {
    for (Instruction *I : reverse(Rotations))
      Offer(I, hash_combine(of(I).Shapes[1], of(I).Depth));
    double Majority = 0;
    for (const Instruction *I : Rotations)
      Majority += (of(I).Pack ? 1 : -1) * runsOf(*I->getParent(), Context);
    if (Majority <= 0)
      return {};
  }
  for (Instruction *I : Words) {
    // The first values of a phi seldom come from one pack.
    size_t Sources = 0;
    for (const Value *Term : of(I).Terms)
      if (const auto Source = of(Term).Pack)
        Sources = isa<PHINode>(I)
                      ? std::max<size_t>(Sources, of(All[*Source].Model).Place)
                      : Sources + hash_value(*Source);
    if (Sources != 0)
      Offer(I, hash_combine(of(I).Shapes[0], Sources));
  }
  const auto IsBefore = [&](const Pack &Left, const Pack &Right) {
    return of(Left.Model).Place < of(Right.Model).Place;
  };
  sort(All, IsBefore);
  orderLanes();

  Packs Registers;
  const unsigned Bits = bitsOf(*Words[0]);
  const unsigned Fit = std::min(Lanes, QuadBits / Bits);
  for (const Pack &Each : All)
    for (unsigned First = 0; First < Lanes; First += Fit) {
      const auto Part = [&](const Column &Whole) {
        return Column(ArrayRef(Whole).slice(First, Fit));
      };
      Registers.push_back({Each.Model, Part(Each.Lanes),
                           map_to_vector<2>(Each.Operands, Part)});
    }
  for (Instruction *I : Words) {
    const Instruction *End = I;
    while (of(End).Reader)
      End = of(End).Reader;
    if (Bits == DoubleBits && !of(End).Pack)
      Registers.push_back(
          {I, Column{I}, map_to_vector<2>(operandsOf(*I, *I), [](Value *V) {
             return Column{V};
           })});
  }
  stable_sort(Registers, IsBefore);
  return Registers;
}

} // namespace

SmallVector<Web, 0> websOf(Function &F, unsigned Fewest) {
  Web All;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    for (Instruction &I : *Block)
      if (suitsNeon(I))
        All.insert(&I);
  if (none_of(All, [](const Instruction *I) {
        return bitsOf(*I) == DoubleBits || isRotation(I);
      }))
    return {};
  EquivalenceClasses<Instruction *> Linked;
  std::map<decltype(kindOf(*All[0])), Instruction *> Rotations;
  for (Instruction *I : All) {
    Linked.insert(I);
    // Columns may never meet.
    if (isRotation(I))
      Linked.unionSets(I, Rotations.try_emplace(kindOf(*I), I).first->second);
    for (Value *Operand : I->operand_values())
      if (auto *Source = dyn_cast<Instruction>(Operand); All.contains(Source))
        Linked.unionSets(I, Source);
  }
  MapVector<Instruction *, Web> Webs;
  for (Instruction *I : All)
    Webs[Linked.getLeaderValue(I)].insert(I);
  return filter_to_vector<0>(make_second_range(Webs), [&](const Web &Words) {
    return Words.size() >= Fewest &&
           (bitsOf(*Words[0]) == DoubleBits || any_of(Words, isRotation));
  });
}

Packs packWords(const Web &Words, unsigned Lanes, const PassContext &Context) {
  if (Lanes == 1 && bitsOf(*Words[0]) < DoubleBits)
    return {};
  return Grouper(Words, Lanes, Context).run();
}

} // namespace cortune::words
