// Watches the register allocator: describes the machine code that it is given,
// and then the spills that it made. src/llvm/machine.rs documents the JSON.

#include "shim/Compile.h"
#include "shim/Sink.h"
#include "shim/Speller.h"

#include "llvm/CodeGen/MachineBlockFrequencyInfo.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineLoopInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/PseudoSourceValue.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/CodeGen/VirtRegMap.h"
#include "llvm/IR/Module.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

using namespace llvm;
using namespace cortune;

namespace {

constexpr unsigned WordBits = 32;

/// How many registers of a class the allocator has, and how many outlive calls.
json::Object supplyOf(const MachineFunction &MF, StringRef ClassName) {
  const TargetRegisterInfo &Target = *MF.getSubtarget().getRegisterInfo();
  const uint32_t *Kept = Target.getCallPreservedMask(MF, CallingConv::C);
  unsigned Words = 0, Preserved = 0;
  for (const TargetRegisterClass *Class : Target.regclasses()) {
    if (Target.getRegClassName(Class) != ClassName)
      continue;
    const unsigned Width = Target.getRegSizeInBits(*Class) / WordBits;
    for (const MCPhysReg Physical : *Class) {
      if (MF.getRegInfo().isReserved(Physical))
        continue;
      Words += Width;
      // The mask counts the link register as kept, but the call itself sets it.
      if (!MachineOperand::clobbersPhysReg(Kept, Physical) &&
          Physical != Target.getRARegister())
        Preserved += Width;
    }
  }
  return json::Object{{"words", Words}, {"preserved", Preserved}};
}

/// The best words for a register: its variable, else what it loads, holds or
/// points to.
std::string nameOf(Register Virtual, const MachineFunction &MF,
                   const Speller &Words) {
  std::string Loaded, Address;
  for (const MachineOperand &Operand : MF.getRegInfo().reg_operands(Virtual)) {
    const MachineInstr &MI = *Operand.getParent();
    if (MI.isDebugValue()) {
      const StringRef Name = MI.getDebugVariable()->getName();
      if (MI.getDebugExpression()->getNumElements() == 0 &&
          !Name.starts_with("__"))
        return Name.str();
      continue;
    }
    if (Operand.isDef() && MI.isMoveImmediate() && MI.getOperand(1).isImm())
      Loaded = "constant " + itostr(MI.getOperand(1).getImm());
    if (Operand.isDef() && MI.getNumOperands() > 1 &&
        MI.getOperand(1).isGlobal())
      Loaded = "&" + MI.getOperand(1).getGlobal()->getName().str();
    if (!MI.hasOneMemOperand() || !MI.memoperands()[0]->getValue())
      continue;
    const std::string Place = Words.place(*MI.memoperands()[0]->getValue());
    if (StringRef(Place).ltrim("*(").starts_with('.'))
      continue;
    if (Operand.getOperandNo() == 0 && MI.mayLoad())
      Loaded = Place;
    else if (Operand.getOperandNo() != 0 && !Operand.isImplicit())
      Address = "address of " + Place;
  }
  return Loaded.empty() ? Address : Loaded;
}

json::Array registersOf(const MachineFunction &MF) {
  const MachineRegisterInfo &Registers = MF.getRegInfo();
  const TargetRegisterInfo &Target = *Registers.getTargetRegisterInfo();
  const TargetInstrInfo &Instructions = *MF.getSubtarget().getInstrInfo();
  const Speller Words(MF.getFunction(), Speller::Style::Prose);
  json::Array Described;
  for (unsigned Index = 0; Index < Registers.getNumVirtRegs(); ++Index) {
    const Register Virtual = Register::index2VirtReg(Index);
    const TargetRegisterClass *Class = Registers.getRegClassOrNull(Virtual);
    if (!Class || Registers.reg_nodbg_empty(Virtual)) {
      Described.push_back(json::Object{});
      continue;
    }
    const MachineInstr *Definition = Registers.getUniqueVRegDef(Virtual);
    Described.push_back(json::Object{
        {"name", nameOf(Virtual, MF, Words)},
        {"is_constant",
         Definition && Instructions.isTriviallyReMaterializable(*Definition)},
        {"is_core",
         StringRef(Target.getRegClassName(Class)).contains_insensitive("GPR")},
        {"words", Target.getRegSizeInBits(*Class).getFixedValue() / WordBits}});
  }
  return Described;
}

json::Object describe(const MachineInstr &MI) {
  json::Array Reads, Writes;
  for (const MachineOperand &Operand : MI.operands()) {
    if (!Operand.isReg() || !Operand.getReg().isVirtual())
      continue;
    if (Operand.readsReg())
      Reads.push_back(Operand.getReg().virtRegIndex());
    if (Operand.isDef())
      Writes.push_back(Operand.getReg().virtRegIndex());
  }
  return json::Object{{"reads", std::move(Reads)},
                      {"writes", std::move(Writes)},
                      {"is_call", MI.isCall()},
                      {"is_copy", MI.isFullCopy()},
                      {"frames", framesOf(MI.getDebugLoc())}};
}

class BeforeAllocation : public MachineFunctionPass {
public:
  static inline char ID = 0;
  explicit BeforeAllocation(json::Object &Report)
      : MachineFunctionPass(ID), Report(Report) {}

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.addRequired<MachineLoopInfoWrapperPass>();
    Usage.addRequired<MachineBlockFrequencyInfoWrapperPass>();
    Usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    const auto &Frequencies =
        getAnalysis<MachineBlockFrequencyInfoWrapperPass>().getMBFI();
    json::Array Blocks, Loops;
    for (unsigned Number = 0; Number < MF.getNumBlockIDs(); ++Number) {
      json::Object Described;
      if (const MachineBasicBlock *Block = MF.getBlockNumbered(Number)) {
        json::Array Code, Successors;
        for (const MachineInstr &MI : *Block)
          if (!MI.isDebugInstr())
            Code.push_back(describe(MI));
        for (const MachineBasicBlock *Next : Block->successors())
          Successors.push_back(Next->getNumber());
        Described = json::Object{
            {"code", std::move(Code)},
            {"successors", std::move(Successors)},
            {"frequency", Frequencies.getBlockFreqRelativeToEntryBlock(Block)}};
      }
      Blocks.push_back(std::move(Described));
    }
    const auto &Nest = getAnalysis<MachineLoopInfoWrapperPass>().getLI();
    for (const MachineLoop *L : Nest.getLoopsInPreorder()) {
      json::Array Members, Own;
      for (const MachineBasicBlock *Block : L->blocks()) {
        Members.push_back(Block->getNumber());
        if (Nest.getLoopFor(Block) == L)
          Own.push_back(Block->getNumber());
      }
      Loops.push_back(json::Object{{"blocks", std::move(Members)},
                                   {"own", std::move(Own)}});
    }
    Report = json::Object{
        {"symbol", MF.getName().str()}, {"core", supplyOf(MF, "GPR")},
        {"neon", supplyOf(MF, "DPR")},  {"registers", registersOf(MF)},
        {"blocks", std::move(Blocks)},  {"loops", std::move(Loops)}};
    return false;
  }

private:
  json::Object &Report;
};

class AfterAllocation : public MachineFunctionPass {
public:
  static inline char ID = 0;
  AfterAllocation(json::Object &Report, CortuneSink Output)
      : MachineFunctionPass(ID), Report(Report), Output(Output) {}

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.addRequired<VirtRegMapWrapperLegacy>();
    Usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    const VirtRegMap &Map = getAnalysis<VirtRegMapWrapperLegacy>().getVRM();
    DenseMap<int, unsigned> Owners;
    for (unsigned Index = 0; Index < MF.getRegInfo().getNumVirtRegs();
         ++Index) {
      const Register Virtual = Register::index2VirtReg(Index);
      if (Map.getStackSlot(Virtual) != VirtRegMap::NO_STACK_SLOT)
        Owners[Map.getStackSlot(Virtual)] =
            Map.getOriginal(Virtual).virtRegIndex();
    }
    json::Array Spills;
    for (const MachineBasicBlock &Block : MF)
      for (const MachineInstr &MI : Block)
        for (const MachineOperand &Operand : MI.operands())
          if (Operand.isFI() && Owners.contains(Operand.getIndex()) &&
              MI.mayLoadOrStore())
            Spills.push_back(
                json::Object{{"block", Block.getNumber()},
                             {"register", Owners.at(Operand.getIndex())},
                             {"is_reload", MI.mayLoad()}});
    Report["spills"] = std::move(Spills);
    send(Output, formatv("{0}", json::Value(std::move(Report))).str());
    return false;
  }

private:
  json::Object &Report;
  CortuneSink Output;
};

} // namespace

void cortuneDescribeAllocation(LLVMModuleRef Module, const char *CPU,
                               const LLVMValueRef *Wanted, size_t Count,
                               CortuneSink Descriptions) {
  llvm::Module &M = *unwrap(Module);
  for (Function &F : M) {
    // An alias needs a definition to point to.
    if (is_contained(ArrayRef(Wanted, Count), wrap(&F)) ||
        any_of(F.users(), IsaPred<GlobalAlias, GlobalIFunc>))
      continue;
    F.deleteBody();
    F.setComdat(nullptr);
  }
  M.setModuleInlineAsm("");

  json::Object Report;
  const RegisterTargetPassConfigCallback Watcher(
      [&](TargetMachine &, PassManagerBase &, TargetPassConfig *Config) {
        const AnalysisID Greedy = PassRegistry::getPassRegistry()
                                      ->getPassInfo(StringRef("greedy"))
                                      ->getTypeInfo();
        Config->insertPass(&MachineSchedulerID, new BeforeAllocation(Report));
        Config->insertPass(Greedy, new AfterAllocation(Report, Descriptions));
      });
  generateAndDiscard(M, CPU);
}
