// The runtime's check of DLPack tensors against a signature. An input is the numbers of one
// parameter, as the compiler could write it, and then those of any tensor.

#include "Fuzz.h"

#include "jagged/Runtime/Abi.h"

#include <array>

namespace mlir::jagged::fuzz {
namespace {

namespace abi = ::jagged::abi;

constexpr int kMostAxes = 4;

/// Takes one tensor, and returns nothing.
struct Function {
  JaggedFunction function = {[](const int64_t *, int64_t *) {}};
  std::array<int64_t, abi::kHeaderWords> header = {abi::kVersion, 0, 1, 0};
  int64_t code = 0, bits = 0, passing = 0, rank = 0;
  std::array<int64_t, kMostAxes> sizes = {};
};

} // namespace

void fuzzSignature(StringRef input) {
  auto takeBelow = [&](uint64_t count) -> int64_t { return takeNumber(input) % count; };
  Function callee;
  callee.code = takeBelow(kDLFloat8_e8m0fnu + 1);
  callee.bits = (callee.code == kDLComplex ? 16 : 8) << takeBelow(4);
  callee.passing = takeBelow(3);
  auto passing = static_cast<abi::Passing>(callee.passing);
  callee.rank = passing == abi::Passing::Scalar ? 0 : takeBelow(kMostAxes + 1);
  for (int64_t &size : callee.sizes)
    size = takeBelow(4) - 1;

  alignas(16) std::array<char, 32> data = {};
  DLTensor tensor = {takeBelow(2) == 0 ? data.data() : nullptr, {kDLCPU, 0}, 0, {}, {}, {}, 0};
  tensor.dtype = {static_cast<uint8_t>(callee.code + takeBelow(256)),
                  static_cast<uint8_t>(callee.bits + takeBelow(256)),
                  static_cast<uint16_t>(1 + takeBelow(256))};
  tensor.byte_offset = takeBelow(16);
  tensor.ndim = static_cast<int32_t>(takeBelow(kMostAxes + 1));
  std::vector<int64_t> shape(tensor.ndim), strides(takeBelow(2) * tensor.ndim);
  for (int64_t &extent : llvm::concat<int64_t>(shape, strides))
    extent = takeNumber(input);
  tensor.shape = shape.data();
  tensor.strides = strides.empty() ? nullptr : strides.data();

  if (jaggedInvoke(&callee.function, nullptr, &tensor, 1, nullptr) != JAGGED_OK)
    return require(StringRef(jaggedLastError()).starts_with("argument 0 must"),
                   "a refusal names the argument");
  require(tensor.dtype.code == callee.code && tensor.dtype.bits == callee.bits &&
              tensor.dtype.lanes == 1 && tensor.ndim == callee.rank,
          "an argument has the type and the rank of its parameter");
  for (auto [size, declared] : llvm::zip(shape, callee.sizes))
    require(size >= 0 && (declared < 0 || size == declared), "an argument has the declared sizes");
  require(tensor.data != nullptr || llvm::is_contained(shape, 0), "cells have an address");
}

} // namespace mlir::jagged::fuzz
