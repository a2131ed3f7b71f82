// A task has a block of queries of one head, and passes over the blocks of keys. In every tile a
// query is a column. So the softmax combines no lanes, and only the queries and the results are
// transposed, once.

#include "Attention.h"
#include "Tiles.h"

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Lowering/Target.h"
#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Real.h"

#include "mlir/IR/TypeUtilities.h"

namespace mlir::jagged {
namespace {

/// The queries, the keys and the channels that a tile holds.
struct AttendedSides {
  explicit AttendedSides(const Attention &all)
      : factor(all.emit.target.getFactorType(all.element)),
        queries(all.emit.target.tuning.attendedItems), keys(queries) {
    size_t sums = all.keys.vectorCount - all.pairs;
    for (size_t vector : llvm::seq(all.keys.vectorCount))
      channels = std::max(channels, fitSide(all.countChannels(vector), 128));
    auto countBytes = [&] {
      size_t factors =
          (all.pairs * queries + keys) * channels +
          (factor == all.wide ? std::max(sums, all.pairs) - all.pairs : sums) * keys * queries;
      size_t wides = (all.pairs * keys + sums * channels) * queries;
      return factors * getElementBytes(factor) + wides * getElementBytes(all.wide);
    };
    // A half of the tiles' bytes may be to spare.
    for (int64_t *side : {&keys, &queries, &keys, &queries, &channels, &channels, &channels})
      if (countBytes() * 3 / 2 > static_cast<size_t>(all.emit.target.tuning.tileBytes))
        *side = llvm::alignToPowerOf2(*side / 2, kTileStep);
  }

  Type factor;
  int64_t queries, keys, channels = kTileStep;
};

class Task {
public:
  Task(const Attention &all, const AttendedSides &sides, Tiles &tiles, ArrayRef<Output> outputs,
       Expr head, Expr firstChannel)
      : all(all), emit(all.emit), op(all.op), sides(sides), tiles(tiles), outputs(outputs),
        head(head), firstChannel(firstChannel),
        keyTile(tiles.allocate(sides.keys, sides.channels, sides.factor)) {
    for ([[maybe_unused]] size_t pair : llvm::seq(all.pairs)) {
      queryTiles.push_back(tiles.allocate(sides.channels, sides.queries, sides.factor));
      dots.push_back(tiles.allocate(sides.keys, sides.queries, all.wide));
    }
    for (size_t sum : llvm::seq(op.getValues().size())) {
      sums.push_back(tiles.allocate(sides.channels, sides.queries, all.wide));
      weights.push_back(sum < dots.size() && sides.factor == all.wide
                            ? dots[sum]
                            : tiles.allocate(sides.keys, sides.queries, sides.factor));
    }
    for (Value term : op.getQueryTerms())
      terms.push_back(tiles.allocate(1, sides.queries, dropSign(getElementType(term))));
    if (op.getSoftmax())
      state = tiles.allocate(3, sides.queries, all.wide);
  }

  void emitBlock(const Attention::Row &queries, const Attention::Row &keys, Span own) {
    this->queries = &queries;
    this->keys = &keys;
    block = own;
    start();
    Expr zero = emit.index(0);
    Expr begin = all.before ? (lineUp() - all.before).max(0) : zero;
    Expr end = all.after ? (lineUp() + block.length + all.after).min(keys.length) : keys.length;
    Span heads = all.findHeads(head);
    emit.loop(heads.start, heads.end(), emit.index(1), [&](Expr each) {
      emit.loop(begin, end, emit.index(sides.keys), [&](Expr first) {
        keyHead = each;
        keyBlock = {first, (end - first).min(sides.keys)};
        hasSums = (each > heads.start) | (first > begin);
        isLastKeys = keyBlock.end() >= end;
        Expr isAnySeen = op.getMask().empty()
                             ? emit.boolean(true)
                             : tiles.holdsAnywhere(getPairs(), [&](Expr key, Expr query) {
                                 return isSeen(key, query);
                               });
        emit.ifThen(isAnySeen, [&] { addKeys(); });
      });
    });
    finish();
  }

private:
  /// The rows of `state`: the largest score so far, the sum of the weights, and their last change.
  enum State : uint8_t { Largest, Total, Change };

  Real get(State row, Expr query) const { return {emit, state.load(emit.index(row), query)}; }
  void set(State row, Expr query, Value number) const {
    state.store(emit.index(row), query, number);
  }
  Real toFactor(Value number) const { return Real(emit, number).to(sides.factor); }
  Extent getPairs() const { return {keyBlock.length, block.length}; }
  /// The key that the block's first query lines up with.
  Expr lineUp() const { return block.start + keys->length - queries->length; }
  Extent getSums(size_t sum) const {
    return {(all.countChannels(all.pairs + sum) - firstChannel).clamp(0, sides.channels),
            block.length};
  }
  bool isUsed(size_t pair) { return !op.getScore().getArgument(pair).use_empty(); }

  void fillQueries(size_t pair, Span channels) const {
    tiles.fill(queryTiles[pair], {channels.length, block.length}, /*runsDown=*/true,
               [&](Expr channel, Expr query) {
                 return toFactor(
                     queries->read(pair, block.start + query, head, channels.start + channel));
               });
  }

  void fillKeys(size_t vector, Span channels) const {
    tiles.fill(keyTile, {keyBlock.length, channels.length}, /*runsDown=*/false,
               [&](Expr key, Expr channel) {
                 return toFactor(
                     keys->read(vector, keyBlock.start + key, keyHead, channels.start + channel));
               });
  }

  void start() {
    for (size_t pair : llvm::seq(all.pairs))
      if (Expr channels = all.countChannels(pair); isUsed(pair))
        emit.ifThen(channels <= sides.channels,
                    [&] { fillQueries(pair, {emit.index(0), channels}); });
    for (auto [sum, tile] : llvm::enumerate(sums))
      tiles.fill(tile, getSums(sum), false, [&](Expr, Expr) { return emit.zero(all.wide); });
    tiles.forEachCell({emit.index(1), block.length}, sides.queries, [&](Expr row, Expr query) {
      for (auto [term, tile] : llvm::enumerate(terms))
        tile.store(row, query, queries->readTerm(term, block.start + query, head));
      if (op.getSoftmax()) {
        set(Largest, query, emitFloat(emit, all.wide, -kInfinity));
        set(Total, query, emit.zero(all.wide));
      }
    });
  }

  Values readTerms(Expr key, Expr query) const {
    Values own = llvm::map_to_vector(
        terms, [&](const Tile &tile) { return tile.load(emit.index(0), query); });
    own.append(keys->readTerms(keyBlock.start + key, keyHead));
    return own;
  }

  /// Within a tile, the band is compared in 32 bits.
  Expr isSeen(Expr key, Expr query) const {
    Type narrow = emit.builder.getI32Type();
    Expr level = keyBlock.start - lineUp(), isInBand = emit.boolean(true);
    auto shift = [&](Expr bound) {
      return bound.clamp(-sides.keys - 1, sides.queries).to(narrow) + key.to(narrow);
    };
    if (all.after)
      isInBand = query.to(narrow) >= shift(level - all.after);
    if (all.before)
      isInBand = isInBand & (query.to(narrow) <= shift(level + all.before));
    return all.isSeen(isInBand, [&] { return readTerms(key, query); });
  }

  Values weigh(Expr key, Expr query, double otherwise) const {
    auto readArguments = [&] {
      Values own =
          llvm::map_to_vector(dots, [&](const Tile &tile) { return tile.load(key, query); });
      own.append(readTerms(key, query));
      return own;
    };
    return all.weigh(isSeen(key, query), readArguments, otherwise);
  }

  Expr countErrands() const { return keyBlock.length.max(block.length.when(isLastKeys, 0)); }

  /// A tile further on lie the next keys of this row, or those of later rows.
  void prefetchKey(size_t vector, Expr number, Expr channel) const {
    emit.ifThen(number < keyBlock.length, [&] {
      keys->prefetch(vector, keyBlock.start + sides.keys + number, keyHead, channel,
                     sides.channels);
    });
  }

  Expr findLine(Expr query) const {
    return (queries->starts.front() + block.start + query) * all.queries.heads + head;
  }
  Expr findCell(size_t sum, Expr query) const {
    return findLine(query) * all.countChannels(all.pairs + sum) + firstChannel;
  }

  void addKeys() {
    for (size_t pair : llvm::seq(all.pairs)) {
      Expr channels = all.countChannels(pair);
      if (!isUsed(pair))
        continue;
      emit.loop(emit.index(0), channels.max(1), emit.index(sides.channels), [&](Expr first) {
        Span part = {first, (channels - first).min(sides.channels)};
        emit.ifThen(channels > sides.channels, [&] { fillQueries(pair, part); });
        fillKeys(pair, part);
        tiles.multiply(dots[pair], getPairs(), keyTile, /*isTransposed=*/false, queryTiles[pair],
                       part.length, first > 0,
                       {countErrands(), [&](Expr number) {
                          prefetchKey(pair, number, first);
                          emit.ifThen(isLastKeys & (number < block.length), [&] {
                            queries->prefetch(pair, block.start + sides.queries + number, head,
                                              first, sides.channels);
                          });
                        }});
      });
    }
    if (op.getSoftmax())
      takeSoftmax();
    else
      tiles.forEachCell(getPairs(), sides.queries, [&](Expr key, Expr query) {
        for (auto [tile, weight] : llvm::zip_equal(weights, weigh(key, query, 0)))
          tile.store(key, query, toFactor(weight));
      });
    for (size_t sum : llvm::seq(sums.size())) {
      fillKeys(all.pairs + sum, {firstChannel, getSums(sum).rows});
      tiles.multiply(sums[sum], getSums(sum), keyTile, /*isTransposed=*/true, weights[sum],
                     keyBlock.length, emit.boolean(true),
                     {countErrands(), [&](Expr number) {
                        prefetchKey(all.pairs + sum, number, firstChannel);
                        emit.ifThen(isLastKeys & (number < block.length), [&] {
                          emit.prefetch(outputs[sum].getMemory(),
                                        {findCell(sum, number), emit.index(sides.channels)});
                        });
                      }});
    }
  }

  /// The weights are relative to the largest score so far. When that grows, the sums shrink.
  void takeSoftmax() const {
    auto larger = [&](ValueRange some, ValueRange others) {
      return Values{Real(emit, some[0]).when(Real(emit, some[0]) > others[0], others[0])};
    };
    auto add = [&](ValueRange some, ValueRange others) {
      return Values{Real(emit, some[0]) + others[0]};
    };
    tiles.forEachColumn(dots[0], block.length, [&](const Team &team, Expr query, Expr present) {
      Expr count = keyBlock.length.when(present, 0);
      Real earlier = get(Largest, query);
      Real largest(emit, team.combine(count, count, {{earlier}, larger}, [&](Expr key) {
        Values score = weigh(key, query, -kInfinity);
        dots[0].store(key, query, score[0]);
        return score;
      })[0]);
      Real shift = largest.unless(largest.equals(-kInfinity), 0.0);
      Value total = team.combine(count, count, {{emit.zero(all.wide)}, add}, [&](Expr key) {
        Value power = emitSmallExp(emit, Real(emit, dots[0].load(key, query)) - shift);
        weights[0].store(key, query, toFactor(power));
        return Values{power};
      })[0];
      team.once(present, [&] {
        Value change = emitSmallExp(emit, earlier - shift);
        set(Largest, query, largest);
        set(Total, query, get(Total, query) * change + total);
        set(Change, query, change);
      });
    });
    Extent earlier = {getSums(0).rows.when(hasSums, 0), block.length};
    tiles.forEachCell(earlier, sides.queries, [&](Expr channel, Expr query) {
      sums[0].store(channel, query, get(Change, query) * sums[0].load(channel, query));
    });
  }

  void finish() {
    for (size_t sum : llvm::seq(sums.size()))
      tiles.drain(
          sums[sum], getSums(sum), /*runsDown=*/true, [&](Expr channel, Expr query, Value own) {
            own = op.getSoftmax() ? all.normalize(own, get(Total, query)) : own;
            outputs[sum].store(findCell(sum, query) + channel, Real(emit, own).to(all.element));
          });
    if (op.getSoftmax() && !op.getResult(1).use_empty())
      tiles.forEachCell(
          {emit.index(1).when(firstChannel.equals(0), 0), block.length}, 0, [&](Expr, Expr query) {
            outputs.back().store(findLine(query),
                                 all.toLogarithm(get(Largest, query), get(Total, query)));
          });
  }

  const Attention &all;
  LinalgEmitter &emit;
  AttendOp op;
  const AttendedSides &sides;
  Tiles &tiles;
  ArrayRef<Output> outputs;
  Expr head, firstChannel;
  Tile keyTile, state = {};
  SmallVector<Tile, 2> queryTiles, dots, weights, sums, terms;

  const Attention::Row *queries = nullptr, *keys = nullptr;
  Span block, keyBlock;
  Expr keyHead, isLastKeys, hasSums;
};

} // namespace

Values Attention::emitInTiles() const {
  const LineList &lead = queries.operands.front();
  AttendedSides sides(*this);
  SmallVector<Output> outputs;
  // Values with more channels than a tile holds take a task for each part.
  Expr parts = emit.index(1), size = emit.index(sides.queries);
  for (size_t vector : llvm::seq(pairs, keys.vectorCount)) {
    outputs.emplace_back(emit, Exprs{lead.outer[0], queries.heads, countChannels(vector)}, element);
    parts = parts.max(countChannels(vector).ceilDiv(sides.channels));
  }
  if (op.getSoftmax())
    outputs.emplace_back(emit, Exprs{lead.outer[0], queries.heads}, wide);
  Exprs counts = {queries.heads, parts, lead.countStretches(size)};
  emit.target.runTiles(emit, emit.product(counts).when(isValid, 0), [&](Tiles &tiles, Expr number) {
    Exprs at = emit.delinearize(number, counts);
    Task task(*this, sides, tiles, outputs, at[0], at[1] * sides.channels);
    lead.visitStretch(at[2], size, [&](Expr row, LineList::Blocks blocks) {
      std::pair<Row, Row> rows = findRows(row);
      blocks({rows.first.starts.front(), rows.first.length},
             [&](Span block) { task.emitBlock(rows.first, rows.second, block); });
    });
  });
  Values storage;
  for (auto [output, result] : llvm::zip_equal(outputs, op.getResults()))
    storage.append(result.use_empty() ? lead.joinOffsets(output.toTensor())
                                      : lead.toStorage(output));
  return storage;
}

} // namespace mlir::jagged
