// Sums of products.
//
// A tree of additions, subtractions and constant factors is flattened into
// terms, so that its shape in the source does not matter. Narrow terms enter
// through the long and wide forms: vmull, vmlal, vmlsl, vaddl, vaddw, vshll.

#include "plan/emit/neon/Lowering.h"

#include "llvm/IR/IntrinsicsARM.h"

using namespace llvm;

namespace cortune::plan {
namespace {

struct Term {
  /// In the order in which they are best added up.
  enum class Form : uint8_t { Carried, LongProduct, Full, Half };

  Node *Value;
  bool Negative;
  Form Shape = Form::Full;
};

class Sum {
public:
  Sum(Lowering &L, Node &Root, unsigned Bits)
      : L(L), Ops(L.Ops), Root(Root), Bits(Bits) {
    collect(&Root, /*Negative=*/false);
  }

  Pack emit() {
    sort(Terms, [](const Term &A, const Term &B) {
      return std::tuple(A.Shape, A.Negative, A.Value->Id) <
             std::tuple(B.Shape, B.Negative, B.Value->Id);
    });
    Pack Total = start();
    for (const Term &Next : Terms)
      Total = accumulate(Total, Next);
    Constant &= lowMask(Bits);
    if (Constant == 0)
      return Total;
    return Ops.binary(Instruction::Add, Total,
                      Constant == 1 && !Terms.empty()
                          ? L.hiddenOnes(Bits)
                          : Ops.splat(Constant, Bits));
  }

private:
  /// True if the core can widen one factor, and several products share the
  /// other.
  static bool widensCheaply(Node &Product) {
    return any_of(std::array{0, 1}, [&](int Side) {
      return !Product[Side]->Varying && Product[Side]->Scope &&
             Product[1 - Side]->Uses > 1;
    });
  }

  /// True if \p N is best computed in narrower lanes, and widened as it is
  /// added.
  bool isHalf(Node *N) {
    const bool OnlyMultipliesLong =
        N->is(Op::Mul) && !N->isShl() && N->Uses <= 1 &&
        longProductType(L, *N, Bits) &&
        (!longProductType(L, *N, Bits / 2) || widensCheaply(*N));
    return N->Scope && L.workBits(N, Bits) < Bits && !OnlyMultipliesLong;
  }

  bool isOpen(Node *N) {
    return N == &Root || (N->Uses <= 1 && N->Scope == Root.Scope && !isHalf(N));
  }

  void collect(Node *N, bool Negative) {
    if (N->Uses <= 1)
      N = N->unwrapped(Bits);
    if (N->isConstant()) {
      Constant += (Negative ? -N->value() : N->value()) & lowMask(Bits);
    } else if ((N->is(Op::Add) || N->is(Op::Sub)) && isOpen(N)) {
      collect((*N)[0], Negative);
      collect((*N)[1], Negative != N->is(Op::Sub));
    } else if (N->is(Op::Mul) && isOpen(N)) {
      collectProduct(N, Negative);
    } else {
      const bool IsCarried = N->unwrapped(Bits)->is(Op::Phi);
      Terms.push_back({N, Negative,
                       IsCarried   ? Term::Form::Carried
                       : isHalf(N) ? Term::Form::Half
                                   : Term::Form::Full});
    }
  }

  /// (a + b) * c is two long multiplies if a, b and c are narrow. That beats a
  /// 32-bit multiply, which takes four cycles and needs widened operands.
  bool distribute(Node &N, bool Negative) {
    if (Bits < WordBits || N.isShl() || longProductType(L, N, Bits))
      return false;
    for (const unsigned Side : {0, 1}) {
      Node *Whole = N[Side]->unwrapped(Bits);
      Node *Other = N[1 - Side];
      const IntType Signed{Bits / 2, true};
      Node *First = nullptr;
      Node *Second = nullptr;
      bool Subtracts = Whole->is(Op::Sub);
      if (Whole->fits({Bits / 2, false}) && !Whole->isConstant()) {
        // An unsigned factor beside a signed one is a signed one less its bias.
        First = L.G.add(Whole, Signed.min());
        Second = L.G.constant(Signed.min());
        Subtracts = true;
      } else if (Whole->is(Op::Add) || Subtracts) {
        std::tie(First, Second) = std::pair((*Whole)[0], (*Whole)[1]);
      } else {
        continue;
      }
      const auto IsNarrow = [&](const Node *Part) {
        return L.typeFor(Part, Other).Bits < Bits;
      };
      if (IsNarrow(First) && IsNarrow(Second)) {
        collect(L.G.mul(First, Other), Negative);
        collect(L.G.mul(Second, Other), Negative != Subtracts);
        return true;
      }
    }
    return false;
  }

  void collectProduct(Node *N, bool Negative) {
    // Unsigned lanes multiply by the magnitude of a negative constant.
    if (N->isScaled() && (*N)[1]->value() < 0 &&
        !longProductType(L, *N, Bits)) {
      Node *Flipped = L.G.mul((*N)[0], -(*N)[1]->value());
      if (longProductType(L, *Flipped, Bits) || Flipped->isShl())
        std::tie(N, Negative) = std::pair(Flipped, !Negative);
    }
    if (distribute(*N, Negative))
      return;
    Products.insert(N);
    Terms.push_back({N, Negative,
                     longProductType(L, *N, Bits) ? Term::Form::LongProduct
                                                  : Term::Form::Full});
  }

  Pack longProduct(Node &N, IntType Type) {
    return Ops.call(Type.Signed ? Intrinsic::arm_neon_vmulls
                                : Intrinsic::arm_neon_vmullu,
                    Bits, {L.lower(N[0], Type.Bits), L.lower(N[1], Type.Bits)});
  }

  Pack shifted(Node &N) {
    const unsigned Count = N.shlCount();
    if (Count >= Bits)
      return Ops.splat(0, Bits);
    Node *Source = N[0]->unwrapped(Bits - Count);
    const bool OnlyLowHalf = Count == Bits / 2 && Bits / 2 >= Ops.narrowest() &&
                             L.homeOf(Source) < Bits;
    if (!OnlyLowHalf && !isHalf(N[0]))
      return Ops.shiftLeft(L.lower(Source, Bits), Count);
    return Ops.apply(Bits, {L.lower(N[0], Bits / 2)},
                     [&](ArrayRef<Value *> In, Type *Result) {
                       return Ops.Builder.CreateShl(
                           Ops.extend(In[0], Result, N[0]->Range.isSigned()),
                           Count);
                     });
  }

  /// NEON multiplies no 64-bit lanes: low * low + (cross products << 32).
  Pack product64(Node &N) {
    constexpr unsigned Half = WidestLane / 2;
    const auto High = [&](Node *Factor) {
      return L.lower(L.G.shr(Factor, Half), Half);
    };
    const Pack A = L.lower(N[0], Half);
    const Pack B = L.lower(N[1], Half);
    const Pack Cross = Ops.binary(Instruction::Add,
                                  Ops.binary(Instruction::Mul, A, High(N[1])),
                                  Ops.binary(Instruction::Mul, High(N[0]), B));
    return Ops.binary(Instruction::Add,
                      Ops.shiftLeft(Ops.widen(Cross, false), Half),
                      Ops.call(Intrinsic::arm_neon_vmullu, Bits, {A, B}));
  }

  /// With \p Accumulated, a multiply is free to add itself to the total.
  Pack valueOf(Node *N, bool Accumulated) {
    if (!Products.contains(N))
      return L.lower(N, Bits);
    const std::optional<IntType> Long = longProductType(L, *N, Bits);
    if (N->isShl() && !(Long && Accumulated))
      return shifted(*N);
    if (Long)
      return longProduct(*N, *Long);
    if (Bits == WidestLane)
      return product64(*N);
    return Ops.binary(Instruction::Mul, L.lower((*N)[0], Bits),
                      L.lower((*N)[1], Bits));
  }

  Pack accumulate(const Pack &Total, const Term &Next) {
    const auto Opcode = Next.Negative ? Instruction::Sub : Instruction::Add;
    if (Next.Shape == Term::Form::Half)
      return Ops.binary(Opcode, Total, L.lower(Next.Value, Bits / 2), Bits,
                        Next.Value->Range.isSigned());
    const Pack Addend = valueOf(Next.Value, /*Accumulated=*/true);
    const bool Folds = Next.Shape == Term::Form::LongProduct ||
                       (Products.contains(Next.Value) && !Next.Value->isShl());
    if (!Folds)
      return Ops.binary(Opcode, Total, Addend);
    return Ops.apply(Bits, {Total, Addend}, [&](ArrayRef<Value *> In, Type *) {
      return Ops.Builder.CreateBinOp(Opcode, In[0], In[1]);
    });
  }

  /// vaddl or vsubl takes two narrow terms at once.
  std::optional<Pack> startWithPair() {
    for (Term *A = Terms.begin(); A != Terms.end(); ++A) {
      for (Term *B = A + 1; B != Terms.end(); ++B) {
        const IntType Type = L.typeFor(A->Value, B->Value);
        if (A->Shape != Term::Form::Half || A->Negative || Type.Bits >= Bits)
          continue;
        Pack Pair =
            Ops.binary(B->Negative ? Instruction::Sub : Instruction::Add,
                       L.lower(A->Value, Bits / 2), L.lower(B->Value, Bits / 2),
                       Bits, Type.Signed);
        Terms.erase(B);
        Terms.erase(A);
        return Pair;
      }
    }
    return std::nullopt;
  }

  /// Takes out the terms that open the sum best.
  Pack start() {
    const auto Take = [&](auto IsWanted) -> std::optional<Pack> {
      Term *Found = find_if(Terms, [&](const Term &Candidate) {
        return !Candidate.Negative && IsWanted(Candidate);
      });
      if (Found == Terms.end())
        return std::nullopt;
      Node *Value = Found->Value;
      Terms.erase(Found);
      return valueOf(Value, /*Accumulated=*/false);
    };
    // A term that is there anyway saves the vmull an instruction of its own.
    if (auto First = Take([&](const Term &Candidate) {
          return Candidate.Shape != Term::Form::Half &&
                 !Products.contains(Candidate.Value) &&
                 !Candidate.Value->is(Op::Shr);
        }))
      return *First;
    if (auto First = startWithPair())
      return *First;
    if (auto First = Take([](const Term &Candidate) {
          return Candidate.Shape != Term::Form::Half;
        }))
      return *First;
    if ((Constant & lowMask(Bits)) == 0)
      if (auto First = Take([](const Term &) { return true; }))
        return *First;
    return Ops.splat(std::exchange(Constant, 0), Bits);
  }

  Lowering &L;
  Neon &Ops;
  Node &Root;
  const unsigned Bits;
  SmallVector<Term> Terms;
  SmallPtrSet<Node *, 8> Products;
  Wide Constant = 0;
};

} // namespace

std::optional<IntType> longProductType(const Lowering &L, const Node &N,
                                       unsigned Bits) {
  if (!N.is(Op::Mul))
    return std::nullopt;
  const IntType Type = L.typeFor(N[0], N[1]);
  if (Type.Bits >= Bits)
    return std::nullopt;
  return IntType{Bits / 2, Type.Signed};
}

Pack lowerSum(Lowering &L, Node &N, unsigned Bits) {
  return Sum(L, N, Bits).emit();
}

} // namespace cortune::plan
