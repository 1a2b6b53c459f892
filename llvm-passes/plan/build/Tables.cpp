// Loads from tables: as arithmetic if the contents have a closed form, from
// registers if they are few, and otherwise lane by lane.

#include "plan/build/Translator.h"

#include "plan/ir/graph/Spellings.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// Two vtbl instructions of four registers each.
constexpr int64_t MostBytesHeld = 64;
constexpr int64_t MostEntriesRead = 4096;
/// Each takes a comparison or two.
constexpr unsigned MostPieces = 8;

/// The entries of a constant table from byte \p Low up to \p High, with only
/// the bits that the user of \p Load keeps. Empty if they are not known.
SmallVector<Wide> entriesOf(Instruction &Load, Value &Base, int64_t Low,
                            int64_t High) {
  auto *Table = dyn_cast<GlobalVariable>(&Base);
  const unsigned Bytes = bitsOf(&Load) / 8;
  if (!Table || !Table->isConstant() || !Table->hasDefinitiveInitializer() ||
      !Load.getType()->isIntegerTy() || High - Low > MostEntriesRead * Bytes)
    return {};
  uint64_t Kept = UINT64_MAX;
  using namespace PatternMatch;
  if (Load.hasOneUse())
    match(Load.user_back(), m_And(m_Value(), m_ConstantInt(Kept)));
  SmallVector<Wide> Entries;
  for (int64_t Offset = Low; Offset + Bytes <= High; Offset += Bytes) {
    const auto *Entry = dyn_cast_or_null<ConstantInt>(ConstantFoldLoadFromConst(
        Table->getInitializer(), Load.getType(), APInt(WordBits, Offset),
        Load.getDataLayout()));
    if (!Entry)
      return {};
    Entries.push_back(Entry->getZExtValue() & Kept);
  }
  return Entries;
}

/// Null unless \p Entries rise by one between two level stretches.
Node *asClamp(Graph &G, Node *Index, ArrayRef<Wide> Entries, unsigned Bits) {
  for (const bool Signed : {false, true}) {
    const IntType Type{Bits, Signed};
    const Interval Limits{Type.wrap(Entries.front()),
                          Type.wrap(Entries.back())};
    const Wide Level =
        find_if(Entries, [&](Wide E) { return E != Entries.front(); }) -
        Entries.begin();
    const Wide Shift = Limits.Lo - (Level - 1);
    if (Limits.Lo < Limits.Hi &&
        all_of(
            enumerate(Entries),
            [&](const auto &Entry) {
              return Type.wrap(Entry.value()) ==
                     std::clamp(Wide(Entry.index()) + Shift, Limits.Lo,
                                Limits.Hi);
            }))
      return G.clamp(G.add(Index, Shift), Limits);
  }
  return nullptr;
}

/// Null unless \p Entries, less \p Slope times their index, are a few level
/// stretches: a character class, or a map of letters to one case.
Node *asPieces(Graph &G, Node *Index, ArrayRef<Wide> Entries, unsigned Bits,
               Wide Slope) {
  std::map<Wide, SmallVector<Wide>> Places;
  unsigned Pieces = 0;
  for (const auto &[Place, Entry] : enumerate(Entries)) {
    SmallVector<Wide> &Same =
        Places[(Entry - Slope * Wide(Place)) & lowMask(Bits)];
    Pieces += Same.empty() || Same.back() + 1 != Wide(Place);
    Same.push_back(Place);
  }
  if (Pieces > 2 * MostPieces + 1 || Places.size() > MostPieces / 2)
    return nullptr;
  const Wide Usual = max_element(Places, [](const auto &A, const auto &B) {
                       return A.second.size() < B.second.size();
                     })->first;
  Node *Level = G.constant(Usual);
  for (const auto &[Other, Where] : Places)
    if (Other != Usual)
      Level = G.select(isAmong(G, Index, Where), G.constant(Other), Level);
  return G.add(Level, G.mul(Index, Slope));
}

/// Null unless \p Entries count the ones of their index, reverse them, or
/// follow its length.
Node *asBitCount(Graph &G, Node *Index, ArrayRef<Wide> Entries, unsigned Bits) {
  const auto Are = [&](auto Formula) {
    return all_of(enumerate(Entries), [&](const auto &Entry) {
      return ((Entry.value() - Formula(Entry.index())) & lowMask(Bits)) == 0;
    });
  };
  const auto Count = [&](Op Kind, unsigned Width) {
    return G.make({.Kind = Kind,
                   .Operands = {Index},
                   .Bits = Width,
                   .Range = {0, Width}});
  };
  const unsigned Width = Index->Range.laneType().Bits;
  if (Are([](size_t Place) { return Wide(popcount(Place)); }))
    return Count(Op::CountOnes, Width);
  if (Entries.size() == 1U << NarrowestLane &&
      Are([](size_t Place) { return llvm::reverseBits(uint8_t(Place)); }))
    return reverseBits(G, Index, NarrowestLane);
  const Wide Longest = bit_width(Entries.size() - 1);
  if (Are([&](size_t Place) {
        return Entries.back() + Longest - bit_width(Place);
      }))
    return G.add(Count(Op::LeadingZeros, Width),
                 Entries.back() + Longest - Width);
  // A logarithm has no value for 0, so that entry may be anything.
  const Wide Bias = Entries.back() - Longest;
  if (!Are([&](size_t Place) {
        return Place == 0 ? Entries[0]
                          : std::max(Bias + bit_width(Place), Entries[1]);
      }))
    return nullptr;
  Node *Length =
      G.max(G.sub(G.constant(Bias + Width), Count(Op::LeadingZeros, Width)),
            G.constant(std::min(Entries[0], Entries[1])));
  if (Entries[0] == Entries[1] ||
      (Entries[0] == Bias && Entries[1] == Bias + 1))
    return Length;
  return G.select(G.less(Index, G.constant(1)), G.constant(Entries[0]),
                  G.max(Length, G.constant(Entries[1])));
}

Node *closedForm(Graph &G, Node *Index, ArrayRef<Wide> Entries, unsigned Bits) {
  if (Node *Clamp = asClamp(G, Index, Entries, Bits))
    return Clamp;
  // Two registers are as quick as any comparison.
  if (Entries.size() * Bits / 8 <= MostBytesHeld / 2)
    return nullptr;
  Index = G.wrap(
      Index, {Interval{0, Wide(Entries.size()) - 1}.laneType().Bits, false});
  if (Node *Count = asBitCount(G, Index, Entries, Bits))
    return Count;
  Node *Level = asPieces(G, Index, Entries, Bits, 0);
  return Level ? Level : asPieces(G, Index, Entries, Bits, 1);
}

/// True within what a reference of C++ or Rust vouches for.
bool isReadable(const Instruction &At, const Value &Base, int64_t Low,
                int64_t Length) {
  bool MayBeNull = false;
  bool MayBeFreed = false;
  const uint64_t Bytes = Base.getPointerDereferenceableBytes(
      At.getDataLayout(), MayBeNull, MayBeFreed);
  return !MayBeNull && isa<Argument>(Base) &&
         At.getFunction()->doesNotFreeMemory() && Low >= 0 &&
         uint64_t(Low + Length) <= Bytes;
}

} // namespace

/// True if some lane may load where the source does not. A search reads ahead,
/// and a flushed float or a detour that was not taken gives another \p Offset.
bool Translator::mayStray(Instruction &I, Node *Offset) const {
  const auto HasFloats = [](const BasicBlock *Block) {
    return any_of(*Block, IsaPred<FPMathOperator, FPToSIInst, FPToUIInst>);
  };
  const auto IsDoubtful = [&](const Node *Part) {
    return Part->isFloatOperation() || N.has(Departure::Kind::Doubted) ||
           (Part->is(Op::Phi) && any_of(N.Blocks, HasFloats));
  };
  return !N.Reaching.lookup(I.getParent()).all() || K.Exit ||
         (Offset && any_of(reachableFrom(Offset), IsDoubtful));
}

/// Two neighbouring entries, as an interpolation reads them, take one lane.
Node *Translator::tableLoad(Instruction &I, const TableLoad &Entry) {
  const unsigned Bits = bitsOf(&I);
  Node *Alone = entryAt(I, Entry, Bits);
  if (!Alone->is(Op::Gather) || Bits == WordBits ||
      forbidsMisalignment(*I.getFunction()) || mayStray(I, (*Alone)[0]))
    return Alone;
  for (Instruction &Other : *I.getParent()) {
    const auto Found = Memory.Tables.find(&Other);
    if (Found == Memory.Tables.end() || Found->second.Base != Entry.Base ||
        Found->second.Terms != Entry.Terms || Other.getType() != I.getType() ||
        std::abs(Found->second.Offset - Entry.Offset) != Bits / 8)
      continue;
    const bool IsFirst = Entry.Offset < Found->second.Offset;
    Node *Both = IsFirst ? entryAt(I, Entry, 2 * Bits)
                         : entryAt(Other, Found->second, 2 * Bits);
    return IsFirst ? Both : G.shr(Both, Bits);
  }
  return Alone;
}

Node *Translator::entryAt(Instruction &I, const TableLoad &Entry,
                          unsigned Bits) {
  const int64_t Bytes = Bits / 8;
  Node *Offset = G.constant(Entry.Offset);
  for (const auto &[Index, Scale] : Entry.Terms)
    Offset = G.add(Offset, G.mul(number(Index, /*Signed=*/true), Scale));
  Offset = G.wrap(Offset, {WordBits, true});
  // The source stays within these. Other lanes may not.
  const Reference &Extent = Memory.find(I).second;
  const Interval Used =
      Offset->Range.meet({Extent.Offset, Extent.end() - bitsOf(&I) / 8});
  if (Used.Lo > Used.Hi)
    return G.constant(0);
  const auto Low = int64_t(Used.Lo);
  const auto Length = int64_t(Used.Hi - Used.Lo) + Bytes;
  Offset = G.add(Offset, -Low);

  if (Bits == bitsOf(&I) && trailingZeros(Offset->Ones) >= Log2_64(Bytes))
    if (const SmallVector<Wide> Entries =
            entriesOf(I, *Entry.Base, Low, Low + Length);
        !Entries.empty())
      if (Node *Formula =
              closedForm(G, G.shr(Offset, Log2_64(Bytes)), Entries, Bits))
        return Formula;

  const bool IsKnown = sizeOfObject(*Entry.Base).has_value();
  const bool IsHeld = Length <= MostBytesHeld;
  const bool MayStray = mayStray(I, IsHeld ? nullptr : Offset);
  if (MayStray && !IsKnown &&
      (IsHeld || !isReadable(I, *Entry.Base, Low, Length)))
    return fail(Reason::IrregularAddress,
                "an address does not move in equal steps, and might fault in "
                "some lanes");
  Node Draft{.Kind = IsHeld ? Op::Lookup : Op::Gather,
             .Operands = {Offset},
             .Bits = Bits,
             .Source = &I,
             .From = Entry.Table,
             .Offset = Low,
             .Range = Interval::of({Bits, false}),
             .Scope = &N.Root,
             .Varying = true};
  if (IsHeld)
    Draft.Operands.push_back(G.constant(Length));
  else if (MayStray)
    Draft.Operands[0] = G.clamp(Offset, {0, Length - Bytes});
  Node *Found = G.make(std::move(Draft));
  if (IsHeld && !IsKnown)
    K.InPage.insert(Found);
  return Found;
}

} // namespace cortune::plan
