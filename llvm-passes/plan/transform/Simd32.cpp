#include "plan/transform/Simd32.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr unsigned WordBits = 32;
constexpr unsigned HalfBits = 16;
constexpr unsigned ByteBits = 8;

/// An instruction with its sources in the order of the assembly.
struct Spelling {
  std::string Name;
  SmallVector<Value *, 4> In = {};
  /// Of the last source: "lsl", "asr" or "ror".
  std::string Shift = {};
  unsigned Count = 0;
};

const InlineAsm *assemblyOf(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  return Call ? dyn_cast<InlineAsm>(Call->getCalledOperand()) : nullptr;
}

/// The values of `$0`, `$1` and so on. That of the result is its tied input.
std::optional<SmallVector<Value *>> operandsOf(CallInst &Call) {
  SmallVector<Value *> Numbered;
  unsigned Argument = 0;
  for (const InlineAsm::ConstraintInfo &Each :
       assemblyOf(Call)->ParseConstraints()) {
    if (Each.isIndirect ||
        (Each.Type == InlineAsm::isClobber && Each.Codes[0] != "{cc}"))
      return std::nullopt;
    if (Each.Type == InlineAsm::isClobber)
      continue;
    Numbered.push_back(Each.Type == InlineAsm::isInput
                           ? Call.getArgOperand(Argument++)
                           : nullptr);
    if (Each.Codes[0] == "0")
      Numbered[0] = Numbered.back();
  }
  return Numbered;
}

std::optional<Spelling> parse(CallInst &Call) {
  const std::optional<SmallVector<Value *>> Numbered = operandsOf(Call);
  const std::string Text = assemblyOf(Call)->getAsmString().trim().lower();
  const auto [Name, Rest] = getToken(Text);
  SmallVector<StringRef> Words;
  SplitString(Rest, Words, ", \t");
  if (!Numbered || Words.size() < 2 || Words[0] != "$0")
    return std::nullopt;
  Spelling Found{Name.str()};
  for (StringRef Word : drop_begin(Words)) {
    unsigned Number = 0;
    Value *Operand = nullptr;
    Word.consume_front("#");
    if (is_contained({"lsl", "asr", "ror"}, Word) && Found.Shift.empty()) {
      Found.Shift = Word;
      continue;
    }
    const bool IsOperand = Word.consume_front("$");
    if (Word.getAsInteger(0, Number))
      return std::nullopt;
    if (!IsOperand)
      Operand = ConstantInt::get(Call.getType(), Number);
    else if (Number < Numbered->size())
      Operand = (*Numbered)[Number];
    if (!Operand || !Operand->getType()->isIntegerTy(WordBits))
      return std::nullopt;
    if (Found.Shift.empty())
      Found.In.push_back(Operand);
    else if (const auto *Count = dyn_cast<ConstantInt>(Operand);
             Count && Count->getValue().ult(WordBits))
      Found.Count = Count->getZExtValue();
    else
      return std::nullopt;
  }
  return Found;
}

std::optional<Spelling> spellingOf(Instruction &I) {
  auto *Call = dyn_cast<CallInst>(&I);
  if (Call && Call->isInlineAsm() && I.getType()->isIntegerTy(WordBits))
    return parse(*Call);
  const auto *Known = dyn_cast<IntrinsicInst>(&I);
  StringRef Name = Known ? Intrinsic::getBaseName(Known->getIntrinsicID()) : "";
  if (!Name.consume_front("llvm.arm."))
    return std::nullopt;
  Spelling Found{Name.str(), SmallVector<Value *, 4>(Call->args())};
  if (Name.contains("sat"))
    std::swap(Found.In[0], Found.In[1]);
  return Found;
}

/// Emits one family of instructions. Parts are those of its pattern.
struct Speller {
  Value *field(Value *Word, unsigned Index, unsigned Bits, bool Signed) {
    return Builder.CreateIntCast(
        Builder.CreateTrunc(Builder.CreateLShr(Word, uint64_t(Index) * Bits),
                            Builder.getIntNTy(Bits)),
        Builder.getInt32Ty(), Signed);
  }
  Value *half(Value *Word, bool Top) {
    return field(Word, Top, HalfBits, true);
  }
  Value *wide(Value *Word) {
    return Builder.CreateSExt(Word, Builder.getInt64Ty());
  }

  Value *packed(unsigned Bits, function_ref<Value *(unsigned)> Field) {
    Value *Word = Builder.getInt32(0);
    for (unsigned Index = 0; Index < WordBits / Bits; ++Index)
      Word = Builder.CreateOr(
          Builder.CreateShl(field(Field(Index), 0, Bits, false),
                            uint64_t(Index) * Bits),
          Word);
    return Word;
  }

  Value *saturated(Value *V, unsigned Bits, bool Signed) {
    const auto Limit = [&](Intrinsic::ID How, int64_t To) {
      V = Builder.CreateBinaryIntrinsic(
          How, V, ConstantInt::getSigned(V->getType(), To));
    };
    const int64_t Most = (int64_t(1) << (Bits - Signed)) - 1;
    Limit(Intrinsic::smax, Signed ? -Most - 1 : 0);
    Limit(Intrinsic::smin, Most);
    return V;
  }

  Value *parallel() {
    const bool Signed = !Parts[1].starts_with("u");
    const bool Exchanges = Parts[2].ends_with("x");
    const unsigned Bits = Parts[2].ends_with("8") ? ByteBits : HalfBits;
    return packed(Bits, [&](unsigned Index) {
      Value *A = field(In[0], Index, Bits, Signed);
      Value *B = field(In[1], Exchanges ? 1 - Index : Index, Bits, Signed);
      const bool Adds = Parts[2].starts_with("a") != (Exchanges && Index == 0);
      Value *Result = Adds ? Builder.CreateAdd(A, B) : Builder.CreateSub(A, B);
      if (Parts[1].ends_with("h"))
        return Builder.CreateAShr(Result, 1);
      return Parts[1].ends_with("q") ? saturated(Result, Bits, Signed) : Result;
    });
  }

  Value *dualProduct() {
    const bool Exchanges = !Parts[3].empty();
    Value *Low = Builder.CreateMul(half(In[0], false), half(In[1], Exchanges));
    Value *High = Builder.CreateMul(half(In[0], true), half(In[1], !Exchanges));
    Value *Total = In.size() > 2 ? In[2] : Builder.getInt32(0);
    Total = Builder.CreateAdd(Builder.CreateSExt(Low, Total->getType()), Total);
    High = Builder.CreateSExt(High, Total->getType());
    return Parts[1] == "a" ? Builder.CreateAdd(Total, High)
                           : Builder.CreateSub(Total, High);
  }

  Value *accumulated(Value *Product) {
    Product = Builder.CreateTrunc(Product, Builder.getInt32Ty());
    return In.size() > 2 ? Builder.CreateAdd(Product, In[2]) : Product;
  }

  Value *halfProduct() {
    Value *B = half(In[1], Parts[3] == "t");
    return accumulated(
        Parts[2] == "w" ? Builder.CreateAShr(
                              Builder.CreateMul(wide(In[0]), wide(B)), HalfBits)
                        : Builder.CreateMul(half(In[0], Parts[2] == "t"), B));
  }

  Value *highProduct() {
    const uint64_t Rounding =
        Parts[2].empty() ? 0 : uint64_t(1) << (WordBits - 1);
    return accumulated(Builder.CreateAShr(
        Builder.CreateAdd(Builder.CreateMul(wide(In[0]), wide(In[1])),
                          Builder.getInt64(Rounding)),
        WordBits));
  }

  Value *extension() {
    return packed(HalfBits, [&](unsigned Index) {
      Value *Byte = field(In.back(), 2 * Index, ByteBits, Parts[1] == "s");
      return In.size() == 1 ? Byte
                            : Builder.CreateAdd(
                                  field(In[0], Index, HalfBits, false), Byte);
    });
  }

  Value *saturation() {
    const unsigned Bits = cast<ConstantInt>(In[0])->getZExtValue();
    if (Parts[2].empty())
      return saturated(In[1], Bits, Parts[1] == "s");
    return packed(HalfBits, [&](unsigned Index) {
      return saturated(half(In[1], Index), Bits, Parts[1] == "s");
    });
  }

  Value *saturatingSum() {
    return Builder.CreateBinaryIntrinsic(
        Parts[1] == "add" ? Intrinsic::sadd_sat : Intrinsic::ssub_sat, In[0],
        In[1]);
  }

  Value *distances() {
    Value *Total = accumulated(Builder.getInt32(0));
    for (unsigned Index = 0; Index < WordBits / ByteBits; ++Index)
      Total = Builder.CreateAdd(
          Total, Builder.CreateBinaryIntrinsic(
                     Intrinsic::abs,
                     Builder.CreateSub(field(In[0], Index, ByteBits, false),
                                       field(In[1], Index, ByteBits, false)),
                     Builder.getFalse()));
    return Total;
  }

  Value *halves() {
    return packed(HalfBits, [&](unsigned Index) {
      return half(In[Parts[1] == "bt" ? Index : 1 - Index], Index);
    });
  }

  IRBuilder<> Builder;
  SmallVector<StringRef> Parts;
  ArrayRef<Value *> In;
};

struct Family {
  StringLiteral Pattern;
  unsigned Sources;
  Value *(Speller::*Emit)();
};

constexpr Family Families[] = {
    {"^(s|q|sh|u|uq|uh)(add8|sub8|add16|sub16|asx|sax)$", 2,
     &Speller::parallel},
    {"^smu(a|s)()d(x?)$", 2, &Speller::dualProduct},
    {"^sml(a|s)(l?)d(x?)$", 3, &Speller::dualProduct},
    {"^sm(ul)([btw])([bt])$", 2, &Speller::halfProduct},
    {"^sm(la)([btw])([bt])$", 3, &Speller::halfProduct},
    {"^smm(ul)(r?)$", 2, &Speller::highProduct},
    {"^smm(la)(r?)$", 3, &Speller::highProduct},
    {"^([su])xtb16$", 1, &Speller::extension},
    {"^([su])xtab16$", 2, &Speller::extension},
    {"^([su])sat(16)?$", 2, &Speller::saturation},
    {"^q(add|sub)$", 2, &Speller::saturatingSum},
    {"^usad8$", 2, &Speller::distances},
    {"^usada8$", 3, &Speller::distances},
    {"^pkh(bt|tb)$", 2, &Speller::halves},
};

const Family *familyOf(const Spelling &Found,
                       SmallVectorImpl<StringRef> &Parts) {
  const auto *Match = find_if(Families, [&](const Family &Each) {
    return Each.Sources == Found.In.size() &&
           Regex(Each.Pattern).match(Found.Name, &Parts);
  });
  if (Match == std::end(Families))
    return nullptr;
  const auto *Bits = dyn_cast<ConstantInt>(Found.In[0]);
  return Match->Emit != &Speller::saturation ||
                 (Bits && !Bits->isZero() && Bits->getValue().ult(WordBits))
             ? Match
             : nullptr;
}

/// These instructions also set the flags Q and GE.
bool readsFlags(const Instruction &I) {
  if (const InlineAsm *Assembly = assemblyOf(I))
    return Assembly->getAsmString().contains_insensitive("sel") ||
           Assembly->getAsmString().contains_insensitive("psr");
  const auto *Known = dyn_cast<IntrinsicInst>(&I);
  return Known && is_contained({"llvm.arm.sel", "llvm.read_register",
                                "llvm.read_volatile_register"},
                               Intrinsic::getBaseName(Known->getIntrinsicID()));
}

} // namespace

bool isSimd32(Instruction &I) {
  const std::optional<Spelling> Found = spellingOf(I);
  SmallVector<StringRef> Parts;
  return Found && familyOf(*Found, Parts) &&
         none_of(instructions(*I.getFunction()), readsFlags);
}

void replaceSimd32(CallInst &Call) {
  Spelling Found = spellingOf(Call).value_or(Spelling());
  Speller Code{IRBuilder<>(&Call), {}, Found.In};
  Value *&Last = Found.In.back();
  Value *Count = Code.Builder.getInt32(Found.Count);
  if (Found.Shift == "ror")
    Last = Code.Builder.CreateIntrinsic(Last->getType(), Intrinsic::fshr,
                                        {Last, Last, Count});
  else if (!Found.Shift.empty())
    Last = Code.Builder.CreateBinOp(Found.Shift == "lsl" ? Instruction::Shl
                                                         : Instruction::AShr,
                                    Last, Count);
  Call.replaceAllUsesWith((Code.*familyOf(Found, Code.Parts)->Emit)());
  Call.eraseFromParent();
}

} // namespace cortune::plan
