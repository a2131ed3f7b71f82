#include "Mirror.h"

namespace mlir::jagged {
namespace {

/// Compares what two regions compute, whose terms are in the opposite order.
class Comparison {
public:
  Comparison(Region &own, Region &other, size_t dots, size_t queryTerms) {
    Values arguments(own.getArguments());
    std::rotate(arguments.begin() + dots, arguments.begin() + dots + queryTerms, arguments.end());
    for (auto [one, another] : llvm::zip_equal(arguments, other.getArguments()))
      known[{one, another}] = true;
  }

  bool areEqual(Value own, Value other) {
    if (auto found = known.find({own, other}); own == other || found != known.end())
      return own == other || found->second;
    auto one = dyn_cast<OpResult>(own), another = dyn_cast<OpResult>(other);
    bool equal = one && another && one.getResultNumber() == another.getResultNumber() &&
                 one.getOwner()->getNumRegions() == 0 && isMemoryEffectFree(one.getOwner()) &&
                 OperationEquivalence::isEquivalentTo(
                     one.getOwner(), another.getOwner(),
                     [&](Value left, Value right) { return success(areEqual(left, right)); },
                     nullptr, OperationEquivalence::IgnoreLocations);
    return known[{own, other}] = equal;
  }

private:
  DenseMap<std::pair<Value, Value>, bool> known;
};

ValueRange getYielded(Region &region) { return region.front().back().getOperands(); }

bool sumsPlainly(AttendOp op) { return !op.getSoftmax() && !op.getLongest(); }

bool seesSamePairs(AttendOp op, AttendOp other) {
  return llvm::equal(op.getQueries(), other.getKeys()) &&
         llvm::equal(op.getKeys(), other.getQueries()) &&
         llvm::equal(op.getQueryTerms(), other.getKeyTerms()) &&
         llvm::equal(op.getKeyTerms(), other.getQueryTerms()) &&
         op.getBefore() == other.getAfter() && op.getAfter() == other.getBefore() &&
         op.getMask().empty() == other.getMask().empty() &&
         (op.getMask().empty() ||
          Comparison(op.getMask(), other.getMask(), 0, op.getQueryTerms().size())
              .areEqual(getYielded(op.getMask())[0], getYielded(other.getMask())[0]));
}

std::optional<Mirror> match(AttendOp op, AttendOp other) {
  Mirror mirror = {other, {}};
  Comparison scores(op.getScore(), other.getScore(), op.getQueries().size(),
                    op.getQueryTerms().size());
  ValueRange weights = getYielded(op.getScore()), vectors = op.getQueries();
  for (auto [wanted, values] : llvm::zip_equal(getYielded(other.getScore()), other.getValues())) {
    auto weight = llvm::find_if(
        weights, [&, wanted = wanted](Value own) { return scores.areEqual(own, wanted); });
    auto vector = llvm::find(vectors, values);
    if (weight == weights.end() || vector == vectors.end())
      return std::nullopt;
    mirror.sums.push_back({static_cast<size_t>(weight - weights.begin()),
                           static_cast<size_t>(vector - vectors.begin())});
  }
  return mirror;
}

} // namespace

std::optional<Mirror> Mirror::find(AttendOp op) {
  for (Operation *user : op.getKeys().front().getUsers())
    if (auto other = dyn_cast<AttendOp>(user);
        other && other->getBlock() == op->getBlock() && op->isBeforeInBlock(other) &&
        !other->use_empty() && sumsPlainly(op) && sumsPlainly(other) && seesSamePairs(op, other))
      if (std::optional<Mirror> mirror = match(op, other))
        return mirror;
  return std::nullopt;
}

} // namespace mlir::jagged
