// The lanes or threads that work on one row together. Each target has its own kind.

#ifndef JAGGED_LOWERING_LOOPS_TEAM_H
#define JAGGED_LOWERING_LOOPS_TEAM_H

#include "jagged/Lowering/LinalgEmitter.h"

namespace mlir::jagged {

/// An associative way to combine tuples of scalars, and the tuple that changes nothing.
struct Monoid {
  Values identities;
  std::function<Values(ValueRange earlier, ValueRange later)> combine;
};

/// This one is a single thread. All members of a team must make the same calls.
class Team {
public:
  using Terms = function_ref<Values(Expr position)>;
  /// It is given the combination of the terms before a position, and that with its own.
  using Finish = function_ref<void(Expr position, ValueRange before, ValueRange through)>;

  explicit Team(LinalgEmitter &emit) : emit(emit) {}
  virtual ~Team() = default;

  /// Combines `count` terms in any order. The stores of `terms` may also be made for the positions
  /// from there up to `room`, with any values.
  virtual Values combine(Expr count, Expr room, const Monoid &monoid, Terms terms) const;
  /// The same in order.
  virtual Values scan(Expr count, Expr room, const Monoid &monoid, Terms terms,
                      Finish finish) const;
  /// One member runs `body` if `condition` holds.
  virtual void once(Expr condition, function_ref<void()> body) const {
    emit.ifThen(condition, body);
  }

  void visit(Expr count, Expr room, function_ref<void(Expr)> body) const;

protected:
  LinalgEmitter &emit;
};

/// A team for each of `count` numbers or, if there are `cells`, a thread for each cell of each.
struct Teams {
  Expr count, cells;
  /// About how many items each has.
  Expr length;
  /// `number` may lie past the count. Unless `end` is null, the same thread takes the numbers up to
  /// that next.
  function_ref<void(const Team &, Expr number, Expr cell, Expr end)> body;
  /// Unless it is null, it holds for numbers for which `body` would do nothing.
  function_ref<Expr(Expr number)> isIdle = nullptr;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_TEAM_H
