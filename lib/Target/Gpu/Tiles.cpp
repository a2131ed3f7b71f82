// On a GPU, a block has its tiles in shared memory. Tensor cores multiply those of 16-bit floats.

#include "GpuTarget.h"
#include "Teams.h"

#include "Lowering/Loops/Tiles.h"
#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Support/Bits.h"
#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Real.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::jagged {
namespace {

class SharedTiles : public Tiles {
public:
  SharedTiles(LinalgEmitter &emit, Thread &thread) : Tiles(emit), thread(thread) {}

  /// With 16 bytes more in a row, eight rows that are loaded together lie in different banks.
  Tile allocate(int64_t rows, int64_t columns, Type element) override {
    return {&emit, thread.share({rows, columns + 16 / getElementBytes(element)}, element), rows,
            columns};
  }

  /// A warp, or for few columns a part of it, takes a row.
  void forEachCell(Extent extent, int64_t, function_ref<void(Expr, Expr)> body) override {
    Expr shift = emit.index(5).when(extent.columns > kWarpThreads / 2, 4);
    Expr lanes = emit.index(1) << shift;
    emit.loop(thread.number >> shift, extent.rows, emit.index(kBlockThreads) >> shift,
              [&](Expr row) {
                emit.loop(thread.number & (lanes - 1), extent.columns, lanes,
                          [&](Expr column) { body(row, column); });
              });
    thread.waitForBlock();
  }

  void forEachColumn(const Tile &tile, Expr columns, Column body) override {
    auto lanes = static_cast<int64_t>(kBlockThreads / llvm::PowerOf2Ceil(tile.columns));
    Expr column = thread.number / lanes;
    body(*makeWarpTeam(emit, thread, emit.index(lanes)), column.min(tile.columns - 1),
         column < columns);
    thread.waitForBlock();
  }

  Expr holdsAnywhere(Extent extent, Cell condition) override {
    Type narrow = emit.builder.getI32Type();
    List flag = thread.share(1, narrow);
    Expr only = emit.index(0);
    emit.ifThen(thread.number.equals(0), [&] { flag.store(only, emit.zero(narrow)); });
    thread.waitForBlock();
    forEachCell(extent, 0, [&](Expr row, Expr column) {
      emit.ifThen(condition(row, column), [&] { flag.store(only, emit.constant(narrow, 1)); });
    });
    Expr holds = flag[only].differs(0);
    thread.waitForBlock();
    return holds;
  }

  void multiply(const Tile &sums, Extent extent, const Tile &lhs, bool isTransposed,
                const Tile &rhs, Expr depth, Expr adds, Errands, ValueRange) override {
    auto set = [&](Expr row, Expr column, Value sum) {
      Value earlier = emit.choose(adds, [&] { return sums.load(row, column); });
      sums.store(row, column, Real(emit, sum) + earlier);
    };
    if (lhs.getElementType() == sums.getElementType())
      multiplyByThreads(sums, extent, lhs, isTransposed, rhs, depth, set);
    else
      multiplyByWarps(extent, lhs, isTransposed, rhs, depth, set);
    thread.waitForBlock();
  }

private:
  /// The threads are a square of 16 by 16. Each has a cell of every such square of the result.
  void multiplyByThreads(const Tile &sums, Extent extent, const Tile &lhs, bool isTransposed,
                         const Tile &rhs, Expr depth, Take set) const {
    int64_t down = std::min<int64_t>(sums.rows / kTileStep, 4), across = sums.columns / kTileStep;
    Expr column = thread.number % kTileStep;
    emit.loop(
        thread.number / kTileStep, extent.rows, emit.index(down * kTileStep), [&](Expr first) {
          auto rowOf = [&](int64_t number) { return first + number * kTileStep; };
          auto addTerm = [&](Expr term, ArrayRef<Expr> before) {
            Values after;
            for (int64_t number : llvm::seq(down)) {
              Expr row = rowOf(number).min(sums.rows - 1);
              Real left(emit, isTransposed ? lhs.load(term, row) : lhs.load(row, term));
              for (int64_t other : llvm::seq(across))
                after.push_back(left.timesPlus(rhs.load(term, column + other * kTileStep),
                                               before[after.size()]));
            }
            return after;
          };
          Exprs found = emit.loop(emit.index(0), depth, emit.index(1),
                                  Values(down * across, emit.zero(sums.getElementType())), addTerm);
          for (int64_t number : llvm::seq(down))
            emit.ifThen(rowOf(number) < extent.rows, [&] {
              for (int64_t other : llvm::seq(across))
                set(rowOf(number), column + other * kTileStep, found[number * across + other]);
            });
        });
  }

  /// A warp has a square of 16 by 16, which is two of `mma.sync.aligned.m16n8k16`. The places of
  /// the fragments are those of the PTX manual.
  void multiplyByWarps(Extent extent, const Tile &lhs, bool isTransposed, const Tile &rhs,
                       Expr depth, Take set) {
    Type element = lhs.getElementType(), single = emit.builder.getF32Type();
    // The terms that fill the last step must add nothing.
    Expr steps = depth.ceilDiv(kTileStep), missing = steps * kTileStep - depth;
    emit.ifThen(missing > 0, [&] {
      forEachCell({missing, extent.rows.max(extent.columns)}, 0, [&](Expr step, Expr other) {
        Expr row = other.min(extent.rows - 1).max(0);
        isTransposed ? lhs.store(depth + step, row, emit.zero(element))
                     : lhs.store(row, depth + step, emit.zero(element));
        rhs.store(depth + step, other.min(extent.columns - 1).max(0), emit.zero(element));
      });
    });
    Expr across = extent.columns.ceilDiv(kTileStep), lane = thread.lane;
    auto takeSquare = [&](Expr square) {
      Expr row = square / across * kTileStep, column = square % across * kTileStep;
      auto addStep = [&](Expr step, ArrayRef<Expr> before) {
        Expr term = step * kTileStep;
        Values left = isTransposed
                          ? loadSquare(lhs, term + lane % 8 + lane / 16 * 8, row + (lane & 8), true)
                          : loadSquare(lhs, row + lane % 16, term + lane / 16 * 8, false);
        Values right = loadSquare(rhs, term + lane % 16, column + lane / 16 * 8, true), after;
        for (size_t half : {0, 1}) {
          Values operands = left;
          llvm::append_range(operands, ArrayRef(right).slice(2 * half, 2));
          llvm::append_range(operands, before.slice(4 * half, 4));
          after.append(callForFour(element.isBF16() ? "mma.m16n8k16.row.col.bf16"
                                                    : "mma.m16n8k16.row.col.f32.f32",
                                   single, operands));
        }
        return after;
      };
      Exprs found =
          emit.loop(emit.index(0), steps, emit.index(1), Values(8, emit.zero(single)), addStep);
      for (int64_t number : llvm::seq(8))
        set(row + lane / 4 + (number & 2) * 4,
            column + lane % 4 * 2 + (number & 1) + (number & 4) * 2, found[number]);
    };
    emit.loop(thread.number / kWarpThreads, extent.rows.ceilDiv(kTileStep) * across,
              emit.index(kBlockWarps), takeSquare);
  }

  /// Each lane names 8 elements of a row, and gets a pair from each of four matrices of 8 by 8.
  Values loadSquare(const Tile &tile, Expr row, Expr column, bool transposes) const {
    Expr cell = row * cast<MemRefType>(tile.memory.getType()).getDimSize(1) + column;
    Expr address = emit.fold<memref::ExtractAlignedPointerAsIndexOp>(tile.memory) + cell * 2;
    Values pairs =
        callForFour(transposes ? "ldmatrix.sync.aligned.m8n8.x4.trans.b16"
                               : "ldmatrix.sync.aligned.m8n8.x4.b16",
                    emit.builder.getI32Type(), toPointer(emit, address, kSharedAddressSpace));
    if (tile.getElementType().isF16())
      for (Value &pair : pairs)
        pair = emit.create<LLVM::BitcastOp>(VectorType::get(2, tile.getElementType()), pair);
    return pairs;
  }

  Values callForFour(StringRef intrinsic, Type type, ValueRange operands) const {
    Value all =
        emit.create<LLVM::CallIntrinsicOp>(
                LLVM::LLVMStructType::getLiteral(type.getContext(), {type, type, type, type}),
                emit.builder.getStringAttr("llvm.nvvm." + intrinsic), operands)
            .getResult(0);
    return llvm::map_to_vector(llvm::seq<int64_t>(4), [&](int64_t number) -> Value {
      return emit.create<LLVM::ExtractValueOp>(all, number);
    });
  }

  Thread &thread;
};

} // namespace

void GpuTarget::runTiles(LinalgEmitter &emit, Expr tasks,
                         function_ref<void(Tiles &, Expr)> body) const {
  Expr blocks = tasks.min(INT32_MAX);
  gpu::LaunchOp launch = emitLaunch(emit, blocks, [&](Thread &thread) {
    SharedTiles tiles(emit, thread);
    emit.loop(thread.block, tasks, blocks, [&](Expr task) { body(tiles, task); });
  });
  if (launch)
    launch->setAttr(kResidentBlocksAttrName, emit.builder.getI32IntegerAttr(2));
}

} // namespace mlir::jagged
