#include "Npy.h"

#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Files.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::jagged {
namespace {

struct Header {
  /// A byte order, a kind and a size, such as `<f4`.
  StringRef descr;
  bool fortranOrder = false;
  SmallVector<int64_t> shape;
};

} // namespace

static_assert(llvm::endianness::native == llvm::endianness::little);
static constexpr StringLiteral kMagic = "\x93NUMPY";

/// NumPy's letter for `type`, or `V` (void) if it has none.
static char getKind(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return isa<Float32Type, Float64Type>(complex.getElementType()) ? 'c' : 'V';
  if (isa<FloatType>(type))
    return isa<Float16Type, Float32Type, Float64Type>(type) ? 'f' : 'V';
  DLDataType stored = getDLPackType(type);
  if (stored.code == kDLBool)
    return 'b';
  if (stored.bits > 64)
    return 'V';
  return stored.code == kDLInt ? 'i' : 'u';
}

static std::string getDescr(Type type) {
  int64_t bytes = getElementBytes(type);
  char kind = getKind(type);
  return llvm::formatv("{0}{1}{2}", bytes == 1 || kind == 'V' ? '|' : '<', kind, bytes);
}

/// Whether elements of `dtype`, which is a descr without its byte order, can stand for `type`.
static bool canHold(StringRef dtype, Type type) {
  // ml_dtypes gives these two a kind, and all of its other types are void.
  auto complex = dyn_cast<ComplexType>(type);
  if ((dtype == "f1" && isa<Float8E5M2Type>(type)) ||
      (dtype == "c4" && complex && complex.getElementType().isF16()))
    return true;
  char kind = getKind(type);
  return dtype.substr(1) == std::to_string(getElementBytes(type)) &&
         (dtype[0] == kind || (kind == 'V' && dtype[0] == 'u'));
}

static std::string formatShape(ArrayRef<int64_t> shape) {
  return llvm::formatv("({0}{1})", llvm::iterator_range(shape), shape.size() == 1 ? "," : "");
}

/// Parses a Python dictionary: `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
static Expected<Header> parseHeader(StringRef text) {
  auto consume = [&](StringRef token) {
    text = text.ltrim();
    bool found = text.consume_front(token);
    text = text.ltrim();
    return found;
  };
  auto consumeString = [&] {
    StringRef string;
    if (text.starts_with("'") || text.starts_with("\""))
      std::tie(string, text) = text.drop_front().split(text.front());
    return string;
  };
  auto malformed = [&] { return makeError("malformed .npy header at {0}", quote(text.rtrim())); };

  Header header;
  bool hasOrder = false;
  bool hasShape = false;
  if (!consume("{"))
    return malformed();
  for (; !consume("}"); consume(",")) {
    StringRef key = consumeString();
    if (!consume(":"))
      return malformed();
    if (key == "descr") {
      if (consume("["))
        return makeError("structured arrays are not supported");
      header.descr = consumeString();
    } else if (key == "fortran_order") {
      header.fortranOrder = consume("True");
      hasOrder = header.fortranOrder || consume("False");
    } else if (key == "shape" && !hasShape && consume("(")) {
      hasShape = true;
      for (; !consume(")"); consume(",")) {
        int64_t size = 0;
        if (text.starts_with("-") || text.consumeInteger(10, size))
          return makeError("bad size in the .npy header at {0}", quote(text.rtrim()));
        header.shape.push_back(size);
        consume("L"); // Python 2 wrote long integers so.
      }
    } else {
      return malformed();
    }
  }
  if (header.descr.empty() || !hasOrder || !hasShape)
    return makeError("the .npy header needs 'descr', 'fortran_order' and 'shape'");
  return header;
}

/// Parses all that precedes the data, and removes it from `file`.
static Expected<Header> consumeHeader(StringRef &file) {
  if (!file.consume_front(kMagic))
    return makeError("not a .npy file");
  if (file.size() < 6)
    return makeError("the file ends inside its header");
  unsigned version = file.bytes_begin()[0];
  if (version < 1 || version > 3)
    return makeError("expected .npy version 1, 2 or 3, found {0}", version);
  size_t length = version == 1 ? llvm::support::endian::read16le(file.data() + 2)
                               : llvm::support::endian::read32le(file.data() + 2);
  file = file.drop_front(version == 1 ? 4 : 6);
  if (file.size() < length)
    return makeError("the file ends inside its header");
  StringRef text = file.take_front(length);
  file = file.drop_front(length);
  return parseHeader(text);
}

Expected<Array> readNpy(StringRef path, RankedTensorType type) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return llvm::errorCodeToError(buffer.getError());
  StringRef file = (*buffer)->getBuffer();
  Expected<Header> header = consumeHeader(file);
  if (!header)
    return header.takeError();

  Type elementType = type.getElementType();
  StringRef dtype = header->descr.ltrim("<>|=");
  if (dtype.starts_with("O"))
    return makeError("object arrays are not supported");
  if (!canHold(dtype, elementType))
    return makeError("expected dtype '{0}' for {1}, found {2}", getDescr(elementType), elementType,
                     quote(header->descr));
  ArrayRef<int64_t> shape = header->shape;
  if (shape.size() != type.getShape().size())
    return makeError("expected rank {0} for {1}, found rank {2}", type.getRank(), type,
                     shape.size());
  if (failed(verifyCompatibleShape(shape, type.getShape())))
    return makeError("expected {0}, found shape {1}", type, formatShape(shape));

  int64_t elementBytes = getElementBytes(elementType);
  int64_t size = elementBytes;
  SmallVector<int64_t> fortranStrides;
  for (int64_t extent : shape) {
    fortranStrides.push_back(size / elementBytes);
    if (extent != 0 && llvm::MulOverflow(size, extent, size))
      return makeError("shape {0} is too large", formatShape(shape));
  }
  if (llvm::is_contained(shape, 0))
    size = 0;
  if (file.size() < static_cast<size_t>(size))
    return makeError("the file is truncated: shape {0} needs {1} bytes of data, found {2}",
                     formatShape(shape), size, file.size());

  std::vector<char> bytes;
  bytes.reserve(size);
  auto append = [&](StringRef run) { append_range(bytes, run); };
  if (header->fortranOrder)
    Array{elementType, header->shape, fortranStrides, file.begin(), nullptr}.forEachRun(append);
  else
    append(file.take_front(size));
  if (header->descr.starts_with(">")) {
    int64_t word = dtype[0] == 'c' ? elementBytes / 2 : elementBytes;
    for (auto start = bytes.begin(); start != bytes.end(); start += word)
      std::reverse(start, start + word);
  }
  return Array::create(elementType, shape, std::move(bytes));
}

Error writeNpy(StringRef path, const Array &array) {
  std::string header = "{'descr': '" + getDescr(array.elementType) +
                       "', 'fortran_order': False, 'shape': " + formatShape(array.shape) + ", }";
  // The data starts at a multiple of 64 bytes, after the version, the length and a newline.
  size_t prefix = kMagic.size() + 4;
  header.resize(llvm::alignTo(prefix + header.size() + 1, 64) - prefix, ' ');
  header.back() = '\n';
  char versionAndLength[4] = {1, 0};
  llvm::support::endian::write16le(versionAndLength + 2, header.size());
  auto print = [&](raw_ostream &os) {
    os << kMagic << StringRef(versionAndLength, 4) << header;
    array.forEachRun([&](StringRef run) { os << run; });
  };
  if (path != "-" && path != "/dev/null")
    return replaceFile(path, print);
  print(path == "-" ? llvm::outs() : llvm::nulls());
  return Error::success();
}

} // namespace mlir::jagged
