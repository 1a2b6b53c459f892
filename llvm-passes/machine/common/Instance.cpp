#include "machine/common/Instance.h"

using namespace llvm;

namespace cortune::machine {

Instance Instance::unchanged(const Operation &Op) {
  Instance Same{&Op, {}};
  for (const Operand &Side : Op.Operands)
    Same.Registers.push_back(Side.Reg);
  return Same;
}

MachineInstr *Instance::build(const Target &T, MachineBasicBlock &Block,
                              MachineBasicBlock::iterator Where) const {
  if (!isMove()) {
    MachineInstr *MI = T.MF.CloneMachineInstr(Op->MI);
    Block.insert(Where, MI);
    renameOperands(T, *MI, *Op, Registers);
    return MI;
  }
  if (Registers[0] == Registers[1])
    return nullptr;
  return BuildMI(Block, Where, Op ? Op->MI->getDebugLoc() : DebugLoc(),
                 T.TII.get(TargetOpcode::COPY), Registers[0])
      .addReg(Registers[1]);
}

void appendInstances(std::vector<Instance> &Code, Instance Whole) {
  const MCRegister Base =
      Whole.Registers.empty() ? MCRegister() : Whole.Registers.back();
  for (const auto &[Part, Data] : zip(Whole.Op->Parts, Whole.Registers))
    Code.push_back({Part, {Data, Base}});
  if (Whole.Op->Parts.empty())
    Code.push_back(std::move(Whole));
}

} // namespace cortune::machine
