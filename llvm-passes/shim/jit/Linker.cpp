// An ORC session that links objects for another process. The driver owns that
// process's memory and knows its libraries.

#include "shim/Sink.h"
#include "shim/jit/BranchErratum.h"
#include "shim/jit/Jit.h"

#include "llvm/ExecutionEngine/JITLink/aarch32.h"
#include "llvm/ExecutionEngine/JITLink/x86_64.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"
#include "llvm/Object/ELF.h"

using namespace llvm;
using namespace llvm::jitlink;
using namespace llvm::orc;
using namespace cortune::jit;

namespace {

bool isArm(const Triple &Target) { return Target.isARM() || Target.isThumb(); }

class Allocation : public JITLinkMemoryManager::InFlightAlloc {
public:
  explicit Allocation(const CortuneProcess &Process) : Process(Process) {}

  char *addSegment(uint64_t Address, size_t Size) {
    return Segments.emplace_back(Address, std::vector<char>(Size))
        .second.data();
  }

  void moveSegment(uint64_t From, uint64_t To) {
    for (auto &[Address, Bytes] : Segments)
      if (Address == From)
        Address = To;
  }

  void abandon(OnAbandonedFunction Done) override { Done(Error::success()); }

  void finalize(OnFinalizedFunction Done) override {
    for (const auto &[Address, Bytes] : Segments)
      Process.Write(Process.Context, Address, Bytes.data(), Bytes.size());
    Done(JITLinkMemoryManager::FinalizedAlloc());
  }

private:
  const CortuneProcess &Process;
  std::vector<std::pair<uint64_t, std::vector<char>>> Segments;
};

/// Frees nothing: a thread may be anywhere in old code.
class Memory : public JITLinkMemoryManager {
public:
  explicit Memory(const CortuneProcess &Process) : Process(Process) {}

  void allocate(const JITLinkDylib * /*Library*/, LinkGraph &Graph,
                OnAllocatedFunction Done) override {
    BasicLayout Layout(Graph);
    auto Result = std::make_unique<Allocation>(Process);
    for (auto &[Group, Segment] : Layout.segments()) {
      const uint64_t Address = Process.Reserve(
          Process.Context, Segment.ContentSize + Segment.ZeroFillSize,
          Segment.Alignment.value(),
          (Group.getMemProt() & MemProt::Write) != MemProt::None);
      if (Address == 0)
        return Done(createStringError("no memory is left for it"));
      Segment.Addr = ExecutorAddr(Address);
      Segment.WorkingMem = Result->addSegment(Address, Segment.ContentSize);
    }
    if (Error Failure = Layout.apply())
      return Done(std::move(Failure));
    if (isArm(Graph.getTargetTriple()))
      if (Error Failure = avoidBranchErratum(Graph, *Result))
        return Done(std::move(Failure));
    for (const Section &Each : Graph.sections()) {
      const SectionRange Range(Each);
      const StringRef Name = Each.getName();
      Process.NoteSection(Process.Context, Name.data(), Name.size(),
                          Range.getStart().getValue(),
                          Range.getEnd().getValue());
    }
    for (const Symbol *Each : Graph.defined_symbols()) {
      if (Each->getScope() == Scope::Local)
        continue;
      const StringRef Name = *Each->getName();
      Process.NoteSymbol(Process.Context, Name.data(), Name.size(),
                         Each->getAddress().getValue());
    }
    Done(std::move(Result));
  }

  void deallocate(std::vector<FinalizedAlloc> /*Allocations*/,
                  OnDeallocatedFunction Done) override {
    Done(Error::success());
  }

private:
  /// Moves the code if the Cortex-A8 might not run it where it lies.
  Error avoidBranchErratum(LinkGraph &Graph, Allocation &Placed) const {
    const PlacedCode Code(Graph);
    if (!Code.meetsErratumAt(Code.start()))
      return Error::success();
    const uint64_t Room = Process.Reserve(
        Process.Context, Code.size() + PageBytes, Code.alignment(), false);
    for (uint64_t Start = Room; Room != 0 && Start < Room + PageBytes;
         Start += Code.alignment())
      if (!Code.meetsErratumAt(Start)) {
        Placed.moveSegment(Code.start(), Start);
        Code.moveTo(Start);
        return Error::success();
      }
    return createStringError("no place is left that suits the Cortex-A8");
  }

  const CortuneProcess &Process;
};

class ProcessSymbols : public DefinitionGenerator {
public:
  explicit ProcessSymbols(const CortuneProcess &Process) : Process(Process) {}

  Error tryToGenerate(LookupState & /*State*/, LookupKind /*Kind*/,
                      JITDylib &Library, JITDylibLookupFlags /*Flags*/,
                      const SymbolLookupSet &Wanted) override {
    SymbolMap Found;
    for (const auto &[Name, Flags] : Wanted)
      if (const uint64_t Address =
              Process.Find(Process.Context, (*Name).data(), (*Name).size()))
        Found[Name] = {ExecutorAddr(Address), JITSymbolFlags::Exported};
    return Found.empty() ? Error::success()
                         : Library.define(absoluteSymbols(std::move(Found)));
  }

private:
  const CortuneProcess &Process;
};

/// Nothing refers to constructors and unwinding tables, yet they are needed.
Error keepEverything(LinkGraph &Graph) {
  for (Section &Each : Graph.sections())
    if (Each.getMemLifetime() == MemLifetime::Standard)
      for (Block *Content : Each.blocks())
        Graph.addAnonymousSymbol(*Content, 0, 0, /*IsCallable=*/false,
                                 /*IsLive=*/true);
  return Error::success();
}

/// The references of one kind, in some sections, to other objects' symbols.
SmallVector<Edge *> importsOf(LinkGraph &Graph, StringRef Sections,
                              Edge::Kind Kind) {
  SmallVector<Edge *> Imports;
  for (Block *Content : Graph.blocks())
    if (Content->getSection().getName().starts_with(Sections))
      for (Edge &Use : Content->edges())
        if (Use.getKind() == Kind && Use.getTarget().isExternal())
          Imports.push_back(&Use);
  return Imports;
}

/// A jump to the address in its last word.
struct Veneer {
  StringLiteral Code;
  Edge::Kind Address;
};

/// ldr pc, [pc, #-4]
constexpr Veneer ArmVeneer = {
    StringLiteral::withInnerNUL("\x04\xf0\x1f\xe5\0\0\0\0"),
    aarch32::Data_Pointer32};
/// jmp *0(%rip)
constexpr Veneer X86Veneer = {
    StringLiteral::withInnerNUL("\xff\x25\0\0\0\0\0\0\0\0\0\0\0\0"),
    x86_64::Pointer64};

/// Unwinding tables name a personality routine in too few bits for a library.
Error addVeneers(LinkGraph &Graph) {
  const bool IsArm = isArm(Graph.getTargetTriple());
  const auto Far = IsArm ? importsOf(Graph, ".ARM.ex", aarch32::Data_PRel31)
                         : importsOf(Graph, ".eh_frame", x86_64::Pointer32);
  if (Far.empty())
    return Error::success();
  const auto &[Code, Address] = IsArm ? ArmVeneer : X86Veneer;
  const unsigned WordBytes = Graph.getPointerSize();
  Section &Veneers =
      Graph.createSection(".veneers", MemProt::Read | MemProt::Exec);
  for (Edge *Use : Far) {
    Block &Jump = Graph.createContentBlock(
        Veneers, ArrayRef(Code.data(), Code.size()), {}, WordBytes, 0);
    Jump.addEdge(Address, Code.size() - WordBytes, Use->getTarget(), 0);
    Use->setTarget(Graph.addAnonymousSymbol(
        Jump, 0, Code.size(), /*IsCallable=*/true, /*IsLive=*/true));
  }
  return Error::success();
}

/// JITLink leaves the mark of Thumb code out of a pointer to it.
Error markThumbPointers(LinkGraph &Graph) {
  for (Block *Content : Graph.blocks())
    for (Edge &Use : Content->edges())
      if (Use.getKind() == aarch32::Data_Pointer32 &&
          aarch32::hasTargetFlags(Use.getTarget(), aarch32::ThumbSymbol))
        Use.setAddend(Use.getAddend() | 1);
  return Error::success();
}

/// On x86-64 a handler names its type in 32 bits, so a library's type needs a
/// copy in low memory. Types are compared by name.
void useCopiesOfTypes(LinkGraph &Graph, const CortuneProcess &Process) {
  for (Edge *Use : importsOf(Graph, ".gcc_except_table", x86_64::Pointer32)) {
    const std::string Name = (".copy." + *Use->getTarget().getName()).str();
    if (const uint64_t Copy =
            Process.Find(Process.Context, Name.data(), Name.size())) {
      Symbol *Known = Graph.findAbsoluteSymbolByName(Graph.intern(Name));
      Use->setTarget(Known ? *Known
                           : Graph.addAbsoluteSymbol(
                                 Name, ExecutorAddr(Copy), 0, Linkage::Strong,
                                 Scope::Local, /*IsLive=*/true));
    }
  }
}

/// ARM leaves the meaning of R_ARM_TARGET2, by which handlers name types, to
/// the platform, and JITLink has no platform's.
void settleTarget2(WritableMemoryBuffer &Object) {
  const auto File = cantFail(object::ELF32LEFile::create(
      StringRef(Object.getBufferStart(), Object.getBufferSize())));
  for (const auto &Header : cantFail(File.sections())) {
    if (Header.sh_type != ELF::SHT_REL)
      continue;
    auto *First = reinterpret_cast<object::ELF32LE::Rel *>(
        Object.getBufferStart() + Header.sh_offset);
    for (auto &Each : MutableArrayRef(First, Header.sh_size / sizeof *First))
      if (Each.getType(/*isMips64EL=*/false) == ELF::R_ARM_TARGET2)
        Each.setType(ELF::R_ARM_GOT_PREL, /*IsMips64EL=*/false);
  }
}

class Passes : public ObjectLinkingLayer::Plugin {
public:
  explicit Passes(const CortuneProcess &Process) : Process(Process) {}

  void modifyPassConfig(MaterializationResponsibility & /*Duty*/,
                        LinkGraph &Graph, PassConfiguration &Config) override {
    Config.PrePrunePasses.emplace_back(keepEverything);
    Config.PostPrunePasses.emplace_back(addVeneers);
    if (isArm(Graph.getTargetTriple()))
      Config.PostPrunePasses.emplace_back(markThumbPointers);
    else
      Config.PostPrunePasses.emplace_back([this](LinkGraph &Graph) {
        useCopiesOfTypes(Graph, Process);
        return Error::success();
      });
  }
  Error notifyFailed(MaterializationResponsibility & /*Duty*/) override {
    return Error::success();
  }
  Error notifyRemovingResources(JITDylib & /*Library*/,
                                ResourceKey /*Key*/) override {
    return Error::success();
  }
  void notifyTransferringResources(JITDylib & /*Library*/, ResourceKey /*To*/,
                                   ResourceKey /*From*/) override {}

private:
  const CortuneProcess &Process;
};

} // namespace

struct CortuneLinker {
  explicit CortuneLinker(const Triple &Target)
      // The session only links, so its own idea of a process goes unused.
      : Session(std::make_unique<SelfExecutorProcessControl>(
            std::make_shared<SymbolStringPool>(),
            std::make_unique<InPlaceTaskDispatcher>(), Target, PageBytes,
            std::make_unique<Memory>(Process))),
        Layer(Session), Library(Session.createBareJITDylib("program")) {
    Layer.addPlugin(std::make_shared<Passes>(Process));
    Library.addGenerator(std::make_unique<ProcessSymbols>(Process));
  }

  CortuneProcess Process = {};
  ExecutionSession Session;
  ObjectLinkingLayer Layer;
  JITDylib &Library;
};

CortuneLinker *cortuneCreateLinker(const char *TripleName) {
  return new CortuneLinker(Triple(TripleName));
}

uint64_t cortuneLink(CortuneLinker *Linker, CortuneProcess Process,
                     const char *Object, size_t Size, const char *Symbol,
                     CortuneSink Errors) {
  const auto Report = [Errors](Error Failure) {
    cortune::send(Errors, toString(std::move(Failure)));
  };
  Linker->Process = Process;
  Linker->Session.setErrorReporter(Report);
  auto Copy = WritableMemoryBuffer::getNewUninitMemBuffer(Size, Symbol);
  std::copy_n(Object, Size, Copy->getBufferStart());
  if (isArm(Linker->Session.getTargetTriple()))
    settleTarget2(*Copy);
  if (Error Failure = Linker->Layer.add(Linker->Library, std::move(Copy))) {
    Report(std::move(Failure));
    return 0;
  }
  auto Found = Linker->Session.lookup({&Linker->Library}, Symbol);
  if (!Found) {
    Report(Found.takeError());
    return 0;
  }
  return Found->getAddress().getValue();
}
