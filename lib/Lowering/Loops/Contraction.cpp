// A task has one tile of the result. It copies both factors to tiles as it goes, which converts
// their elements and puts them in the order that the target multiplies in.

#include "Contraction.h"

#include "Tiles.h"

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Lowering/Target.h"
#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Real.h"

#include "mlir/IR/TypeUtilities.h"

namespace mlir::jagged {

void Contraction::checkSizes() {
  width = lhs.inner.front();
  columns = transposesRhs ? rhs.outer.back() : rhs.inner.front();
  isValid = lhs.rows.equals(rhs.rows);
  emit.checkSizes(isValid, Fault::RowCounts, 0, {lhs.rows, rhs.rows});
  Expr fits = emit.boolean(true);
  if (transposesLhs) {
    for (auto [own, other] : llvm::drop_begin(llvm::zip(lhs.outer, rhs.outer), lhs.layout ? 1 : 0))
      fits = fits & own.equals(other);
    shape.assign(lhs.hasRows ? 1 : 0, lhs.rows);
    shape.push_back(width);
  } else {
    Expr depth = transposesRhs ? rhs.inner.front() : rhs.outer.back();
    fits = width.equals(depth);
    width = depth.getConstant() ? depth : width;
    shape = lhs.outer;
  }
  shape.push_back(columns);
  emit.checkShapes(Fault::FactorShapes, 0, emit.shapeOf(lhs.values), emit.shapeOf(rhs.values),
                   fits);
  isValid = emit.afterCheck(isValid & fits);
}

namespace {

/// A part of a matrix: the `kept` positions on one axis, and on the other the terms of the sums.
struct Factor {
  Source findTerms(Expr first) const {
    return termsAreLines ? Source{all, firstTerm + first, {kept.start}}
                         : Source{all, kept.start, {firstTerm + first}};
  }

  Expr countLines(Span terms) const { return termsAreLines ? terms.length : kept.length; }

  /// A line of the tile after that of `terms`. The last is followed by the next lines in memory.
  void prefetchNext(Expr number, Span terms, Expr isLast, int64_t cells) const {
    all.emit->ifThen(number < countLines(terms), [&] {
      if (termsAreLines)
        return all.prefetch(firstTerm + terms.end() + number, kept.start, cells);
      all.prefetch(kept.end().when(isLast, kept.start) + number,
                   firstTerm.when(isLast, firstTerm + terms.end()), cells);
    });
  }

  const LineList &all;
  Span kept;
  Expr firstTerm;
  bool termsAreLines;
};

class TiledProduct {
public:
  TiledProduct(const Contraction &product, Type element, Contraction::Finish finish)
      : product(product), emit(product.emit), lhs(product.lhs), rhs(product.rhs),
        tuning(emit.target.tuning), finish(finish), output(emit, product.shape, element),
        wide(widen(getElementTypeOrSelf(lhs.values))),
        factor(emit.target.getFactorType(getElementTypeOrSelf(lhs.values))) {
    // Wider elements have tiles of as many bytes.
    int64_t shrinks = getElementBytes(wide) / 4;
    tileColumns = fitSide(product.columns, tuning.productColumns / shrinks);
    // With sums in registers there are threads only for the columns, which fill all rows too.
    tileRows =
        fitSide(product.transposesLhs ? product.width : lhs.most,
                tuning.columnBytes == 0 ? tuning.productRows
                                        : std::min(tuning.productRows / shrinks, 2 * tileColumns));
    tileDepth = fitSide(product.transposesLhs ? lhs.most : product.width,
                        tuning.productDepthBytes / getElementBytes(factor));
    columnTiles = product.columns.ceilDiv(tileColumns).when(product.isValid, 0);
  }

  /// Each line of `lhs` gives one of the result.
  Values multiplyLines() const {
    Expr size = emit.index(tileRows);
    if (!lhs.hasRows && !tuning.coalesces)
      size = lhs.most.ceilDiv(lhs.countTasks(size)).max(1);
    emit.target.runTiles(
        emit, lhs.countTasks(size) * columnTiles, tileColumns, [&](Tiles &tiles, Expr task) {
          Span columns = findPart(task % columnTiles.max(1), tileColumns, product.columns);
          Multiplier multiplier(*this, tiles);
          lhs.visitTask(task / columnTiles.max(1), size, [&](Expr row, LineList::Blocks blocks) {
            Span lines = lhs.locate(row);
            Expr matrix = rhs.locate(row).start;
            blocks(lines, [&](Span block) {
              Expr first = lines.start + block.start;
              multiplier.run(
                  {lhs, {first, block.length}, emit.index(0), /*termsAreLines=*/false},
                  product.transposesRhs
                      ? Factor{rhs, {matrix + columns.start, columns.length}, emit.index(0), false}
                      : Factor{rhs, columns, matrix, true},
                  product.width, {output, first * product.columns + columns.start, product.columns},
                  [&](Expr line, Expr column, Value sum) {
                    return finishAt(first + line, columns.start + column, sum);
                  });
            });
          });
        });
    return lhs.toStorage(output);
  }

  /// The lines are summed over. So that a long row keeps many workers busy, it is cut wherever a
  /// multiple of `piece` lines lies within it, and a first kernel takes its later pieces.
  Values sumLines() const {
    Expr each = product.width.ceilDiv(tileRows) * columnTiles,
         cells = product.width * product.columns;
    Expr piece = (lhs.most / (emit.index(tuning.busyTiles) / each.max(1)).max(1) + 1)
                     .max(tuning.pieceItems / 4);
    Expr cuts = (lhs.most / piece).when(lhs.rows > 0, 0);
    Output pieces(emit, {cuts, cells}, wide);
    // It sums a part of a row into a `matrix` of `sums`, and finishes each by its place in that.
    auto sumPart = [&](Tiles &tiles, Expr task, Expr row, function_ref<Span(Span)> findLines,
                       const Output &sums, Expr matrix, Tiles::Finish complete) {
      Span rows = findPart(task % each.max(1) / columnTiles.max(1), tileRows, product.width);
      Span columns = findPart(task % columnTiles.max(1), tileColumns, product.columns);
      Span own = lhs.locate(row), other = rhs.locateBeside(row, own), part = findLines(own);
      Multiplier(*this, tiles)
          .run({lhs, rows, own.start + part.start, /*termsAreLines=*/true},
               {rhs, columns, other.start + part.start, true}, part.length,
               {sums, matrix * cells + rows.start * product.columns + columns.start,
                product.columns},
               [&](Expr line, Expr column, Value sum) {
                 return complete(rows.start + line, columns.start + column, sum);
               });
    };
    emit.target.runTiles(emit, cuts * each, tileColumns, [&](Tiles &tiles, Expr task) {
      Span all = lhs.findWindow();
      Expr number = task / each.max(1), cut = all.start + (number + 1) * piece;
      auto findLines = [&](Span row) {
        Expr first = (cut - row.start).clamp(0, row.length);
        return Span{first, piece.min(row.length - first).when(first > 0, 0)};
      };
      sumPart(tiles, task, lhs.rowOf(cut).min(lhs.rows - 1), findLines, pieces, number,
              [](Expr, Expr, Value sum) { return sum; });
    });
    emit.target.runTiles(emit, lhs.rows * each, tileColumns, [&](Tiles &tiles, Expr task) {
      Expr row = task / each.max(1), first, last;
      auto findLines = [&](Span own) {
        Expr skipped = (own.start - lhs.findWindow().start).max(0);
        first = skipped / piece;
        last = ((skipped + own.length - 1).max(skipped) / piece).min(cuts);
        return Span{emit.index(0), own.length.min(piece - skipped % piece)};
      };
      sumPart(tiles, task, row, findLines, output, row, [&](Expr line, Expr column, Value sum) {
        auto addPiece = [&](Expr number, ArrayRef<Expr> before) {
          return Values{Real(emit, before[0]) +
                        pieces.load(number * cells + line * product.columns + column)};
        };
        return finishAt(row * product.width + line, column,
                        emit.loop(first, last, emit.index(1), sum, addPiece)[0]);
      });
    });
    return {output.toTensor()};
  }

private:
  class Multiplier {
  public:
    Multiplier(const TiledProduct &sizes, Tiles &tiles)
        : sizes(sizes), tiles(tiles), isTransposed(sizes.product.transposesLhs),
          left(isTransposed ? tiles.allocate(sizes.tileDepth, sizes.tileRows, sizes.factor, false)
                            : tiles.allocate(sizes.tileRows, sizes.tileDepth, sizes.factor, false)),
          right(tiles.allocate(sizes.tileDepth, sizes.tileColumns, sizes.factor,
                               !isTransposed && sizes.product.transposesRhs)),
          sums(tiles.hold(sizes.tileRows, sizes.tileColumns, sizes.wide)) {}

    void run(const Factor &lhs, const Factor &rhs, Expr depth, const Destination &destination,
             Tiles::Finish complete) const {
      LinalgEmitter &emit = sizes.emit;
      Extent extent = {lhs.kept.length, rhs.kept.length};
      emit.loop(emit.index(0), depth.max(1), emit.index(sizes.tileDepth), [&](Expr first) {
        Span terms = {first, (depth - first).min(sizes.tileDepth)};
        tiles.fill(left,
                   isTransposed ? Extent{terms.length, extent.rows}
                                : Extent{extent.rows, terms.length},
                   lhs.findTerms(first));
        tiles.fill(right, {terms.length, extent.columns}, rhs.findTerms(first));
        Expr isLast = terms.end() >= depth;
        auto prefetch = [&](Expr number) {
          lhs.prefetchNext(number, terms, isLast, left.columns);
          rhs.prefetchNext(number, terms, isLast, rhs.termsAreLines ? right.columns : right.rows);
          emit.ifThen(isLast & (number < extent.rows), [&] {
            emit.prefetch(destination.output.getMemory(),
                          {destination.findCell(number, emit.index(0)), emit.index(sums.columns)});
          });
        };
        Expr errands = extent.rows.max(lhs.countLines(terms)).max(rhs.countLines(terms));
        tiles.multiply(sums, extent, left, isTransposed, right, terms.length, first > 0,
                       {errands, prefetch});
      });
      tiles.drain(sums, extent, /*runsDown=*/false, destination, complete);
    }

  private:
    const TiledProduct &sizes;
    Tiles &tiles;
    bool isTransposed;
    Tile left, right, sums;
  };

  static Span findPart(Expr number, int64_t size, Expr all) {
    return {number * size, (all - number * size).min(size)};
  }

  Value finishAt(Expr line, Expr column, Value sum) const {
    Exprs position = emit.delinearize(line, llvm::map_to_vector(ArrayRef(product.shape).drop_back(),
                                                                [](Expr n) { return n.max(1); }));
    position.push_back(column);
    return finish(sum, position);
  }

  const Contraction &product;
  LinalgEmitter &emit;
  const LineList &lhs, &rhs;
  const Tuning &tuning;
  Contraction::Finish finish;
  Output output;
  Type wide, factor;
  int64_t tileRows, tileColumns, tileDepth;
  Expr columnTiles;
};

} // namespace

Values Contraction::emitInTiles(Type element, Finish finish) const {
  TiledProduct tiled(*this, element, finish);
  return transposesLhs ? tiled.sumLines() : tiled.multiplyLines();
}

} // namespace mlir::jagged
