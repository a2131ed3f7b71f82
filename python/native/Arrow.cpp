// The structs of Arrow's C data interface, in the capsules of its PyCapsule interface. What their
// formats and buffers mean is left to `arrow_reader.py` and `arrow_writer.py`.

#include "Native.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <cstring>
#include <memory>
#include <string_view>

namespace jagged::python {
namespace {

struct ArrowSchema {
  static constexpr const char *kCapsule = "arrow_schema";
  const char *format, *name, *metadata;
  int64_t flags, childCount;
  ArrowSchema **children, *dictionary;
  void (*release)(ArrowSchema *);
  void *owner;
};

struct ArrowArray {
  static constexpr const char *kCapsule = "arrow_array";
  int64_t length, nullCount, offset, bufferCount, childCount;
  const void **buffers;
  ArrowArray **children, *dictionary;
  void (*release)(ArrowArray *);
  void *owner;
};

struct ArrowStream {
  static constexpr const char *kCapsule = "arrow_array_stream";
  int (*getSchema)(ArrowStream *, ArrowSchema *);
  int (*getNext)(ArrowStream *, ArrowArray *);
  const char *(*getLastError)(ArrowStream *);
  void (*release)(ArrowStream *);
  void *owner;
};

/// A consumer that has moved the contents away leaves no `release` behind.
template <typename Struct>
struct Release {
  void operator()(Struct *self) const {
    if (self->release != nullptr)
      self->release(self);
    delete self;
  }
};

template <typename Struct>
using Owned = std::unique_ptr<Struct, Release<Struct>>;

template <typename Struct>
nb::capsule toCapsule(Owned<Struct> owned) {
  return {owned.release(), Struct::kCapsule, [](void *self) noexcept {
            // The producer may run Python code, even while an exception is on its way.
            nb::error_scope scope;
            Release<Struct>()(static_cast<Struct *>(self));
          }};
}

template <typename Struct>
Struct *fromCapsule(nb::handle capsule) {
  auto *self = static_cast<Struct *>(PyCapsule_GetPointer(capsule.ptr(), Struct::kCapsule));
  if (self == nullptr)
    throw nb::python_error();
  if (self->release == nullptr)
    throw nb::value_error("the Arrow capsule has been consumed already");
  return self;
}

/// A capsule with what a function of the stream gives, or None at its end.
template <typename Struct, auto function>
nb::object readStream(nb::handle capsule) {
  auto *stream = fromCapsule<ArrowStream>(capsule);
  Owned<Struct> result(new Struct{});
  int code = [&] {
    nb::gil_scoped_release release;
    return (stream->*function)(stream, result.get());
  }();
  if (code != 0) {
    const char *reason = stream->getLastError(stream);
    PyErr_Format(PyExc_ValueError, "cannot read the Arrow stream: %s",
                 reason != nullptr ? reason : std::strerror(code));
    throw nb::python_error();
  }
  if (result->release == nullptr)
    return nb::none();
  return toCapsule(std::move(result));
}

/// The metadata is a count of pairs, and then each key and value after its length.
std::optional<std::string> findExtension(const char *metadata) {
  auto readCount = [&] {
    int32_t count = 0;
    std::memcpy(&count, std::exchange(metadata, metadata + sizeof count), sizeof count);
    return count;
  };
  auto readText = [&] {
    size_t size = readCount();
    return std::string_view(std::exchange(metadata, metadata + size), size);
  };
  for (int32_t pairs = metadata != nullptr ? readCount() : 0; pairs > 0; --pairs) {
    std::string_view key = readText(), value = readText();
    if (key == "ARROW:extension:name")
      return std::string(value);
  }
  return std::nullopt;
}

/// The format, the extension and whether there is a dictionary, down a chain of only children.
auto readSchema(nb::handle capsule) {
  std::vector<std::tuple<std::string, std::optional<std::string>, bool>> levels;
  for (const ArrowSchema *schema = fromCapsule<ArrowSchema>(capsule); schema != nullptr;
       schema = schema->childCount == 1 ? schema->children[0] : nullptr)
    levels.emplace_back(schema->format, findExtension(schema->metadata),
                        schema->dictionary != nullptr);
  return levels;
}

/// An imported array or one of its descendants.
struct ArrowNode {
  ArrowNode getChild() const {
    if (array->childCount != 1)
      throw nb::value_error("an Arrow list array must have one child");
    return {array->children[0], root};
  }

  /// Only the type says how large a buffer is.
  nb::object getBuffer(int64_t number, int64_t count, nb::handle dtype) const {
    if (number >= array->bufferCount || array->buffers[number] == nullptr)
      return nb::none();
    int64_t stride = 1;
    return wrapMemory(const_cast<void *>(array->buffers[number]), 1, &count, &stride, dtype, root,
                      /*isWritable=*/false);
  }

  const ArrowArray *array;
  nb::object root;
};

ArrowNode takeArray(nb::handle capsule) {
  auto *given = fromCapsule<ArrowArray>(capsule);
  Owned<ArrowArray> moved(new ArrowArray(*given));
  given->release = nullptr;
  const ArrowArray *array = moved.get();
  return {array, toCapsule(std::move(moved))};
}

/// Any thread may drop one: it takes the GIL as it needs to.
using Bytes = nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// What an exported struct points to. A child has its own, as a consumer may move it away.
template <typename Struct>
struct Contents {
  static void release(Struct *self) {
    delete static_cast<Contents *>(self->owner);
    self->release = nullptr;
  }

  Owned<Struct> child;
  Struct *children = child.get();
  std::string format = {};
  std::optional<Bytes> data = {};
  std::array<const void *, 2> buffers = {};
};

/// `formats` lists nested types, the outermost first.
nb::capsule exportSchema(const std::vector<std::string> &formats) {
  constexpr int64_t kNullable = 2;
  Owned<ArrowSchema> schema;
  for (size_t level = formats.size(); level-- > 0;) {
    auto *own = new Contents<ArrowSchema>{std::move(schema)};
    own->format = formats[level];
    schema.reset(new ArrowSchema{own->format.c_str(), level == 0 ? "" : "item", nullptr, kNullable,
                                 own->child ? 1 : 0, &own->children, nullptr,
                                 Contents<ArrowSchema>::release, own});
  }
  return toCapsule(std::move(schema));
}

/// Each level has a length, no nulls, and unless it is a fixed-size list its offsets or values.
nb::capsule exportLevels(const std::vector<std::tuple<int64_t, std::optional<Bytes>>> &levels) {
  Owned<ArrowArray> array;
  for (size_t level = levels.size(); level-- > 0;) {
    const auto &[length, data] = levels[level];
    auto *own = new Contents<ArrowArray>{std::move(array)};
    own->data = data;
    own->buffers[1] = data ? data->data() : nullptr;
    array.reset(new ArrowArray{length, 0, 0, data ? 2 : 1, own->child ? 1 : 0, own->buffers.data(),
                               &own->children, nullptr, Contents<ArrowArray>::release, own});
  }
  return toCapsule(std::move(array));
}

} // namespace

void bindArrow(nb::module_ &module) {
  nb::class_<ArrowNode>(module, "ArrowNode")
      .def_prop_ro("length", [](const ArrowNode &node) { return node.array->length; })
      .def_prop_ro("offset", [](const ArrowNode &node) { return node.array->offset; })
      .def_prop_ro("null_count", [](const ArrowNode &node) { return node.array->nullCount; })
      .def("child", &ArrowNode::getChild)
      .def("buffer", &ArrowNode::getBuffer);
  module.def("take_arrow_array", takeArray);
  module.def("read_arrow_schema", readSchema);
  module.def("arrow_stream_schema", readStream<ArrowSchema, &ArrowStream::getSchema>);
  module.def("next_arrow_array", readStream<ArrowArray, &ArrowStream::getNext>);
  module.def("export_arrow_schema", exportSchema);
  module.def("export_arrow_array", exportLevels);
}

} // namespace jagged::python
