// Insertion into a hashed table, with the result of input order. An id that the table holds and
// that is not stale keeps its slot whatever else comes, so only the others need any order.

#ifndef JAGGED_LOWERING_TABLES_INSERTION_H
#define JAGGED_LOWERING_TABLES_INSERTION_H

#include "HashedTable.h"
#include "Ids.h"
#include "Lowering/Ops/Rules.h"
#include "Lowering/View/Write.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

/// What both algorithms are made of. Each allocates all that it needs before it writes the table,
/// so that a failure leaves the table as it was.
class Insertion {
public:
  Insertion(LinalgEmitter &emit, UpdateHashedOp op, Storage<UpdateHashedOp> operands)
      : emit(emit), op(op), evicts(op.getEviction() != Eviction::None),
        input(emit, op.getInput().getType(), operands.getInput()), zero(emit.index(0)),
        one(emit.index(1)), count(input.window.length),
        random(op.getRandom() ? operands.getRandom().front() : nullptr),
        ids(Buffer::takeOver(emit, operands.getIds().front())),
        expiry(Buffer::takeOver(emit, operands.getExpiry().front())),
        size(evicts ? ids.size().min(expiry.size()) : ids.size()),
        table(emit, emit.wrap(HashedTable::getFields(
                        emit, HashedTable::getSettings(emit, op.getTable()), ids, size))),
        slots(emit, emit.product(input.shape)), tallies(emit, emit.index(kTallies)) {
    if (evicts)
      emit.checkSizes(expiry.size().equals(ids.size()), Fault::TableListSize, 0,
                      {expiry.size(), ids.size()});
    if (random) {
      emit.checkSizes(emit.dim(random, 0) >= count, Fault::RandomCount, 0,
                      {emit.dim(random, 0), count});
      count = count.min(emit.dim(random, 0));
    }
    count = count.when(size / op.getTable().getBuckets() > op.getTable().getReserved(), 0);
    Expr latest = emit.index(llvm::maxIntN(32));
    now = emit(operands.getNow().front()).clamp(0, latest);
    newExpiry = (now + emit(operands.getTtl().front()).clamp(0, latest)).min(latest);
    tallies.fill(0);
  }

  Values getResults(Value evicted) {
    Values offsets = ValueRange(getStorage(emit, op.getInput())).drop_front();
    Value found = slots.toTensor();
    if (!offsets.empty())
      found = clearOutside(emit, found, input.window);
    Values results = join(emit.unflatten(found, input.shape), offsets);
    Expr hits = tallies[kHits], filled = tallies[kFilled];
    results.append({ids.toTensor(), expiry.toTensor(), evicted, hits, count - hits, filled});
    return results;
  }

protected:
  enum Tally : uint8_t { kHits, kFilled, kTallies };
  static constexpr int64_t kNobody = std::numeric_limits<int64_t>::max();

  /// Positions count from the start of the window.
  Expr idAt(Expr position) const { return emit.load(input.flat, input.window.start + position); }
  Expr getResult(Expr position) const { return slots[input.window.start + position]; }
  void setResult(Expr position, Expr slot) const {
    slots.store(input.window.start + position, slot);
  }

  Expr choose(Expr condition, function_ref<Expr()> then, Expr otherwise) const {
    return emit.ifElse(
        condition, [&] { return Values{then()}; }, [&] { return Values{otherwise}; })[0];
  }

  Expr optsIn(Expr position) {
    if (!random)
      return emit.boolean(true);
    Value percent = emit.create<arith::MulFOp>(
        emit.create<tensor::ExtractOp>(random, position),
        emit.create<arith::ConstantOp>(emit.builder.getF32FloatAttr(100)));
    Value limit = emit.create<arith::ConstantOp>(
        emit.builder.getF32FloatAttr(static_cast<float>(static_cast<int64_t>(op.getOptIn()))));
    return emit.fold<arith::CmpFOp>(arith::CmpFPredicate::OLT, percent, limit);
  }

  /// Whether `slot`, which may be -1, cannot be evicted.
  Expr isSafe(Expr slot) const {
    return evicts ? choose(
                        slot >= 0, [&] { return expiry[slot] >= now; }, emit.boolean(false))
                  : slot >= 0;
  }

  /// All threads write the same number, so they may race. Most find it written already.
  void refresh(Expr slot) const {
    if (evicts)
      emit.ifThen(expiry[slot] < newExpiry, [&] { expiry.store(slot, newExpiry); });
  }

  /// The slot for an id that was not stored.
  Expr refuse(Expr position, Expr id, const Window &window) {
    auto share = [&] {
      Expr slot = table.getSharedSlot(id, window);
      refresh(slot);
      return Values{slot};
    };
    return emit.ifElse(
        optsIn(position), [&] { return Values{table.getMissSlot(id, window)}; }, share)[0];
  }

  /// The slot that a new id takes, or -1. The first empty slot is `steps` into the window, and
  /// `isFree`, if it is given, says whether a stale slot can be had.
  Expr findRoom(const Window &window, Expr steps, function_ref<Expr(Expr)> isFree = nullptr) {
    Expr empty = window.slotAt(steps).when(steps < window.length, -1);
    if (!evicts)
      return empty;
    auto isStale = [&](Expr slot) {
      Expr isOld = expiry[slot] < now;
      return isFree ? choose(isOld, [&] { return isFree(slot); }, isOld) : isOld;
    };
    if (op.getEviction() == Eviction::Ttl) {
      Expr limit = steps.min(window.length);
      auto isKept = [&](Expr step) {
        return choose(
            step < limit, [&] { return ~isStale(window.slotAt(step)); }, emit.boolean(false));
      };
      Expr first = emit.loopWhile(zero, isKept, [](Expr step) { return step + 1; });
      return window.slotAt(first).when(first < window.length, -1);
    }

    // The parts before and after the end of the circle are loops that LLVM can vectorize.
    auto findStalest = [&](Expr begin, Expr end, Expr home, Expr best) {
      return emit.loop(begin, end, one, best, [&](Expr step, ArrayRef<Expr> least) {
        Expr rank = (expiry[home + step] << 32) | step;
        return Values{least[0].min(rank.when(isStale(home + step), kNobody))};
      })[0];
    };
    Expr limit = window.length.when(empty < 0, 0), turn = limit.min(window.end - window.home);
    Expr best = findStalest(zero, turn, window.home, emit.index(kNobody));
    best = findStalest(turn, limit, window.start - turn, best);
    return window.slotAt(best & llvm::maxUIntN(32)).when(best.differs(kNobody), empty);
  }

  LinalgEmitter &emit;
  UpdateHashedOp op;
  bool evicts;
  Ids input;
  Expr zero, one, count, now, newExpiry;
  Value random;
  Buffer ids, expiry;
  Expr size;
  HashedTable table;
  Buffer slots, tallies;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_TABLES_INSERTION_H
