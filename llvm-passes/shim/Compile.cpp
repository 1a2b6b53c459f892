// Optimises a module and generates its code in the driver's own process. The
// settings are those that clang derives for an ARM Linux target, so that both
// produce the same bytes.

#include "shim/Compile.h"
#include "Plugin.h"
#include "pipeline/Options.h"
#include "pipeline/Record.h"
#include "shim/Sink.h"

#include "target/Core.h"
#include "llvm/Analysis/RuntimeLibcallInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"
#include "llvm/ProfileData/SampleProfReader.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/ARMTargetParser.h"

using namespace llvm;
using namespace cortune;

namespace {

constexpr StringLiteral DefaultTriple = "armv7-unknown-linux-gnueabihf";

/// The features for the object's build attributes and for functions that name
/// none. Functions choose their own instruction set.
std::string moduleFeatures(const Module &M) {
  for (const Function &F : M) {
    if (F.isDeclaration() || !F.hasFnAttribute("target-features"))
      continue;
    SmallVector<StringRef> Features;
    F.getFnAttribute("target-features").getValueAsString().split(Features, ',');
    erase_if(Features,
             [](StringRef Feature) { return Feature.ends_with("thumb-mode"); });
    return join(Features, ",");
  }
  return "";
}

std::unique_ptr<TargetMachine> createMachine(const Module &M, StringRef CPU,
                                             OptimizationLevel Level) {
  TargetOptions Options;
  Options.UseInitArray = true;
  Options.EmitAddrsig = true;
  Options.DebuggerTuning = DebuggerKind::GDB;
  Options.EmitCallSiteInfo = Level != OptimizationLevel::O0 &&
                             M.getNamedMetadata("llvm.dbg.cu") != nullptr;
  Options.MCOptions.AsmVerbose = true;
  Options.MCOptions.MCUseDwarfDirectory = MCTargetOptions::EnableDwarfDirectory;

  std::string Error;
  const Target *ARM = TargetRegistry::lookupTarget(M.getTargetTriple(), Error);
  if (ARM == nullptr)
    reportFatalUsageError(Error.c_str());
  // Without clang's module flags nothing is known of the link; PIC suits every
  // one.
  bool IsStatic = M.getPICLevel() == PICLevel::NotPIC &&
                  M.getModuleFlag("wchar_size") != nullptr;
  return std::unique_ptr<TargetMachine>(ARM->createTargetMachine(
      M.getTargetTriple(), CPU, moduleFeatures(M), Options,
      IsStatic ? Reloc::Static : Reloc::PIC_, std::nullopt,
      static_cast<CodeGenOptLevel>(Level.getSpeedupLevel())));
}

/// LLVM makes a global's name unique with a counter, as in `.str.7`, which
/// bitcode does not keep. Passes should count on from where clang stopped.
void resumeNameCounter(Module &M) {
  const auto NumberOf = [](const GlobalValue &Global) {
    uint16_t Number = 0;
    return Global.getName().rsplit('.').second.getAsInteger(10, Number)
               ? 0
               : Number;
  };
  int Last = 0;
  for (const GlobalValue &Global : M.global_values())
    Last = std::max(Last, NumberOf(Global));
  auto *Type = FunctionType::get(Type::getVoidTy(M.getContext()), false);
  const auto Declare = [&] {
    return Function::Create(Type, GlobalValue::ExternalLinkage, "cortune.name",
                            M);
  };
  Function *First = Declare();
  for (int Number = 0; Number < Last; ++Number)
    Declare()->eraseFromParent();
  First->eraseFromParent();
}

PGOOptions sampleUse(const Module &M, const char *Profile) {
  bool HasDiscriminators = any_of(
      M, [](const Function &F) { return F.shouldEmitDebugInfoForProfiling(); });
  return {Profile,
          "",
          "",
          "",
          PGOOptions::SampleUse,
          PGOOptions::NoCSAction,
          PGOOptions::ColdFuncOpt::Default,
          HasDiscriminators};
}

/// clang's flags add some passes that a module cannot do without. Here the
/// module itself must tell which.
void optimiseAndLower(Module &M, TargetMachine &Machine,
                      OptimizationLevel Level) {
  const auto Calls = [&](StringRef Family) {
    return any_of(M, [&](const Function &F) {
      return F.getName().starts_with(Family) && !F.use_empty();
    });
  };
  const auto WantsAsan = [](const Function &F) {
    return F.hasFnAttribute(Attribute::SanitizeAddress);
  };
  if (Calls("llvm.instrprof."))
    optimise(M, Machine, Level, "instrprof");
  if (Calls("llvm.matrix."))
    setOption("enable-matrix", "true");
  optimise(M, Machine, Level);
  if (any_of(M, WantsAsan) && !M.getModuleFlag("nosanitize_address"))
    optimise(M, Machine, Level, "asan<use-after-scope>");
}

/// A single function that divides may be one that the program picks as it runs.
bool needsDividerOfAnother(const Module &M, StringRef CPU) {
  const auto Defined = make_filter_range(
      M, [](const Function &F) { return !F.isDeclaration(); });
  const uint64_t Has = ARM::getDefaultExtensions(CPU, ARM::parseCPUArch(CPU));
  return (Has & ARM::AEK_HWDIVTHUMB) == 0 && !Defined.empty() &&
         all_of(Defined, [&](const Function &F) {
           return hasFeature(F, "hwdiv") &&
                  F.getFnAttribute("target-cpu").getValueAsString() != CPU;
         });
}

void generateCode(Module &M, TargetMachine &Machine, CodeGenFileType Type,
                  raw_pwrite_stream &Stream) {
  legacy::PassManager Passes;
  addCodeGenerator(Passes, Machine, Type, Stream);
  Passes.run(M);
}

} // namespace

bool ErrorForwarder::handleDiagnostics(const DiagnosticInfo &Diagnostic) {
  if (Diagnostic.getSeverity() != DS_Error)
    return IsQuiet;
  std::string Message;
  raw_string_ostream Stream(Message);
  DiagnosticPrinterRawOStream Printer(Stream);
  Diagnostic.print(Printer);
  send(Errors, StringRef(Message).trim());
  return true;
}

OptimizationLevel cortune::parseLevel(StringRef Name) {
  return StringSwitch<OptimizationLevel>(Name)
      .Case("O0", OptimizationLevel::O0)
      .Case("O1", OptimizationLevel::O1)
      .Case("O2", OptimizationLevel::O2)
      .Case("Os", OptimizationLevel::Os)
      .Case("Oz", OptimizationLevel::Oz)
      .Default(OptimizationLevel::O3);
}

void cortune::optimise(Module &M, TargetMachine &Machine,
                       OptimizationLevel Level, StringRef Passes) {
  bool WorksOnLoops = Level.getSpeedupLevel() > 1;
  PipelineTuningOptions Tuning;
  Tuning.LoopUnrolling = WorksOnLoops;
  Tuning.LoopInterleaving = WorksOnLoops;
  Tuning.LoopVectorization = WorksOnLoops && Level != OptimizationLevel::Oz;
  Tuning.SLPVectorization = WorksOnLoops;

  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager CallGraph;
  ModuleAnalysisManager Modules;
  PassInstrumentationCallbacks Callbacks;
  StandardInstrumentations Instrumentations(M.getContext(),
                                            /*DebugLogging=*/false);
  Instrumentations.registerCallbacks(Callbacks, &Modules);

  PassBuilder Builder(&Machine, Tuning, Machine.getPGOOption(), &Callbacks);
  registerWith(Builder);
  Builder.registerPipelineStartEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel Level) {
        if (Level != OptimizationLevel::O0)
          Passes.addPass(AssignmentTrackingPass());
      });
  Builder.registerModuleAnalyses(Modules);
  Builder.registerCGSCCAnalyses(CallGraph);
  Builder.registerFunctionAnalyses(Functions);
  Builder.registerLoopAnalyses(Loops);
  Builder.crossRegisterProxies(Loops, Functions, CallGraph, Modules);
  ModulePassManager Pipeline;
  if (Passes.empty())
    Pipeline = Builder.buildPerModuleDefaultPipeline(Level);
  else
    cantFail(Builder.parsePassPipeline(Pipeline, Passes));
  Pipeline.run(M, Modules);
}

void cortune::addCodeGenerator(legacy::PassManager &Passes,
                               TargetMachine &Machine, CodeGenFileType Type,
                               raw_pwrite_stream &Stream) {
  Passes.add(
      createTargetTransformInfoWrapperPass(Machine.getTargetIRAnalysis()));
  Passes.add(new TargetLibraryInfoWrapperPass(Machine.getTargetTriple()));
  if (Machine.addPassesToEmitFile(Passes, Stream, nullptr, Type))
    reportFatalUsageError("LLVM cannot write this kind of file");
}

void cortune::generateAndDiscard(Module &M, StringRef CPU) {
  raw_null_ostream Nowhere;
  generateCode(M, *createMachine(M, CPU, OptimizationLevel::O3),
               CodeGenFileType::Null, Nowhere);
}

void cortuneGetProducer(const char *Data, size_t Size, CortuneSink Producer) {
  MemoryBufferRef Buffer(StringRef(Data, Size), "");
  if (std::optional<std::string> Name =
          expectedToOptional(getBitcodeProducerString(Buffer)))
    send(Producer, *Name);
}

void cortuneCheckTarget(LLVMModuleRef Module, const char *CPU,
                        CortuneSink Errors) {
  const Triple &Target = unwrap(Module)->getTargetTriple();
  constexpr unsigned CoreVersion = 7;
  StringRef Architecture = Target.getArchName();
  const unsigned Version = ARM::parseArchVersion(Architecture);
  bool Fits = (Target.isARM() || Target.isThumb()) && Target.isLittleEndian() &&
              Target.isOSBinFormatELF() &&
              (Version <= CoreVersion || isTunedTarget(Target)) &&
              ARM::parseArchProfile(Architecture) != ARM::ProfileKind::M &&
              ARM::parseArchProfile(Architecture) != ARM::ProfileKind::R;
  if (!Target.empty() && !Fits)
    send(Errors, "built for the target " + Target.str() +
                     ", not for ARMv7-A (" + DefaultTriple.str() + ")");
  else if (*CPU != 0 && Version > CoreVersion &&
           Version >
               ARM::parseArchVersion(ARM::getArchName(ARM::parseCPUArch(CPU))))
    send(Errors, "built for the target " + Target.str() + ", which the " + CPU +
                     " cannot run; choose a later core with --cpu");
  else if (*CPU != 0 && needsDividerOfAnother(*unwrap(Module), CPU))
    send(Errors, std::string("built for a core that divides, which the ") +
                     CPU + " does not; choose a later core with --cpu");
}

void cortuneCheckProfile(const char *Text, CortuneSink Errors) {
  LLVMContext Context;
  Context.setDiagnosticHandler(std::make_unique<ErrorForwarder>(Errors));
  auto Buffer = MemoryBuffer::getMemBuffer(Text, "profile");
  if (!sampleprof::SampleProfileReaderText::hasFormat(*Buffer)) {
    send(Errors, "profile must hold the text that --sample-profile writes");
    return;
  }
  sampleprof::SampleProfileReaderText Reader(std::move(Buffer), Context);
  if (std::error_code Failure = Reader.read())
    send(Errors, Failure.message());
}

void cortuneListFunctions(LLVMModuleRef Module, CortuneSink Names) {
  for (const Function &F : *unwrap(Module)) {
    if (F.isDeclaration())
      continue;
    send(Names, F.getName());
    send(Names, readableName(F));
  }
}

void cortuneCompile(LLVMModuleRef Module, const char *CPU, const char *Level,
                    const char *Profile, CortuneFormat Format,
                    CortuneSink Output, CortuneSink Errors) {
  llvm::Module &M = *unwrap(Module);
  M.getContext().setDiagnosticHandler(std::make_unique<ErrorForwarder>(Errors),
                                      /*RespectFilters=*/true);
  M.getContext().setDiscardValueNames(Format != CortuneText);
  if (M.getTargetTriple().empty())
    M.setTargetTriple(Triple(DefaultTriple));
  std::unique_ptr<TargetMachine> Machine =
      createMachine(M, CPU, parseLevel(Level));
  M.setDataLayout(Machine->createDataLayout());
  if (*Profile != 0)
    Machine->setPGOOption(sampleUse(M, Profile));
  resumeNameCounter(M);
  optimiseAndLower(M, *Machine, parseLevel(Level));

  SmallString<0> Bytes;
  raw_svector_ostream Stream(Bytes);
  switch (Format) {
  case CortuneBitcode:
    WriteBitcodeToFile(M, Stream, /*ShouldPreserveUseListOrder=*/true);
    break;
  case CortuneText:
    M.print(Stream, nullptr);
    break;
  case CortuneAssembly:
    generateCode(M, *Machine, CodeGenFileType::AssemblyFile, Stream);
    break;
  case CortuneObject:
    generateCode(M, *Machine, CodeGenFileType::ObjectFile, Stream);
    break;
  }
  send(Output, Bytes);
  M.getContext().setDiagnosticHandler(std::make_unique<DiagnosticHandler>());
}
