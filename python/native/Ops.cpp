// Makes IR of the plain data in `_dialects/ir.py`, and describes types in its terms.

#include "Builder.h"

#include "jagged-c/Dialect.h"
#include "jagged-c/Ops.h"

#include "llvm/ADT/STLExtras.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <mlir-c/Interfaces.h>
#include <nanobind/stl/string_view.h>

namespace jagged::python {
namespace {

MlirStringRef toRef(std::string_view text) { return {text.data(), text.size()}; }
std::string_view toText(nb::handle text) { return nb::cast<std::string_view>(text); }

std::string printType(MlirType type) {
  std::string text;
  mlirTypePrint(
      type, [](MlirStringRef part, void *self) { appendText(self, part.data, part.length); },
      &text);
  return text;
}

/// The fields of an `ir.Type`. Any type but a tensor counts as a scalar.
nb::tuple describeType(MlirType type) {
  bool isJagged = mlirTypeIsAJaggedTensor(type);
  if (!isJagged && !mlirTypeIsARankedTensor(type))
    return nb::make_tuple(printType(type), nb::none(), "", 64, nb::tuple());
  MlirType dense = isJagged ? mlirJaggedTensorTypeGetValuesType(type) : type;
  std::string element = printType(mlirShapedTypeGetElementType(dense));
  nb::list shape, facts;
  for (int64_t axis = 0; axis < mlirShapedTypeGetRank(dense); ++axis)
    shape.append(mlirShapedTypeGetDimSize(dense, axis));
  if (!isJagged)
    return nb::make_tuple(element, nb::tuple(shape), "", 64, nb::tuple());
  MlirType layout = mlirJaggedTensorTypeGetLayout(type);
  shape[0] = mlirJaggedLayoutTypeGetRows(layout);
  for (intptr_t level = 0; level < mlirJaggedLayoutTypeGetDepth(layout); ++level) {
    auto [least, greatest, isUniform] = mlirJaggedLayoutTypeGetLevel(layout, level);
    facts.append(nb::make_tuple(least, greatest, isUniform));
  }
  std::string text = printType(layout);
  return nb::make_tuple(
      element, nb::tuple(shape), text.substr(0, text.rfind(']') + 1).substr(text.find('[')),
      mlirIntegerTypeGetWidth(mlirJaggedLayoutTypeGetOffsetType(layout)), nb::tuple(facts));
}

class Maker {
public:
  explicit Maker(const Builder &own)
      : builder(own.self.get()), loc(jaggedBuilderGetLocation(builder)),
        context(mlirLocationGetContext(loc)) {}

  MlirValue getValue(JaggedValue value) const {
    return getResult<MlirValue>(jaggedBuilderGetValue, builder, value);
  }

  JaggedValue addArgument(nb::handle type, bool isStrided, bool isDonated) const {
    std::vector<MlirNamedAttribute> marks;
    if (isStrided)
      marks.push_back(name("jagged.strided", mlirUnitAttrGet(context)));
    if (isDonated)
      marks.push_back(name("jagged.donated", mlirUnitAttrGet(context)));
    return getResult<JaggedValue>(jaggedBuilderInsertArgument, builder, makeType(type),
                                  mlirDictionaryAttrGet(context, marks.size(), marks.data()));
  }

  nb::object addOp(nb::handle op) const {
    MlirType element = op[4].is_none() ? MlirType{} : findType(toText(op[4]));
    MlirOperationState state = prepare(op, [&](JaggedValue value) { return getValue(value); });
    JaggedValue first = 0, end = 0;
    raiseIfFailed(
        jaggedBuilderInsertOp(builder, mlirOperationCreate(&state), element, &first, &end));
    return makeRange(first, end);
  }

  void allowSharing(JaggedValue value) const {
    mlirOperationSetDiscardableAttributeByName(mlirOpResultGetOwner(getValue(value)),
                                               toRef("jagged.may_share"), mlirUnitAttrGet(context));
  }

private:
  template <typename Handle>
  static Handle require(Handle made, std::string_view what) {
    if (made.ptr == nullptr)
      throw nb::value_error(("MLIR refuses " + std::string(what)).c_str());
    return made;
  }

  MlirType findType(std::string_view text) const {
    return require(mlirTypeParseGet(context, toRef(text)), text);
  }

  MlirNamedAttribute name(std::string_view key, MlirAttribute attribute) const {
    return mlirNamedAttributeGet(mlirIdentifierGet(context, toRef(key)), attribute);
  }

  MlirType makeType(nb::handle type) const {
    MlirType element = findType(toText(type[0]));
    if (type[1].is_none())
      return element;
    auto shape = nb::cast<std::vector<int64_t>>(type[1]);
    auto levels = nb::cast<std::string>(type[2]);
    if (levels.empty())
      return mlirRankedTensorTypeGet(shape.size(), shape.data(), element, mlirAttributeGetNull());
    std::string rows = mlirShapedTypeIsDynamicSize(shape.at(0)) ? "?" : std::to_string(shape[0]);
    MlirType layout = findType("!jagged.layout<" + rows + "x" + levels +
                               (nb::cast<int>(type[3]) == 32 ? ", i32>" : ">"));
    return mlirJaggedTensorTypeGet(loc, layout, shape.size() - 1, shape.data() + 1, element);
  }

  MlirAttribute makeAttribute(nb::handle given) const {
    if (nb::isinstance<nb::str>(given))
      return require(mlirAttributeParseGet(context, toRef(toText(given))), toText(given));
    std::string_view kind = toText(given[0]);
    nb::object content = given[1];
    if (kind == "unit")
      return mlirUnitAttrGet(context);
    if (kind == "integer")
      return mlirIntegerAttrGet(findType(toText(given[2])), nb::cast<int64_t>(content));
    if (kind == "i32") {
      auto numbers = nb::cast<std::vector<int32_t>>(content);
      return mlirDenseI32ArrayGet(context, numbers.size(), numbers.data());
    }
    if (kind == "i64") {
      auto numbers = nb::cast<std::vector<int64_t>>(content);
      return mlirDenseI64ArrayGet(context, numbers.size(), numbers.data());
    }
    if (kind == "array") {
      std::vector<MlirAttribute> items;
      for (nb::handle item : content)
        items.push_back(makeAttribute(item));
      return mlirArrayAttrGet(context, items.size(), items.data());
    }
    auto data = nb::cast<nb::bytes>(content);
    if (kind == "string")
      return mlirStringAttrGet(context, {data.c_str(), data.size()});
    // Only a tensor can be made of raw bits, which keep the payload of a NaN.
    MlirType single =
        mlirRankedTensorTypeGet(0, nullptr, findType(toText(given[2])), mlirAttributeGetNull());
    return mlirDenseElementsAttrGetSplatValue(
        require(mlirDenseElementsAttrRawBufferGet(single, data.size(), data.data()), "the bits"));
  }

  MlirOperationState prepare(nb::handle op, llvm::function_ref<MlirValue(JaggedValue)> find) const {
    std::string_view opName = toText(op[0]);
    mlirContextGetOrLoadDialect(context, toRef(opName.substr(0, opName.find('.'))));
    std::vector<MlirValue> operands;
    for (nb::handle operand : op[1])
      operands.push_back(find(nb::cast<JaggedValue>(operand)));
    std::vector<MlirNamedAttribute> attributes;
    for (nb::handle entry : op[2])
      attributes.push_back(name(toText(entry[0]), makeAttribute(entry[1])));
    MlirType type = op[3].is_none() ? MlirType{} : require(makeType(op[3]), "the result's type");
    MlirOperationState state = mlirOperationStateGet(toRef(opName), loc);
    mlirOperationStateAddOperands(&state, operands.size(), operands.data());
    mlirOperationStateAddAttributes(&state, attributes.size(), attributes.data());
    mlirOperationStateAddResults(&state, mlirTypeIsNull(type) ? 0 : 1, &type);
    for (nb::handle body : op[5]) {
      MlirRegion region = makeRegion(body);
      mlirOperationStateAddOwnedRegions(&state, 1, &region);
    }
    return state;
  }

  /// Its ops are the package's own, so their operands are not checked before inference.
  MlirRegion makeRegion(nb::handle body) const {
    MlirRegion region = mlirRegionCreate();
    MlirBlock block = mlirBlockCreate(0, nullptr, nullptr);
    mlirRegionAppendOwnedBlock(region, block);
    std::vector<MlirValue> values;
    for (nb::handle type : body[0])
      values.push_back(mlirBlockAddArgument(block, makeType(type), loc));
    for (nb::handle op : body[1]) {
      MlirOperationState state = prepare(op, [&](JaggedValue value) { return values.at(value); });
      state.enableResultTypeInference =
          state.nResults == 0 && mlirOperationImplementsInterfaceStatic(
                                     state.name, context, mlirInferTypeOpInterfaceTypeID());
      MlirOperation made = require(mlirOperationCreate(&state), toText(op[0]));
      mlirBlockAppendOwnedOperation(block, made);
      for (intptr_t result = 0; result < mlirOperationGetNumResults(made); ++result)
        values.push_back(mlirOperationGetResult(made, result));
    }
    return region;
  }

  JaggedBuilder *builder;
  MlirLocation loc;
  MlirContext context;
};

} // namespace

void bindOps(nb::class_<Builder> &type) {
  type.def("insert_argument",
           [](Builder &builder, nb::handle type, bool isStrided, bool isDonated) {
             return Maker(builder).addArgument(type, isStrided, isDonated);
           })
      .def("insert_op", [](Builder &builder, nb::handle op) { return Maker(builder).addOp(op); })
      .def("allow_sharing",
           [](Builder &builder, JaggedValue value) { Maker(builder).allowSharing(value); })
      .def("describe_type", [](Builder &builder, JaggedValue value) {
        return describeType(mlirValueGetType(Maker(builder).getValue(value)));
      });
}

} // namespace jagged::python
