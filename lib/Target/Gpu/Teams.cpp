// On a GPU, some lanes of a warp are a team. They take the items of a row in turn.

#include "GpuTarget.h"
#include "Launch.h"

#include "Lowering/Loops/Sort.h"
#include "Lowering/Loops/Team.h"

namespace mlir::jagged {
namespace {

class WarpTeam : public Team {
public:
  /// The number of `lanes` is a power of 2.
  WarpTeam(LinalgEmitter &emit, const Thread &thread, Expr lanes)
      : Team(emit), thread(thread), lanes(lanes), lane(thread.lane & (lanes - 1)) {}

  Values combine(Expr count, Expr, const Monoid &monoid, Terms terms) const override {
    Values totals = loopWithLoadsAhead(
        emit, (count - lane + lanes - 1).max(0) / lanes, monoid.identities.empty() ? 1 : 2,
        monoid.identities, [&](Expr turn, ArrayRef<Expr> before) {
          return monoid.combine(toValues(before), terms(lane + turn * lanes));
        });
    return forEachDistance(lanes, totals, [&](Expr distance, const Values &own) {
      return monoid.combine(own, shuffle(own, gpu::ShuffleMode::XOR, distance));
    });
  }

  Values scan(Expr count, Expr, const Monoid &monoid, Terms terms, Finish finish) const override {
    // The whole warp must take part in a shuffle, so it goes on as long as any of its teams.
    Value longest =
        forEachDistance(emit.index(kWarpThreads), {count}, [&](Expr distance, const Values &own) {
          return Values{emit(own[0]).max(shuffle(own, gpu::ShuffleMode::XOR, distance)[0])};
        })[0];
    auto fromBelow = [&](const Values &own, Expr distance, const Values &otherwise) {
      Values moved = shuffle(own, gpu::ShuffleMode::UP, distance);
      for (auto [value, instead] : llvm::zip_equal(moved, otherwise))
        value = emit(value).when(lane >= distance, instead);
      return moved;
    };
    auto takeStep = [&](Expr first, ArrayRef<Expr> carried) {
      Expr position = first + lane;
      Values own = toValues(emit.ifElse(
          position < count, [&] { return terms(position); }, [&] { return monoid.identities; }));
      own = forEachDistance(lanes, own, [&](Expr distance, const Values &so) {
        return monoid.combine(fromBelow(so, distance, monoid.identities), so);
      });
      Values through = monoid.combine(toValues(carried), own);
      Values before = fromBelow(through, emit.index(1), toValues(carried));
      if (finish)
        emit.ifThen(position < count, [&] { finish(position, before, through); });
      return shuffle(through, gpu::ShuffleMode::IDX, thread.lane | (lanes - 1));
    };
    return toValues(emit.loop(emit.index(0), longest, lanes, monoid.identities, takeStep));
  }

  void once(Expr condition, function_ref<void()> body) const override {
    emit.ifThen(condition & lane.equals(0), body);
  }

private:
  Values shuffle(const Values &values, gpu::ShuffleMode mode, Expr distance) const {
    return llvm::map_to_vector(
        values, [&](Value value) -> Value { return thread.shuffle(value, mode, distance); });
  }

  /// Changes `values` for each power of 2 below `end`.
  Values forEachDistance(Expr end, const Values &values,
                         function_ref<Values(Expr, const Values &)> change) const {
    if (values.empty())
      return {};
    Exprs state = emit.wrap(values);
    state.push_back(emit.index(1));
    state = emit.loopWhile(
        state, [&](ArrayRef<Expr> now) { return now.back() < end; },
        [&](ArrayRef<Expr> now) {
          Values next = change(now.back(), toValues(now.drop_back()));
          next.push_back(now.back() * 2);
          return next;
        });
    return toValues(ArrayRef(state).drop_back());
  }

  const Thread &thread;
  Expr lanes, lane;
};

} // namespace

void GpuTarget::runTeams(LinalgEmitter &emit, const Teams &teams) const {
  if (teams.cells)
    return Target::runTeams(emit, teams);
  // A lane has two to four items of a row of the mean length.
  Expr shift = countBits(emit, teams.length / 4).clamp(2, 5), lanes = emit.index(1) << shift;
  emitLaunch(emit, (teams.count * lanes).ceilDiv(kBlockThreads), [&](Thread &thread) {
    teams.body(WarpTeam(emit, thread, lanes), thread.getGridNumber() >> shift, emit.index(0), {});
  });
}

} // namespace mlir::jagged
