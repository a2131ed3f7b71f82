// Insertion on a GPU: each distinct id claims the slot that it likes best with its position in the
// input. An earlier position takes a slot from a later one, which then claims its next choice. In
// whatever order threads run, that ends as if the ids had come one after another.

#include "GpuTarget.h"

#include "Lowering/Loops/Parallel.h"
#include "Lowering/Loops/Sort.h"
#include "Lowering/Tables/Insertion.h"

namespace mlir::jagged {
namespace {

class ClaimingInsertion : public Insertion {
public:
  ClaimingInsertion(LinalgEmitter &emit, UpdateHashedOp op, Storage<UpdateHashedOp> operands)
      : Insertion(emit, op, operands), setSize(count * 2 + 1), set(emit, setSize),
        firstCame(emit, setSize), firstOptedIn(emit, setSize), claimed(emit, setSize),
        claimants(emit, setSize) {}

  Value emitAll() {
    forEach(emit, setSize, [&](Expr member) {
      set.store(member, emit.index(kNoId));
      firstCame.store(member, emit.index(kNobody));
      firstOptedIn.store(member, emit.index(kNobody));
      claimed.store(member, emit.index(-1));
      claimants.store(member, emit.index(kNobody));
    });
    addUp(emit, count, tallies, kHits, [&](Expr position) {
      Expr id = idAt(position);
      Window window = getWindow(id);
      Expr own = table.getHit(window, table.search(id, window));
      setResult(position, own);
      emit.ifThen(waits(position), [&] { addToSet(id); });
      return one.when(own >= 0, 0);
    });
    forEachWaiting([&](Expr position, Expr member) {
      firstCame.combine(arith::AtomicRMWKind::mins, member, position);
      firstOptedIn.combine(arith::AtomicRMWKind::mins, member,
                           position.when(optsIn(position), kNobody));
    });
    forEachWaiting([&](Expr position, Expr member) {
      emit.ifThen(firstCame[member].equals(position), [&] {
        emit.loopWhile(
            position, [](Expr claimant) { return claimant.differs(kNobody); },
            [&](Expr claimant) { return claim(claimant); });
      });
    });
    Value evicted = listEvicted();
    commit();
    return evicted;
  }

private:
  Window getWindow(Expr id) const { return table.getWindow(id, table.locate(id)); }
  /// Until the end, the result of a position is the slot that its id had before.
  Expr waits(Expr position) const {
    return ~isSafe(getResult(position)) & idAt(position).differs(kNoId);
  }

  Expr getFirstMember(Expr id) const { return hashId(id).timesHigh(setSize); }
  Expr getNextMember(Expr member) const { return (member + 1).when(member + 1 < setSize, 0); }

  /// A lesser id displaces a greater one, so equal ids meet without a compare-and-swap.
  void addToSet(Expr id) {
    auto offer = [&](ArrayRef<Expr> state) {
      Expr old = set.combine(arith::AtomicRMWKind::minu, state[1], state[0]);
      Expr left = emit.fold<arith::MaxUIOp>(old, state[0]).when(old.differs(state[0]), kNoId);
      return Values{left, getNextMember(state[1])};
    };
    emit.loopWhile(
        {id, getFirstMember(id)}, [](ArrayRef<Expr> state) { return state[0].differs(kNoId); },
        offer);
  }

  Expr findMember(Expr id) {
    return emit.loopWhile(
        getFirstMember(id), [&](Expr member) { return set[member].differs(id); },
        [&](Expr member) { return getNextMember(member); });
  }

  void forEachWaiting(function_ref<void(Expr position, Expr member)> body) {
    forEach(emit, count, [&](Expr position) {
      emit.ifThen(waits(position), [&] { body(position, findMember(idAt(position))); });
    });
  }

  /// The earliest position that has claimed `slot`. While claims are made, a plain load might go on
  /// seeing an old one.
  Expr findClaimant(Expr slot, bool isSettled) const {
    auto read = [&](const Buffer &list, Expr member) {
      return isSettled ? list[member]
                       : list.combine(arith::AtomicRMWKind::mins, member, emit.index(kNobody));
    };
    auto visit = [&](Expr member) { return Values{member, read(claimed, member)}; };
    Exprs found = emit.loopWhile(
        emit.wrap(visit(getFirstMember(slot))),
        [&](ArrayRef<Expr> state) { return state[1].differs(slot) & (state[1] >= 0); },
        [&](ArrayRef<Expr> state) { return visit(getNextMember(state[0])); });
    return choose(found[1] >= 0, [&] { return read(claimants, found[0]); }, emit.index(kNobody));
  }

  /// Gives the position that loses `slot`, which may be the `claimant`.
  Expr addClaim(Expr slot, Expr claimant) const {
    Expr member = emit.loopWhile(
        getFirstMember(slot), [&](Expr own) { return ~claimed.occupy(own, -1, slot); },
        [&](Expr own) { return getNextMember(own); });
    return claimants.combine(arith::AtomicRMWKind::mins, member, claimant).max(claimant);
  }

  /// Claims one slot for the id at `position`, and gives the position that is left without one.
  Expr claim(Expr position) {
    Expr id = idAt(position), member = findMember(id), own = getResult(position);
    auto isFreeFor = [&](Expr claimant, Expr slot) {
      return findClaimant(slot, /*isSettled=*/false) > claimant;
    };
    Expr keepsOwn =
        choose(own >= 0, [&] { return isFreeFor(firstCame[member], own); }, emit.boolean(false));
    Expr claimant = firstCame[member].when(keepsOwn, firstOptedIn[member]);
    auto findOther = [&] {
      auto isFree = [&](Expr slot) { return isFreeFor(claimant, slot); };
      Window window = getWindow(id);
      auto isTaken = [&](Expr step) {
        Expr slot = window.slotAt(step);
        auto isEmpty = [&] {
          return choose(ids[slot].equals(kNoId), [&] { return isFree(slot); }, emit.boolean(false));
        };
        return ~choose(step < window.length, isEmpty, emit.boolean(true));
      };
      Expr steps = emit.loopWhile(zero, isTaken, [](Expr step) { return step + 1; });
      return findRoom(window, steps, isFree);
    };
    Expr slot = choose(~keepsOwn & claimant.differs(kNobody), findOther, own.when(keepsOwn, -1));
    return choose(slot >= 0, [&] { return addClaim(slot, claimant); }, emit.index(kNobody));
  }

  /// In ascending order.
  Value listEvicted() {
    if (!evicts)
      return Buffer(emit, zero).toTensor();
    auto isEvicted = [&](Expr member) {
      auto isReplaced = [&] {
        Expr old = ids[claimed[member]];
        return old.differs(kNoId) & old.differs(idAt(claimants[member]));
      };
      return choose(claimed[member] >= 0, isReplaced, emit.boolean(false));
    };
    std::optional<Buffer> evicted;
    forEachKept(
        emit, setSize, isEvicted, [&](const Count &total) { evicted.emplace(emit, total.load()); },
        [&](Expr member, Expr number) { evicted->store(number, claimed[member]); });
    Sorted sorted = emitSort(emit, evicted->size(), countBits(emit, size),
                             [&](Expr number) { return (*evicted)[number]; });
    return emit.generate(evicted->size(), emit.builder.getI64Type(), [&](ArrayRef<Expr> at) {
      return emit.create<tensor::ExtractOp>(sorted.keys, at[0]);
    });
  }

  void commit() {
    addUp(emit, setSize, tallies, kFilled, [&](Expr member) {
      Expr slot = claimed[member];
      auto take = [&] {
        Expr wasEmpty = ids[slot].equals(kNoId);
        ids.store(slot, idAt(claimants[member]));
        return one.when(wasEmpty, 0);
      };
      return choose(slot >= 0, take, zero);
    });
    forEach(emit, count, [&](Expr position) {
      Expr id = idAt(position);
      Window window = getWindow(id);
      Expr slot = table.getHit(window, table.search(id, window));
      // An id that opted in only later was still absent here.
      auto wasStored = [&] {
        Expr claimant = findClaimant(slot, /*isSettled=*/true);
        return (claimant <= position) | claimant.equals(kNobody);
      };
      auto keep = [&] {
        refresh(slot);
        return Values{slot};
      };
      setResult(position, emit.ifElse(choose(slot >= 0, wasStored, emit.boolean(false)), keep,
                                      [&] { return Values{refuse(position, id, window)}; })[0]);
    });
  }

  /// A hash set of the ids that wait, and the first positions of each member.
  Expr setSize;
  Buffer set, firstCame, firstOptedIn;
  /// A hash map from a slot to the earliest position that has claimed it. A claim of a new slot
  /// displaces nobody, so there are no more such slots than ids.
  Buffer claimed, claimants;
};

} // namespace

Values GpuTarget::insert(LinalgEmitter &emit, UpdateHashedOp op) const {
  ClaimingInsertion insertion(emit, op, StorageOf(emit, op).get());
  return insertion.getResults(insertion.emitAll());
}

} // namespace mlir::jagged
