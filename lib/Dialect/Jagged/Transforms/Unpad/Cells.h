// One cell of a dense tensor as scalar arithmetic on cells of earlier tensors. It lets a rule ask
// what a value is, and along which axes it varies, whichever ops have spelled it.

#ifndef JAGGED_DIALECT_JAGGED_TRANSFORMS_UNPAD_CELLS_H
#define JAGGED_DIALECT_JAGGED_TRANSFORMS_UNPAD_CELLS_H

#include "jagged/Dialect/Jagged/IR/Builders.h"

#include <map>

namespace mlir::jagged::unpad {

/// For each axis of a tensor, the loop that runs along it. An axis of size 1 has none.
using AxisLoops = SmallVector<int, 6>;
inline constexpr int kNoLoop = -1;
/// A bit for each loop.
using LoopSet = uint64_t;

LoopSet toLoopSet(ArrayRef<int> loops);
/// In ascending order.
AxisLoops listLoops(LoopSet loops);
/// The place of `loop` among `loops`, or -1.
int findLoop(ArrayRef<int> loops, int loop);

struct Cell {
  Value tensor;
  AxisLoops loops;
};

/// A sum or a maximum of `term` along `loops`.
struct Fold {
  Reduction kind;
  Value term;
  AxisLoops loops;
};

class Cells {
public:
  /// Whether to look into the op that gives a cell, if that is elementwise.
  using Opens = std::function<bool(const Cell &)>;

  /// Numbers that the function has computed are used as they are.
  Cells(Location loc, Opens opens);
  ~Cells() { scratch.dropAllDefinedValueUses(); }

  /// `tensor` with a new loop for each axis.
  Cell addLoops(Value tensor);
  /// A tensor and an axis of it that have the size of `loop`.
  std::pair<Value, unsigned> findSize(int loop) const { return sizes[loop]; }

  Value read(Cell cell);
  /// If the cell is one, with new loops.
  std::optional<Fold> readFold(const Cell &cell);
  /// The cell that `scalar` is, or null if it is computed.
  const Cell *findCell(Value scalar) const;
  /// Those along which it varies.
  LoopSet getLoops(Value scalar);
  /// What `scalars` are computed from, down to those that `isInput` picks or that have no op here.
  SetVector<Value> findInputs(ValueRange scalars, function_ref<bool(Value)> isInput = nullptr);
  /// Emits `scalar` at another place, where `inputs` has what stands for its inputs.
  Value clone(Value scalar, OpBuilder &builder, IRMapping &inputs);

  Opens opens;
  /// It emits among the scalars.
  Emitter emit;

private:
  int addLoop(Value tensor, unsigned axis);
  Value open(Operation *op, const Cell &cell);
  Value readOperand(Value operand, ArrayRef<int> loops);
  Values readOperands(Operation *structured, ArrayRef<int> loops);
  Value inlineScalar(Value scalar, IRMapping &arguments);
  Operation *findOwnOp(Value scalar);

  Block scratch;
  OpBuilder builder;
  SmallVector<std::pair<Value, unsigned>> sizes;
  std::map<std::pair<void *, AxisLoops>, Value> scalars;
  std::map<unsigned, Cell> cells;
  DenseMap<Value, LoopSet> variation;
  int depth = 0;
};

/// Whether each cell of the one result is arithmetic on one cell of each operand.
bool isElementwiseOp(Operation *op);
/// Whether it also only moves or repeats them.
bool isViewOp(Operation *op);

/// `cell` with an axis for each of the loops that are `wanted`: of size 1 if it lacks that.
Value alignCell(Emitter &emit, Cell cell, ArrayRef<int> wanted);
/// The size of an axis of a dense tensor.
OpFoldResult emitDim(Emitter &emit, Value tensor, unsigned axis);
/// Gives each `linalg` op that reads its own position a list of positions instead.
void listPositions(Operation *root);

} // namespace mlir::jagged::unpad

#endif // JAGGED_DIALECT_JAGGED_TRANSFORMS_UNPAD_CELLS_H
