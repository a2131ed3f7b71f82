// The C API that builds and explains programs.

#include "Builder.h"
#include "Interrupts.h"

namespace jagged::python {

void bindBuilder(nb::module_ &module) {
  nb::class_<Builder>(module, "Builder")
      .def(nb::init<>())
      .def("set_location",
           [](Builder &builder, const char *file, unsigned line) {
             jaggedBuilderSetLocation(builder.self.get(), file, line);
           })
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
      .def("add_assume",
           [](Builder &builder, JaggedValue input, int64_t axis, int64_t least, int64_t greatest,
              bool isUniform) {
             return getResult<JaggedValue>(jaggedBuilderAddAssume, builder.self.get(), input, axis,
                                           least, greatest, isUniform);
           })
      .def("add_cast",
           [](Builder &builder, JaggedValue input, const char *type) {
             return getResult<JaggedValue>(jaggedBuilderAddCast, builder.self.get(), input, type);
           })
      .def("add_map",
           [](Builder &builder, const Values &operands, const char *region, const char *element) {
             return getResult<JaggedValue>(jaggedBuilderAddMap, builder.self.get(), operands.data(),
                                           operands.size(), region, element);
           })
      .def("type_of",
           [](Builder &builder, JaggedValue value) {
             return getText(jaggedBuilderPrintType, builder.self.get(), value);
           })
      .def("source", [](Builder &builder, const Values &results) {
        return getText(jaggedBuilderPrint, builder.self.get(), results.data(), results.size());
      });
  module.def("encode_float", [](const char *type, double value) {
    return getResult<uint64_t>(jaggedEncodeFloat, type, value);
  });
  module.def("explain", [](const std::string &source) {
    auto text = std::make_shared<std::string>();
    compileInterruptibly(/*isBrief=*/false,
                         [=] { return jaggedExplain(source.c_str(), appendText, text.get()); });
    return *text;
  });
}

} // namespace jagged::python
