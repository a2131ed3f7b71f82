#include "Builder.h"

#include "jagged-c/Ops.h"
#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

#include "mlir/CAPI/IR.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;
using namespace mlir::jagged;

JaggedBuilder::JaggedBuilder()
    : builder(&context), loc(builder.getUnknownLoc()), module(ModuleOp::create(loc)) {
  context.loadDialect<JaggedDialect, func::FuncDialect>();
  builder.setInsertionPointToEnd(module->getBody());
  function = func::FuncOp::create(builder, loc, "main", builder.getFunctionType({}, {}));
  builder.setInsertionPointToEnd(function.addEntryBlock());
}

LogicalResult JaggedBuilder::find(ArrayRef<JaggedValue> numbers, SmallVectorImpl<Value> &found) {
  for (JaggedValue number : numbers) {
    if (number >= values.size())
      return emitError(loc) << "there is no value " << number;
    found.push_back(values[number]);
  }
  return success();
}

JaggedStatus JaggedBuilder::give(Value value, JaggedValue *result) {
  *result = values.size();
  values.push_back(value);
  return JAGGED_OK;
}

/// `op` with other results, and with empty regions.
static OwningOpRef<Operation *> withResults(Operation *op, TypeRange types) {
  return Operation::create(op->getLoc(), op->getName(), types, op->getOperands(),
                           op->getRawDictionaryAttrs(), op->getPropertiesStorage(), {},
                           op->getNumRegions());
}

/// As many as the traits of the op demand, or else one.
template <unsigned... Extra>
static unsigned countResults(Operation *op, std::integer_sequence<unsigned, Extra...>) {
  return std::max(
      {1U, (op->hasTrait<OpTrait::NResults<Extra + 2>::template Impl>() ? Extra + 2 : 0)...});
}

/// Inference trusts the operands and attributes to be of the right kinds, and only the verifier can
/// tell. It sees them before the results, so the op gets results of a type that nothing else has,
/// and a complaint that holds that type means that the rest has passed. An op that takes any result
/// ties it to an operand or an attribute, so their types are tried next.
static JaggedStatus checkOperands(Operation *op) {
  MLIRContext *context = op->getContext();
  Type standIn = OpaqueType::get(StringAttr::get(context, "jagged"), "unknown");
  SmallVector<Type> guesses = {standIn};
  for (Type type : op->getOperandTypes())
    guesses.append({type, getElementTypeOrSelf(type)});
  for (NamedAttribute attribute : op->getAttrDictionary())
    if (auto typed = dyn_cast<TypedAttr>(attribute.getValue()))
      guesses.push_back(typed.getType());

  unsigned count = countResults(op, std::make_integer_sequence<unsigned, 15>());
  std::optional<Diagnostic> complaint;
  Type refused;
  for (Type guess : guesses) {
    ScopedDiagnosticHandler keepFirst(context, [&](Diagnostic &diagnostic) {
      if (complaint)
        return;
      for (const DiagnosticArgument &part : diagnostic.getArguments())
        if (part.getKind() == DiagnosticArgument::DiagnosticArgumentKind::Type)
          refused = part.getAsType();
      complaint = std::move(diagnostic);
    });
    OwningOpRef<Operation *> trial = withResults(op, SmallVector<Type>(count, guess));
    if (succeeded(op->getName().verifyInvariants(*trial)) || refused == standIn)
      return JAGGED_OK;
    if (refused)
      break;
  }
  if (complaint)
    context->getDiagEngine().emit(std::move(*complaint));
  return refused ? JAGGED_INVALID_TYPE : JAGGED_INVALID_VALUE;
}

/// A user of a front end knows neither the IR nor the numbers of its constraints, so
/// "'jagged.pad' op expected x (C2)" becomes "pad expected x". See `Constraints::violated`.
static void wordPlainly(Diagnostic &diagnostic, OperationName name) {
  MutableArrayRef<DiagnosticArgument> parts = diagnostic.getArguments();
  auto put = [&](size_t place, StringRef text) { parts[place] = DiagnosticArgument(text); };
  if (parts.size() > 3 &&
      parts[1].getKind() == DiagnosticArgument::DiagnosticArgumentKind::String &&
      parts[1].getAsString() == name.getStringRef()) {
    put(0, "");
    put(1, name.stripDialect());
    put(2, " ");
  }
  for (const DiagnosticArgument &statementEnd : diagnostic.getMetadata())
    for (size_t place = statementEnd.getAsUnsigned(); place < parts.size(); ++place)
      put(place, "");
}

JaggedStatus JaggedBuilder::insert(OwningOpRef<Operation *> op, Type elementType,
                                   JaggedValue *first) {
  ScopedDiagnosticHandler reword(&context, [name = op->getName()](Diagnostic &diagnostic) {
    wordPlainly(diagnostic, name);
    return failure();
  });
  if (auto inferring = dyn_cast<InferTypeOpInterface>(*op); inferring && op->getNumResults() == 0) {
    if (JaggedStatus status = checkOperands(*op))
      return fail(status);
    SmallVector<Type> types;
    if (failed(inferring.inferReturnTypes(&context, loc, op->getOperands(),
                                          op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
                                          op->getRegions(), types)))
      return fail();
    if (elementType && !types.empty() && isa<RankedTensorType, JaggedTensorType>(types[0])) {
      Axes axes = Axes::of(types[0]);
      axes.elementType = elementType;
      types[0] = axes.getType();
    }
    OwningOpRef<Operation *> typed = withResults(*op, types);
    for (auto [own, given] : llvm::zip_equal(typed->getRegions(), op->getRegions()))
      own.takeBody(given);
    op = std::move(typed);
  }
  builder.insert(*op);
  if (failed(verify(*op)))
    return fail();
  *first = values.size();
  llvm::append_range(values, op.release()->getResults());
  return JAGGED_OK;
}

JaggedBuilder *jaggedBuilderCreate() { return new JaggedBuilder; }

void jaggedBuilderDestroy(JaggedBuilder *builder) { delete builder; }

void jaggedBuilderSetLocation(JaggedBuilder *builder, const char *file, unsigned line) {
  builder->loc = FileLineColLoc::get(&builder->context, file, line, 0);
}

MlirLocation jaggedBuilderGetLocation(JaggedBuilder *builder) { return wrap(builder->loc); }

JaggedStatus jaggedBuilderGetValue(JaggedBuilder *builder, JaggedValue value, MlirValue *result) {
  SmallVector<Value> found;
  if (failed(builder->find(value, found)))
    return builder->fail();
  *result = wrap(found[0]);
  return JAGGED_OK;
}

JaggedStatus jaggedBuilderInsertArgument(JaggedBuilder *builder, MlirType type,
                                         MlirAttribute attributes, JaggedValue *result) {
  if (!unwrap(type))
    return builder->fail();
  // The function's own type and attributes would be made anew for each, so they are set last.
  builder->argumentAttributes.push_back(cast<DictionaryAttr>(unwrap(attributes)));
  return builder->give(
      builder->function.front().addArgument(unwrap(type), builder->builder.getUnknownLoc()),
      result);
}

JaggedStatus jaggedBuilderInsertOp(JaggedBuilder *builder, MlirOperation op, MlirType elementType,
                                   JaggedValue *first, JaggedValue *end) {
  JaggedStatus status = builder->insert(unwrap(op), unwrap(elementType), first);
  *end = builder->values.size();
  return status;
}

JaggedStatus jaggedBuilderAddArgument(JaggedBuilder *builder, const char *type, bool isStrided,
                                      JaggedValue *result) {
  size_t used = 0;
  Type parsed = builder->readType(type, &used);
  if (!parsed)
    return builder->fail();
  NamedAttrList attributes;
  if (StringRef rest = StringRef(type).drop_front(used).trim(); !rest.empty()) {
    DictionaryAttr dictionary = builder->readDictionary(rest);
    if (!dictionary) {
      emitError(builder->loc) << "expected a dictionary after the type, but got " << rest;
      return builder->fail();
    }
    attributes.append(dictionary.getValue());
  }
  if (isStrided)
    attributes.append(JaggedDialect::kStridedAttrName, builder->builder.getUnitAttr());
  return jaggedBuilderInsertArgument(builder, wrap(parsed),
                                     wrap(attributes.getDictionary(&builder->context)), result);
}

JaggedStatus jaggedBuilderAddOp(JaggedBuilder *builder, const char *name,
                                const JaggedValue *operands, size_t operandCount,
                                const char *attributes, JaggedValue *result) {
  OperationState state(builder->loc, name);
  DictionaryAttr dictionary = builder->readDictionary(attributes);
  if (!dictionary || !state.name.hasInterface<InferTypeOpInterface>()) {
    emitError(builder->loc) << "expected an op that infers its results, and a dictionary, but got "
                            << name << " and " << attributes;
    return builder->fail();
  }
  if (failed(builder->find({operands, operandCount}, state.operands)))
    return builder->fail();
  state.addAttributes(dictionary.getValue());
  OwningOpRef<Operation *> op = Operation::create(state);
  // An op drops an attribute of the wrong kind.
  for (NamedAttribute given : state.attributes)
    if (op->getAttr(given.getName()) != given.getValue()) {
      op->emitOpError() << "cannot take " << given.getValue() << " as " << given.getName();
      return builder->fail();
    }
  return builder->insert(std::move(op), nullptr, result);
}

JaggedStatus jaggedBuilderAddAssume(JaggedBuilder *builder, JaggedValue input, int64_t axis,
                                    int64_t minLength, int64_t maxLength, bool isUniform,
                                    JaggedValue *result) {
  SmallVector<Value> operands;
  if (failed(builder->find(input, operands)))
    return builder->fail();
  auto type = dyn_cast<JaggedTensorType>(operands[0].getType());
  if (!type || axis < 1 || axis > type.getDepth()) {
    emitError(builder->loc) << "axis " << axis << " is not a jagged axis of "
                            << operands[0].getType();
    return builder->fail();
  }
  LayoutType layout = type.getLayout();
  SmallVector<RowLengths> levels(layout.getLevels());
  RowLengths &facts = levels[axis - 1];
  RowLengths claim = RowLengths{minLength, maxLength, isUniform}.meet({});
  if (claim.min > claim.max) {
    emitError(builder->loc) << "no row can have at least " << claim.min << " and at most "
                            << claim.max << " items";
    return builder->fail();
  }
  // A claim against what is known is left to the check, which names a row.
  if (RowLengths both = facts.meet(claim); both.min > both.max) {
    facts = {};
    type = type.withLayout(LayoutType::get(layout.getRows(), levels, layout.getOffsetType()));
    operands[0] = CastOp::create(builder->builder, builder->loc, type, operands[0]);
  }
  facts = facts.meet(claim);
  type = type.withLayout(LayoutType::get(layout.getRows(), levels, layout.getOffsetType()));
  return builder->give(
      AssumeOp::create(builder->builder, builder->loc, type, operands[0], ValueRange()), result);
}

JaggedStatus jaggedBuilderAddCast(JaggedBuilder *builder, JaggedValue input, const char *type,
                                  JaggedValue *result) {
  SmallVector<Value> operands;
  Type parsed = builder->readType(type);
  if (!parsed || failed(builder->find(input, operands)))
    return builder->fail();
  StringRef name = isa<TensorType>(parsed) ? "tensor.from_elements" : "arith.index_cast";
  if (isa<TensorType>(operands[0].getType()))
    name = "tensor.cast";
  return builder->insert(Operation::create(OperationState(builder->loc, name, operands, parsed)),
                         nullptr, result);
}

JaggedStatus jaggedBuilderAddMap(JaggedBuilder *builder, const JaggedValue *operands,
                                 size_t operandCount, const char *region, const char *elementType,
                                 JaggedValue *result) {
  OperationState state(builder->loc, MapOp::getOperationName());
  Block parsed;
  Type element = builder->readType(elementType);
  // Only an op can be parsed, so the region comes in one that is never verified.
  if (!element || !builder->admit(region) ||
      failed(builder->find({operands, operandCount}, state.operands)) ||
      failed(parseSourceString(("\"jagged.map\"() (" + Twine(region) + ") : () -> ()").str(),
                               &parsed,
                               ParserConfig(&builder->context, /*verifyAfterParse=*/false))))
    return builder->fail();
  Region &body = *state.addRegion();
  body.takeBody(parsed.front().getRegion(0));
  body.walk([&](Operation *op) { op->setLoc(builder->loc); });
  return body.hasOneBlock() ? builder->insert(Operation::create(state), element, result)
                            : builder->fail();
}

JaggedStatus jaggedBuilderPrintType(JaggedBuilder *builder, JaggedValue value,
                                    JaggedTextCallback print, void *self) {
  SmallVector<Value> found;
  if (failed(builder->find(value, found)))
    return builder->fail();
  std::string text = llvm::to_string(found[0].getType());
  print(self, text.data(), text.size());
  return JAGGED_OK;
}

static JaggedStatus printModule(JaggedBuilder *builder, ArrayRef<JaggedValue> results,
                                bool hasLocations, JaggedTextCallback print, void *self) {
  SmallVector<Value> found;
  if (failed(builder->find(results, found)))
    return builder->fail();
  OwningOpRef<func::ReturnOp> end = func::ReturnOp::create(builder->builder, builder->loc, found);
  func::FuncOp function = builder->function;
  function.setFunctionType(builder->builder.getFunctionType(function.front().getArgumentTypes(),
                                                            end->getOperandTypes()));
  function.setAllArgAttrs(builder->argumentAttributes);
  std::string text = toSource(*builder->module, hasLocations);
  print(self, text.data(), text.size());
  return JAGGED_OK;
}

JaggedStatus jaggedBuilderPrint(JaggedBuilder *builder, const JaggedValue *results,
                                size_t resultCount, JaggedTextCallback print, void *self) {
  return printModule(builder, {results, resultCount}, /*hasLocations=*/true, print, self);
}

JaggedStatus jaggedBuilderPrintBare(JaggedBuilder *builder, const JaggedValue *results,
                                    size_t resultCount, JaggedTextCallback print, void *self) {
  return printModule(builder, {results, resultCount}, /*hasLocations=*/false, print, self);
}

JaggedStatus jaggedEncodeFloat(const char *type, double value, uint64_t *bits) {
  Frontend frontend;
  auto real = dyn_cast_if_present<FloatType>(frontend.readType(type));
  APFloat number(value);
  if (!real || real.getWidth() > 64 ||
      (number.isNegative() && !APFloat::semanticsHasSignedRepr(real.getFloatSemantics())) ||
      (!number.isFinite() && !APFloat::semanticsHasNaN(real.getFloatSemantics()))) {
    emitError(UnknownLoc::get(&frontend.context)) << "cannot write " << value << " as " << type;
    return frontend.fail();
  }
  bool isInexact = false;
  number.convert(real.getFloatSemantics(), APFloat::rmNearestTiesToEven, &isInexact);
  *bits = number.bitcastToAPInt().getZExtValue();
  return JAGGED_OK;
}
