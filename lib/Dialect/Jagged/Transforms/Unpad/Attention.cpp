// A sum over masked keys, of weights times values, becomes an `attend`. Whatever arithmetic the
// weight has on pairs becomes its region, and what depends on one side is computed for its items.

#include "Packer.h"

#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Real.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SetOperations.h"

namespace mlir::jagged::unpad {
namespace {

class AttentionPacker {
public:
  AttentionPacker(Packer &packer, Value tensor, PaddedAxes axes, const Packing &queries)
      : packer(packer), emit(packer.emit), op(tensor.getDefiningOp()), axes(axes),
        cells(emit.loc, nullptr), result(cells.addLoops(tensor)), row(result.loops[axes.row]),
        query(result.loops[axes.item]), key(llvm::popcount(toLoopSet(result.loops))),
        sides{{{query, &queries}, {key, nullptr}}} {
    // Masks have integers, or few axes.
    cells.opens = [this](const Cell &cell) {
      LoopSet loops = toLoopSet(cell.loops);
      return isPaired(loops) || !this->packer.isShared(cell.tensor) || llvm::popcount(loops) <= 2 ||
             !isa<FloatType>(getElementType(cell.tensor));
    };
  }

  Value run() {
    std::optional<Fold> sum = row == query ? std::nullopt : cells.readFold(result);
    if (!sum || sum->kind != Reduction::Sum || sum->loops != AxisLoops{key})
      return nullptr;
    Values values, weights, later;
    for (Value factor : findFactors(sum->term))
      (!varies(factor, query) ? values : varies(factor, key) ? weights : later).push_back(factor);
    if (weights.empty() || values.empty() || !varies(multiply(values), row) ||
        !varies(multiply(values), key))
      return nullptr;
    Value score = multiply(weights);
    Veils veils = findVeilsOfZero(cells, sum->term, packer.floatMasks);
    heads = listLoops(cells.getLoops(score) & ~toLoopSet({row, query, key}));
    channels = listLoops(toLoopSet(result.loops) & ~cells.getLoops(score) & ~toLoopSet(row));
    for (Value weight : weights)
      if (auto softmax = readSoftmax(cells, weight); softmax && softmax->second == key) {
        if (weights.size() > 1)
          return packer.refuse(op, "changes the weights after their softmax, as dropout does");
        // A mask on the weights alone would leave the padded keys in the divisor.
        std::tie(score, takesSoftmax) = std::pair(softmax->first, true);
        veils = {findVeilOfScore(cells, score, key, packer.floatMasks)};
      }
    if (!claimKeys(veils))
      return takesSoftmax
                 ? packer.refuse(op,
                                 "attends to padded keys, since no mask of -inf or -1e9 hides them")
                 : nullptr;
    if (!readScore(score))
      return nullptr;
    return finish(emitAttend(score, veils, multiply(values)), later);
  }

private:
  struct Side {
    int loop;
    const Packing *packing;
    /// The factors of the dot products, and the numbers that the score reads.
    Values vectors = {}, terms = {};
  };

  bool isPaired(LoopSet loops) const { return (~loops & toLoopSet({query, key})) == 0; }
  bool varies(Value scalar, int loop) { return (cells.getLoops(scalar) & toLoopSet(loop)) != 0; }

  Values findFactors(Value product) {
    Operation *last = product.getDefiningOp();
    bool isShared = isPaired(cells.getLoops(product));
    if (isa_and_present<arith::ExtFOp>(last) ||
        (isShared && isa_and_present<arith::MulFOp, arith::TruncFOp>(last))) {
      Values factors;
      for (Value operand : last->getOperands())
        factors.append(findFactors(operand));
      return factors;
    }
    // Such a mask on the queries clears the NaN of a row in which all is hidden.
    if (auto select = dyn_cast_if_present<arith::SelectOp>(last);
        select && !varies(select.getCondition(), key))
      for (unsigned kept : {1, 2})
        if (matchPattern(select->getOperand(3 - kept), m_AnyZeroFloat()) &&
            readSoftmax(cells, select->getOperand(kept))) {
          Real zero(cells.emit, select->getOperand(3 - kept));
          return {select->getOperand(kept), kept == 1 ? zero.unless(select.getCondition(), 1.0)
                                                      : zero.when(select.getCondition(), 1.0)};
        }
    return {product};
  }

  static Type findWidest(ValueRange reals) {
    Type widest = reals.front().getType();
    for (Type type : reals.getTypes())
      widest = type == widest || type.isF64() ? type : widen(widest);
    return widest;
  }

  Value multiply(ValueRange factors) {
    Type type = findWidest(factors);
    Real product = Real(cells.emit, factors.front()).to(type);
    for (Value factor : factors.drop_front())
      product = product * Real(cells.emit, factor).to(type);
    return product;
  }

  OpFoldResult sizeOf(int loop) {
    auto [tensor, axis] = cells.findSize(loop);
    return emitDim(emit, tensor, axis);
  }

  bool claimKeys(ArrayRef<Veil> veils) {
    auto getSize = [&](int loop) {
      auto [tensor, axis] = cells.findSize(loop);
      return cast<ShapedType>(tensor.getType()).getDimSize(axis);
    };
    int same = succeeded(verifyCompatibleDims({getSize(query), getSize(key)})) ? query : kNoLoop;
    std::optional<unsigned> claim = packer.claimOnce(op, axes, [&] {
      std::optional<Claim> own = findClaim(emit, cells, veils, row, key, same);
      return own ? own : findClaimOfPairs(emit, cells, veils, row, key);
    });
    if (!claim)
      return false;
    sides[1].packing = &packer.covers.getPacking(*claim);
    if (packer.covers.getClaim(*claim).seesItself)
      packer.selfAttention.emplace_back(op, *claim, sides[0].packing->number);
    return true;
  }

  /// Sorts what the score reads into dot products, terms and tables.
  bool readScore(Value score) {
    for (Value input : findPairInputs(score)) {
      LoopSet loops = cells.getLoops(input);
      const Cell *cell = cells.findCell(input);
      if (loops == 0) {
        captured.map(input, cell == nullptr ? input
                                            : emit.create<tensor::ExtractOp>(
                                                  alignCell(emit, *cell, {}), ValueRange()));
      } else if (!isPaired(loops)) {
        addTerm(input);
      } else if (!addDot(input, *cell)) {
        Values &positions = tables.emplace_back(input, Values()).second;
        for (auto [axis, loop] : llvm::enumerate(cell->loops)) {
          Value list = emit.create<IotaOp>(emit.index(emitDim(emit, cell->tensor, axis)));
          positions.push_back(loop == kNoLoop ? Value() : addTerm(cells.read({list, {loop}})));
        }
      }
    }
    return !dots.empty() || packer.refuse(op, "has weights that come of no dot product");
  }

  /// Constants are left to the region.
  SetVector<Value> findPairInputs(ValueRange scalars) {
    return cells.findInputs(scalars, [&](Value own) {
      return cells.getLoops(own) != 0 && !isPaired(cells.getLoops(own));
    });
  }

  Value addTerm(Value scalar) {
    Values &terms = sides[varies(scalar, key) ? 1 : 0].terms;
    if (!llvm::is_contained(terms, scalar))
      terms.push_back(scalar);
    return scalar;
  }

  bool addDot(Value scalar, const Cell &cell) {
    std::optional<Fold> sum =
        packer.barriers.contains(cell.tensor.getDefiningOp()) ? std::nullopt : cells.readFold(cell);
    if (!sum || sum->kind != Reduction::Sum)
      return false;
    std::array<Values, 2> factors;
    for (Value factor : findFactors(sum->term))
      factors[varies(factor, key) ? 1 : 0].push_back(factor);
    if (factors[0].empty() || factors[1].empty() || varies(multiply(factors[1]), query))
      return false;
    for (size_t side : {0, 1})
      sides[side].vectors.push_back(multiply(factors[side]));
    dots.emplace_back(scalar, listLoops(toLoopSet(sum->loops)));
    packer.gainers.insert(cell.tensor.getDefiningOp());
    return true;
  }

  /// A jagged tensor with an inner axis for each group of loops.
  Value emitRows(const Side &side, Value scalar, ArrayRef<AxisLoops> groups) {
    AxisLoops rest;
    SmallVector<OpFoldResult> shape;
    for (const AxisLoops &group : groups) {
      rest.append(group);
      shape.push_back(
          emit.product(llvm::map_to_vector(group, [&](int n) { return emit.index(sizeOf(n)); }))
              .fold());
    }
    Value items = packer.packCells(cells, scalar, {row, side.loop}, rest, *side.packing);
    return emit.create<PackOp>(reshapeItems(emit, items, shape), side.packing->layout);
  }

  /// A term has 8 to 64 bits, and is best as wide as a float.
  static Value convertTerm(Emitter &emit, Value scalar, Type type) {
    return scalar.getType() == type ? scalar : emit(scalar).to(type);
  }
  Type getTermType(Value term) const {
    Type type = term.getType();
    const Cell *cell = cells.findCell(term);
    auto positions = cell != nullptr ? cell->tensor.getDefiningOp<IotaOp>() : nullptr;
    if ((type.isInteger() && type.getIntOrFloatBitWidth() < 32) ||
        (positions && llvm::isUInt<31>(getConstantIntValue(positions.getCount()).value_or(-1))))
      return emit.builder.getI32Type();
    return type.isIndex() ? emit.builder.getI64Type() : type;
  }

  /// Within a region that has `given` for the terms.
  Value emitOnPair(Value scalar, IRMapping mapping, ValueRange given) {
    for (auto [term, own] :
         llvm::zip_equal(llvm::concat<Value>(sides[0].terms, sides[1].terms), given))
      mapping.map(term, convertTerm(emit, own, term.getType()));
    SetVector<Value> needed = findPairInputs(scalar);
    for (auto &[cell, positions] : tables) {
      if (!needed.contains(cell))
        continue;
      Values at = llvm::map_to_vector(positions, [&](Value own) -> Value {
        return own ? emit.toIndex(mapping.lookup(own)) : emit.index(0);
      });
      mapping.map(cell, emit.create<tensor::ExtractOp>(cells.findCell(cell)->tensor, at));
    }
    return cells.clone(scalar, emit.builder, mapping);
  }

  /// What lets whole tiles be skipped: the conditions on pairs that need no dot product, or null.
  Value findPairMask(Value score, ArrayRef<Veil> veils) {
    Value mask;
    SetVector<Value> known = findPairInputs(score);
    for (auto &dot : dots)
      known.remove(dot.first);
    for (const Veil &veil : veils)
      for (const Condition &own : veil.conditions)
        if (!own.needsOther && (takesSoftmax || veil.along == kNoLoop) &&
            isPaired(cells.getLoops(own.holds)) &&
            llvm::set_is_subset(findPairInputs(own.holds), known))
          mask = mask ? cells.emit(mask) & own.holds : own.holds;
    return mask;
  }

  Value emitAttend(Value score, ArrayRef<Veil> veils, Value value) {
    Values reals = llvm::to_vector(llvm::concat<Value>(sides[0].vectors, sides[1].vectors));
    reals.push_back(value);
    Type element = findWidest(reals), wide = widen(element);
    std::array<Values, 2> vectors, terms;
    SmallVector<Type> types(dots.size(), wide);
    for (auto [number, side] : llvm::enumerate(sides)) {
      for (auto [vector, dot] : llvm::zip_equal(side.vectors, dots))
        vectors[number].push_back(
            emitRows(side, Real(cells.emit, vector).to(element), {heads, dot.second}));
      for (Value term : side.terms) {
        bool hasHeads = (cells.getLoops(term) & toLoopSet(heads)) != 0;
        types.push_back(getTermType(term));
        terms[number].push_back(emitRows(side, convertTerm(cells.emit, term, types.back()),
                                         ArrayRef(heads).empty() || !hasHeads
                                             ? ArrayRef<AxisLoops>()
                                             : ArrayRef<AxisLoops>(&heads, 1)));
      }
    }
    Value values = emitRows(sides[1], Real(cells.emit, value).to(element), {heads, channels});
    auto attend = emit.create<AttendOp>(
        vectors[0], vectors[1], ValueRange(values), terms[0], terms[1],
        /*before=*/Value(), /*after=*/Value(), /*longest=*/Value(), takesSoftmax);
    emitScalarRegion(emit, attend.getScore(), types, [&](ValueRange own) {
      IRMapping mapping = captured;
      for (auto [dot, given] : llvm::zip(dots, own))
        mapping.map(dot.first, Value(Real(emit, given).to(dot.first.getType())));
      return Values{Real(emit, emitOnPair(score, mapping, own.drop_front(dots.size()))).to(wide)};
    });
    if (Value mask = findPairMask(score, veils))
      emitScalarRegion(emit, attend.getMask(), ArrayRef(types).drop_front(dots.size()),
                       [&](ValueRange own) { return Values{emitOnPair(mask, captured, own)}; });
    return emit.create<ValuesOp>(attend.getResult(0));
  }

  /// Gives the sums the axes and the type of the result, and the factors of their queries.
  Value finish(Value sums, ValueRange factors) {
    PaddedAxes loops = {row, query};
    AxisLoops found = {row}, wanted = {row}, rest = loops.dropFrom(result.loops);
    found.append(heads);
    found.append(channels);
    wanted.append(rest);
    auto shape = llvm::map_to_vector(llvm::drop_begin(found), [&](int n) { return sizeOf(n); });
    Values operands = {alignCell(emit, {reshapeItems(emit, sums, shape), found}, wanted)};
    Type element = getElementType(result.tensor);
    if (!factors.empty())
      operands.push_back(
          packer.packCells(cells, multiply(factors), loops, rest, *sides[0].packing));
    if (factors.empty() && getElementType(sums) == element)
      return operands.front();
    return emitMap(emit, operands, [&](ValueRange own) {
      Real sum = Real(emit, own[0]).to(widen(findWidest(own)));
      return (own.size() == 1 ? sum : sum * Real(emit, own[1]).to(sum.getType())).to(element);
    });
  }

  Packer &packer;
  Emitter &emit;
  Operation *op;
  PaddedAxes axes;
  Cells cells;
  Cell result;
  int row, query, key;
  std::array<Side, 2> sides;
  AxisLoops heads, channels;
  bool takesSoftmax = false;
  /// Each with the loops that it sums.
  SmallVector<std::pair<Value, AxisLoops>> dots;
  /// Tensors with a cell for each pair, and the terms that are its position.
  SmallVector<std::pair<Value, Values>> tables;
  IRMapping captured;
};

} // namespace

Value packAttention(Packer &packer, Value tensor, PaddedAxes axes, const Packing &queries) {
  return AttentionPacker(packer, tensor, axes, queries).run();
}

} // namespace mlir::jagged::unpad
