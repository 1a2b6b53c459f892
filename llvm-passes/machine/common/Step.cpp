#include "machine/common/Step.h"

using namespace llvm;

namespace cortune::machine {
namespace {

// LLVM's encodings, from ARMAddressingModes.h: an offset has its amount, then a
// sign bit, then the kind of shift; a shifted operand the kind, then the
// amount.
constexpr unsigned WordAmountBits = 12;
constexpr unsigned NarrowAmountBits = 8;
constexpr unsigned ShiftKindBits = 3;

/// Every add takes a constant of this size.
constexpr int64_t MaxAddend = 255;

int64_t field(int64_t Encoded, unsigned First, unsigned Bits) {
  return Encoded >> First & maskTrailingOnes<uint32_t>(Bits);
}

} // namespace

Step Step::decode(Register By, int64_t Encoded, bool IsNarrow) {
  const unsigned Bits = IsNarrow ? NarrowAmountBits : WordAmountBits;
  return {By, field(Encoded, 0, Bits), field(Encoded, Bits, 1) != 0,
          By && !IsNarrow ? field(Encoded, Bits + 1, ShiftKindBits) : 0};
}

std::optional<int64_t> Step::encode(bool IsNarrow) const {
  const int64_t Sign = 1 << (IsNarrow ? NarrowAmountBits : WordAmountBits);
  if (Amount >= Sign || Shift != 0)
    return std::nullopt;
  return Amount | (Subtracts ? Sign : 0);
}

bool Step::buildAdd(const Target &T, MachineInstr &Where, Register To,
                    Register From) const {
  if (!By && Amount > MaxAddend)
    return false;
  const StringRef RegisterForm = Shift == 0 ? "rr" : "rsi";
  const unsigned Opcode =
      T.opcode((Twine(T.IsThumb ? "t2" : "") + (Subtracts ? "SUB" : "ADD") +
                (By ? RegisterForm : "ri"))
                   .str());
  const MachineInstrBuilder Add =
      BuildMI(*Where.getParent(), Where, Where.getDebugLoc(), T.TII.get(Opcode),
              To)
          .addReg(From);
  if (By)
    Add.addReg(By);
  if (!By || Shift != 0)
    Add.addImm(By ? Amount << ShiftKindBits | Shift : Amount);
  Add.addImm(Always).addReg(Register()).addReg(Register());
  return true;
}

void forgetDebugValues(MachineInstr &First, MachineInstr &Last, Register Reg) {
  for (MachineInstr &MI : make_range(First.getIterator(), Last.getIterator()))
    if (MI.isDebugValue() && MI.hasDebugOperandForReg(Reg))
      MI.setDebugValueUndef();
}

} // namespace cortune::machine
