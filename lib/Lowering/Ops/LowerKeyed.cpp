// What is left of keyed tensors once their ops have become plain ones.

#include "Keys.h"
#include "Rules.h"
#include "Views.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

static Values lower(LinalgEmitter &emit, KeyedPackOp op, Storage<KeyedPackOp> operands) {
  Expr keyRows = emit.index(0), rows = emit.dim(operands.getRows().back(), 0) - 1;
  for (Value stride : op.getStrides())
    keyRows = keyRows + emit(stride) * (op.getVariable() ? 1 : op.getKeys().size());
  emit.checkSizes(keyRows.equals(rows), Fault::KeyRowCount, 0, {keyRows, rows});
  Values storage;
  for (ValueRange part : operands.getOperands())
    llvm::append_range(storage, part);
  return storage;
}

static Values lower(LinalgEmitter &, KeyedUnpackOp, Storage<KeyedUnpackOp> operands) {
  return operands.getInput();
}

static View makeView(LinalgEmitter &emit, SelectKeysOp op) {
  View input = viewOf(emit, op.getInput());
  Keys groups(emit, op.getKeyRows());
  groups.checkRowCount(input.sizes[0]);
  auto count = static_cast<int64_t>(op.getOrder().size());
  Value samples = op.getSamples();
  Exprs shape = samples ? emit.shapeOf(samples) : Exprs();
  if (shape.size() == 2)
    emit.checkSizes(shape[0].equals(count), Fault::SampleLists, 0, {shape[0], emit.index(count)});

  ArrayRef<int64_t> order = op.getOrder();
  Values sizes;
  for (int64_t group : order)
    sizes.push_back(samples ? shape.back() : op.getKeyRows()[group]);
  bool takesTurns = op.getInterleaved();
  if (takesTurns)
    sizes.assign(count, sizes.front());
  Keys results(emit, sizes);
  // Where the order changes nothing, arithmetic saves a jump for each row.
  bool isInOrder = llvm::equal(order, llvm::seq(count));

  auto findRow = [=, &emit](Expr row, Expr present) -> std::pair<Expr, Expr> {
    Expr key = takesTurns ? row % count : results.keyOf(row);
    Expr place = takesTurns ? row / count : row - results.firstRowOf(key);
    Expr group = isInOrder ? key : pickNumber(emit, key, order);
    Exprs source = {groups.firstRowOf(group), groups.countRowsOf(group)};
    Exprs at = {place};
    if (shape.size() == 2) {
      at = {key, place};
      present = present & (key < shape[0]);
    }
    auto read = [&] { return emit.create<tensor::ExtractOp>(samples, toValues(at)).getResult(); };
    Position sample(emit, samples ? emit.choose(present, read) : Value(place));
    auto [within, isValid] = sample.resolve(source[1]);
    // A matrix holds inverse indices, which do not count from the end.
    if (shape.size() == 2)
      isValid = isValid & sample.number.isBelow(source[1]);
    if (samples || takesTurns)
      emit.checkData(isValid | ~present, Fault::SampleOutOfRange, 0, key,
                     sample.listNumbers(source[1]));
    return {source[0] + within, present & isValid};
  };
  View view = {input.sizes, input.elementType, nullptr};
  view.sizes[0] = results.getRowCount();
  view.root = [&emit, input, findRow, rows = view.sizes[0]] {
    return Node::of(input.getRank(), {rows, [&emit, input, findRow](Expr row, Expr present) {
                                        auto [source, exists] = findRow(row, present);
                                        return descendWithin(emit, input.root(), source, Expr(),
                                                             exists);
                                      }});
  };
  view.isScattered = input.isScattered || samples;
  view.followsStorage = input.followsStorage && !samples;
  view.comparesRows = input.comparesRows;
  return view;
}

void attachKeyed(MLIRContext &context) {
  attachLowerings<KeyedPackOp, KeyedUnpackOp, SelectKeysOp>(context);
}

} // namespace mlir::jagged
