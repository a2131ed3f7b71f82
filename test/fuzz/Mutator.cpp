// IR spells a type at a value's definition and at each use, so a change of bytes seldom gets past
// the parser. These changes do, and reach the verifiers and the patterns.

#include "Fuzz.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

#include <random>

namespace mlir::jagged::fuzz {
namespace {

struct Kind {
  Kind(StringRef pattern, StringRef extremes)
      : pattern(pattern), known(llvm::to_vector_of<std::string>(llvm::split(extremes, ';'))) {}

  llvm::Regex pattern;
  /// Extreme ones, and then some that inputs have had.
  SmallVector<std::string> known;
};

constexpr size_t kMostKnown = 300;

/// Whole types, and then the kinds that are parts of them, and then the rest.
constexpr size_t kPartsOfTypes = 3;
MutableArrayRef<Kind> getKinds() {
  static Kind kinds[] = {
      {R"((!jagged\.[a-z]+|tensor)<([^<>]|<[^<>]*>)*>)",
       "tensor<*xf32>;tensor<f32>;tensor<0xi64>;tensor<?xi64, 1>;index;f32;none;vector<2xi64>"},
      {R"(-?[0-9]+|\?)", "?;0;1;2;3;-1;-2;63;64;2147483647;2147483648;4294967296;"
                         "4611686018427387904;9223372036854775806;9223372036854775807;"
                         "-9223372036854775807;-9223372036854775808"},
      {R"(\[[^][%]*\])", "[];[?];[0];[1];[uniform];[uniform 0 to 1];[1 to ?];[?]x[?];[?]x?;[0, 0]"},
      {R"(index|(ui|si|i|bf|f)[0-9]+)",
       "i0;i1;i4;si8;ui64;i65;i128;i129;tf32;f80;f128;f4E2M1FN;f6E2M3FN;f8E8M0FNU;f8E4M3FNUZ;"
       "complex<f16>;complex<i8>;!quant.uniform<i8:f32, 0.5>;!quant.uniform<i8:f32:0, {1.0,2.0}>"},
      {R"(%[a-z0-9_]+)", "%0"},
      {R"(jagged\.[a-z_]+[" ])", "jagged.cast "},
      {R"([a-z_]{3,}[ ,>"])", "true "}};
  return kinds;
}

std::string mutate(StringRef text, Kind &kind, std::minstd_rand &random) {
  SmallVector<StringRef> found, groups;
  for (StringRef rest = text; kind.pattern.match(rest, &groups);
       rest = text.substr(found.back().end() - text.begin()))
    found.push_back(groups.front());
  if (found.empty())
    return text.str();
  StringRef old = found[random() % found.size()];
  if (kind.known.size() < kMostKnown && !llvm::is_contained(kind.known, old))
    kind.known.push_back(old.str());

  std::string replacement = kind.known[random() % kind.known.size()];
  bool isType = &kind == &getKinds().front();
  if (isType && random() % 4 != 0)
    replacement = mutate(old, getKinds()[1 + random() % kPartsOfTypes], random);
  bool isEverywhere = random() % 4 < (isType ? 3 : 1);
  std::string result;
  const char *copied = text.begin();
  for (StringRef piece : found)
    if (isEverywhere ? piece == old : piece.begin() == old.begin())
      result.append(std::exchange(copied, piece.end()), piece.begin()).append(replacement);
  return result.append(copied, text.end());
}

} // namespace

std::string mutateIr(StringRef text, unsigned seed) {
  std::minstd_rand random(seed);
  size_t kind = random() % 2 == 0 ? 0 : random() % getKinds().size();
  return mutate(text, getKinds()[kind], random);
}

} // namespace mlir::jagged::fuzz
