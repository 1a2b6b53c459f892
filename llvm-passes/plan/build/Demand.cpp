#include "plan/build/Demand.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr unsigned MaxDepth = 64;
constexpr unsigned AllBits = std::numeric_limits<unsigned>::max();

} // namespace

unsigned Demand::by(const Use &Operand, unsigned Depth) {
  const auto &User = *cast<Instruction>(Operand.getUser());
  if (!User.getType()->isIntegerTy() ||
      !isa<BinaryOperator, CastInst, SelectInst>(User))
    return AllBits;
  const unsigned Wanted = of(User, Depth + 1);
  const APInt *Constant = nullptr;
  const bool WithConstant =
      isa<BinaryOperator>(User) &&
      PatternMatch::match(User.getOperand(1), PatternMatch::m_APInt(Constant));
  const unsigned Count =
      WithConstant ? Constant->getLimitedValue(Wanted + MaxDepth) : 0;
  switch (User.getOpcode()) {
  case Instruction::And:
    return WithConstant ? std::min(Wanted, Constant->getActiveBits()) : Wanted;
  case Instruction::Shl:
    return WithConstant ? Wanted - std::min(Wanted, Count) : AllBits;
  case Instruction::LShr:
  case Instruction::AShr:
    return WithConstant ? Wanted + Count : AllBits;
  case Instruction::Add:
  case Instruction::Sub:
  case Instruction::Mul:
  case Instruction::Or:
  case Instruction::Xor:
  case Instruction::Trunc:
  case Instruction::ZExt:
  case Instruction::SExt:
  case Instruction::Select:
    return Wanted;
  default:
    return AllBits;
  }
}

unsigned Demand::of(const Instruction &I, unsigned Depth) {
  const unsigned Width = I.getType()->getScalarSizeInBits();
  if (Depth == MaxDepth)
    return Width;
  if (const unsigned Found = Known.lookup(&I))
    return Found;
  unsigned Most = 1;
  for (const Use &Reader : I.uses())
    Most = std::max(Most, by(Reader, Depth));
  return Known[&I] = std::min(Most, Width);
}

} // namespace cortune::plan
