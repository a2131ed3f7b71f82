#include "Builder.h"

#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"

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

/// What the verifier says of `op`, if anything.
static std::string findComplaint(Operation *op) {
  std::string complaint;
  ScopedDiagnosticHandler handler(op->getContext(),
                                  [&](Diagnostic &diagnostic) { complaint = diagnostic.str(); });
  (void)op->getName().verifyInvariants(op);
  return complaint;
}

/// Inference trusts the operands and attributes to be of the right kinds, and only the verifier
/// can tell. It sees them after the number of results and before their types, so the op gets
/// stand-ins for its results, and a complaint about those means that the rest has passed.
JaggedStatus JaggedBuilder::inferTypes(OperationState &state) {
  constexpr size_t kMostResults = 16;
  OwningOpRef<Operation *> op;
  std::string complaint;
  auto isAbout = [&](const Twine &start) {
    return StringRef(complaint).starts_with(
        ("'" + state.name.getStringRef() + "' op " + start).str());
  };
  do {
    state.addTypes(builder.getNoneType());
    op = Operation::create(state);
    complaint = findComplaint(*op);
  } while (isAbout("expected ") && StringRef(complaint).ends_with(" results") &&
           state.types.size() < kMostResults);

  // An op drops an attribute of the wrong kind.
  for (NamedAttribute given : state.attributes)
    if (op->getAttr(given.getName()) != given.getValue()) {
      op->emitOpError() << "cannot take " << given.getValue() << " as " << given.getName();
      return fail();
    }
  if (!complaint.empty() && !isAbout("result #") && !isAbout("failed to verify that")) {
    emitError(loc, complaint);
    return fail(isAbout("operand #") ? JAGGED_INVALID_TYPE : JAGGED_INVALID_VALUE);
  }
  state.types.clear();
  if (failed(cast<InferTypeOpInterface>(*op).inferReturnTypes(
          &context, loc, op->getOperands(), op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
          {}, state.types)))
    return fail();
  return JAGGED_OK;
}

JaggedBuilder *jaggedBuilderCreate() { return new JaggedBuilder; }

void jaggedBuilderDestroy(JaggedBuilder *builder) { delete builder; }

void jaggedBuilderSetLocation(JaggedBuilder *builder, const char *file, unsigned line) {
  builder->loc = FileLineColLoc::get(&builder->context, file, line, 0);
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
  func::FuncOp function = builder->function;
  (void)function.insertArgument(function.getNumArguments(), parsed,
                                attributes.getDictionary(&builder->context),
                                builder->builder.getUnknownLoc());
  return builder->give(function.getArguments().back(), result);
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
  if (JaggedStatus status = builder->inferTypes(state))
    return status;
  OwningOpRef<Operation *> op = builder->builder.create(state);
  if (failed(verify(*op)))
    return builder->fail();
  *result = builder->values.size();
  llvm::append_range(builder->values, op.release()->getResults());
  return JAGGED_OK;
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
  return builder->give(AssumeOp::create(builder->builder, builder->loc, type, operands[0]), result);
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
  OwningOpRef<Operation *> op =
      builder->builder.create(builder->loc, builder->builder.getStringAttr(name), operands, parsed);
  return failed(verify(*op)) ? builder->fail() : builder->give(op.release()->getResult(0), result);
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
  if (!body.hasOneBlock() ||
      failed(MapOp::inferReturnTypes(&builder->context, builder->loc, state.operands,
                                     builder->builder.getDictionaryAttr({}), nullptr, state.regions,
                                     state.types)))
    return builder->fail();
  Axes axes = Axes::of(state.types.front());
  axes.elementType = element;
  state.types.front() = axes.getType();
  OwningOpRef<Operation *> op = builder->builder.create(state);
  return failed(verify(*op)) ? builder->fail() : builder->give(op.release()->getResult(0), result);
}

JaggedStatus jaggedBuilderPrintType(JaggedBuilder *builder, JaggedValue value,
                                    JaggedTextCallback print, void *self) {
  SmallVector<Value> found;
  if (failed(builder->find(value, found)))
    return builder->fail();
  std::string text;
  llvm::raw_string_ostream(text) << found[0].getType();
  print(self, text.data(), text.size());
  return JAGGED_OK;
}

JaggedStatus jaggedBuilderPrint(JaggedBuilder *builder, const JaggedValue *results,
                                size_t resultCount, JaggedTextCallback print, void *self) {
  SmallVector<Value> found;
  if (failed(builder->find({results, resultCount}, found)))
    return builder->fail();
  OwningOpRef<func::ReturnOp> end = func::ReturnOp::create(builder->builder, builder->loc, found);
  func::FuncOp function = builder->function;
  function.setFunctionType(
      builder->builder.getFunctionType(function.getArgumentTypes(), end->getOperandTypes()));
  std::string text;
  llvm::raw_string_ostream stream(text);
  builder->module->print(stream, OpPrintingFlags().enableDebugInfo().useLocalScope());
  print(self, text.data(), text.size());
  return JAGGED_OK;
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
