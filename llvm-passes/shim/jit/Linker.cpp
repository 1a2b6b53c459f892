// An ORC session that links objects for another process. The driver owns that
// process's memory and knows its libraries.

#include "shim/Sink.h"
#include "shim/jit/Jit.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"

using namespace llvm;
using namespace llvm::jitlink;
using namespace llvm::orc;

namespace {

constexpr unsigned PageBytes = 4096;

class Allocation : public JITLinkMemoryManager::InFlightAlloc {
public:
  explicit Allocation(const CortuneProcess &Process) : Process(Process) {}

  char *addSegment(uint64_t Address, size_t Size) {
    return Segments.emplace_back(Address, std::vector<char>(Size))
        .second.data();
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
    for (const Section &Each : Graph.sections()) {
      const SectionRange Range(Each);
      const StringRef Name = Each.getName();
      Process.NoteSection(Process.Context, Name.data(), Name.size(),
                          Range.getStart().getValue(),
                          Range.getEnd().getValue());
    }
    Done(std::move(Result));
  }

  void deallocate(std::vector<FinalizedAlloc> /*Allocations*/,
                  OnDeallocatedFunction Done) override {
    Done(Error::success());
  }

private:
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
class KeepEverything : public ObjectLinkingLayer::Plugin {
public:
  void modifyPassConfig(MaterializationResponsibility & /*Duty*/,
                        LinkGraph & /*Graph*/,
                        PassConfiguration &Config) override {
    Config.PrePrunePasses.push_back([](LinkGraph &Graph) {
      for (Section &Each : Graph.sections())
        if (Each.getMemLifetime() == MemLifetime::Standard)
          for (Block *Content : Each.blocks())
            Graph.addAnonymousSymbol(*Content, 0, 0, /*IsCallable=*/false,
                                     /*IsLive=*/true);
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
    Layer.addPlugin(std::make_shared<KeepEverything>());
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
  if (Error Failure = Linker->Layer.add(
          Linker->Library,
          MemoryBuffer::getMemBufferCopy(StringRef(Object, Size), Symbol))) {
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
