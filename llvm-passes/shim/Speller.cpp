#include "shim/Speller.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace cortune {
namespace {

/// Expressions are spelled this many operations deep.
constexpr unsigned Deepest = 6;
constexpr unsigned AddressBits = 32;
/// Stands for a value that a pass made.
constexpr const char *Somewhere = "...";

/// Looks through typedefs and qualifiers.
const DIType *bare(const DIType *Type) {
  while (const auto *Derived = dyn_cast_or_null<DIDerivedType>(Type)) {
    if (is_contained({dwarf::DW_TAG_pointer_type, dwarf::DW_TAG_reference_type,
                      dwarf::DW_TAG_rvalue_reference_type},
                     Derived->getTag()))
      break;
    Type = Derived->getBaseType();
  }
  return Type;
}

int64_t bytesOf(const DIType *Type) {
  return Type ? int64_t(Type->getSizeInBits() / CHAR_BIT) : 0;
}

/// Names such as `_M_start` and `__first` belong to the standard library.
bool isReserved(StringRef Name) {
  return Name.empty() || Name.starts_with("__") || Name.starts_with("_M_");
}

std::string readable(const GlobalValue &Global) {
  std::string Name;
  if (nonMicrosoftDemangle(Global.getName(), Name, true, /*ParseParams=*/false))
    return Name;
  if (const auto *F = dyn_cast<Function>(&Global); F && F->getIntrinsicID()) {
    StringRef Base = Intrinsic::getBaseName(F->getIntrinsicID());
    Base.consume_front("llvm.");
    Base.consume_front("arm.neon.");
    return Base.str();
  }
  return Global.getName().str();
}

std::string spellConstant(const Constant &C) {
  if (const auto *Integer = dyn_cast<ConstantInt>(&C))
    return toString(Integer->getValue(), 10, Integer->getBitWidth() > 1);
  if (const auto *Float = dyn_cast<ConstantFP>(&C)) {
    SmallString<16> Text;
    Float->getValueAPF().toString(Text, /*FormatPrecision=*/6);
    return Text.str().str();
  }
  if (const auto *Global = dyn_cast<GlobalValue>(&C))
    return readable(*Global);
  if (C.isNullValue())
    return "0";
  if (C.getType()->isVectorTy())
    return C.getSplatValue() ? spellConstant(*C.getSplatValue()) : "{...}";
  return "?";
}

std::string grouped(const std::string &Text) {
  // Only a space outside all brackets separates an operator from its operands.
  int Open = 0;
  for (const char C : Text) {
    Open += (C == '(' || C == '[') - (C == ')' || C == ']');
    if (C == ' ' && Open == 0)
      return "(" + Text + ")";
  }
  return Text;
}

/// An offset in bytes, from which subscripts and members are taken in turn.
struct Offset {
  SmallVector<std::pair<std::string, int64_t>> Scaled;
  int64_t Constant = 0;

  /// Takes out the part that counts elements of \p Size bytes.
  std::string subscript(int64_t Size) {
    SmallVector<std::string> Terms;
    erase_if(Scaled, [&](const auto &Term) {
      const auto &[Text, Scale] = Term;
      if (Scale % Size != 0)
        return false;
      Terms.push_back(
          Scale == Size ? Text : itostr(Scale / Size) + " * " + grouped(Text));
      return true;
    });
    const int64_t Whole = divideFloorSigned(Constant, Size);
    Constant -= Whole * Size;
    if (any_of(Terms, [](StringRef Term) { return Term.contains(Somewhere); }))
      return Somewhere;
    if (Terms.empty())
      return itostr(Whole);
    // A shift or a mask binds less tightly than the sum.
    for (std::string &Term : Terms)
      if ((Whole != 0 || Terms.size() > 1) &&
          (StringRef(Term).contains(">>") ||
           Term.find_first_of("<&|^?") != std::string::npos))
        Term = grouped(Term);
    const std::string Sign = Whole < 0 ? " - " : " + ";
    return join(Terms, " + ") + (Whole ? Sign + itostr(std::abs(Whole)) : "");
  }
};

/// Where a pointer that a loop advances starts, or null if it is no such thing.
const Value *startOf(const PHINode &Walker, std::optional<int64_t> &Stride) {
  if (Walker.getNumIncomingValues() != 2)
    return nullptr;
  for (const unsigned Side : {0, 1}) {
    APInt Step(AddressBits, 0);
    if (Walker.getIncomingValue(Side)->stripAndAccumulateConstantOffsets(
            Walker.getDataLayout(), Step, /*AllowNonInbounds=*/true) ==
        &Walker) {
      Stride = Step.getSExtValue();
      return Walker.getIncomingValue(1 - Side);
    }
  }
  return nullptr;
}

const DIDerivedType *memberAt(const DICompositeType &Record, int64_t Byte) {
  for (const DINode *Element : Record.getElements()) {
    const auto *Member = dyn_cast<DIDerivedType>(Element);
    if (!Member || Member->isStaticMember())
      continue;
    const int64_t Start = Member->getOffsetInBits() / CHAR_BIT;
    const DIType *Type = bare(Member);
    const auto *Inner = dyn_cast_or_null<DICompositeType>(Type);
    // An empty base class shares its place with the first member.
    if (Member->getTag() == dwarf::DW_TAG_inheritance && Inner &&
        !memberAt(*Inner, Byte - Start))
      continue;
    if (Byte >= Start && Byte < Start + bytesOf(Type))
      return Member;
  }
  return nullptr;
}

} // namespace

Speller::Speller(const Function &F, Style Chosen)
    : Chosen(Chosen), Layout(F.getDataLayout()) {
  for (const Instruction &I : instructions(F))
    noteVariables(I);
  StringMap<unsigned> Uses;
  const auto Christen = [&](const Value &V) {
    const DIVariable *Variable = Variables.lookup(&V);
    if (!Variable && !(isa<Argument, AllocaInst>(V) && V.hasName())) {
      Names[&V] = Chosen == Style::Prose ? Somewhere : "t" + utostr(++Uses[""]);
      return;
    }
    const StringRef Name = Variable ? Variable->getName() : V.getName();
    const unsigned Count = ++Uses[Name];
    const bool IsNumbered = Count > 1 && Chosen == Style::ThreeAddress;
    Names[&V] = Name.str() + (IsNumbered ? "." + utostr(Count) : "");
  };
  for_each(F.args(), Christen);
  for (const Instruction &I : instructions(F))
    if (!I.getType()->isVoidTy())
      Christen(I);
}

void Speller::noteVariables(const Instruction &I) {
  for (const DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange())) {
    const DILocalVariable *Variable = Record.getVariable();
    if (isReserved(Variable->getName()) || Record.hasArgList() ||
        Record.getExpression()->getNumElements() != 0)
      continue;
    if (Record.isDbgAssign() &&
        isa_and_nonnull<AllocaInst>(Record.getAddress()))
      Variables.try_emplace(Record.getAddress(), Variable);
    const Value *Held = Record.getValue();
    if (!Held || isa<Constant>(Held) ||
        isa<AllocaInst>(Held) != Record.isDbgDeclare())
      continue;
    // The caller's spelling of an argument says more than the parameter's name.
    const bool IsPassed =
        Variable->isParameter() && Record.getDebugLoc().getInlinedAt();
    if (!IsPassed || isa<PHINode>(Held))
      Variables.try_emplace(Held, Variable);
    // Clang stores each argument into its variable.
    for (const User *U : Held->users())
      if (const auto *Store = dyn_cast<StoreInst>(U);
          Store && Record.isDbgDeclare() &&
          isa<Argument>(Store->getValueOperand()))
        Variables.try_emplace(Store->getValueOperand(), Variable);
  }
}

std::string Speller::name(const Value &V) const {
  const auto *C = dyn_cast<Constant>(&V);
  return C ? value(V, Deepest).Text : Names.lookup(&V);
}

std::string Speller::place(const Value &Address) const {
  return object(Address, Deepest).Text;
}

std::string Speller::operation(const Instruction &I) const {
  return operation(I, Chosen == Style::ThreeAddress ? 0 : Deepest);
}

Speller::Typed Speller::value(const Value &V, unsigned Depth) const {
  const DIVariable *Variable = Variables.lookup(&V);
  if (Variable && !isa<AllocaInst>(V))
    return {Names.lookup(&V), Variable->getType()};
  if (isa<AllocaInst>(V))
    return {"&" + Names.lookup(&V)};
  if (isa<GEPOperator>(V) && (Depth > 0 || isa<Constant>(V)))
    return {"&" + object(V, Depth ? Depth - 1 : 0).Text};
  if (const auto *C = dyn_cast<Constant>(&V))
    return {spellConstant(*C)};
  const auto *I = dyn_cast<Instruction>(&V);
  // A load that was moved to each way into its block is still that load.
  if (const auto *Phi = dyn_cast_or_null<PHINode>(I);
      Phi && Chosen == Style::Prose && Depth > 0 &&
      Phi->getNumIncomingValues() == 2) {
    Typed First = value(*Phi->getIncomingValue(0), Depth / 2);
    if (First.Text == value(*Phi->getIncomingValue(1), Depth / 2).Text)
      return First;
  }
  if (!I || Depth == 0 || isa<PHINode>(I))
    return {Names.lookup(&V)};
  if (isa<CastInst, FreezeInst>(I))
    return value(*I->getOperand(0), Depth);
  if (const auto *Load = dyn_cast<LoadInst>(I))
    return object(*Load->getPointerOperand(), Depth - 1);
  return {operation(*I, Depth - 1)};
}

Speller::Typed Speller::object(const Value &Address, unsigned Depth) const {
  const Value *Base = &Address;
  SmallMapVector<Value *, APInt, 4> Indices;
  APInt Bytes(AddressBits, 0);
  std::optional<int64_t> Stride;
  for (unsigned Steps = 0; Steps < 2 * Deepest && !Variables.contains(Base);
       ++Steps) {
    const auto *Step = dyn_cast<GEPOperator>(Base);
    const auto *Walker = dyn_cast<PHINode>(Base);
    if (Step && Step->collectOffset(Layout, AddressBits, Indices, Bytes))
      Base = Step->getPointerOperand();
    else if (const Value *Start = Walker && Chosen == Style::Prose
                                      ? startOf(*Walker, Stride)
                                      : nullptr)
      Base = Start;
    else
      break;
  }
  Offset Rest{{}, Bytes.getSExtValue()};
  if (Stride)
    Rest.Scaled.emplace_back(Somewhere, *Stride);
  for (const auto &[Index, Scale] : reverse(Indices))
    Rest.Scaled.emplace_back(value(*Index, Depth).Text, Scale.getSExtValue());

  Typed Found;
  // Set while Found's text is still that of a pointer to it.
  bool IsPointer = false;
  if (isa<AllocaInst>(Base)) {
    const DIVariable *Variable = Variables.lookup(Base);
    Found = {Names.lookup(Base), Variable ? Variable->getType() : nullptr};
  } else if (const auto *Global = dyn_cast<GlobalVariable>(Base)) {
    SmallVector<DIGlobalVariableExpression *> Described;
    Global->getDebugInfo(Described);
    const DIVariable *Variable =
        Described.empty() ? nullptr : Described[0]->getVariable();
    Found = Variable && !Variable->getName().empty()
                ? Typed{Variable->getName().str(), Variable->getType()}
                : Typed{readable(*Global)};
  } else {
    const Typed Pointer = value(*Base, isa<GEPOperator>(Base) ? 0 : Depth);
    const auto *Type = dyn_cast_or_null<DIDerivedType>(bare(Pointer.Type));
    Found = {grouped(Pointer.Text), Type ? Type->getBaseType() : nullptr};
    const int64_t Scale = Rest.Scaled.empty() ? 1 : Rest.Scaled[0].second;
    const int64_t Size = bytesOf(bare(Found.Type));
    const std::string Index =
        Rest.subscript(Size ? Size : std::max<int64_t>(Scale, 1));
    if (Index != "0")
      Found.Text += "[" + Index + "]";
    else
      IsPointer = !Type || Type->getTag() == dwarf::DW_TAG_pointer_type;
  }

  while (const auto *Whole =
             dyn_cast_or_null<DICompositeType>(bare(Found.Type))) {
    if (Whole->getTag() == dwarf::DW_TAG_array_type) {
      Found.Type = Whole->getBaseType();
      const int64_t Size = std::max<int64_t>(bytesOf(bare(Found.Type)), 1);
      Found.Text += "[" + Rest.subscript(Size) + "]";
      IsPointer = false;
      continue;
    }
    const DIDerivedType *Member = memberAt(*Whole, Rest.Constant);
    if (!Member)
      break;
    Rest.Constant -= Member->getOffsetInBits() / CHAR_BIT;
    Found.Type = Member->getBaseType();
    if (!isReserved(Member->getName()))
      Found.Text += (std::exchange(IsPointer, false) ? "->" : ".") +
                    Member->getName().str();
  }
  if (!Rest.Scaled.empty() || (!Found.Type && Rest.Constant != 0))
    return {Found.Text + "[" + Rest.subscript(1) + "]"};
  return {(IsPointer ? "*" : "") + Found.Text, Found.Type};
}

std::string Speller::symbol(const Instruction &I) {
  if (const auto *Call = dyn_cast<CallBase>(&I)) {
    if (const Function *Callee = Call->getCalledFunction())
      return readable(*Callee);
    if (!Call->isInlineAsm())
      return "call";
    // Only assembly from the source knows its place there.
    return Call->hasMetadata("srcloc") ? "asm" : "barrier";
  }
  StringRef Name = I.getOpcodeName();
  if (const auto *Compare = dyn_cast<CmpInst>(&I))
    Name = CmpInst::getPredicateName(Compare->getPredicate()).take_back(2);
  static const StringMap<StringRef> Symbols = {{"add", "+"},
                                               {"fadd", "+"},
                                               {"sub", "-"},
                                               {"fsub", "-"},
                                               {"mul", "*"},
                                               {"fmul", "*"},
                                               {"sdiv", "/"},
                                               {"udiv", "/"},
                                               {"fdiv", "/"},
                                               {"srem", "%"},
                                               {"urem", "%"},
                                               {"shl", "<<"},
                                               {"lshr", ">>"},
                                               {"ashr", ">>"},
                                               {"and", "&"},
                                               {"or", "|"},
                                               {"xor", "^"},
                                               {"eq", "=="},
                                               {"ne", "!="},
                                               {"lt", "<"},
                                               {"le", "<="},
                                               {"gt", ">"},
                                               {"ge", ">="},
                                               {"fneg", "-"},
                                               {"getelementptr", "&[]"},
                                               {"ret", "return"},
                                               {"br", "if"}};
  return (Symbols.contains(Name) ? Symbols.at(Name) : Name).str();
}

std::string Speller::operation(const Instruction &I, unsigned Depth) const {
  const auto Operand = [&](unsigned Index) {
    return value(*I.getOperand(Index), Depth).Text;
  };
  // An address is spelled out in either style, or its members would be lost.
  const unsigned AddressDepth = Chosen == Style::ThreeAddress ? Deepest : Depth;
  if (isa<LoadInst>(I))
    return object(*I.getOperand(0), AddressDepth).Text;
  if (isa<StoreInst>(I))
    return object(*I.getOperand(1), AddressDepth).Text + " = " + Operand(0);
  if (isa<GetElementPtrInst>(I)) {
    // A variable's own name would hide how it is computed.
    if (Variables.contains(&I))
      return grouped(Operand(0)) + " + " +
             grouped(Operand(I.getNumOperands() - 1));
    return "&" + object(I, AddressDepth).Text;
  }
  if (I.getOpcode() == Instruction::Add && isa<ConstantInt>(I.getOperand(1)) &&
      Operand(1)[0] == '-')
    return grouped(Operand(0)) + " - " + Operand(1).substr(1);
  if (isa<BinaryOperator, CmpInst>(I))
    return grouped(Operand(0)) + " " + symbol(I) + " " + grouped(Operand(1));
  if (isa<SelectInst>(I))
    return grouped(Operand(0)) + " ? " + Operand(1) + " : " + Operand(2);
  if (const auto *Branch = dyn_cast<BranchInst>(&I))
    return Branch->isConditional() ? "if (" + Operand(0) + ")" : "";
  if (isa<SwitchInst>(I))
    return "switch (" + Operand(0) + ")";
  if (isa<ReturnInst>(I))
    return I.getNumOperands() ? "return " + Operand(0) : "return";
  const auto *Call = dyn_cast<CallBase>(&I);
  if (Call && Call->getIntrinsicID() == Intrinsic::fmuladd)
    return grouped(Operand(0)) + " * " + grouped(Operand(1)) + " + " +
           grouped(Operand(2));

  SmallVector<std::string> Arguments;
  for (const Use &Argument : Call ? Call->args() : I.operands())
    if (!isa<BasicBlock>(Argument))
      Arguments.push_back(value(*Argument, Depth).Text);
  const bool IsIndirect = Call && Call->isIndirectCall();
  return (IsIndirect ? value(*Call->getCalledOperand(), Depth).Text
                     : symbol(I)) +
         "(" + join(Arguments, ", ") + ")";
}

json::Array framesOf(const DILocation *Location) {
  json::Array Frames;
  for (; Location; Location = Location->getInlinedAt()) {
    if (Location->getLine() == 0)
      continue;
    SmallString<128> File = Location->getFilename();
    sys::path::make_absolute(Location->getDirectory(), File);
    // A header's name need not be UTF-8, even if the source file's is.
    Frames.push_back(json::Object{
        {"file", json::isUTF8(File) ? File.str().str() : json::fixUTF8(File)},
        {"line", Location->getLine()},
        {"column", Location->getColumn()}});
  }
  return Frames;
}

} // namespace cortune
