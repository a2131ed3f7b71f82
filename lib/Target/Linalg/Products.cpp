#include "Products.h"

#include "Lowering/Loops/Attention.h"
#include "Lowering/Loops/Contraction.h"
#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Support/Real.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::jagged {
namespace {

Value emitZeros(LinalgEmitter &emit, ArrayRef<Expr> shape, Type element) {
  return emit.create<linalg::FillOp>(emit.zero(element), emit.empty(shape, element)).getResult(0);
}

Value readAt(LinalgEmitter &emit, Value tensor, ArrayRef<Expr> at) {
  return emit.create<tensor::ExtractOp>(tensor, toValues(at));
}

/// Of two matrices, or of two lists of them.
Value multiply(LinalgEmitter &emit, Value lhs, Value rhs, bool transposesLhs, bool transposesRhs,
               Type element) {
  Exprs shape = emit.shapeOf(lhs), other = emit.shapeOf(rhs);
  size_t rank = shape.size();
  shape[rank - 2] = shape[rank - (transposesLhs ? 1 : 2)];
  shape[rank - 1] = other[rank - (transposesRhs ? 2 : 1)];
  Value zeros = emitZeros(emit, shape, widen(element));
  auto mapOf = [&](unsigned first, unsigned second, bool swaps) {
    SmallVector<unsigned> loops(rank - 2, 0);
    loops.append({unsigned(rank) - 2 + (swaps ? second : first),
                  unsigned(rank) - 2 + (swaps ? first : second)});
    return AffineMap::getMultiDimMapWithTargets(rank + 1, loops, lhs.getContext());
  };
  NamedAttribute maps("indexing_maps", emit.builder.getAffineMapArrayAttr(
                                           {mapOf(0, 2, transposesLhs), mapOf(2, 1, transposesRhs),
                                            mapOf(0, 1, false)}));
  Operation *sums =
      rank == 2 ? emit.create<linalg::MatmulOp>(Values{lhs, rhs}, zeros, maps)
                : emit.create<linalg::BatchMatmulOp>(Values{lhs, rhs}, zeros, maps).getOperation();
  if (element == widen(element))
    return sums->getResult(0);
  return emit.generate(shape, element, [&](ArrayRef<Expr> at) {
    return Real(emit, readAt(emit, sums->getResult(0), at)).to(element);
  });
}

/// The offsets, sizes and strides of a part that has `shape`, and starts at `first` on axis 0.
std::array<SmallVector<OpFoldResult>, 3> describePart(LinalgEmitter &emit, Expr first,
                                                      ArrayRef<Expr> shape) {
  SmallVector<OpFoldResult> starts(shape.size(), emit.builder.getIndexAttr(0));
  starts.front() = first.fold();
  return {starts, llvm::map_to_vector(shape, [](Expr size) { return size.fold(); }),
          SmallVector<OpFoldResult>(shape.size(), emit.builder.getIndexAttr(1))};
}

Value insertAt(LinalgEmitter &emit, Value part, Value whole, Expr first) {
  auto [starts, sizes, steps] = describePart(emit, first, emit.shapeOf(part));
  return emit.fold<tensor::InsertSliceOp>(part, whole, starts, sizes, steps);
}

Value reshape(LinalgEmitter &emit, Value tensor, ArrayRef<Expr> shape) {
  return rankOf(tensor) == shape.size() ? tensor : emit.unflatten(emit.flatten(tensor), shape);
}

} // namespace

Values emitMatmuls(LinalgEmitter &emit, ContractOp op) {
  Contraction product(emit, op);
  const LineList &lhs = product.lhs, &rhs = product.rhs;
  Type element = getElementType(op);
  auto multiplyParts = [&](Value left, Value right) {
    return multiply(emit, left, right, product.transposesLhs, product.transposesRhs, element);
  };
  auto sliceLines = [&](const LineList &all, Span lines) {
    auto [starts, sizes, steps] = describePart(emit, lines.start, {lines.length, all.inner[0]});
    return emit.fold<tensor::ExtractSliceOp>(
        reshape(emit, all.values, {emit.product(all.outer), all.inner[0]}), starts, sizes, steps);
  };
  auto addRow = [&](Expr row, Value matrix) {
    Span left = lhs.locate(row);
    Span right = product.transposesLhs ? rhs.locateBeside(row, left) : rhs.locate(row);
    return insertAt(emit, multiplyParts(sliceLines(lhs, left), sliceLines(rhs, right)), matrix,
                    product.transposesLhs ? row * product.width : left.start);
  };
  Exprs flat = {emit.product(ArrayRef(product.shape).drop_back()), product.columns};
  Type type = getStorageTypes(op.getType()).front();
  auto emitAll = [&] {
    if (lhs.hasRows && !lhs.layout)
      return Values{emit.fold<tensor::CastOp>(type, multiplyParts(lhs.values, rhs.values))};
    Value matrix = emitZeros(emit, flat, element);
    matrix = !lhs.hasRows ? addRow(emit.index(0), matrix)
                          : emit.loop(emit.index(0), lhs.rows, emit.index(1), matrix,
                                      [&](Expr row, ArrayRef<Expr> before) {
                                        return Values{addRow(row, before[0])};
                                      })[0];
    return Values{emit.fold<tensor::CastOp>(type, reshape(emit, matrix, product.shape))};
  };
  // With no faults to report, sizes that do not fit are undefined, as they are upstream.
  Value values = emit.ifElse(
      emit.faults == FaultReports::None ? emit.boolean(true) : product.isValid, emitAll, [&] {
        return Values{emit.fold<tensor::CastOp>(type, emitZeros(emit, product.shape, element))};
      })[0];
  return product.transposesLhs ? Values{values} : lhs.joinOffsets(values);
}

Values emitMatmuls(LinalgEmitter &emit, AttendOp op) {
  Attention all(emit, op);
  const LineList &lead = all.queries.operands.front();
  Expr heads = all.queries.heads;
  auto takeRow = [&](Expr number, ArrayRef<Expr> earlier) {
    std::pair<Attention::Row, Attention::Row> rows = all.findRows(number);
    const Attention::Row &queries = rows.first, &keys = rows.second;
    // The keys of all heads that a query looks at are one list.
    Expr length = keys.length.max(1), seen = all.findHeads(heads).length * keys.length;
    auto headOf = [&](Expr head, Expr key) { return all.findHeads(head).start + key / length; };
    auto listKeys = [&](size_t vector) {
      return emit.generate(
          {heads, seen, all.countChannels(vector)}, all.wide, [&](ArrayRef<Expr> at) {
            return keys.read(vector, at[1] % length, headOf(at[0], at[1]), at[2], all.wide);
          });
    };
    Values dots = llvm::map_to_vector(llvm::seq(all.pairs), [&](size_t pair) {
      Value own = emit.generate(
          {heads, queries.length, all.countChannels(pair)}, all.wide,
          [&](ArrayRef<Expr> at) { return queries.read(pair, at[1], at[0], at[2], all.wide); });
      return multiply(emit, own, listKeys(pair), false, true, all.wide);
    });
    auto weigh = [&](ArrayRef<Expr> at) {
      Expr key = at[2] % length, ahead = key - (at[1] + keys.length - queries.length);
      Values terms = queries.readTerms(at[1], at[0]);
      terms.append(keys.readTerms(key, headOf(at[0], at[2])));
      Expr isInBand = (all.after ? ahead <= all.after : emit.boolean(true)) &
                      (all.before ? ahead + all.before >= 0 : emit.boolean(true));
      Values arguments =
          llvm::map_to_vector(dots, [&](Value own) { return readAt(emit, own, at); });
      arguments.append(terms);
      return all.weigh(
          all.isSeen(isInBand, [&] { return terms; }), [&] { return arguments; },
          op.getSoftmax() ? -kInfinity : 0);
    };
    Exprs pairs = {heads, queries.length, seen};
    auto overKeys = [&](Value terms, double start, function_ref<Real(Real, Value)> combine) {
      return emit.generate({heads, queries.length}, all.wide, [&](ArrayRef<Expr> at) {
        return emit.loop(emit.index(0), seen, emit.index(1), emitFloat(emit, all.wide, start),
                         [&](Expr key, ArrayRef<Expr> so) {
                           return Values{
                               combine({emit, so[0]}, readAt(emit, terms, {at[0], at[1], key}))};
                         })[0];
      });
    };
    Values results;
    Value largest, totals;
    for (size_t sum : llvm::seq(op.getValues().size())) {
      Value weights =
          emit.generate(pairs, all.wide, [&](ArrayRef<Expr> at) { return weigh(at)[sum]; });
      if (op.getSoftmax()) {
        largest = overKeys(weights, -kInfinity,
                           [](Real so, Value next) { return so.when(so > next, next); });
        weights = emit.generate(pairs, all.wide, [&](ArrayRef<Expr> at) {
          Real shift(emit, readAt(emit, largest, at.drop_back()));
          return emitSmallExp(emit, Real(emit, readAt(emit, weights, at)) -
                                        shift.unless(shift.equals(-kInfinity), 0.0));
        });
        totals = overKeys(weights, 0, [](Real so, Value next) { return so + next; });
      }
      Value sums = multiply(emit, weights, listKeys(all.pairs + sum), false, false, all.wide);
      results.push_back(emit.generate(
          {queries.length, heads, all.countChannels(all.pairs + sum)}, all.element,
          [&](ArrayRef<Expr> at) {
            Value own = readAt(emit, sums, {at[1], at[0], at[2]});
            own = totals ? all.normalize(own, readAt(emit, totals, {at[1], at[0]})) : own;
            return Real(emit, own).to(all.element);
          }));
    }
    if (totals)
      results.push_back(emit.generate({queries.length, heads}, all.wide, [&](ArrayRef<Expr> at) {
        return all.toLogarithm(readAt(emit, largest, {at[1], at[0]}),
                               readAt(emit, totals, {at[1], at[0]}));
      }));
    for (auto [result, whole] : llvm::zip_equal(results, earlier))
      result = insertAt(emit, result, whole, queries.starts.front());
    return results;
  };
  Values zeros, storage;
  for (size_t vector : llvm::seq(all.pairs, all.keys.vectorCount))
    zeros.push_back(
        emitZeros(emit, {lead.outer[0], heads, all.countChannels(vector)}, all.element));
  if (op.getSoftmax())
    zeros.push_back(emitZeros(emit, {lead.outer[0], heads}, all.wide));
  for (Value values :
       emit.loop(emit.index(0), lead.rows.when(all.isValid, 0), emit.index(1), zeros, takeRow))
    storage.append(lead.joinOffsets(values));
  return storage;
}

} // namespace mlir::jagged
