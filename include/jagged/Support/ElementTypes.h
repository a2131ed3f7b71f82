// How elements are stored.

#ifndef JAGGED_SUPPORT_ELEMENTTYPES_H
#define JAGGED_SUPPORT_ELEMENTTYPES_H

#include "mlir/IR/Types.h"

#include <dlpack/dlpack.h>

namespace mlir::jagged {

/// Whether jagged ops can move `type`: an integer, index, float, complex or per-tensor
/// `!quant.uniform` type of at most 16 bytes.
bool isElementType(Type type);

/// Only `pad` takes such a type, since the other ops could move its axis.
bool isQuantizedPerAxis(Type type);

/// Whether sums of `type` have a meaning: it is not i1, and not quantized.
bool isNumberType(Type type);

/// Whether it is a boolean, an integer of 8 to 64 bits or a usual float of 16 to 64 bits.
bool isWord(Type type);
inline bool isWordFloat(Type type) { return isWord(type) && isa<FloatType>(type); }

/// An integer type without its sign, or any other type itself.
Type dropSign(Type type);

/// The bytes that one element takes in memory, a power of two. An i1 takes one byte.
int64_t getElementBytes(Type type);

/// The DLPack type of an element. Signless integers and `index` are signed, a quantized type is its
/// storage type, and a type that DLPack lacks is an unsigned integer of its size.
DLDataType getDLPackType(Type type);

} // namespace mlir::jagged

#endif // JAGGED_SUPPORT_ELEMENTTYPES_H
