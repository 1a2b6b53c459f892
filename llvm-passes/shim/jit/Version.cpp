// Copies a function, or a part of one, into a module of its own, as the
// driver's steps say. A loop with a counter and a limit becomes
//
//   header:  phis
//            if (++counter < limit) goto body
//            store the loop's inputs in the buffer
//            switch (cortune_hot(site, tier, buffer))   // runs better code, if
//              case N: load outputs; goto exit N        // there is any yet
//   body:    the rest of the header
//
// and a part that is left out keeps only its phis and such a call, of
// cortune_cold.

#include "shim/Process.h"
#include "shim/jit/Importer.h"
#include "shim/jit/Part.h"

#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace cortune::jit {
namespace {

/// The attributes that hold for any part of a function that has them.
constexpr Attribute::AttrKind AttributesOfParts[] = {
    Attribute::MinSize,
    Attribute::NoImplicitFloat,
    Attribute::NoRedZone,
    Attribute::NoUnwind,
    Attribute::NullPointerIsValid,
    Attribute::OptimizeForSize,
    Attribute::StrictFP,
    Attribute::UWTable};

constexpr unsigned ValuesPerBlock = 6;

/// A call, and the index of the body that it is to run.
using BoundCall = std::pair<CallBase *, uint32_t>;

class BodyBuilder {
public:
  BodyBuilder(CortuneProgram &Program, Importer &Into, const CortuneBody &Body,
              uint32_t Tier)
      : Program(Program), Into(Into), Old(*Program.Functions[Body.Function]),
        From(Program.source(Body.Function)), Steps(Body.Steps, Body.Count),
        Tier(Tier), Builder(Program.Context) {}

  Function *buildFunction() {
    start(Old.getFunctionType());
    New->setCallingConv(Old.getCallingConv());
    New->setAttributes(Old.getAttributes());
    if (Old.hasPersonalityFn())
      New->setPersonalityFn(cast<Constant>(map(Old.getPersonalityFn())));
    for (auto [Before, After] : zip(Old.args(), New->args()))
      Values[&Before] = &After;
    for (Instruction &I : Old.getEntryBlock())
      if (isFixedVariable(I))
        copy(I);
    createBlocks();
    return fillBlocks();
  }

  Function *buildPart(const Part &Own) {
    start(FunctionType::get(Builder.getInt32Ty(), Builder.getPtrTy(), false));
    for (const Attribute Each : Old.getAttributes().getFnAttrs())
      if (Each.isStringAttribute() ||
          is_contained(AttributesOfParts, Each.getKindAsEnum()))
        New->addFnAttr(Each);
    Cursor Inputs(Builder, New->getArg(0));
    for (Value *Input : Own.Inputs)
      Values[Input] = Inputs.read(Input->getType());
    for (Instruction *Address : Own.Derived)
      copy(*Address);
    SmallVector<Value *> AtHead;
    for (PHINode &Phi : head()->phis())
      AtHead.push_back(Values[&Phi]);
    createBlocks();
    for (auto [Phi, Value] : zip(head()->phis(), AtHead))
      Joins[&Phi]->addIncoming(Value, &New->getEntryBlock());
    for (const auto &[Number, Exit] : enumerate(Own.Exits))
      createExit(Exit.first, Exit.second, Number);
    return fillBlocks();
  }

  SmallVector<BoundCall> Bound;

private:
  static bool isFixedVariable(const Instruction &I) {
    const auto *Variable = dyn_cast<AllocaInst>(&I);
    return Variable && Variable->isStaticAlloca();
  }

  BasicBlock *head() const { return From.Blocks[Steps.front().Block]; }

  BasicBlock *addBlock() {
    return BasicBlock::Create(Program.Context, "", New);
  }

  Value *map(Value *V) {
    if (auto *Block = dyn_cast<BasicBlock>(V))
      return Starts.at(Block);
    return isa<Instruction, Argument>(V) ? Values.at(V) : Into.import(V);
  }

  void start(FunctionType *Type) {
    New =
        Function::Create(Type, GlobalValue::ExternalLinkage, "", Into.module());
    New->setDSOLocal(true);
    Values.reserve(ValuesPerBlock * Steps.size());
    Starts.reserve(Steps.size());
    Ends.reserve(Steps.size());
    Builder.SetInsertPoint(addBlock());
  }

  PHINode *join(PHINode &Phi) {
    PHINode *Copy = Builder.CreatePHI(Phi.getType(), Phi.getNumOperands());
    Copy->copyIRFlags(&Phi);
    Joins[&Phi] = Copy;
    return Copy;
  }

  void createBlocks() {
    for (const CortuneStep &Step : Steps) {
      BasicBlock *Block = From.Blocks[Step.Block];
      Builder.SetInsertPoint(Starts[Block] = addBlock());
      for (PHINode &Phi : Block->phis())
        Values[&Phi] = join(Phi);
    }
    Builder.SetInsertPoint(&New->getEntryBlock());
    Builder.CreateBr(Starts[head()]);
  }

  void createExit(BasicBlock *Next, const Part::Exit &Exit, unsigned Number) {
    Builder.SetInsertPoint(Starts[Next] = addBlock());
    for (PHINode *Phi : Exit.Outputs)
      join(*Phi);
    Cursor Outputs(Builder, New->getArg(0));
    for (PHINode *Phi : Exit.Outputs)
      Outputs.write(Joins[Phi]);
    Builder.CreateRet(Builder.getInt32(Number));
  }

  Function *fillBlocks() {
    // A variable that a part may use must live for the whole call.
    KeepsLifetimes = head()->isEntryBlock() && Tier > 0 &&
                     none_of(Steps, [](const CortuneStep &Step) {
                       return Step.Part.Count > 0;
                     });
    for (const CortuneStep &Step : Steps)
      fill(Step);
    for (auto [Phi, Copy] : Joins)
      for (const Use &U : Phi->incoming_values())
        if (BasicBlock *End = Ends.lookup(Phi->getIncomingBlock(U)))
          Copy->addIncoming(map(U), End);
    if (Buffer)
      Buffer->setAllocatedType(ArrayType::get(Builder.getInt8Ty(), BufferSize));
    return New;
  }

  void fill(const CortuneStep &Step) {
    BasicBlock *Block = From.Blocks[Step.Block];
    Builder.SetInsertPoint(Starts[Block]);
    if (Step.IsLeftOut) {
      callPart(Step, "cortune_cold", nullptr);
      return;
    }
    if (Block->isEHPad())
      copy(*Block->getFirstNonPHIIt());
    if (Step.Counter != 0)
      count(Step);

    ArrayRef<uint32_t> Bodies = items(Step.Bodies);
    for (Instruction &I : *Block) {
      if (isa<PHINode>(I) || I.isEHPad() || isFixedVariable(I) ||
          (I.isLifetimeStartOrEnd() && !KeepsLifetimes))
        continue;
      Instruction *Copy = copy(I);
      if (Bodies.empty() || Program.calleeOf(I) == CortuneNone)
        continue;
      if (const uint32_t Body = Bodies.consume_front(); Body != CortuneNone)
        Bound.emplace_back(cast<CallBase>(Copy), Body);
    }
    Instruction &End = Builder.GetInsertBlock()->back();
    if (Step.Weights.Count > 0 && isa<BranchInst, SwitchInst>(End))
      setBranchWeights(End, items(Step.Weights), /*IsExpected=*/false);
    Ends[Block] = End.getParent();
  }

  Instruction *copy(Instruction &I) {
    Instruction *Copy = I.clone();
    for (Use &Operand : Copy->operands())
      Operand.set(map(Operand));
    Copy->insertInto(Builder.GetInsertBlock(), Builder.GetInsertBlock()->end());
    Values[&I] = Copy;
    return Copy;
  }

  /// Threads may lose each other's counts, which does no harm. The accesses are
  /// volatile since the driver reads and writes the words too.
  void count(const CortuneStep &Step) {
    Type *Word = Builder.getIntPtrTy(New->getDataLayout());
    const auto At = [&](uint64_t Address) {
      return ConstantExpr::getIntToPtr(ConstantInt::get(Word, Address),
                                       Builder.getPtrTy());
    };
    const bool IsVolatile = Tier > 0;
    Value *Runs = Builder.CreateAdd(
        Builder.CreateLoad(Word, At(Step.Counter), IsVolatile),
        ConstantInt::get(Word, 1));
    Builder.CreateStore(Runs, At(Step.Counter), IsVolatile);
    if (Step.Limit == 0)
      return;

    BasicBlock *Rest = addBlock();
    Rest->moveAfter(Builder.GetInsertBlock());
    BasicBlock *Hot = addBlock();
    Value *Limit = Builder.CreateLoad(Word, At(Step.Limit), IsVolatile);
    Builder.CreateCondBr(
        Builder.CreateICmpULT(Runs, Limit), Rest, Hot,
        MDBuilder(Program.Context).createLikelyBranchWeights());
    Builder.SetInsertPoint(Hot);
    if (Step.Part.Count > 0) {
      callPart(Step, "cortune_hot", Rest);
    } else {
      callExecutor(Step, "cortune_hot",
                   Constant::getNullValue(Builder.getPtrTy()));
      Builder.CreateBr(Rest);
    }
    Builder.SetInsertPoint(Rest);
  }

  Value *callExecutor(const CortuneStep &Step, StringRef Name, Value *Inputs) {
    Type *Int = Builder.getInt32Ty();
    CallInst *Call = Builder.CreateCall(
        Into.module().getOrInsertFunction(Name, Int, Int, Int,
                                          Builder.getPtrTy()),
        {Builder.getInt32(Step.Site), Builder.getInt32(Tier), Inputs});
    if (New->doesNotThrow())
      Call->setDoesNotThrow();
    if (New->hasFnAttribute(Attribute::StrictFP))
      Call->addFnAttr(Attribute::StrictFP);
    return Call;
  }

  /// Goes on at \p Otherwise, if given, when the executor has no code to run.
  void callPart(const CortuneStep &Step, StringRef Name,
                BasicBlock *Otherwise) {
    if (!Buffer)
      Buffer =
          new AllocaInst(Builder.getInt8Ty(), 0, nullptr, Cursor::Alignment, "",
                         New->getEntryBlock().begin());
    const Part Called(From, Step.Part);
    Cursor Inputs(Builder, Buffer);
    for (Value *Input : Called.Inputs)
      Inputs.write(map(Input));
    BufferSize = std::max(BufferSize, Inputs.used());
    Value *Taken = callExecutor(Step, Name, Buffer);

    if (!Otherwise) {
      Otherwise = addBlock();
      IRBuilder<>(Otherwise).CreateUnreachable();
    }
    BasicBlock *Test = Builder.GetInsertBlock();
    SmallVector<BasicBlock *> Arrivals;
    for (const auto &[Next, Exit] : Called.Exits)
      Arrivals.push_back(arrive(Next, Exit));
    Builder.SetInsertPoint(Test);
    // LLVM's quick instruction selector knows no switch.
    for (const auto &[Number, Arrival] : enumerate(Arrivals)) {
      BasicBlock *Next = addBlock();
      Builder.CreateCondBr(
          Builder.CreateICmpEQ(Taken, Builder.getInt32(Number)), Arrival, Next);
      Builder.SetInsertPoint(Next);
    }
    Builder.CreateBr(Otherwise);
  }

  /// Makes the block that leads from a part's exit back to \p Next.
  BasicBlock *arrive(BasicBlock *Next, const Part::Exit &Exit) {
    BasicBlock *Arrival = addBlock();
    Builder.SetInsertPoint(Arrival);
    Cursor Outputs(Builder, Buffer);
    for (PHINode *Phi : Exit.Outputs) {
      Value *Output = Outputs.read(Phi->getType());
      if (PHINode *Copy = Joins.lookup(Phi))
        Copy->addIncoming(Output, Arrival);
    }
    for (auto [Phi, Value] : Exit.Passed)
      if (PHINode *Copy = Joins.lookup(Phi))
        Copy->addIncoming(map(Value), Arrival);
    BufferSize = std::max(BufferSize, Outputs.used());
    Builder.CreateBr(Starts.at(Next));
    return Arrival;
  }

  CortuneProgram &Program;
  Importer &Into;
  Function &Old;
  const Source &From;
  ArrayRef<CortuneStep> Steps;
  uint32_t Tier;
  IRBuilder<> Builder;
  Function *New = nullptr;
  bool KeepsLifetimes = false;

  DenseMap<Value *, Value *> Values;
  /// The phis that edges of the copy feed. One after an exit may also be an
  /// input, with another value.
  MapVector<PHINode *, PHINode *> Joins;
  DenseMap<BasicBlock *, BasicBlock *> Starts, Ends;
  AllocaInst *Buffer = nullptr;
  uint64_t BufferSize = 0;
};

bool suits(const Function &Caller, const Function &Callee) {
  return AttributeFuncs::areInlineCompatible(Caller, Callee) &&
         Caller.getFnAttribute("target-features") ==
             Callee.getFnAttribute("target-features");
}

void inlineInto(CallBase &Call, Function &Body) {
  Function *Stub = Call.getCalledFunction();
  if (Call.isNoInline() || !suits(*Call.getFunction(), Body))
    return;
  Call.setCalledFunction(&Body);
  InlineFunctionInfo Info;
  if (!InlineFunction(Call, Info, /*MergeAttributes=*/true).isSuccess())
    Call.setCalledFunction(Stub);
}

std::unique_ptr<Module> build(CortuneProgram &Program,
                              const CortuneVersion &Version) {
  Importer Into(Program);
  SmallVector<Function *> Bodies;
  SmallVector<BoundCall> Bound;
  for (const CortuneBody &Body : ArrayRef(Version.Bodies, Version.Count)) {
    BodyBuilder Builder(Program, Into, Body, Version.Tier);
    const bool IsPart = Bodies.empty() && Version.Part.Count > 0;
    Bodies.push_back(IsPart ? Builder.buildPart(Part(
                                  Program.source(Body.Function), Version.Part))
                            : Builder.buildFunction());
    append_range(Bound, Builder.Bound);
  }
  for (auto [Call, Body] : Bound) {
    if (Body == 0) {
      Call->setCalledFunction(Bodies.front());
      // A static function may have the name of one in the C library.
      Call->addFnAttr(Attribute::NoBuiltin);
    }
  }
  for (auto [Call, Body] : reverse(Bound))
    if (Body != 0)
      inlineInto(*Call, *Bodies[Body]);
  for (Function *Inlined : drop_begin(Bodies))
    Inlined->eraseFromParent();
  if (Version.Tier > 0)
    Into.showConstants();
  // A pipeline knows functions by their names.
  Bodies.front()->setName(
      Program.Functions[Version.Bodies->Function]->getName());
  return Into.finish();
}

} // namespace
} // namespace cortune::jit

LLVMModuleRef cortuneBuildVersion(CortuneProgram *Program,
                                  const CortuneVersion *Version,
                                  CortuneSink Errors) {
  Module *Built = nullptr;
  cortune::recovering(Errors, [&] {
    Built = cortune::jit::build(*Program, *Version).release();
  });
  return wrap(Built);
}
