#include "machine/common/Runs.h"

#include "exact/Alignment.h"

using namespace llvm;

namespace cortune::machine {
namespace {

constexpr int WordBytes = 4;

/// The operands of a word access, in the instruction and in the operation.
enum : uint8_t { DataOperand, BaseOperand, OffsetOperand };

int64_t offsetOf(const Operation &Op) {
  return Op.MI->getOperand(OffsetOperand).getImm();
}

/// True for a load or store of an aligned word at a register plus a constant.
bool isWordAccess(const Target &T, const MachineInstr &MI) {
  if (!MI.hasOneMemOperand() || MI.hasOrderedMemoryRef() ||
      MI.memoperands().front()->getAlign() < WordBytes)
    return false;
  const Value *Pointer = MI.memoperands().front()->getValue();
  StringRef Name = T.name(MI);
  Name.consume_front("t2");
  return is_contained({"LDRi12", "LDRi8", "STRi12", "STRi8"}, Name) &&
         MI.getOperand(BaseOperand).isReg() &&
         !MI.getOperand(BaseOperand).isUndef() &&
         !MI.getOperand(DataOperand).isUndef() &&
         !(MI.mayLoad() && Pointer && mayBeCast(*Pointer));
}

/// Any other start costs an add.
bool startsAtBase(const Target &T, int64_t First, int64_t Last) {
  return First == 0 || Last == -WordBytes ||
         (!T.IsThumb && (First == WordBytes || Last == 0));
}

Operation merge(const Target &T, ArrayRef<Operation> Members) {
  const Operation &First = Members.front();
  const bool IsLoad = First.MI->mayLoad();
  const int Length = static_cast<int>(Members.size());
  const Timing List = T.Cpu.timing(IsLoad ? "load_multiple" : "store_multiple");
  const int Setup =
      startsAtBase(T, offsetOf(First), offsetOf(Members.back())) ? 0 : 1;

  Operation Whole = First;
  Whole.Time = T.Cpu.ofList(List, Length + Setup);
  Whole.Operands.clear();
  for (const auto &[Index, Member] : enumerate(Members)) {
    Operand &Data = Whole.Operands.emplace_back(Member.Operands[DataOperand]);
    Data.Stage = (IsLoad ? List.Result : List.read(1)) +
                 (static_cast<int>(Index) + List.Issue + Setup) / 2;
    // The loads are emitted singly, and the later ones still need the base.
    Data.EarlyClobber = IsLoad && Index + 1 < Members.size();
  }
  Whole.Operands.push_back(First.Operands[BaseOperand]);
  return Whole;
}

} // namespace

bool mayHaveRun(const Target &T, const MachineBasicBlock &Block) {
  SmallDenseSet<std::tuple<int, Register, int64_t>, 16> Words;
  for (const MachineInstr &MI : Block)
    if (isWordAccess(T, MI))
      Words.insert({MI.mayLoad(), MI.getOperand(BaseOperand).getReg(),
                    MI.getOperand(OffsetOperand).getImm()});
  return any_of(Words, [&](const auto &First) {
    const auto &[IsLoad, Base, Offset] = First;
    return all_of(seq<int64_t>(1, MinRunLength), [&](int64_t Next) {
      return Words.contains({IsLoad, Base, Offset + Next * WordBytes});
    });
  });
}

SmallVector<Run> findRuns(const Target &T, const Body &Code,
                          unsigned MaxLength) {
  using Stream = std::tuple<bool, unsigned, bool>;
  SmallVector<std::tuple<Stream, int64_t, unsigned>> Accesses;
  for (const Operation &Op : Code.Operations)
    if (isWordAccess(T, *Op.MI) && Op.Operands.size() == 2 &&
        Op.Operands[DataOperand].Class) {
      const Access &Base = Op.Operands[BaseOperand].Accesses.front();
      Accesses.emplace_back(Stream(Op.MI->mayLoad(), Base.Value, Base.Carried),
                            offsetOf(Op), Op.Id);
    }
  sort(Accesses);

  SmallVector<Run> Runs;
  std::pair<Stream, int64_t> Expected;
  for (const auto &[Within, Offset, Id] : Accesses) {
    if (Runs.empty() || Expected != std::pair(Within, Offset) ||
        Runs.back().size() == MaxLength)
      Runs.emplace_back();
    Runs.back().push_back(Id);
    Expected = {Within, Offset + WordBytes};
  }
  erase_if(Runs, [](const Run &R) { return R.size() < MinRunLength; });
  sort(Runs, [](const Run &A, const Run &B) {
    return std::pair(B.size(), A.front()) < std::pair(A.size(), B.front());
  });
  return Runs;
}

std::optional<Body> withRun(const Target &T, Body Code, const Run &Members,
                            ArrayRef<Operation> Originals) {
  const auto IsMember = [&](const Operation &Op) {
    return is_contained(Members, Op.Id);
  };
  SmallVector<Operation, 8> Parts;
  copy_if(Code.Operations, std::back_inserter(Parts), IsMember);
  // Loads gather at the first, and stores at the last.
  const unsigned Place =
      (Parts.front().MI->mayLoad() ? Parts.front() : Parts.back()).Id;
  sort(Parts, [](const Operation &A, const Operation &B) {
    return offsetOf(A) < offsetOf(B);
  });
  Operation Whole = merge(T, Parts);
  Whole.Id = Place;
  for (const unsigned Id : Members)
    Whole.Parts.push_back(&Originals[Id]);

  erase_if(Code.Operations,
           [&](const Operation &Op) { return IsMember(Op) && Op.Id != Place; });
  *find_if(Code.Operations, IsMember) = std::move(Whole);
  for (MemoryOrder &Order : Code.Orders)
    for (unsigned *End : {&Order.From, &Order.To})
      if (is_contained(Members, *End))
        *End = Place;
  // The members touch different words.
  erase_if(Code.Orders, [](const MemoryOrder &O) { return O.From == O.To; });
  if (!Code.restoreOrder(T.Regs))
    return std::nullopt;
  return Code;
}

} // namespace cortune::machine
