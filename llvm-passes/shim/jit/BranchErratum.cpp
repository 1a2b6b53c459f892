#include "shim/jit/BranchErratum.h"

#include "llvm/Support/Endian.h"

using namespace llvm;
using namespace llvm::jitlink;

namespace cortune::jit {
namespace {

constexpr unsigned HalfBytes = 2;
constexpr unsigned WideBytes = 4;

bool startsWideInstruction(uint16_t Half) { return Half >= 0xe800; }

/// b, bl or blx with a negative offset, as one that awaits a relocation has.
bool isBackwardBranch(uint16_t First, uint16_t Second) {
  return (First & 0xfc00) == 0xf400 && (Second & 0x8000) != 0;
}

bool leavesObject(const Block &Code, uint64_t Offset) {
  return any_of(Code.edges(), [&](const Edge &Use) {
    return Use.getOffset() == Offset && !Use.getTarget().isDefined();
  });
}

} // namespace

PlacedCode::PlacedCode(LinkGraph &Graph) {
  for (Block *Code : Graph.blocks()) {
    if (Code->getSection().getMemProt() !=
        (orc::MemProt::Read | orc::MemProt::Exec))
      continue;
    Blocks.push_back(Code);
    Start = std::min(Start, Code->getAddress().getValue());
    End = std::max(End, Code->getRange().End.getValue());
    Alignment = std::max(Alignment, Code->getAlignment());
  }
}

bool PlacedCode::meetsErratumAt(uint64_t Place) const {
  for (const Block *Code : Blocks) {
    const uint64_t Address = Code->getAddress().getValue() - Start + Place;
    const auto HalfAt = [&](uint64_t Where) {
      return support::endian::read16le(&Code->getContent()[Where - Address]);
    };
    for (uint64_t Page = alignTo(Address + WideBytes + HalfBytes, PageBytes);
         Page + HalfBytes <= Address + Code->getSize(); Page += PageBytes) {
      const uint64_t Branch = Page - HalfBytes;
      const bool FollowsOtherCode = Page - PageBytes < Place;
      if (startsWideInstruction(HalfAt(Branch - WideBytes)) &&
          isBackwardBranch(HalfAt(Branch), HalfAt(Page)) &&
          (FollowsOtherCode || !leavesObject(*Code, Branch - Address)))
        return true;
    }
  }
  return false;
}

void PlacedCode::moveTo(uint64_t Place) const {
  for (Block *Code : Blocks)
    Code->setAddress(Code->getAddress() + (Place - Start));
}

} // namespace cortune::jit
