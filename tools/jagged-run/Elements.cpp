#include "Elements.h"

#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/StringExtras.h"

#include <charconv>

namespace mlir::jagged {

using llvm::APSInt;

static bool isBool(Type type) { return type.isInteger(1); }

static bool isUnsigned(Type type) { return isBool(type) || getDLPackType(type).code == kDLUInt; }

static unsigned getWidth(Type type) {
  if (auto quantized = dyn_cast<quant::QuantizedType>(type))
    return quantized.getStorageTypeIntegralWidth();
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

static APInt loadBits(Type type, const char *element) {
  unsigned bytes = getElementBytes(type);
  APInt bits(8 * bytes, 0);
  llvm::LoadIntFromMemory(bits, reinterpret_cast<const uint8_t *>(element), bytes);
  return bits.trunc(getWidth(type));
}

APSInt loadInteger(Type type, const char *element) {
  return APSInt(loadBits(type, element), isUnsigned(type));
}

static Expected<APSInt> parseInteger(StringRef text, Type type) {
  if (isBool(type) && (text.equals_insensitive("true") || text.equals_insensitive("false")))
    return APSInt::getUnsigned(text.equals_insensitive("true"));
  StringRef digits = text;
  bool negative = digits.consume_front("-");
  unsigned radix = digits.consume_front_insensitive("0x") ? 16 : 10;
  APInt magnitude;
  if (digits.getAsInteger(radix, magnitude))
    return makeError("expected {0} for {1}, found {2}",
                     isBool(type) ? "true or false" : "an integer", type, quote(text));
  APSInt value(magnitude.zext(magnitude.getBitWidth() + 1), /*isUnsigned=*/false);
  if (negative)
    value.negate();

  APSInt least = APSInt::getMinValue(getWidth(type), isUnsigned(type));
  APSInt greatest = APSInt::getMaxValue(getWidth(type), isUnsigned(type));
  if (auto quantized = dyn_cast<quant::QuantizedType>(type)) {
    least = APSInt::get(quantized.getStorageTypeMin());
    greatest = APSInt::get(quantized.getStorageTypeMax());
  }
  if (APSInt::compareValues(value, least) < 0 || APSInt::compareValues(value, greatest) > 0)
    return makeError("{0} is outside the range of {1}, {2} to {3}", quote(text), type, least,
                     greatest);
  return value;
}

/// Returns the bits of the float, as an unsigned number.
static Expected<APSInt> parseFloat(StringRef text, FloatType type) {
  if (text.starts_with_insensitive("0x")) {
    APInt bits;
    if (text.drop_front(2).getAsInteger(16, bits) || bits.getActiveBits() > type.getWidth())
      return makeError("expected the {0} bits of {1}, found {2}", type.getWidth(), type,
                       quote(text));
    return APSInt(bits);
  }

  // APFloat aborts on a value that a narrow format lacks, so the widest format goes first.
  APFloat wide(APFloat::IEEEquad());
  auto status = wide.convertFromString(text, APFloat::rmNearestTiesToEven);
  if (errorToBool(status.takeError()) ||
      (wide.isFinite() && !llvm::isDigit(text.back()) && text.back() != '.'))
    return makeError("expected a number for {0}, found {1}", type, quote(text));
  const llvm::fltSemantics &semantics = type.getFloatSemantics();
  bool fits = (!wide.isInfinity() || APFloat::semanticsHasInf(semantics)) &&
              (!wide.isZero() || APFloat::semanticsHasZero(semantics)) &&
              (!wide.isNegative() || APFloat::semanticsHasSignedRepr(semantics));
  // A format with no NaN saturates, and reports no overflow.
  if (!APFloat::semanticsHasNaN(semantics)) {
    APFloat largest = APFloat::getLargest(semantics);
    bool losesInfo = false;
    largest.convert(wide.getSemantics(), APFloat::rmNearestTiesToEven, &losesInfo);
    fits &= abs(wide) <= largest;
  }
  APFloat value(semantics);
  if (!fits ||
      cantFail(value.convertFromString(text, APFloat::rmNearestTiesToEven)) & APFloat::opOverflow)
    return makeError("{0} is outside the range of {1}", quote(text), type);
  return APSInt(value.bitcastToAPInt());
}

Error parseElement(StringRef text, Type type, std::vector<char> &bytes) {
  // With many more digits APInt takes minutes, and APFloat overruns a buffer.
  constexpr size_t kMostCharacters = 2000;
  if (text.size() > kMostCharacters)
    return makeError("an element may have {0} characters, but {1} has {2}", kMostCharacters,
                     quote(text), text.size());
  if (auto complex = dyn_cast<ComplexType>(type)) {
    if (!text.starts_with("(") || !text.ends_with(")") || text.count(',') != 1)
      return makeError("expected (real,imaginary) for {0}, found {1}", type, quote(text));
    auto [real, imaginary] = text.drop_front().drop_back().split(',');
    if (Error error = parseElement(real.trim(), complex.getElementType(), bytes))
      return error;
    return parseElement(imaginary.trim(), complex.getElementType(), bytes);
  }
  auto floatType = dyn_cast<FloatType>(type);
  Expected<APSInt> value = floatType ? parseFloat(text, floatType) : parseInteger(text, type);
  if (!value)
    return value.takeError();
  unsigned size = getElementBytes(type);
  bytes.resize(bytes.size() + size);
  llvm::StoreIntToMemory(value->extOrTrunc(8 * size),
                         reinterpret_cast<uint8_t *>(&bytes[bytes.size() - size]), size);
  return Error::success();
}

/// The fewest digits that give back `value`, which is finite and positive, as `d.ddde+x`.
static std::string getShortestScientific(const APFloat &value, FloatType type) {
  auto format = [](auto number, auto... precision) {
    char text[32];
    auto kind = std::chars_format::scientific;
    return std::string(text, std::to_chars(text, std::end(text), number, kind, precision...).ptr);
  };
  if (type.isF32())
    return format(value.convertToFloat());
  if (type.isF64())
    return format(value.convertToDouble());
  for (int digits = 1;; ++digits) {
    SmallString<64> text;
    // APFloat may round the last digit the wrong way, which costs a digit more.
    if (type.getWidth() < 64)
      text = format(value.convertToDouble(), digits - 1);
    else
      value.toString(text, digits, /*FormatMaxPadding=*/0);
    std::optional<APSInt> bits = expectedToOptional(parseFloat(text, type));
    if (bits && APInt::isSameValue(*bits, value.bitcastToAPInt()))
      return text.str().lower();
  }
}

static void printFloat(raw_ostream &os, FloatType type, const APInt &bits) {
  APFloat value(type.getFloatSemantics(), bits);
  if (value.isNaN()) {
    os << "0x" << toString(bits, 16, /*Signed=*/false);
    return;
  }
  if (value.isNegative()) {
    os << '-';
    value.clearSign();
  }
  if (value.isInfinity()) {
    os << "inf";
    return;
  }
  // The fewest digits would turn the 8-bit float 448 into 450.0, which is no shorter.
  APSInt whole(24);
  bool isExact = false;
  if (value.convertToInteger(whole, APFloat::rmTowardZero, &isExact) == APFloat::opOK) {
    os << whole << ".0";
    return;
  }

  std::string scientific = getShortestScientific(value, type);
  auto [mantissa, exponentText] = StringRef(scientific).split('e');
  int exponent = std::stoi(exponentText.str());
  std::string digits = (mantissa.take_front() + mantissa.substr(2).rtrim('0')).str();
  // Python's limits for positional notation.
  bool positional = exponent >= -4 && exponent < 16;
  if (positional && exponent < 0)
    digits.insert(0, -exponent, '0');
  size_t point = positional && exponent > 0 ? exponent + 1 : 1;
  digits.resize(std::max(digits.size(), point + 1), '0');
  os << digits.insert(point, ".");
  if (!positional)
    os << (exponent < 0 ? "e" : "e+") << exponent;
}

void printElement(raw_ostream &os, Type type, const char *element) {
  if (auto complex = dyn_cast<ComplexType>(type)) {
    Type part = complex.getElementType();
    printElement(os << '(', part, element);
    printElement(os << ',', part, element + getElementBytes(part));
    os << ')';
  } else if (auto floatType = dyn_cast<FloatType>(type)) {
    printFloat(os, floatType, loadBits(type, element));
  } else if (isBool(type)) {
    os << (loadBits(type, element).isOne() ? "true" : "false");
  } else {
    os << loadInteger(type, element);
  }
}

} // namespace mlir::jagged
