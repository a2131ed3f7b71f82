// Emits the tensors, checks and simple loop shapes that every lowering is built from.

#ifndef JAGGED_LOWERING_LINALGEMITTER_H
#define JAGGED_LOWERING_LINALGEMITTER_H

#include "jagged/Runtime/Abi.h"
#include "jagged/Support/Emitter.h"
#include "jagged/Support/Walk.h"

#include "llvm/Support/SaveAndRestore.h"

namespace mlir::jagged {

using ::jagged::abi::Fault;
class Target;

/// `Sizes` and `All` go to the runtime. With `Result`, all are noted and the call goes on.
enum class FaultReports : uint8_t { None, Sizes, All, Result };

/// Consecutive rows or items.
struct Span {
  Expr start, length;
  Expr end() const { return start + length; }
};

/// The loads of a view that miss the caches, in the order in which they lead to each other: a
/// selected row's offsets and items, the lookup of an id, and its row of weights. Then come the
/// picks of an index array from one line, and single cells of any stored tensor.
enum class Miss : uint8_t { Offsets, Items, Lookups, Rows, Picks, Cells };

class LinalgEmitter : public Emitter {
public:
  LinalgEmitter(OpBuilder &builder, Location loc, const Target &target, FaultReports faults)
      : Emitter(builder, loc), target(target), faults(faults) {}

  /// Whether the code after a check of sizes may rely on it.
  bool stopsAtFault() const { return hasRuntime() && !sizesAreData; }
  bool hasRuntime() const { return faults == FaultReports::Sizes || faults == FaultReports::All; }
  bool checksData() const { return faults == FaultReports::All || faults == FaultReports::Result; }

  /// Reports a fault that sizes alone decide. It is emitted outside loops.
  void checkSizes(Expr valid, Fault fault, int64_t axis, ArrayRef<Expr> numbers = {},
                  Expr row = {});
  /// The same for two shapes, which the message names. By default they must be equal.
  void checkShapes(Fault fault, int64_t axis, ArrayRef<Expr> shape, ArrayRef<Expr> other,
                   Expr valid = {});
  /// What is known of `valid` after such a check: it holds, unless the call goes on.
  Expr afterCheck(Expr valid) { return stopsAtFault() ? boolean(true) : valid; }
  /// Reports a fault in the data. What follows must be safe whether or not `valid` holds.
  void checkData(Expr valid, Fault fault, int64_t axis, Expr row, ArrayRef<Expr> numbers = {});
  /// A fault in `row`, or if that is null in the sizes of a dense axis, whose row is then -1.
  void checkRow(Expr valid, Fault fault, int64_t axis, Expr row, ArrayRef<Expr> numbers);
  Expr checkedCapacity(Value capacity);

  /// An element, bit for bit, from the branch that `condition` picks. By default the other is zero.
  Value choose(Expr condition, function_ref<Value()> then,
               function_ref<Value()> otherwise = nullptr);
  /// The same for tensors, whose types may know different sizes.
  Value chooseTensor(Expr condition, function_ref<Value()> then, function_ref<Value()> otherwise);

  /// The memory of a tensor with whatever strides it has, to be read only.
  Value viewMemory(Value tensor);
  /// Asks for the first cache lines of some cells of a tensor or memref, which need not exist.
  void prefetch(Value list, Span cells, ArrayRef<Expr> outer = {});
  /// A view says with this that `loaded` come of a slow load, and how to `ask` for its memory.
  void noteMiss(Miss miss, ValueRange loaded, function_ref<void(Expr items)> ask = nullptr);
  /// Runs `read` on a view, and keeps of its code only the prefetches for the loads that `miss`.
  /// None of them waits for such a load. `items` follow each other from the one that is read.
  void prefetchFor(Miss miss, function_ref<void()> read, Expr items = {});

  Expr dim(Value tensor, int64_t axis);
  Exprs shapeOf(Value tensor);
  /// An element of an integer tensor, as an index.
  Expr load(Value tensor, ArrayRef<Expr> indices);

  /// Checks that a tensor of `shape` can be addressed.
  void checkCapacity(ArrayRef<Expr> shape, Type elementType);
  Value empty(ArrayRef<Expr> shape, Type elementType);
  Value flatten(Value tensor);
  Value unflatten(Value flat, ArrayRef<Expr> shape);
  /// A part of a tensor of one axis, or of the line of a larger one that starts at `outer`.
  Value slice(Value tensor, Span part, ArrayRef<Expr> outer = {});

  /// A new tensor, given the element at each position.
  Value generate(ArrayRef<Expr> shape, Type elementType,
                 function_ref<Value(ArrayRef<Expr>)> element);
  /// The greatest `measure` of the positions `range` in `list`, or 0.
  Expr maximum(Value list, Span range, function_ref<Expr(Expr)> measure);
  /// The same for the positions in `[0, count)`.
  Expr maximum(Expr count, function_ref<Expr(Expr)> measure);

  const Target &target;
  const FaultReports faults;
  /// Whether faults in the data go unreported, since another loop reports them.
  bool isQuiet = false;
  /// Whether sizes are checked in a loop, which goes on after a fault.
  bool sizesAreData = false;
  /// Offsets that have been summed from lengths, and are known to ascend from 0.
  DenseSet<Value> ascending;

  /// While it lives, code goes nowhere.
  class Scratch {
  public:
    explicit Scratch(Emitter &emit) : guard(emit.builder) {
      emit.builder.setInsertionPointToEnd(&block);
    }
    ~Scratch() { block.dropAllDefinedValueUses(); }

    /// Whether one of `Ops` has been emitted, at any depth.
    template <typename... Ops>
    bool holds() {
      return containsOp(&block, llvm::IsaPred<Ops...>);
    }

  private:
    OpBuilder::InsertionGuard guard;
    Block block;
  };

private:
  void report(Expr valid, Fault fault, int64_t axis, Expr row, ArrayRef<Expr> numbers);

  struct Wanted {
    Miss miss;
    Expr items;
    DenseSet<Value> slow = {};
  };
  Wanted *wanted = nullptr;
};

/// Whether `tensor` will certainly be row-major without gaps, so that flattening it is free.
bool isContiguous(Value tensor);

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LINALGEMITTER_H
