#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::jagged {

bool isElementType(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return isa<FloatType>(complex.getElementType()) && getElementBytes(type) <= 16;
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.getWidth() >= 1 && integer.getWidth() <= 128;
  // tf32 is a way to compute, and has no form in memory.
  return isa<IndexType, FloatType, quant::UniformQuantizedType>(type) && !type.isTF32();
}

bool isQuantizedPerAxis(Type type) { return isa<quant::UniformQuantizedPerAxisType>(type); }

bool isNumberType(Type type) {
  if (isa<IntegerType>(type))
    return type.getIntOrFloatBitWidth() > 1 && type.getIntOrFloatBitWidth() <= 64;
  return isa<IndexType, FloatType, ComplexType>(type);
}

bool isWord(Type type) {
  if (type.isInteger())
    return llvm::is_contained({1U, 8U, 16U, 32U, 64U}, type.getIntOrFloatBitWidth());
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type);
}

Type dropSign(Type type) {
  auto integer = dyn_cast<IntegerType>(type);
  return integer ? IntegerType::get(type.getContext(), integer.getWidth()) : type;
}

int64_t getElementBytes(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return 2 * getElementBytes(complex.getElementType());
  if (auto quantized = dyn_cast<quant::QuantizedType>(type))
    return getElementBytes(quantized.getStorageType());
  if (type.isIndex())
    return 8;
  return static_cast<int64_t>(
      llvm::PowerOf2Ceil(llvm::divideCeil(type.getIntOrFloatBitWidth(), 8)));
}

DLDataType getDLPackType(Type type) {
  DLDataTypeCode code =
      llvm::TypeSwitch<Type, DLDataTypeCode>(type)
          .Case([](IntegerType integer) {
            if (integer.getWidth() == 1)
              return kDLBool;
            return integer.isUnsigned() ? kDLUInt : kDLInt;
          })
          .Case([](quant::QuantizedType stored) { return stored.isSigned() ? kDLInt : kDLUInt; })
          .Case([](IndexType) { return kDLInt; })
          .Case([](ComplexType) { return kDLComplex; })
          .Case([](BFloat16Type) { return kDLBfloat; })
          .Case<Float16Type, Float32Type, Float64Type, Float128Type>([](Type) { return kDLFloat; })
          .Case([](Float8E3M4Type) { return kDLFloat8_e3m4; })
          .Case([](Float8E4M3Type) { return kDLFloat8_e4m3; })
          .Case([](Float8E4M3B11FNUZType) { return kDLFloat8_e4m3b11fnuz; })
          .Case([](Float8E4M3FNType) { return kDLFloat8_e4m3fn; })
          .Case([](Float8E4M3FNUZType) { return kDLFloat8_e4m3fnuz; })
          .Case([](Float8E5M2Type) { return kDLFloat8_e5m2; })
          .Case([](Float8E5M2FNUZType) { return kDLFloat8_e5m2fnuz; })
          .Case([](Float8E8M0FNUType) { return kDLFloat8_e8m0fnu; })
          .Default(kDLUInt);
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * getElementBytes(type)), 1};
}

} // namespace mlir::jagged
