// Turns the reports of faults into data flow, for a compiler that has no runtime of ours.

#include "FaultResult.h"

#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Lowering/LinalgEmitter.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::jagged {
namespace {

/// A status is one word: the kind, above it the axis, and then the row plus 1. Of several in one
/// parallel loop the least wins, which has the lowest row. So no fault is the greatest.
constexpr int64_t kNoFault = std::numeric_limits<int64_t>::max();
constexpr int kFieldBits = 8, kFieldMask = (1 << kFieldBits) - 1;

class Threading {
public:
  explicit Threading(ModuleOp module)
      : rewriter(module.getContext()), emit(rewriter, module.getLoc()), symbols(module),
        word(rewriter.getI64Type()), reportType(RankedTensorType::get(3, word)) {
    module.walk([&](func::CallOp call) {
      if (call.getCallee() == ::jagged::abi::kFault ||
          !symbols.lookup<func::FuncOp>(call.getCallee()).isExternal())
        for (Operation *op = call; op && reporting.insert(op).second;)
          op = op->getParentOp();
    });
  }

  void addResult(func::FuncOp function) {
    Block &body = function.front();
    moveTo(&body.front());
    Expr status = thread(body, none());
    moveTo(body.getTerminator());
    Expr isFault = status.differs(kNoFault);
    Exprs fields = {status & kFieldMask, (status >> kFieldBits) & kFieldMask,
                    (status >> (2 * kFieldBits)) - 1};
    append(body, emit.create<tensor::FromElementsOp>(
                     reportType, llvm::map_to_vector(fields, [&](Expr field) -> Value {
                       return field.when(isFault, 0);
                     })));
    (void)function.insertResult(function.getNumResults(), reportType, nullptr);
  }

private:
  void moveTo(Operation *op) {
    rewriter.setInsertionPoint(op);
    emit.loc = op->getLoc();
  }
  Expr none() { return emit.constant(word, kNoFault); }
  static Expr first(Expr earlier, Expr later) {
    return earlier.when(earlier.differs(kNoFault), later);
  }
  Expr pack(Expr kind, Expr axis, Expr row) {
    Expr place = row.clamp(-1, (kNoFault >> (2 * kFieldBits)) - 2) + 1;
    return (kind | (axis << kFieldBits) | (place << (2 * kFieldBits))).to(word);
  }
  static void append(Block &block, Value value) {
    block.getTerminator()->insertOperands(block.getTerminator()->getNumOperands(), value);
  }

  /// Replaces `op` by the same with one more result, which it gives.
  Value widen(Operation *op, Type type) {
    moveTo(op);
    OperationState state(op->getLoc(), op->getName(), op->getOperands(), op->getResultTypes(),
                         op->getAttrDictionary().getValue());
    state.addTypes(type);
    for (Region &region : op->getRegions())
      state.addRegion()->takeBody(region);
    Operation *wider = rewriter.create(state);
    rewriter.replaceOp(op, wider->getResults().drop_back());
    rewriter.setInsertionPointAfter(wider);
    return wider->getResults().back();
  }

  /// The status at the end of `block`, given that at its start.
  Expr thread(Block &block, Expr status) {
    for (Operation &op : llvm::make_early_inc_range(block)) {
      if (!reporting.erase(&op))
        continue;
      moveTo(&op);
      status = llvm::TypeSwitch<Operation *, Expr>(&op)
                   .Case([&](func::CallOp call) { return first(status, replaceCall(call)); })
                   .Case([&](linalg::GenericOp loops) { return first(status, reduce(loops)); })
                   .Case<scf::IfOp, scf::IndexSwitchOp, scf::ForOp, scf::WhileOp>(
                       [&](Operation *flow) { return carry(flow, status); })
                   .Default([&](Operation *other) { return first(status, share(other)); });
    }
    return status;
  }

  Expr replaceCall(func::CallOp call) {
    if (call.getCallee() != ::jagged::abi::kFault) {
      Value report = widen(call, reportType);
      Exprs fields = llvm::map_to_vector(llvm::seq(3), [&](int field) {
        return emit(emit.create<tensor::ExtractOp>(report, emit.index(field)));
      });
      return pack(fields[0], fields[1], fields[2]).when(fields[0].differs(0), kNoFault);
    }
    Exprs words = emit.wrap(call.getOperands());
    Expr status = words[0].getConstant() == static_cast<int64_t>(Fault::Size)
                      ? none()
                      : pack(words[0], words[1], words[2]);
    rewriter.setInsertionPointAfter(call);
    call.erase();
    return status;
  }

  Expr carry(Operation *flow, Expr status) {
    bool isLoop = isa<LoopLikeOpInterface>(flow);
    if (isLoop)
      flow->insertOperands(flow->getNumOperands(), status);
    for (Region &region : flow->getRegions()) {
      if (region.empty())
        scf::IfOp::ensureTerminator(region, rewriter, flow->getLoc());
      Block &block = region.front();
      append(block, thread(block, isLoop ? emit(block.addArgument(word, emit.loc)) : status));
    }
    return emit(widen(flow, word));
  }

  /// The checks get a reduction of their own, so that the loop itself is as it is without them.
  Expr reduce(linalg::GenericOp op) {
    Block &body = *op.getBody();
    rewriter.setInsertionPointToStart(&body);
    Expr status = thread(body, none());
    moveTo(op);
    Value start =
        emit.create<linalg::FillOp>(
                none(), emit.create<tensor::EmptyOp>(ArrayRef<int64_t>(), word).getResult())
            .getResult(0);
    SmallVector<AffineMap> maps = op.getIndexingMapsArray();
    maps.push_back(AffineMap::get(op.getNumLoops(), 0, op.getContext()));
    auto emitBody = [&](OpBuilder &, Location, ValueRange elements) {
      IRMapping mapping;
      mapping.map(body.getArguments(), elements.drop_back());
      for (Operation &step : body.without_terminator())
        rewriter.clone(step, mapping);
      emit.create<linalg::YieldOp>(
          emit(mapping.lookupOrDefault<Value>(status)).min(elements.back()));
    };
    auto least = emit.create<linalg::GenericOp>(
        start.getType(), op->getOperands(), start, maps,
        SmallVector(op.getNumLoops(), utils::IteratorType::reduction), emitBody);
    return emit(emit.create<tensor::ExtractOp>(least.getResult(0), ValueRange()));
  }

  /// Any other op with regions, such as a parallel loop over buffers, shares a word of memory.
  Expr share(Operation *op) {
    Value cell = emit.create<memref::AllocOp>(MemRefType::get({}, word));
    emit.create<memref::StoreOp>(none(), cell);
    for (Region &region : op->getRegions())
      for (Block &block : region) {
        rewriter.setInsertionPointToStart(&block);
        Expr status = thread(block, none());
        moveTo(block.getTerminator());
        emit.create<memref::AtomicRMWOp>(arith::AtomicRMWKind::mins, status, cell, ValueRange());
      }
    rewriter.setInsertionPointAfter(op);
    return emit(emit.create<memref::LoadOp>(cell));
  }

  IRRewriter rewriter;
  Emitter emit;
  SymbolTable symbols;
  Type word;
  RankedTensorType reportType;
  /// The calls that may report, and the ops around them.
  DenseSet<Operation *> reporting;
};

} // namespace

LogicalResult returnFaults(ModuleOp module) {
  expandLoops(module);
  Threading threading(module);
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isExternal())
      continue;
    if (!function.getBody().hasOneBlock())
      return emitError(function.getLoc(),
                       "faults=result needs --jagged-legalize for `cf` branches");
    threading.addResult(function);
  }
  return success();
}

} // namespace mlir::jagged
