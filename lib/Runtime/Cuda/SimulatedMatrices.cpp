// The instructions of the tensor cores, by the layouts of their fragments in the PTX manual. There
// a lane has the group `lane / 4`, and in it the place `lane % 4`.

#include "SimulatedBlock.h"

#include <Eigen/Core>

namespace jagged::simulator {
namespace {

/// Lane `8 matrix + row` has the address of that row of that matrix.
void load(const void *operands, Words results, bool transposes) {
  withWarp(operands, [&](int32_t lane, const WarpOperands &all) {
    auto element = [&](int32_t matrix, int32_t row, int32_t column) -> uint32_t {
      if (transposes)
        std::swap(row, column);
      return (*static_cast<const uint16_t *const *>(all[8 * matrix + row]))[column];
    };
    for (int32_t matrix = 0; matrix < 4; ++matrix)
      results[matrix] = element(matrix, lane / 4, lane % 4 * 2) |
                        element(matrix, lane / 4, lane % 4 * 2 + 1) << 16;
  });
}

/// A is 16 by 16, B is 16 by 8, and C is like the result.
template <typename Narrow>
void multiply(const void *operands, float *results) {
  struct Fragments {
    std::array<Narrow, 8> a;
    std::array<Narrow, 4> b;
    std::array<float, 4> c;
  };
  withWarp(operands, [&](int32_t lane, const WarpOperands &all) {
    auto of = [&](int32_t other) { return static_cast<const Fragments *>(all[other]); };
    for (int32_t number = 0; number < 4; ++number) {
      int32_t row = lane / 4 + number / 2 * 8, column = lane % 4 * 2 + number % 2;
      results[number] = of(lane)->c[number];
      for (int32_t term = 0; term < 16; ++term)
        results[number] +=
            static_cast<float>(
                of(row % 8 * 4 + term % 8 / 2)->a[term / 8 * 4 + row / 8 * 2 + term % 2]) *
            static_cast<float>(of(column * 4 + term % 8 / 2)->b[term / 8 * 2 + term % 2]);
    }
  });
}

/// The first operand becomes the upper half.
template <typename Narrow>
uint32_t roundPair(const float *operands) {
  auto round = [](float wide) -> uint32_t {
    return Eigen::numext::bit_cast<uint16_t>(Narrow(wide));
  };
  return round(operands[0]) << 16 | round(operands[1]);
}

} // namespace

void loadMatrices(const void *operands, Words results) { load(operands, results, false); }
void loadTransposed(const void *operands, Words results) { load(operands, results, true); }
void multiplyHalves(const void *operands, float *results) {
  multiply<Eigen::half>(operands, results);
}
void multiplyBFloats(const void *operands, float *results) {
  multiply<Eigen::bfloat16>(operands, results);
}
void roundToHalves(const float *operands, Words result) {
  *result = roundPair<Eigen::half>(operands);
}
void roundToBFloats(const float *operands, Words result) {
  *result = roundPair<Eigen::bfloat16>(operands);
}

float raiseTwo(float exponent) { return exponent < -126 ? 0 : std::exp2(exponent); }

} // namespace jagged::simulator
