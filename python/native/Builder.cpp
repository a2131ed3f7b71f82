// The C API that builds and explains programs.

#include "Builder.h"
#include "Interrupts.h"

#include "jagged-c/Ops.h"

#include <nanobind/stl/optional.h>

namespace jagged::python {

static nb::object addCall(Builder &builder, const std::string &source, const Values &operands) {
  JaggedValue first = 0, end = 0;
  raiseIfFailed(jaggedBuilderAddCall(builder.self.get(), source.c_str(), operands.data(),
                                     operands.size(), &first, &end));
  return makeRange(first, end);
}

/// For each input, its gradient and whether that relies on its `unitAxes`.
static nb::tuple addVjp(Builder &builder, const Values &values,
                        const std::vector<std::optional<uint64_t>> &unitAxes, const Values &outputs,
                        const Values &upstreams, bool checksUpstreams) {
  if (values.size() != unitAxes.size() || outputs.size() != upstreams.size())
    throw nb::value_error("expected unit axes for each input, and an upstream for each output");
  std::vector<JaggedVjpInput> inputs;
  inputs.reserve(values.size());
  for (const std::optional<uint64_t> &axes : unitAxes)
    inputs.push_back({values[inputs.size()], axes.has_value(), axes.value_or(0), 0, false});
  raiseIfFailed(jaggedBuilderAddVjp(builder.self.get(), inputs.data(), inputs.size(),
                                    outputs.data(), upstreams.data(), outputs.size(),
                                    checksUpstreams));
  nb::list found;
  for (const JaggedVjpInput &input : inputs)
    found.append(nb::make_tuple(input.gradient, input.usedUnitAxes));
  return nb::tuple(found);
}

void bindBuilder(nb::module_ &module) {
  nb::class_<Builder> type(module, "Builder");
  bindOps(type);
  type.def(nb::init<>())
      .def("add_call", addCall)
      .def("add_vjp", addVjp)
      .def("use_residuals",
           [](Builder &builder, const Values &residuals) {
             raiseIfFailed(
                 jaggedBuilderUseResiduals(builder.self.get(), residuals.data(), residuals.size()));
           })
      .def("set_location",
           [](Builder &builder, const char *file, unsigned line) {
             jaggedBuilderSetLocation(builder.self.get(), file, line);
           })
      .def("add_assume",
           [](Builder &builder, JaggedValue input, int64_t axis, int64_t least, int64_t greatest,
              bool isUniform) {
             return getResult<JaggedValue>(jaggedBuilderAddAssume, builder.self.get(), input, axis,
                                           least, greatest, isUniform);
           })
      .def("source",
           [](Builder &builder, const Values &results, bool hasLocations) {
             return getText(hasLocations ? jaggedBuilderPrint : jaggedBuilderPrintBare,
                            builder.self.get(), results.data(), results.size());
           })
      // The random programs of the tests are written as text.
      .def("add_argument",
           [](Builder &builder, const char *type, bool isStrided) {
             return getResult<JaggedValue>(jaggedBuilderAddArgument, builder.self.get(), type,
                                           isStrided);
           })
      .def("add_op",
           [](Builder &builder, const char *name, const Values &operands, const char *attributes) {
             return getResult<JaggedValue>(jaggedBuilderAddOp, builder.self.get(), name,
                                           operands.data(), operands.size(), attributes);
           })
      .def("add_map",
           [](Builder &builder, const Values &operands, const char *region, const char *element) {
             return getResult<JaggedValue>(jaggedBuilderAddMap, builder.self.get(), operands.data(),
                                           operands.size(), region, element);
           })
      .def("type_of", [](Builder &builder, JaggedValue value) {
        return getText(jaggedBuilderPrintType, builder.self.get(), value);
      });
  module.def("encode_float", [](const char *type, double value) {
    return getResult<uint64_t>(jaggedEncodeFloat, type, value);
  });
  module.def("import_function", [](const nb::bytes &content, const char *file, const char *name) {
    return getText(jaggedImportFunction, content.c_str(), content.size(), file, name);
  });
  module.def("unpad",
             [](const std::string &source, const std::vector<int64_t> &masks, bool counts) {
               return getText(jaggedUnpad, source.c_str(), masks.data(), masks.size(), counts);
             });
  module.def("return_residuals", [](const std::string &source) {
    return getText(jaggedReturnResiduals, source.c_str());
  });
  module.def("list_ops",
             [](const std::string &source) { return getText(jaggedListOps, source.c_str()); });
  module.def("describe_results", [](const std::string &source) {
    return getText(jaggedDescribeResults, source.c_str());
  });
  module.def("waits_for_device", [](const std::string &source) {
    // What no GPU can run is left to fail when it is called there.
    auto waits = std::make_shared<bool>(true);
    compileInterruptibly(/*isBrief=*/false, [=] {
      (void)jaggedWaitsForDevice(source.c_str(), waits.get());
      return JAGGED_OK;
    });
    return *waits;
  });
  module.def("explain", [](const std::string &source, bool isForGpu) {
    auto text = std::make_shared<std::string>();
    compileInterruptibly(/*isBrief=*/false, [=] {
      return jaggedExplainFor(source.c_str(), isForGpu, appendText, text.get());
    });
    return *text;
  });
}

} // namespace jagged::python
