#include "Copies.h"

#include "jagged/Conversion/LoopShapes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::jagged {
namespace {

bool hasTensorFill(const Copy &copy) { return copy.fill && isa<TensorType>(copy.fill.getType()); }

size_t rankOf(Value tensor) { return cast<RankedTensorType>(tensor.getType()).getRank(); }

/// Whether a run may be taken as flat although axes follow `runAxis`.
bool canMergeAxes(const Copy &copy, size_t runAxis) {
  return runAxis + 1 == copy.shape.size() || (isContiguous(copy.source) && !hasTensorFill(copy));
}

Item itemOf(Run run, Expr position) {
  Expr offset = position - run.before;
  run.source.back() = run.source.back() + offset;
  return {run.source, offset.isBelow(run.count)};
}

Value emitGatherForm(LinalgEmitter &emit, const Copy &copy, size_t itemAxes,
                     function_ref<Item(ArrayRef<Expr>)> locate) {
  Type type = getElementTypeOrSelf(copy.source);
  // Targets widen narrow floats to choose between them, which quiets NaNs and flushes denormals.
  bool movesAsBits = isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32;
  auto toBits = [&](Value element) -> Values {
    if (!movesAsBits)
      return {element};
    Type bits = emit.builder.getIntegerType(type.getIntOrFloatBitWidth());
    return {emit.create<arith::BitcastOp>(bits, element)};
  };
  auto read = [&](Value tensor, ArrayRef<Expr> position) {
    return toBits(emit.create<tensor::ExtractOp>(tensor, toValues(position)));
  };
  Values scalarFill;
  if (!hasTensorFill(copy))
    scalarFill = toBits(copy.fill ? copy.fill : emit.zero(type));

  return emit.generate(copy.shape, type, [&](ArrayRef<Expr> cell) -> Value {
    Item item = locate(cell.take_front(itemAxes));
    llvm::append_range(item.source, cell.drop_front(itemAxes));
    auto readFill = [&] {
      return hasTensorFill(copy) ? read(copy.fill, cell.take_back(rankOf(copy.fill))) : scalarFill;
    };
    Value element =
        emit.ifElse(item.present, [&] { return read(copy.source, item.source); }, readFill)[0];
    return movesAsBits ? emit.create<arith::BitcastOp>(type, element) : element;
  });
}

/// Writes runs into the flattened result.
class RowForm {
public:
  RowForm(LinalgEmitter &emit, const Copy &copy, size_t runAxis)
      : emit(emit), copy(copy),
        itemSize(emit.product(ArrayRef(copy.shape).drop_front(runAxis + 1))),
        isFlat(isContiguous(copy.source)), source(isFlat ? emit.flatten(copy.source) : copy.source),
        sourceShape(emit.shapeOf(copy.source)) {}

  /// `place` gives the run at a position in `counts`, and its items in the result.
  Value emitLoop(StringRef tag, ArrayRef<Expr> counts,
                 function_ref<std::pair<Run, Span>(ArrayRef<Expr>)> place) {
    Type type = getElementTypeOrSelf(copy.source);
    emit.checkCapacity(copy.shape, type);
    Value target = emit.empty(emit.product(copy.shape), type);
    Values result = emit.forall(tag, counts, target, [&](ArrayRef<Expr> at, ValueRange targets) {
      auto [run, items] = place(at);
      Span cells = {items.start * itemSize, items.length * itemSize};
      Value line = writeRun(emit.slice(targets[0], cells), cells.length, run, at);
      return SmallVector<LinalgEmitter::Piece>{{line, cells}};
    });
    if (copy.isScattered)
      result[0].getDefiningOp()->setDiscardableAttr(kScatteredTag, emit.builder.getUnitAttr());
    return emit.unflatten(result[0], copy.shape);
  }

private:
  Value writeRun(Value line, Expr length, const Run &run, ArrayRef<Expr> at) {
    Span part = {run.before * itemSize, run.count * itemSize};
    if (hasTensorFill(copy)) {
      Span rest = {part.length, length - part.length};
      line = copyInto(line, rest, emit.slice(copy.fill, rest, at.take_back(rankOf(copy.fill) - 1)));
    } else if (copy.fill) {
      line = emit.create<linalg::FillOp>(copy.fill, line).getResult(0);
    }
    if (!isFlat)
      return copyInto(
          line, part,
          emit.slice(source, {run.source.back(), part.length}, ArrayRef(run.source).drop_back()));
    Expr first = emit.linearize(run.source, ArrayRef(sourceShape).take_front(run.source.size()));
    return copyInto(line, part, emit.slice(source, {first * itemSize, part.length}));
  }

  Value copyInto(Value line, Span part, Value contents) {
    Value copied = emit.create<linalg::CopyOp>(contents, emit.slice(line, part)).getResult(0);
    return emit.create<tensor::InsertSliceOp>(copied, line, OpFoldResult(part.start),
                                              OpFoldResult(part.length),
                                              OpFoldResult(emit.builder.getIndexAttr(1)));
  }

  LinalgEmitter &emit;
  const Copy &copy;
  Expr itemSize;
  bool isFlat;
  Value source;
  Exprs sourceShape;
};

Value emitEqualRuns(LinalgEmitter &emit, const Copy &copy, size_t runAxis, bool visitsEmptyRuns,
                    function_ref<Run(ArrayRef<Expr>)> locate) {
  ArrayRef<Expr> outer = ArrayRef(copy.shape).take_front(runAxis);
  Exprs counts = outer.empty() ? Exprs{emit.index(1)} : Exprs(outer);
  // An empty result may have any number of empty runs.
  if (!visitsEmptyRuns)
    counts[0] = counts[0].when(emit.product(copy.shape) > 0, 0);
  Expr length = copy.shape[runAxis];
  return RowForm(emit, copy, runAxis).emitLoop(kEqualRunsTag, counts, [&](ArrayRef<Expr> at) {
    at = at.take_front(runAxis);
    return std::pair(locate(at), Span{emit.linearize(at, outer) * length, length});
  });
}

Value emitItems(LinalgEmitter &emit, const Copy &copy, size_t itemAxes, bool visitsEmptyItems,
                function_ref<Item(ArrayRef<Expr>)> locate) {
  if (emit.form == LoopForm::Gather || itemAxes == copy.shape.size())
    return emitGatherForm(emit, copy, itemAxes, locate);
  size_t runAxis = canMergeAxes(copy, itemAxes) ? itemAxes : copy.shape.size() - 1;
  return emitEqualRuns(emit, copy, runAxis, visitsEmptyItems, [&](ArrayRef<Expr> at) {
    Item item = locate(at.take_front(itemAxes));
    llvm::append_range(item.source, at.drop_front(itemAxes));
    item.source.push_back(emit.index(0));
    return Run{item.source, copy.shape[runAxis].when(item.present, 0), emit.index(0)};
  });
}

} // namespace

Value emitItems(LinalgEmitter &emit, const Copy &copy, size_t itemAxes,
                function_ref<Item(ArrayRef<Expr>)> locate) {
  return emitItems(emit, copy, itemAxes, /*visitsEmptyItems=*/true, locate);
}

Value emitRuns(LinalgEmitter &emit, const Copy &copy, size_t runAxis,
               function_ref<Run(ArrayRef<Expr>)> locate) {
  if (emit.form != LoopForm::Gather && canMergeAxes(copy, runAxis))
    return emitEqualRuns(emit, copy, runAxis, /*visitsEmptyRuns=*/false, locate);
  return emitItems(emit, copy, runAxis + 1, /*visitsEmptyItems=*/false,
                   [&](ArrayRef<Expr> at) { return itemOf(locate(at.drop_back()), at.back()); });
}

Value emitPackedRuns(LinalgEmitter &emit, const Copy &copy, const Layout &layout, Span rows,
                     function_ref<Run(Expr, Expr)> locate) {
  unsigned level = layout.getDepth() - 1;
  if (emit.form != LoopForm::Gather && canMergeAxes(copy, 0))
    return RowForm(emit, copy, 0).emitLoop(kPackedRunsTag, rows.length, [&](ArrayRef<Expr> at) {
      Expr row = rows.start + at[0];
      Span items = layout.quietSpan(level, row);
      return std::pair(locate(row, items.length), items);
    });

  return emitItems(emit, copy, 1, /*visitsEmptyItems=*/false, [&](ArrayRef<Expr> at) {
    Expr row = layout.findRow(level, rows, at[0]);
    auto locateItem = [&] {
      Span items = layout.quietSpan(level, row);
      Item item = itemOf(locate(row, items.length), at[0] - items.start);
      item.source.push_back(item.present);
      return toValues(item.source);
    };
    auto locateNothing = [&] {
      Values nothing(rankOf(copy.source) - copy.shape.size() + 1, emit.index(0));
      nothing.push_back(emit.boolean(false));
      return nothing;
    };
    Exprs found = emit.ifElse(row < rows.end(), locateItem, locateNothing);
    Expr present = found.pop_back_val();
    return Item{found, present};
  });
}

} // namespace mlir::jagged
