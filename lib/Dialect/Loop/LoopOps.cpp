// The verifiers of the loop ops, and their bufferization.

#include "jagged/Dialect/Loop/LoopOps.h"

#include "mlir/Dialect/Bufferization/IR/DstBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

#include "jagged/Dialect/Loop/LoopOpsDialect.cpp.inc"

namespace mlir::jagged {

static void addBufferEffects(DestinationStyleOpInterface op,
                             SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (OpOperand &use : op->getOpOperands())
    if (isa<MemRefType>(use.get().getType()))
      op.isDpsInit(&use) ? effects.emplace_back(MemoryEffects::Write::get(), &use)
                         : effects.emplace_back(MemoryEffects::Read::get(), &use);
}

static LogicalResult verifyBody(Region &region, TypeRange arguments, TypeRange yielded) {
  auto end = dyn_cast<LoopYieldOp>(region.front().back());
  if (region.getArgumentTypes() == arguments && end && end.getOperandTypes() == yielded)
    return success();
  return region.getParentOp()->emitOpError("expected region ")
         << region.getRegionNumber() << " to take (" << arguments << ") and to yield (" << yielded
         << ")";
}

LogicalResult TasksOp::verifyRegions() { return verifyBody(getBody(), getCount().getType(), {}); }

LogicalResult CellsOp::verifyRegions() { return verifyBody(getBody(), getEnd().getType(), {}); }

LogicalResult LanesOp::verifyRegions() {
  auto totals = llvm::to_vector(getResultTypes());
  if (getIdentities().getTypes() != TypeRange(totals))
    return emitOpError("expected an identity for each total");
  SmallVector<Type> all = {getCount().getType()};
  llvm::append_range(all, llvm::concat<Type>(totals, totals));
  return failure(failed(verifyBody(getTerms(), all.front(), totals)) ||
                 failed(verifyBody(getCombiner(), ArrayRef(all).drop_front(), totals)) ||
                 (!getFinish().empty() && failed(verifyBody(getFinish(), all, {}))));
}

LogicalResult ProductOp::verifyRegions() {
  if (!getBand().empty() && getBand().size() != 2)
    return emitOpError("expected both bounds of a band, or none");
  return verifyBody(getMeanwhile(), getErrands().getType(), {});
}

LogicalResult RunsOp::verifyRegions() {
  if (getCounts().empty() || getBody().getArgumentTypes() != TypeRange(getCounts()) ||
      !isa<RunOp>(getBody().front().back()))
    return emitOpError("expected a body that takes an index for each count, and ends in a run");
  if (getGaps() && !getPacked())
    return emitOpError("expected gaps only between packed runs");
  return success();
}

LogicalResult RunOp::verifyRegions() {
  auto loop = cast<RunsOp>((*this)->getParentOp());
  Type element = getElementTypeOrSelf(loop.getDest());
  size_t copies = getMap().empty() ? getSources().size() : 1, axes = 0;
  SmallVector<Type> elements;
  for (Value source : getSources()) {
    if (source.getParentRegion() == &loop.getBody())
      return emitOpError("expected sources that are the same for every run");
    axes += cast<ShapedType>(source.getType()).getRank();
    elements.push_back(getElementTypeOrSelf(source));
  }
  if (axes == 0 || getStarts().size() != axes || getBefores().size() != copies ||
      getCounts().size() != copies)
    return emitOpError("expected a start for each of the ")
           << axes << " axes of its sources, and a place for each of " << copies << " copies";
  if (getFill() && (copies > 1 || getFill().getType() != element))
    return emitOpError("expected a fill of type ") << element << ", around one copy";
  if (!getMap().empty())
    return verifyBody(getMap(), elements, element);
  if (llvm::count(elements, element) != static_cast<int64_t>(copies))
    return emitOpError("expected a map, or sources of ") << element;
  return success();
}

LogicalResult PrefixSumOp::verifyRegions() {
  Type index = IndexType::get(getContext());
  return failure(failed(verifyBody(getTerm(), index, index)) ||
                 failed(verifyBody(getFinish(), {index, index}, getElementTypeOrSelf(getDest()))));
}

void emitRegion(Emitter &emit, Region &region, TypeRange types,
                function_ref<Values(ArrayRef<Expr>)> body) {
  OpBuilder::InsertionGuard guard(emit.builder);
  Block *block = emit.builder.createBlock(&region, {}, types, SmallVector(types.size(), emit.loc));
  Values yielded = body(emit.wrap(block->getArguments()));
  if (!block->mightHaveTerminator())
    emit.create<LoopYieldOp>(yielded);
}

namespace {

/// The same op on buffers, where it has no tensor to give.
template <typename Op>
struct OnBuffers : bufferization::DstBufferizableOpInterfaceExternalModel<OnBuffers<Op>, Op> {
  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const bufferization::BufferizationOptions &options,
                          bufferization::BufferizationState &state) const {
    Values operands = op->getOperands();
    for (Value &operand : operands) {
      FailureOr<Value> buffer = isa<TensorType>(operand.getType())
                                    ? bufferization::getBuffer(rewriter, operand, options, state)
                                    : operand;
      if (failed(buffer))
        return failure();
      operand = *buffer;
    }
    if (llvm::none_of(op->getResultTypes(), llvm::IsaPred<TensorType>)) {
      rewriter.modifyOpInPlace(op, [&] { op->setOperands(operands); });
      return success();
    }
    auto own = Op::create(rewriter, op->getLoc(), TypeRange(), operands, op->getAttrs());
    for (auto [region, given] : llvm::zip_equal(own->getRegions(), op->getRegions()))
      rewriter.inlineRegionBefore(given, region, region.end());
    bufferization::replaceOpWithBufferizedValues(rewriter, op, operands.front());
    return success();
  }
};

template <typename... Ops>
void attachBufferization(MLIRContext &context) {
  (Ops::template attachInterface<OnBuffers<Ops>>(context), ...);
}

} // namespace

void LoopDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "jagged/Dialect/Loop/LoopOps.cpp.inc"
      >();
  attachBufferization<RunsOp, RunOp, PrefixSumOp, PackBitsOp, CompressOp, ClearOp>(*getContext());
}

} // namespace mlir::jagged

#define GET_OP_CLASSES
#include "jagged/Dialect/Loop/LoopOps.cpp.inc"
