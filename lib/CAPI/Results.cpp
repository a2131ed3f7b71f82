// What the op interfaces tell of a function's results, for a framework that traces on sizes alone.
//
// The JSON has "steps", each a name and its inputs, and "results". A step is one of
//   ["number", n]    ["argument", number]    ["size", argument, axis]    ["unknown"]
// or it takes earlier steps by their places: "broadcast", a comparison, or an op of `arith`.

#include "Frontend.h"

#include "jagged-c/Ops.h"
#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace mlir::jagged;
namespace json = llvm::json;

namespace {

class SizeProgram {
public:
  /// In order, so that no question goes far back.
  explicit SizeProgram(Block &body) {
    add({"unknown"});
    for (Operation &op : body)
      for (Value result : op.getResults())
        if (isa<RankedTensorType, JaggedTensorType>(result.getType()))
          findShape(result);
  }

  json::Array findShape(Value tensor) {
    return json::Array(llvm::map_range(llvm::seq<unsigned>(Axes::of(tensor.getType()).size()),
                                       [&](unsigned axis) { return findAxis(tensor, axis); }));
  }

  int64_t findNumber(OpFoldResult number) {
    if (std::optional<int64_t> known = getConstantIntValue(number))
      return add({"number", *known});
    auto value = cast<Value>(number);
    return remember({value, 0}, [&] { return translate(value); });
  }

  json::Array steps;

private:
  static constexpr int64_t kUnknown = 0;

  int64_t add(std::initializer_list<json::Value> step) { return addStep(json::Array(step)); }
  int64_t addStep(json::Array step) {
    steps.push_back(std::move(step));
    return static_cast<int64_t>(steps.size()) - 1;
  }

  int64_t remember(std::pair<Value, unsigned> key, function_ref<int64_t()> find) {
    int64_t step = places.contains(key) ? places.at(key) : find();
    return places[key] = step;
  }

  int64_t translate(Value number) {
    Operation *op = number.getDefiningOp();
    if (op == nullptr)
      return add({"argument", cast<BlockArgument>(number).getArgNumber()});
    if (auto size = dyn_cast<tensor::DimOp>(op); size && size.getConstantIndex())
      return findAxis(size.getSource(), *size.getConstantIndex());
    if (isa<RowCountOp>(op))
      return findAxis(op->getOperand(0), 0);
    auto isNumber = [](Type type) { return type.isIndex() || type.isInteger(1); };
    if (!isa<arith::ArithDialect>(op->getDialect()) ||
        !llvm::all_of(op->getOperandTypes(), isNumber))
      return kUnknown;
    auto comparison = dyn_cast<arith::CmpIOp>(op);
    json::Array step{comparison ? stringifyEnum(comparison.getPredicate())
                                : op->getName().stripDialect()};
    for (Value operand : op->getOperands())
      step.push_back(findNumber(operand));
    return addStep(std::move(step));
  }

  int64_t findAxis(Value value, unsigned axis) {
    return remember({value, axis}, [&]() -> int64_t {
      LayoutType layout = getLayoutType(value.getType());
      bool isJagged = layout && axis > 0 && axis <= layout.getDepth();
      if (!isJagged && ShapedType::isStatic(getStaticSize(value, axis)))
        return add({"number", getStaticSize(value, axis)});
      if (auto argument = dyn_cast<BlockArgument>(value))
        return add({"size", argument.getArgNumber(), axis});
      // These have the sizes of what they are stored for.
      if (auto values = value.getDefiningOp<ValuesOp>())
        return findAxis(values.getInput(), axis + values.getInput().getType().getDepth());
      if (auto offsets = value.getDefiningOp<OffsetsOp>())
        return add(
            {"addi", findAxis(offsets.getInput(), offsets.getAxis() - 1), add({"number", 1})});
      if (auto reshape = value.getDefiningOp<tensor::ExpandShapeOp>())
        return findNumber(reshape.getMixedOutputShape()[axis]);
      Size size = describeSize(value, axis);
      return size ? findSize(size, value.getLoc()) : kUnknown;
    });
  }

  int64_t findSize(const Size &size, Location loc) {
    auto terms = llvm::map_to_vector(size.terms, [&](const Term &term) {
      return term.axis ? findAxis(cast<Value>(term.source), *term.axis) : findNumber(term.source);
    });
    if (size.rule && (!size.isBroadcast || terms.empty())) {
      OpBuilder builder(loc.getContext());
      builder.setInsertionPointToEnd(&scratch);
      Emitter emit(builder, loc);
      Exprs standIns;
      for (int64_t term : terms) {
        standIns.push_back(emit(scratch.addArgument(builder.getIndexType(), loc)));
        places[{standIns.back(), 0}] = term;
      }
      return findNumber(Value(size.rule(emit, standIns)));
    }
    int64_t all = terms.front();
    for (auto [term, step] : llvm::drop_begin(llvm::zip_equal(size.terms, terms)))
      if (!size.isBroadcast || step != all)
        all = add({size.isBroadcast ? "broadcast" : term.isNegated ? "subi" : "addi", all, step});
    return all;
  }

  /// Where the rules emit their ops.
  Block scratch;
  DenseMap<std::pair<Value, unsigned>, int64_t> places;
};

/// The number of the argument that `dense` is, with 0, or of which it is the values, with 0, or the
/// offsets, with their axis. Otherwise null.
json::Value findArgumentPart(Value dense) {
  Value value = dense;
  for (unsigned axis = 0; value;) {
    if (auto argument = dyn_cast<BlockArgument>(value))
      return json::Array{argument.getArgNumber(), axis};
    auto op = value.getDefiningOp<RowsOpInterface>();
    if (!op || value != op->getResult(0))
      break;
    KeptValues kept = op.getKeptValues();
    OpOperand *source = axis > 0 ? op.getLayoutOperand() : nullptr;
    if (kept.areAll && (axis == 0 || isa<AssumeOp>(op)))
      source = kept.operand;
    if (auto offsets = dyn_cast<OffsetsOp>(*op)) {
      source = &offsets.getInputMutable();
      axis = offsets.getAxis();
    } else if (isa<FromOffsetsOp>(op)) {
      source = &op->getOpOperand(std::exchange(axis, 0) - 1);
      if (getElementType(source->get()) != getElementType(dense))
        break;
    }
    value = source != nullptr ? source->get() : nullptr;
  }
  return nullptr;
}

json::Value describeResults(func::FuncOp function) {
  decomposeComposites(function);
  SizeProgram sizes(function.front());
  json::Array results;
  for (Value result : function.front().getTerminator()->getOperands()) {
    json::Object own;
    if (result.getType().isIndex())
      own = json::Object{{"number", sizes.findNumber(result)},
                         {"is_size", isa_and_present<MaxLengthOp, RowCountOp, tensor::DimOp>(
                                         result.getDefiningOp())}};
    else if (isa<RankedTensorType>(result.getType()))
      own = json::Object{{"shape", sizes.findShape(result)},
                         {"element", llvm::formatv("{0}", getElementType(result)).str()},
                         {"is_offsets", result.getDefiningOp<OffsetsOp>() != nullptr},
                         {"argument", findArgumentPart(result)}};
    results.push_back(std::move(own));
  }
  return json::Object{{"steps", std::move(sizes.steps)}, {"results", std::move(results)}};
}

} // namespace

JaggedStatus jaggedDescribeResults(const char *source, JaggedTextCallback print, void *self) {
  return describeFunction(source, print, self, describeResults);
}
