#include "target/ListSchedule.h"
#include "llvm/ADT/BitVector.h"

#include <set>

using namespace llvm;

namespace cortune {
namespace {

class ListScheduler {
public:
  explicit ListScheduler(const TimedCode &Code)
      : Code(Code), Outputs(Code.size()), Clock(Code), Leaders(Code.size()),
        Heights(Code.size()), Waiting(Code.size()) {
    for (unsigned Op = 0; Op < Code.size(); ++Op)
      Leaders[Op] = Code.IsThumb && continuesItBlock(Op) ? Leaders[Op - 1] : Op;
    for (const TimedOperation &Op : Code.Operations)
      for (const Edge &E : Op.Inputs)
        Outputs[E.From].push_back(E);
    for (const unsigned Op : reverse(seq(Code.size())))
      measure(Op);
    for (unsigned Op = 0; Op < Code.size(); ++Op)
      if (Leaders[Op] == Op && Waiting[Op] == 0)
        Ready.insert(Op);
  }

  std::vector<unsigned> run(unsigned Reach) {
    BitVector Left(Code.size(), true);
    while (!Ready.empty()) {
      const unsigned Leader = pick(Left.find_first() + Reach);
      Ready.erase(Leader);
      for (unsigned Op = Leader; Op < Code.size() && Leaders[Op] == Leader;
           ++Op) {
        take(Op);
        Left.reset(Op);
      }
    }
    return std::move(Order);
  }

private:
  bool continuesItBlock(unsigned Op) const {
    const int64_t Condition = Code.Operations[Op].Condition;
    return Op > 0 && Condition != Always &&
           shareItBlock(Condition, Code.Operations[Op - 1].Condition);
  }

  bool holdsBack(const Edge &E) const {
    return E.Distance == 0 && Leaders[E.From] != Leaders[E.To];
  }

  void measure(unsigned Op) {
    int &Height = Heights[Op];
    Height = std::max(Height, Code.Operations[Op].ExitLatency);
    for (const Edge &E : Outputs[Op]) {
      if (E.Distance == 0)
        Height = std::max(Height, Heights[E.To] + E.Latency);
      if (holdsBack(E))
        ++Waiting[Leaders[E.To]];
    }
    Heights[Leaders[Op]] = std::max(Heights[Leaders[Op]], Height);
  }

  unsigned pick(unsigned Limit) const {
    std::tuple Best(true, std::numeric_limits<int>::max(), 0, 0U);
    for (const unsigned Op : Ready) {
      if (Op > Limit && !std::get<bool>(Best))
        break;
      const bool MustWait =
          Op > Limit || Code.Operations[Op].Time.Pipe == Unit::Branch;
      Best = std::min(
          Best, {MustWait, Op > Limit ? 0 : Clock.delay(Op), -Heights[Op], Op});
    }
    return std::get<unsigned>(Best);
  }

  void take(unsigned Op) {
    Order.push_back(Op);
    Clock.issue(Op);
    for (const Edge &E : Outputs[Op])
      if (holdsBack(E) && --Waiting[Leaders[E.To]] == 0)
        Ready.insert(Leaders[E.To]);
  }

  const TimedCode &Code;
  std::vector<SmallVector<Edge, 4>> Outputs;
  Timeline Clock;
  /// The first of the operations that stay together with each one.
  std::vector<unsigned> Leaders;
  std::vector<int> Heights;
  std::vector<unsigned> Waiting;
  std::set<unsigned> Ready;
  std::vector<unsigned> Order;
};

} // namespace

Schedule listSchedule(const TimedCode &Code, unsigned Reach) {
  return Schedule::inOneStage(ListScheduler(Code).run(Reach));
}

} // namespace cortune
