#include "jagged/Lowering/LinalgEmitter.h"

#include "jagged/Dialect/Jagged/IR/JaggedTypes.h"
#include "jagged/Lowering/Target.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

static RankedTensorType typeOf(Value tensor) { return cast<RankedTensorType>(tensor.getType()); }

void LinalgEmitter::report(Expr valid, Fault fault, int64_t axis, Expr row,
                           ArrayRef<Expr> numbers) {
  ifThen(~valid, [&] {
    Values words = {index(static_cast<int64_t>(fault)), index(axis), row};
    llvm::append_range(words, numbers);
    words.resize(::jagged::abi::kFaultWords, index(0));
    create<func::CallOp>(::jagged::abi::kFault, TypeRange(), words);
  });
}

void LinalgEmitter::checkSizes(Expr valid, Fault fault, int64_t axis, ArrayRef<Expr> numbers,
                               Expr row) {
  if (faults != FaultReports::None && !(sizesAreData && isQuiet))
    report(valid, fault, axis, row ? row : index(0), numbers);
}

void LinalgEmitter::checkShapes(Fault fault, int64_t axis, ArrayRef<Expr> shape,
                                ArrayRef<Expr> other, Expr valid) {
  if (faults == FaultReports::None)
    return;
  if (!valid) {
    valid = boolean(shape.size() == other.size());
    for (auto [size, expected] : llvm::zip(shape, other))
      valid = size.equals(expected) & valid;
  }
  ifThen(~valid, [&] {
    for (Expr size : llvm::concat<const Expr>(shape, other))
      checkSizes(boolean(false), Fault::Size, axis, size);
    checkSizes(boolean(false), fault, axis, {index(shape.size()), index(other.size())});
  });
}

void LinalgEmitter::checkRow(Expr valid, Fault fault, int64_t axis, Expr row,
                             ArrayRef<Expr> numbers) {
  row ? checkData(valid, fault, axis, row, numbers)
      : checkSizes(valid, fault, axis, numbers, index(-1));
}

Expr LinalgEmitter::checkedCapacity(Value capacity) {
  Expr room = (*this)(capacity);
  checkSizes(room >= 0, Fault::NegativeCapacity, 0, room);
  return room.max(0);
}

Value LinalgEmitter::choose(Expr condition, function_ref<Value()> then,
                            function_ref<Value()> otherwise) {
  if (condition.getConstant().value_or(0) != 0)
    return then();
  Type type, moved;
  // Targets widen narrow floats to choose between them, which quiets NaNs and flushes denormals.
  auto toMoved = [&](Value element) {
    type = moved = element.getType();
    if (isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32)
      moved = builder.getIntegerType(type.getIntOrFloatBitWidth());
    return Values{moved == type ? element : create<arith::BitcastOp>(moved, element)};
  };
  auto branch = create<scf::IfOp>(
      condition, [&](OpBuilder &, Location) { create<scf::YieldOp>(toMoved(then())); },
      [&](OpBuilder &, Location) {
        create<scf::YieldOp>(toMoved(otherwise ? otherwise() : zero(type)));
      });
  return moved == type ? Value(branch.getResult(0))
                       : create<arith::BitcastOp>(type, branch.getResult(0));
}

Value LinalgEmitter::chooseTensor(Expr condition, function_ref<Value()> then,
                                  function_ref<Value()> otherwise) {
  auto inAnyShape = [&](Value tensor) {
    auto type = cast<RankedTensorType>(tensor.getType());
    return Values{fold<tensor::CastOp>(
        type.clone(SmallVector<int64_t>(type.getRank(), ShapedType::kDynamic)), tensor)};
  };
  return ifElse(
      condition, [&] { return inAnyShape(then()); }, [&] { return inAnyShape(otherwise()); })[0];
}

void LinalgEmitter::checkData(Expr valid, Fault fault, int64_t axis, Expr row,
                              ArrayRef<Expr> numbers) {
  if (checksData() && !isQuiet)
    report(valid, fault, axis, row, numbers);
}

/// The tensor whose buffer and shape `tensor` takes over, or null.
static Value findSameBuffer(Value tensor) {
  Operation *producer = tensor.getDefiningOp();
  if (isa_and_present<tensor::CastOp, quant::StorageCastOp>(producer))
    return isa<RankedTensorType>(producer->getOperand(0).getType()) ? producer->getOperand(0)
                                                                    : nullptr;
  if (auto writer = dyn_cast_if_present<DestinationStyleOpInterface>(producer))
    return writer.getTiedOpOperand(cast<OpResult>(tensor))->get();
  return nullptr;
}

Expr LinalgEmitter::dim(Value tensor, int64_t axis) {
  // Asking a loop for its size would keep it alive when its contents are not needed.
  while (typeOf(tensor).isDynamicDim(axis)) {
    if (auto empty = tensor.getDefiningOp<tensor::EmptyOp>())
      return index(empty.getMixedSizes()[axis]);
    if (auto expand = tensor.getDefiningOp<tensor::ExpandShapeOp>())
      return index(expand.getMixedOutputShape()[axis]);
    if (auto stored = tensor.getDefiningOp<bufferization::ToTensorOp>())
      return fold<memref::DimOp>(stored.getBuffer(), axis);
    Value earlier = findSameBuffer(tensor);
    if (!earlier)
      break;
    tensor = earlier;
  }
  return fold<tensor::DimOp>(tensor, axis);
}

Exprs LinalgEmitter::shapeOf(Value tensor) {
  return llvm::map_to_vector(llvm::seq(typeOf(tensor).getRank()),
                             [&](int64_t axis) { return dim(tensor, axis); });
}

bool isContiguous(Value tensor) {
  while (true) {
    if (auto argument = dyn_cast<BlockArgument>(tensor)) {
      auto function = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
      return function && argument.getOwner()->isEntryBlock() &&
             !function.getArgAttr(argument.getArgNumber(), JaggedDialect::kStridedAttrName);
    }
    Operation *producer = tensor.getDefiningOp();
    if (auto slice = dyn_cast<tensor::ExtractSliceOp>(producer)) {
      ArrayRef<int64_t> inner = slice.getSourceType().getShape().drop_front();
      if (!slice.hasUnitStride() || !ShapedType::isStaticShape(inner) ||
          slice.getStaticSizes().drop_front() != inner)
        return false;
    }
    if (isa<scf::IndexSwitchOp>(producer))
      return llvm::all_of(producer->getRegions(), [&](Region &choice) {
        return isContiguous(
            choice.front().back().getOperand(cast<OpResult>(tensor).getResultNumber()));
      });
    if (isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp, tensor::ExtractSliceOp>(producer))
      tensor = producer->getOperand(0);
    else if (Value earlier = findSameBuffer(tensor))
      tensor = earlier;
    else
      return isa<tensor::EmptyOp, arith::ConstantOp, bufferization::ToTensorOp>(producer);
  }
}

Expr LinalgEmitter::load(Value tensor, ArrayRef<Expr> indices) {
  return toIndex(create<tensor::ExtractOp>(tensor, toValues(indices)));
}

void LinalgEmitter::checkCapacity(ArrayRef<Expr> shape, Type elementType) {
  if (faults == FaultReports::None)
    return;
  // Empty axes count as 1, since the strides of the other axes must not overflow either.
  Expr room = index(std::numeric_limits<int64_t>::max() / 2 / getElementBytes(elementType));
  for (Expr size : shape.drop_front(shape.empty() ? 0 : 1))
    room = room / size.max(1);
  if (!shape.empty())
    checkSizes(shape.front().max(1).isUpTo(room), Fault::TooLarge, 0);
}

Value LinalgEmitter::empty(ArrayRef<Expr> shape, Type elementType) {
  checkCapacity(shape, elementType);
  SmallVector<OpFoldResult> sizes;
  for (Expr size : shape)
    // A size that is always a fault would be an invalid type.
    sizes.push_back(size.getConstant().value_or(0) < 0 ? Value(size) : size.fold());
  return create<tensor::EmptyOp>(sizes, elementType);
}

static SmallVector<ReassociationIndices> allAxes(size_t rank) {
  return {llvm::to_vector<2>(llvm::seq(static_cast<int64_t>(rank)))};
}

Value LinalgEmitter::flatten(Value tensor) {
  int64_t rank = typeOf(tensor).getRank();
  // Upstream's reshapes disagree on whether 0 times a dynamic size is static.
  if (llvm::any_of(shapeOf(tensor), [](Expr size) { return size.getConstant() == 0; }))
    return empty(index(0), typeOf(tensor).getElementType());
  return rank == 1 ? tensor : create<tensor::CollapseShapeOp>(tensor, allAxes(rank));
}

Value LinalgEmitter::unflatten(Value flat, ArrayRef<Expr> shape) {
  if (shape.size() == 1)
    return flat;
  if (shape.empty())
    return create<tensor::CollapseShapeOp>(fold<tensor::CastOp>(typeOf(flat).clone({1}), flat),
                                           ArrayRef<ReassociationIndices>());
  SmallVector<OpFoldResult> sizes = getAsOpFoldResult(toValues(shape));
  RankedTensorType type = typeOf(flat).clone(decomposeMixedValues(sizes).first);
  SmallVector<ReassociationIndices> groups = allAxes(shape.size());
  flat = fold<tensor::CastOp>(tensor::CollapseShapeOp::inferCollapsedType(type, groups), flat);
  return create<tensor::ExpandShapeOp>(type, flat, groups, sizes);
}

Value LinalgEmitter::slice(Value tensor, Span part, ArrayRef<Expr> outer) {
  SmallVector<OpFoldResult> starts(outer.begin(), outer.end());
  starts.push_back(part.start);
  SmallVector<OpFoldResult> steps(starts.size(), builder.getIndexAttr(1));
  SmallVector<OpFoldResult> sizes = steps;
  sizes.back() = part.length;
  return create<tensor::ExtractSliceOp>(typeOf(tensor).clone({ShapedType::kDynamic}), tensor,
                                        starts, sizes, steps);
}

Value LinalgEmitter::generate(ArrayRef<Expr> shape, Type elementType,
                              function_ref<Value(ArrayRef<Expr>)> element) {
  auto emitBody = [&](OpBuilder &, Location, ValueRange) {
    Exprs position;
    for (size_t axis : llvm::seq(shape.size()))
      position.push_back((*this)(create<linalg::IndexOp>(axis)));
    create<linalg::YieldOp>(element(position));
  };
  Value result = empty(shape, elementType);
  return create<linalg::GenericOp>(
             result.getType(), ValueRange(), result, builder.getMultiDimIdentityMap(shape.size()),
             SmallVector(shape.size(), utils::IteratorType::parallel), emitBody)
      .getResult(0);
}

Expr LinalgEmitter::maximum(Value list, Span range, function_ref<Expr(Expr)> measure) {
  Type word = builder.getI64Type();
  Value least = create<linalg::FillOp>(constant(word, 0), empty({}, word)).getResult(0);
  auto termAt = [&](ArrayRef<Expr> at) { return measure(range.start + at[0]).to(word); };
  bool isStored = target.tuning.storesTerms;
  auto emitBody = [&](OpBuilder &, Location, ValueRange elements) {
    Value size = isStored ? elements.front() : termAt((*this)(create<linalg::IndexOp>(0)));
    create<linalg::YieldOp>(Value(create<arith::MaxUIOp>(elements.back(), size)));
  };
  SmallVector<AffineMap> maps = {builder.getDimIdentityMap(),
                                 AffineMap::get(1, 0, builder.getContext())};
  Value terms = isStored ? generate(range.length, word, termAt) : slice(list, range);
  auto reduce = create<linalg::GenericOp>(least.getType(), terms, least, maps,
                                          utils::IteratorType::reduction, emitBody);
  return load(reduce.getResult(0), {});
}

Expr LinalgEmitter::maximum(Expr count, function_ref<Expr(Expr)> measure) {
  // A loop of linalg takes its size from an operand, which here is never touched.
  return maximum(empty(count, builder.getI8Type()), {index(0), count}, measure);
}

} // namespace mlir::jagged
