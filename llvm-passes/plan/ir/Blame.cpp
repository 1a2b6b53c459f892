#include "plan/ir/Blame.h"

#include "analysis/Library.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace cortune::plan {
namespace {

std::string listed(ArrayRef<const DILocation *> Places) {
  SmallVector<std::string, 2> Known;
  for (const DILocation *Place : Places)
    if (Place && Place->getLine() != 0)
      Known.push_back(formatv("{0}:{1}:{2}",
                              sys::path::filename(Place->getFilename()),
                              Place->getLine(), Place->getColumn()));
  return Known.empty() ? "" : " (at " + join(Known, " and ") + ")";
}

std::string nameOf(const Function &Callee) {
  if (Callee.getIntrinsicID())
    return Intrinsic::getBaseName(Callee.getIntrinsicID())
        .rsplit('.')
        .second.str();
  std::string Name;
  return nonMicrosoftDemangle(Callee.getName(), Name, true,
                              /*ParseParams=*/false)
             ? Name
             : Callee.getName().str();
}

} // namespace

std::string effectOf(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return "it has a side effect, `" + std::string(I.getOpcodeName()) + "`";
  if (Call->isInlineAsm())
    return "it holds inline assembly";
  const auto *Callee = dyn_cast<Function>(Call->getCalledOperand());
  return Callee ? "it calls `" + nameOf(*Callee) + "`"
                : "it calls a function through a pointer";
}

std::string at(const DebugLoc &Place) { return listed(Place.get()); }

std::string at(const Instruction &I) { return at(I.getDebugLoc()); }

std::string at(const Instruction &First, const Instruction &Second) {
  return listed({First.getDebugLoc().get(), Second.getDebugLoc().get()});
}

std::string at(const Suspect &Pair) {
  const auto &Stores = Pair.Writer->References;
  const auto *Store = find_if(Stores, std::mem_fn(&Reference::Writes));
  if (Store == Stores.end())
    return "";
  if (Pair.Writer == Pair.Other)
    return at(*Store->Inst);
  return at(*Store->Inst, *Pair.Other->References.front().Inst);
}

std::string atUpdate(const PHINode &Phi, const Loop &L) {
  const auto *Next =
      dyn_cast<Instruction>(Phi.getIncomingValueForBlock(L.getLoopLatch()));
  return Next ? at(*Next) : "";
}

std::string atExit(const Nest &N) {
  for (const Departure &Each : N.Departures)
    if (Each.How == Departure::Kind::Searched)
      return at(*Each.From->getTerminator());
  return "";
}

Refusal rootCause(const Refusal &Refused, const Loop &L) {
  if (Refused.Why != Reason::UnknownTrips && Refused.Why != Reason::EarlyExit)
    return Refused;
  for (const BasicBlock *Block : L.blocks())
    for (const Instruction &I : *Block)
      if (isa<CallBase>(I) && !isa<IntrinsicInst>(I) && I.mayWriteToMemory() &&
          !mathsFunctionOf(I))
        return refuse(Reason::Call, effectOf(I) + at(I));
  return Refused;
}

} // namespace cortune::plan
