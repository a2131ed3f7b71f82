// The schedule for `lanes`. Every step is under a mask, so a short row is one step with no tail.
// The lanes are as many on every CPU, which keeps the rounding the same.

#include "Lanes.h"
#include "Tasks.h"

#include "jagged/Support/Bits.h"
#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Walk.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::jagged {
namespace {

/// Finds the ops whose results or effects differ from lane to lane.
class Variation {
public:
  explicit Variation(LanesOp op) {
    for (Region &region : op->getRegions()) {
      values.insert_range(region.getArguments());
      for (Block &block : region)
        visit(block);
    }
  }

  DenseSet<Value> values;
  DenseSet<Operation *> ops;
  bool suitsVectors = true, hasWideElements = false;

private:
  bool usesLanes(Operation *op) const {
    return containsOp(op, [&](Operation *inner) {
      return llvm::any_of(inner->getOperands(), [&](Value use) { return values.contains(use); });
    });
  }

  void visit(Block &block) {
    for (Operation &op : block.without_terminator()) {
      if (!usesLanes(&op))
        continue;
      ops.insert(&op);
      values.insert_range(op.getResults());
      if (auto loop = dyn_cast<scf::ForOp>(op)) {
        values.insert_range(loop.getRegionIterArgs());
        suitsVectors &= llvm::none_of(op.getOperands().take_front(3),
                                      [&](Value bound) { return values.contains(bound); });
      } else if (isa<memref::LoadOp, memref::StoreOp>(op)) {
        Value memory = op.getOperand(isa<memref::StoreOp>(op) ? 1 : 0);
        Type element = cast<MemRefType>(memory.getType()).getElementType();
        suitsVectors &= isMappedElement(element) && !values.contains(memory);
        hasWideElements |= isa<memref::LoadOp>(op) && getElementBytes(element) == 8;
      } else if (!isa<scf::IfOp>(op)) {
        suitsVectors &= op.getNumResults() == 1 && suitsLanes(&op) && !computesWithBFloat(op);
      }
      suitsVectors &= llvm::all_of(
          op.getResultTypes(), [](Type type) { return type.isIndex() || isMappedElement(type); });
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          visit(inner);
    }
  }
};

class Vectorizer {
public:
  Vectorizer(Emitter &emit, LanesOp op, const Variation &variation, int64_t vectorBytes)
      : emit(emit), op(op), variation(variation), vectorBytes(vectorBytes),
        count(countLanes(op, variation)), lanes(emit, count) {}

  Values emitLoop() {
    Values identities = getAll(op.getIdentities());
    bool scans = !op.getFinish().empty();
    auto takeStep = [&](Expr first, ArrayRef<Expr> carried) {
      Type narrow = emit.builder.getI32Type();
      bool isEven = getConstantIntValue(op.getCount()).value_or(1) % count == 0;
      Expr left = isEven ? emit.index(count) : emit(op.getCount()) - first;
      Mask mask = {lanes.emitNumbers(narrow) < lanes.splat(left.min(count).to(narrow)),
                   left >= count, left.max(emit(op.getRoom()) - first) >= count};
      setPosition(op.getTerms().getArgument(0), first);
      Values terms = run(op.getTerms().front(), mask), before = toValues(carried);
      if (!scans)
        return select(mask.lanes, combine(before, terms), before);
      terms = select(mask.lanes, terms, identities);
      for (int64_t distance = 1; distance < count; distance *= 2)
        terms = addEarlier(terms, identities, distance);
      Values through = combine(before, terms);
      Block &finish = op.getFinish().front();
      setPosition(finish.getArgument(0), first);
      setAll(finish.getArguments().slice(1, before.size()), shiftIn(before, through, 1));
      setAll(finish.getArguments().take_back(before.size()), through);
      run(finish, mask);
      // The whole step is combined apart from the carry, so that the next need not wait for long.
      return combine(before, shuffle(terms, terms, [&](int64_t) { return count - 1; }));
    };
    auto takeSteps = [&](int64_t first, ValueRange carried) {
      return toValues(
          emit.loop(emit.index(first), op.getCount(), emit.index(count), carried, takeStep));
    };
    // A row with room after it is mostly one step, which needs none of a loop's counters.
    auto takeRow = [&] { return takeSteps(count, takeStep(emit.index(0), emit.wrap(identities))); };
    Values totals =
        getConstantIntValue(op.getRoom())
            ? takeSteps(0, identities)
            : toValues(emit.ifElse(emit(op.getCount()) > 0, takeRow, [&] { return identities; }));
    for (int64_t distance = scans ? 0 : count / 2; distance > 0; distance /= 2)
      totals = combine(totals, shuffle(totals, totals, [&](int64_t n) { return n ^ distance; }));
    return llvm::map_to_vector(op.getResults(), [&](OpResult result) {
      Value total = emit.create<vector::ExtractOp>(totals[result.getResultNumber()], 0);
      return total.getType() == result.getType() ? total
                                                 : fromBits(emit, emit(total), result.getType());
    });
  }

private:
  struct Mask {
    Expr lanes;
    /// Whether all lanes may load, and whether all may store.
    Expr isFull, hasRoom;
    bool hasFirstLane = true;
  };

  /// An integer that is `first` in lane 0, and grows by `step` with each lane.
  struct Line {
    Expr first, step;
  };

  /// An index that is `first` in lanes 0 and 1 and grows with each pair, if those `areWhole`.
  struct Pairs {
    Expr first, areWhole;
  };

  static int64_t countLanes(LanesOp op, const Variation &variation) {
    int64_t most = variation.hasWideElements ? kMaskedLanes / 2 : kMaskedLanes;
    int64_t known = getConstantIntValue(op.getCount()).value_or(most);
    return static_cast<int64_t>(llvm::PowerOf2Ceil(std::clamp<int64_t>(known, 4, most)));
  }

  Values getAll(ValueRange scalars) const {
    return llvm::map_to_vector(scalars, [&](Value scalar) { return lanes.get(scalar); });
  }

  void setAll(ValueRange scalars, ValueRange vectors) {
    for (auto [scalar, vector] : llvm::zip_equal(scalars, vectors))
      lanes.set(scalar, vector);
  }

  void setPosition(Value position, Expr first) {
    lanes.set(position, lanes.splat(first) + lanes.emitNumbers(position.getType()));
    lines[position] = {first, emit.index(1)};
  }

  Values select(Expr mask, ValueRange then, ValueRange otherwise) const {
    return llvm::map_to_vector(llvm::seq(then.size()), [&](size_t number) -> Value {
      return emit(then[number]).when(mask, otherwise[number]);
    });
  }

  Values shuffle(ValueRange first, ValueRange second, function_ref<int64_t(int64_t)> pick) const {
    auto picks = llvm::map_to_vector(llvm::seq(count), pick);
    return llvm::map_to_vector(llvm::seq(first.size()), [&](size_t number) -> Value {
      return emit.create<vector::ShuffleOp>(first[number], second[number], picks);
    });
  }

  Values shiftIn(ValueRange fill, ValueRange vectors, int64_t distance) const {
    return shuffle(fill, vectors,
                   [&](int64_t n) { return n < distance ? n : n + count - distance; });
  }

  /// With AVX-512, LLVM shifts zeros in by `vexpand`, which on a Zen waits for the step before.
  Values addEarlier(ValueRange terms, ValueRange identities, int64_t distance) {
    if (vectorBytes < 64)
      return combine(shiftIn(identities, terms, distance), terms);
    return shuffle(terms, combine(shiftIn(terms, terms, distance), terms),
                   [&](int64_t n) { return n < distance ? n : n + count; });
  }

  Values combine(ValueRange earlier, ValueRange later) {
    Block &body = op.getCombiner().front();
    setAll(body.getArguments().take_front(earlier.size()), earlier);
    setAll(body.getArguments().take_back(later.size()), later);
    return run(body, {lanes.splat(emit.boolean(true)), emit.boolean(true), emit.boolean(true)});
  }

  Values run(Block &block, const Mask &mask) {
    for (Operation &step : block.without_terminator()) {
      if (!variation.ops.contains(&step))
        lanes.addUniform(&step);
      else if (auto loop = dyn_cast<scf::ForOp>(step))
        addLoop(loop, mask);
      else if (auto branch = dyn_cast<scf::IfOp>(step))
        addBranch(branch, mask);
      else if (auto load = dyn_cast<memref::LoadOp>(step))
        lanes.set(load, access(load.getMemref(), load.getIndices(), nullptr, mask));
      else if (auto store = dyn_cast<memref::StoreOp>(step))
        access(store.getMemref(), store.getIndices(), lanes.get(store.getValue()), mask);
      else
        addArithmetic(&step);
    }
    return getAll(block.getTerminator()->getOperands());
  }

  std::optional<Line> findLine(Value number) const {
    if (!variation.values.contains(number))
      return Line{emit(lanes.getUniform(number)), emit.index(0)};
    return lines.contains(number) ? std::optional(lines.at(number)) : std::nullopt;
  }

  void addArithmetic(Operation *step) {
    Value result = step->getResult(0);
    lanes.add(step);
    notePairs(step);
    if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(step) || !result.getType().isIndex())
      return;
    std::optional<Line> left = findLine(step->getOperand(0)), right = findLine(step->getOperand(1));
    if (!left || !right)
      return;
    if (isa<arith::AddIOp>(step))
      lines[result] = {left->first + right->first, left->step + right->step};
    else if (isa<arith::SubIOp>(step))
      lines[result] = {left->first - right->first, left->step - right->step};
    else if (left->step.getConstant() == 0 || right->step.getConstant() == 0)
      lines[result] = {left->first * right->first,
                       left->step * right->first + right->step * left->first};
  }

  /// Finds the indices that two neighbouring lanes share, as those of 4-bit codes do.
  void notePairs(Operation *step) {
    if (!isa<arith::ShRUIOp, arith::AddIOp>(step) || !step->getResult(0).getType().isIndex())
      return;
    Value left = step->getOperand(0), right = step->getOperand(1);
    if (std::optional<Line> line = findLine(left); isa<arith::ShRUIOp>(step)) {
      if (line && line->step.getConstant() == 1 && getConstantIntValue(right) == 1)
        pairs[step->getResult(0)] = {line->first >> 1, (line->first & 1).equals(0)};
      return;
    }
    if (pairs.contains(right))
      std::swap(left, right);
    if (pairs.contains(left) && !variation.values.contains(right))
      pairs[step->getResult(0)] =
          Pairs{pairs.at(left).first + lanes.getUniform(right), pairs.at(left).areWhole};
  }

  void addLoop(scf::ForOp loop, const Mask &mask) {
    auto takeTurn = [&](Expr turn, ArrayRef<Expr> carried) {
      lanes.setUniform(loop.getInductionVar(), turn);
      setAll(loop.getRegionIterArgs(), toValues(carried));
      return run(*loop.getBody(), mask);
    };
    setAll(loop.getResults(), toValues(emit.loop(lanes.getUniform(loop.getLowerBound()),
                                                 lanes.getUniform(loop.getUpperBound()),
                                                 lanes.getUniform(loop.getStep()),
                                                 getAll(loop.getInitArgs()), takeTurn)));
  }

  /// Where lanes part, both sides run under masks. What no mask holds back needs a lane there.
  void addBranch(scf::IfOp branch, const Mask &mask) {
    auto runSide = [&](Region &side, const Mask &own) {
      return side.empty() ? Values() : run(side.front(), own);
    };
    if (!variation.values.contains(branch.getCondition()))
      return setAll(branch.getResults(),
                    toValues(emit.ifElse(
                        lanes.getUniform(branch.getCondition()),
                        [&] { return runSide(branch.getThenRegion(), mask); },
                        [&] { return runSide(branch.getElseRegion(), mask); })));
    auto runUnder = [&](Region &side, Expr taken) {
      constexpr size_t kMostIdleOps = 16;
      bool isHarmless = llvm::hasNItemsOrLess(side.getOps(), kMostIdleOps) &&
                        llvm::all_of(side.getOps(), [&](Operation &step) {
                          return variation.ops.contains(&step)
                                     ? step.getNumRegions() == 0
                                     : step.hasTrait<OpTrait::IsTerminator>() ||
                                           (step.getNumResults() == 1 && suitsLanes(&step));
                        });
      Expr isTaken = isHarmless ? emit.boolean(true)
                                : emit.fold<vector::ReductionOp>(vector::CombiningKind::OR, taken);
      return toValues(emit.ifElse(
          isTaken,
          [&] { return runSide(side, {taken, emit.boolean(false), emit.boolean(false), false}); },
          [&] {
            return llvm::map_to_vector(branch.getResultTypes(), [&](Type type) -> Value {
              return zeros(lanes.typeOf(type));
            });
          }));
    };
    Expr condition = emit(lanes.get(branch.getCondition()));
    Values then = runUnder(branch.getThenRegion(), mask.lanes & condition);
    setAll(branch.getResults(),
           select(condition, then, runUnder(branch.getElseRegion(), mask.lanes & ~condition)));
  }

  Expr zeros(Type type) const {
    return emit(emit.create<arith::ConstantOp>(emit.builder.getZeroAttr(type)));
  }

  /// Stores `elements`, or if those are null loads them.
  Value access(Value scalarMemory, ValueRange indices, Value elements, const Mask &mask) const {
    Value memory = lanes.getUniform(scalarMemory);
    Type element = cast<MemRefType>(memory.getType()).getElementType();
    int64_t bytes = getElementBytes(element);
    VectorType type = lanes.typeOf(element.isInteger(1) ? emit.builder.getI8Type() : element);
    if (elements && elements.getType() != type)
      elements = emit.create<arith::ExtUIOp>(type, elements);
    RawBuffer raw(emit, memory);
    Expr addresses = lanes.splat(raw.address), first = raw.address, step = emit.index(0);
    bool isLine = true;
    std::optional<Pairs> paired;
    for (auto [axis, index, stride] : llvm::enumerate(indices, raw.strides)) {
      addresses = addresses + lanes.splat(stride * bytes) * lanes.get(index);
      std::optional<Line> line = findLine(index);
      if (!elements && isLine && axis + 1 == indices.size() && pairs.contains(index))
        paired = {first + pairs.at(index).first * bytes,
                  pairs.at(index).areWhole & step.equals(0) & stride.equals(1)};
      isLine &= line.has_value();
      if (line)
        std::tie(first, step) =
            std::pair(first + line->first * stride * bytes, step + line->step * stride);
    }
    auto gather = [&] { return accessApart(addresses, type, elements, mask.lanes, bytes); };
    auto mirror = [&](ValueRange own) {
      return shuffle(own, own, [&](int64_t n) { return count - 1 - n; });
    };
    Values found;
    // On AVX2 a mask of 16 lanes takes a dozen instructions to make.
    Expr isWhole = emit.boolean(memory.getDefiningOp<memref::AllocaOp>() != nullptr);
    // For narrow elements it has none, so it reads on if a list allows that.
    if (bytes < 4 && vectorBytes < 64 && isLine && !elements && indices.size() == 1)
      isWhole = isWhole | (raw.strides[0].equals(1) & (first >= raw.address) &
                           (first + count * bytes <= raw.address + raw.sizes[0] * bytes));
    auto loadPairs = [&] {
      Value half = emit.create<LLVM::LoadOp>(VectorType::get(count / 2, type.getElementType()),
                                             toPointer(emit, paired->first), bytes);
      return shuffle(half, half, [](int64_t n) { return n / 2; });
    };
    auto loadOne = [&] {
      return Values{emit.create<vector::BroadcastOp>(
          type, emit.create<LLVM::LoadOp>(type.getElementType(), toPointer(emit, first), bytes))};
    };
    auto accessOthers = [&] {
      bool mayShare = isLine && !elements && mask.hasFirstLane;
      return toValues(
          emit.ifElse(mayShare ? step.equals(0) : emit.boolean(false), loadOne, gather));
    };
    if (paired)
      found = toValues(emit.ifElse(paired->areWhole & mask.isFull, loadPairs, gather));
    else if (isLine && step.getConstant() == -1)
      found = mirror(accessRun(first - (count - 1) * bytes, type,
                               elements ? mirror(elements)[0] : nullptr,
                               {emit(mirror(Value(mask.lanes))[0]), mask.isFull, mask.isFull},
                               bytes, emit.boolean(false)));
    else
      found = toValues(emit.ifElse(
          isLine ? step.equals(1) : emit.boolean(false),
          [&] { return accessRun(first, type, elements, mask, bytes, isWhole); }, accessOthers));
    if (elements)
      return nullptr;
    return element.isInteger(1) ? emit(found[0]).differs(0) : found[0];
  }

  /// Without AVX-512, masks are slow for stores, and do not exist for narrow elements.
  Values accessRun(Expr address, VectorType type, Value elements, const Mask &mask, int64_t bytes,
                   Expr isWhole) const {
    Value pointer = toPointer(emit, address);
    if (elements) {
      // With it, asking for room costs more than the mask, unless the stack is soon loaded again.
      bool asks =
          vectorBytes < 64 || mask.hasRoom.getConstant() || isWhole.getConstant().value_or(0) != 0;
      emit.ifThen(
          asks ? mask.hasRoom : emit.boolean(false),
          [&] { emit.create<LLVM::StoreOp>(elements, pointer, bytes); },
          [&] { emit.create<LLVM::MaskedStoreOp>(elements, pointer, mask.lanes, bytes); });
      return {};
    }
    return toValues(emit.ifElse(
        bytes < 4 ? mask.isFull | isWhole : isWhole,
        [&] { return Values{emit.create<LLVM::LoadOp>(type, pointer, bytes)}; },
        [&] {
          if (!mask.isFull.getConstant().value_or(0))
            prefetchLine(emit, address);
          return Values{
              emit.create<LLVM::MaskedLoadOp>(type, pointer, mask.lanes, zeros(type), bytes)};
        }));
  }

  Values accessApart(Expr addresses, VectorType type, Value elements, Expr mask,
                     int64_t bytes) const {
    Value pointers = emit.create<LLVM::IntToPtrOp>(
        VectorType::get(count, LLVM::LLVMPointerType::get(type.getContext())),
        emit.fold<arith::IndexCastOp>(lanes.typeOf(emit.builder.getI64Type()), addresses));
    if (!elements)
      return {emit.create<LLVM::masked_gather>(type, pointers, mask, Values{zeros(type)}, bytes)};
    emit.create<LLVM::masked_scatter>(elements, pointers, mask, bytes);
    return {};
  }

  Emitter &emit;
  LanesOp op;
  const Variation &variation;
  int64_t vectorBytes, count;
  Lanes lanes;
  DenseMap<Value, Line> lines;
  DenseMap<Value, Pairs> pairs;
};

} // namespace

void scheduleLanes(Operation *root, int64_t vectorBytes) {
  root->walk([=](LanesOp op) {
    Variation variation(op);
    if (!variation.suitsVectors || !llvm::all_of(op.getResultTypes(), isMappedElement))
      return;
    IRRewriter rewriter(op);
    Emitter emit(rewriter, op.getLoc());
    rewriter.replaceOp(op, Vectorizer(emit, op, variation, vectorBytes).emitLoop());
  });
}

} // namespace mlir::jagged
