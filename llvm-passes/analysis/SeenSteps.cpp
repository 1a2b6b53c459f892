#include "analysis/SeenSteps.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/LineIterator.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace cortune {
namespace {

cl::opt<std::string>
    Profile("cortune-profile", cl::value_desc("file"),
            cl::desc("A sample profile that lists the steps of accesses"));

constexpr StringLiteral StepMark = "cortune.step";

/// By function, line and column, as the file spells them.
StringMap<int32_t> readSteps() {
  StringMap<int32_t> Steps;
  const auto File = MemoryBuffer::getFile(Profile);
  if (!File)
    reportFatalUsageError("cannot read the profile " + Twine(Profile) + ": " +
                          File.getError().message());
  for (line_iterator Next(**File); !Next.is_at_eof(); ++Next) {
    auto [Place, Bytes] = Next->rtrim().rsplit(' ');
    if (int32_t Step = 0;
        Place.consume_front("# step ") && !Bytes.getAsInteger(10, Step))
      Steps[Place] = Step;
  }
  return Steps;
}

std::string placeOf(const DILocation &Where) {
  const DISubprogram &Source = *Where.getScope()->getSubprogram();
  return formatv("{0} {1} {2}", Where.getSubprogramLinkageName(),
                 uint16_t(Where.getLine() - Source.getLine()),
                 Where.getColumn());
}

} // namespace

void markSeenSteps(Function &F) {
  if (Profile.empty())
    return;
  static const StringMap<int32_t> Steps = readSteps();
  LLVMContext &Context = F.getContext();
  for (Instruction &I : instructions(F)) {
    if (!isa<LoadInst, StoreInst>(I) || !I.getDebugLoc())
      continue;
    if (const int32_t Step = Steps.lookup(placeOf(*I.getDebugLoc())))
      I.setMetadata(
          StepMark,
          MDNode::get(Context, ConstantAsMetadata::get(ConstantInt::getSigned(
                                   Type::getInt32Ty(Context), Step))));
  }
}

std::optional<int64_t> seenStep(const Instruction &Access) {
  const MDNode *Mark = Access.getMetadata(StepMark);
  if (!Mark)
    return std::nullopt;
  return mdconst::extract<ConstantInt>(Mark->getOperand(0))->getSExtValue();
}

} // namespace cortune
