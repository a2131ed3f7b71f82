// The structs of Arrow's C data interface, in the capsules of its PyCapsule interface. What their
// formats and buffers mean is left to `_interop/arrow_*.py`.

#include "Native.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <cstring>
#include <memory>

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
nb::dict readMetadata(const char *metadata) {
  auto readCount = [&] {
    int32_t count = 0;
    std::memcpy(&count, std::exchange(metadata, metadata + sizeof count), sizeof count);
    return count;
  };
  auto readText = [&] {
    size_t size = readCount();
    return nb::bytes(std::exchange(metadata, metadata + size), size);
  };
  nb::dict entries;
  for (int32_t pairs = metadata != nullptr ? readCount() : 0; pairs > 0; --pairs) {
    nb::bytes key = readText();
    entries[key] = readText();
  }
  return entries;
}

/// The format, the name, the metadata, the children, and the dictionary or None.
nb::tuple readSchema(const ArrowSchema &schema, int depth) {
  constexpr int kDeepest = 200;
  if (depth == kDeepest)
    throw nb::value_error("the Arrow type is nested too deeply");
  nb::list children;
  for (int64_t number = 0; number < schema.childCount; ++number)
    children.append(readSchema(*schema.children[number], depth + 1));
  nb::object dictionary = nb::none();
  if (schema.dictionary != nullptr)
    dictionary = readSchema(*schema.dictionary, depth + 1);
  return nb::make_tuple(schema.format, schema.name != nullptr ? schema.name : "",
                        readMetadata(schema.metadata), children, dictionary);
}

using Integers = nb::ndarray<const int64_t, nb::ndim<1>, nb::device::cpu>;

/// An imported array or one of its descendants.
struct ArrowNode {
  ArrowNode getChild(int64_t number) const {
    if (number >= array->childCount)
      throw nb::value_error("the Arrow array is damaged: it lacks a child");
    return {array->children[number], root};
  }

  ArrowNode getDictionary() const {
    if (array->dictionary == nullptr)
      throw nb::value_error("the Arrow array is damaged: it lacks its dictionary");
    return {array->dictionary, root};
  }

  /// Only the type says how large a buffer is.
  nb::object getBuffer(int64_t number, int64_t count, nb::handle dtype) const {
    if (number >= array->bufferCount || array->buffers[number] == nullptr)
      return nb::none();
    int64_t stride = 1;
    return wrapMemory(const_cast<void *>(array->buffers[number]), 1, &count, &stride, dtype, root,
                      /*isWritable=*/false);
  }

  /// Fills `out[offsets[i]:offsets[i + 1]]` from byte `starts[i]` of buffer `numbers[i]` on. The
  /// caller has checked the bounds. NumPy would need an index for each byte.
  void copyRuns(const Integers &numbers, const Integers &starts, const Integers &offsets,
                const nb::ndarray<uint8_t, nb::ndim<1>, nb::c_contig> &out) const {
    nb::gil_scoped_release release;
    for (size_t run = 0; run < starts.size(); ++run) {
      int64_t number = numbers(run), size = offsets(run + 1) - offsets(run);
      if (size == 0)
        continue;
      if (number >= array->bufferCount || array->buffers[number] == nullptr)
        throw nb::value_error("the Arrow array is damaged: it lacks a buffer");
      std::memcpy(out.data() + offsets(run),
                  static_cast<const uint8_t *>(array->buffers[number]) + starts(run), size);
    }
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
      .def_prop_ro("buffer_count", [](const ArrowNode &node) { return node.array->bufferCount; })
      .def("child", &ArrowNode::getChild)
      .def("dictionary", &ArrowNode::getDictionary)
      .def("buffer", &ArrowNode::getBuffer)
      .def("copy_runs", &ArrowNode::copyRuns);
  module.def("take_arrow_array", takeArray);
  module.def("read_arrow_schema",
             [](nb::handle capsule) { return readSchema(*fromCapsule<ArrowSchema>(capsule), 0); });
  module.def("arrow_stream_schema", readStream<ArrowSchema, &ArrowStream::getSchema>);
  module.def("next_arrow_array", readStream<ArrowArray, &ArrowStream::getNext>);
  module.def("export_arrow_schema", exportSchema);
  module.def("export_arrow_array", exportLevels);
}

} // namespace jagged::python
