// A task has a block of queries of one head, and passes over the blocks of keys. In every tile a
// query is a column. So the softmax combines no lanes, and only the queries and the results are
// transposed, once. The sums of a mirror belong to the keys, so they are added up in memory.

#include "AttendedSides.h"
#include "Parallel.h"

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Lowering/Target.h"
#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Real.h"

#include "mlir/IR/TypeUtilities.h"

namespace mlir::jagged {
namespace {

class Task {
public:
  Task(const Attention &all, const AttendedSides &sides, Tiles &tiles, ArrayRef<Output> outputs,
       Expr firstChannel)
      : all(all), emit(all.emit), op(all.op), sides(sides), tiles(tiles), outputs(outputs),
        firstChannel(firstChannel) {
    auto allocateKeys = [&] {
      return tiles.allocate(sides.keys, sides.channels, sides.factor, false);
    };
    keyTiles.assign(all.keys.vectorCount, allocateKeys());
    for (size_t pair : llvm::seq(all.pairs)) {
      if (sides.fillsAhead && pair > 0)
        keyTiles[pair] = allocateKeys();
      queryTiles.push_back(tiles.allocate(sides.channels, sides.queries, sides.factor, true));
      dots.push_back(tiles.hold(sides.keys, sides.queries, all.wide));
    }
    for (size_t sum : llvm::seq(op.getValues().size())) {
      std::optional<size_t> pair = findKeptKeys(sum);
      if (sides.fillsAhead != pair.has_value())
        keyTiles[pair.value_or(all.pairs + sum)] = allocateKeys();
      sums.push_back(tiles.hold(sides.channels, sides.queries, all.wide));
      weights.push_back(sum < dots.size() ? dots[sum]
                                          : tiles.hold(sides.keys, sides.queries, all.wide));
    }
    for (Value term : op.getQueryTerms())
      terms.push_back(tiles.hold(1, sides.queries, dropSign(getElementType(term))));
    if (op.getSoftmax())
      state = tiles.hold(4, sides.queries, all.wide);
    for ([[maybe_unused]] Mirror::Sum sum : all.mirrored)
      mirroredValues.push_back(tiles.allocate(sides.queries, sides.channels, sides.factor, false));
    if (!all.mirrored.empty())
      mirroredSums = tiles.hold(sides.keys, sides.channels, all.wide);
  }

  /// The queries `own` of one head attend to some keys. With `adds`, the results have a part
  /// already.
  void emitBlock(const std::pair<Attention::Row, Attention::Row> &rows, Expr ownHead, Span own,
                 Span some, Expr adds) {
    queries = &rows.first;
    keys = &rows.second;
    head = ownHead;
    block = own;
    Expr begin = all.before ? (lineUp() - all.before).max(some.start) : some.start;
    Expr end = all.after ? (lineUp() + block.length + all.after).min(some.end()) : some.end();
    emit.ifThen(~adds | (begin < end), [&] {
      start(begin < end);
      visitKeys(begin, end);
      emit.ifThen(adds, [&] { finish(/*adds=*/true); }, [&] { finish(/*adds=*/false); });
    });
  }

private:
  void visitKeys(Expr begin, Expr end) {
    Span heads = all.findHeads(head);
    emit.loop(heads.start, heads.end(), emit.index(1), [&](Expr each) {
      emit.loop(begin, end, emit.index(sides.keys), [&](Expr first) {
        keyHead = each;
        keyBlock = {first, (end - first).min(sides.keys)};
        hasSums = (each > heads.start) | (first > begin) | emit.boolean(!setsSums());
        isLastKeys = keyBlock.end() >= end;
        Expr isAnySeen = op.getMask().empty()
                             ? emit.boolean(true)
                             : tiles.holdsAnywhere(getPairs(), [&](Expr key, Expr query) {
                                 return isSeen(key, query);
                               });
        emit.ifThen(isAnySeen, [&] {
          emit.ifThen(isTileWhole(), [&] { addWholeTile(); }, [&] { addKeys(); });
        });
      });
    });
  }

  /// Whether it has all its keys, and lies within the band. Only unrolled steps gain by that.
  Expr isTileWhole() {
    if (emit.target.tuning.columnBytes == 0 || !op.getMask().empty())
      return emit.boolean(false);
    Expr isWhole = keyBlock.length.equals(sides.keys);
    Exprs band = emit.wrap(findBand());
    return band.empty() ? isWhole
                        : isWhole & (band[0] <= 1 - sides.keys) & (band[1] >= block.length - 1);
  }

  void addWholeTile() {
    llvm::SaveAndRestore length(keyBlock.length, emit.index(sides.keys));
    llvm::SaveAndRestore band(isWithinBand, true);
    addKeys();
  }

  /// The rows of `state`: the largest score so far, the sum of the weights, 1 over that or else 0,
  /// and their last change.
  enum State : uint8_t { Largest, Total, Share, Change };

  Real get(State row, Expr query) const { return {emit, state.load(emit.index(row), query)}; }
  void set(State row, Expr query, Value number) const {
    state.store(emit.index(row), query, number);
  }
  Extent getPairs() const { return {keyBlock.length, block.length}; }
  /// The key that the block's first query lines up with.
  Expr lineUp() const { return block.start + keys->length - queries->length; }
  Expr countOwnChannels(size_t vector) const {
    return (all.countChannels(vector) - firstChannel).clamp(0, sides.channels);
  }
  Extent getSums(size_t sum) const { return {countOwnChannels(all.pairs + sum), block.length}; }
  /// Whether the first tile of keys sets the sums. A mask may hide it, and a GPU has no register to
  /// spare.
  bool setsSums() { return op.getMask().empty() && emit.target.tuning.usesVectors; }
  bool isUsed(size_t pair) { return !op.getScore().getArgument(pair).use_empty(); }

  /// The keys that are these values too, if they stay in a tile of their own.
  std::optional<size_t> findKeptKeys(size_t sum) {
    size_t pair = llvm::find(op.getKeys(), op.getValues()[sum]) - op.getKeys().begin();
    bool stay = (sides.fillsAhead || !all.mirrored.empty()) && pair < all.pairs &&
                (sides.fillsAhead || isUsed(pair)) && sides.holdsWhole(pair);
    return stay ? std::optional(pair) : std::nullopt;
  }

  void fillQueries(size_t pair, Span channels) const {
    tiles.fill(queryTiles[pair], {channels.length, block.length},
               queries->findVectors(pair, block.start, head, channels.start));
  }

  void fillKeys(size_t vector, Span channels) const {
    tiles.fill(keyTiles[vector], {keyBlock.length, channels.length},
               keys->findVectors(vector, keyBlock.start, keyHead, channels.start));
  }

  void fillValues(size_t sum) {
    if (!findKeptKeys(sum))
      fillKeys(all.pairs + sum, {firstChannel, getSums(sum).rows});
  }

  void start(Expr hasKeys) {
    for (size_t pair : llvm::seq(all.pairs))
      if (Expr channels = all.countChannels(pair); isUsed(pair))
        emit.ifThen(channels <= sides.channels,
                    [&] { fillQueries(pair, {emit.index(0), channels}); });
    emit.ifThen(~(hasKeys & (all.keys.heads > 0) & emit.boolean(setsSums())), [&] {
      for (size_t sum : llvm::seq(sums.size()))
        tiles.forEachCell(sums[sum], getSums(sum), [&](Expr channel, Expr query) {
          sums[sum].store(channel, query, emit.zero(all.wide));
        });
    });
    for (auto [sum, tile] : llvm::zip_equal(all.mirrored, mirroredValues))
      tiles.fill(tile, {block.length, countOwnChannels(sum.vector)},
                 queries->findVectors(sum.vector, block.start, head, firstChannel));
    tiles.forEachColumn(sums[0], block.length, /*hasRoom=*/true, [&](const Team &, Expr query) {
      for (auto [term, tile] : llvm::enumerate(terms))
        tile.store(emit.index(0), query, queries->readTerm(term, block.start + query, head));
      if (op.getSoftmax()) {
        set(Largest, query, emitFloat(emit, all.wide, -kInfinity));
        set(Total, query, emit.zero(all.wide));
        set(Share, query, emit.zero(all.wide));
      }
    });
  }

  Values readTerms(Expr key, Expr query) const {
    Values own = llvm::map_to_vector(
        terms, [&](const Tile &tile) { return tile.load(emit.index(0), query); });
    own.append(keys->readTerms(keyBlock.start + key, keyHead));
    return own;
  }

  /// The least and the greatest of a query less a key that it sees, within the tile.
  Values findBand() const {
    if (isWithinBand || (!all.before && !all.after))
      return {};
    Expr level = keyBlock.start - lineUp(), least = emit.index(-sides.keys - 1),
         most = emit.index(sides.queries);
    return {all.after ? (level - all.after).clamp(least, most) : least,
            all.before ? (level + all.before).clamp(least, most) : most};
  }

  /// Within a tile, the band is compared in 32 bits.
  Expr isSeen(Expr key, Expr query) const {
    Type narrow = emit.builder.getI32Type();
    Exprs band = emit.wrap(findBand());
    Expr isInBand = emit.boolean(true);
    if (all.after && !band.empty())
      isInBand = query.to(narrow) >= band[0].to(narrow) + key.to(narrow);
    if (all.before && !band.empty())
      isInBand = isInBand & (query.to(narrow) <= band[1].to(narrow) + key.to(narrow));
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
  Destination findResults(size_t sum) const {
    Expr channels = all.countChannels(all.pairs + sum);
    return {outputs[sum], findLine(emit.index(0)) * channels + firstChannel,
            all.queries.heads * channels};
  }

  void addKeys() {
    if (sides.fillsAhead) {
      for (size_t pair : llvm::seq(all.pairs))
        fillKeys(pair, {emit.index(0), all.countChannels(pair)});
      for (size_t sum : llvm::seq(sums.size()))
        fillValues(sum);
    }
    for (size_t pair : llvm::seq(all.pairs)) {
      Expr channels = all.countChannels(pair);
      if (!isUsed(pair))
        continue;
      emit.loop(emit.index(0), channels.max(1), emit.index(sides.channels), [&](Expr first) {
        Span part = {first, (channels - first).min(sides.channels)};
        emit.ifThen(channels > sides.channels, [&] { fillQueries(pair, part); });
        if (!sides.fillsAhead)
          fillKeys(pair, part);
        tiles.multiply(dots[pair], getPairs(), keyTiles[pair], /*isTransposed=*/false,
                       queryTiles[pair], part.length, first > 0,
                       {countErrands(),
                        [&](Expr number) {
                          prefetchKey(pair, number, first);
                          emit.ifThen(isLastKeys & (number < block.length), [&] {
                            queries->prefetch(pair, block.start + sides.queries + number, head,
                                              first, sides.channels);
                          });
                        }},
                       findBand());
      });
    }
    if (op.getSoftmax())
      takeSoftmax();
    else
      tiles.forEachCell(weights[0], getPairs(), [&](Expr key, Expr query) {
        for (auto [tile, weight] : llvm::zip_equal(weights, weigh(key, query, 0)))
          tile.store(key, query, weight);
      });
    for (size_t sum : llvm::seq(sums.size())) {
      std::optional<size_t> kept = findKeptKeys(sum);
      if (!sides.fillsAhead)
        fillValues(sum);
      tiles.multiply(sums[sum], getSums(sum), keyTiles[kept.value_or(all.pairs + sum)],
                     /*isTransposed=*/true, weights[sum], keyBlock.length, hasSums,
                     {countErrands(),
                      [&](Expr number) {
                        if (!kept)
                          prefetchKey(all.pairs + sum, number, firstChannel);
                        emit.ifThen(isLastKeys & (number < block.length), [&] {
                          emit.prefetch(outputs[sum].getMemory(),
                                        {findResults(sum).findCell(number, emit.index(0)),
                                         emit.index(sides.channels)});
                        });
                      }},
                     findBand());
    }
    for (size_t number : llvm::seq(all.mirrored.size()))
      addMirrored(number);
  }

  void addMirrored(size_t number) const {
    Mirror::Sum sum = all.mirrored[number];
    const Output &output = outputs[sums.size() + number];
    Extent extent = {keyBlock.length, countOwnChannels(sum.vector)};
    Expr channels = all.countChannels(sum.vector);
    Expr line = (keys->starts.front() + keyBlock.start) * all.keys.heads + keyHead;
    Destination lines = {output, line * channels + firstChannel, all.keys.heads * channels};
    tiles.multiply(mirroredSums, extent, weights[sum.weight], /*isTransposed=*/false,
                   mirroredValues[number], block.length, emit.boolean(false),
                   {keyBlock.length, [&](Expr key) {
                      emit.prefetch(output.getMemory(), {lines.findCell(key, emit.index(0)),
                                                         emit.index(sides.channels)});
                    }});
    tiles.drain(mirroredSums, extent, /*runsDown=*/false, lines,
                [&](Expr key, Expr channel, Value own) {
                  return Real(emit, own) + output.load(lines.findCell(key, channel));
                });
  }

  /// The weights are relative to the largest score so far. When that grows, the sums shrink.
  void takeSoftmax() const {
    auto larger = [&](ValueRange some, ValueRange others) {
      return Values{Real(emit, some[0]).when(Real(emit, some[0]) > others[0], others[0])};
    };
    auto add = [&](ValueRange some, ValueRange others) {
      return Values{Real(emit, some[0]) + others[0]};
    };
    tiles.forEachColumn(dots[0], block.length, /*hasRoom=*/true, [&](const Team &team, Expr query) {
      Expr count = keyBlock.length;
      Real earlier = get(Largest, query);
      Real largest(emit, team.combine(count, count, {{earlier}, larger}, [&](Expr key) {
        Values score = weigh(key, query, -kInfinity);
        dots[0].store(key, query, score[0]);
        return score;
      })[0]);
      Real shift = largest.unless(largest.equals(-kInfinity), 0.0);
      Value total = team.combine(count, count, {{emit.zero(all.wide)}, add}, [&](Expr key) {
        Real score(emit, dots[0].load(key, query));
        Expr mayCount = (all.before || all.after) && emit.target.tuning.usesVectors
                            ? ~score.equals(-kInfinity)
                            : emit.boolean(true);
        Value power = emit.ifElse(
            mayCount, [&] { return Values{emitSmallExp(emit, score - shift)}; },
            [&] { return Values{emit.zero(all.wide)}; })[0];
        weights[0].store(key, query, power);
        return Values{power};
      })[0];
      Value change = emitSmallExp(emit, earlier - shift);
      set(Largest, query, largest);
      Value sum = get(Total, query) * change + total;
      set(Total, query, sum);
      set(Share, query, all.normalize(emitFloat(emit, all.wide, 1), sum));
      set(Change, query, change);
    });
    Extent earlier = {getSums(0).rows.when(hasSums, 0), block.length};
    tiles.forEachCell(sums[0], earlier, [&](Expr channel, Expr query) {
      sums[0].store(channel, query, get(Change, query) * sums[0].load(channel, query));
    });
  }

  void finish(bool adds) {
    for (size_t sum : llvm::seq(sums.size())) {
      Destination results = findResults(sum);
      tiles.drain(sums[sum], getSums(sum), /*runsDown=*/true, results,
                  [&](Expr channel, Expr query, Value own) {
                    if (op.getSoftmax()) {
                      Real share = get(Share, query);
                      own = (share * own).unless(share.equals(0.0), 0.0);
                    }
                    if (adds)
                      own = Real(emit, own) + outputs[sum].load(results.findCell(query, channel));
                    return Real(emit, own).to(outputs[sum].getElementType());
                  });
    }
    if (op.getSoftmax() && !op.getResult(1).use_empty())
      tiles.forEachColumn(state, block.length.when(firstChannel.equals(0), 0), /*hasRoom=*/false,
                          [&](const Team &, Expr query) {
                            outputs.back().store(
                                findLine(query),
                                all.toLogarithm(get(Largest, query), get(Total, query)));
                          });
  }

  const Attention &all;
  LinalgEmitter &emit;
  AttendOp op;
  const AttendedSides &sides;
  Tiles &tiles;
  ArrayRef<Output> outputs;
  Expr firstChannel;
  Tile state = {}, mirroredSums = {};
  SmallVector<Tile, 2> keyTiles, queryTiles, dots, weights, sums, terms, mirroredValues;

  const Attention::Row *queries = nullptr, *keys = nullptr;
  Span block, keyBlock;
  Expr head, keyHead, isLastKeys, hasSums;
  bool isWithinBand = false;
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
  Exprs counts = {queries.heads, parts, lead.countTasks(size)};
  // A GPU starts its blocks in order, and so should have the longest first for all heads.
  bool headsAreLast = emit.target.tuning.coalesces;
  if (headsAreLast)
    std::swap(counts[0], counts[2]);
  emit.target.runTiles(emit, emit.product(counts).when(isValid, 0), sides.queries,
                       [&](Tiles &tiles, Expr number) {
                         Exprs at = emit.delinearize(number, counts);
                         if (headsAreLast)
                           std::swap(at[0], at[2]);
                         Task task(*this, sides, tiles, outputs, at[1] * sides.channels);
                         lead.visitTask(at[2], size, [&](Expr row, LineList::Blocks blocks) {
                           std::pair<Row, Row> rows = findRows(row);
                           blocks({rows.first.starts.front(), rows.first.length}, [&](Span block) {
                             task.emitBlock(rows, at[0], block, {emit.index(0), rows.second.length},
                                            emit.boolean(false));
                           });
                         });
                       });
  Values storage;
  for (auto [output, result] : llvm::zip_equal(outputs, op.getResults()))
    storage.append(result.use_empty() ? lead.joinOffsets(output.toTensor())
                                      : lead.toStorage(output));
  return storage;
}

/// Both sides of a long row are cut into parts. In each round, a task has one part of the queries
/// and another of the keys, so no two add to the same cells and the order is fixed.
Values Attention::emitWithMirror() const {
  constexpr int64_t kLeastPart = 256, kMostRounds = 32;
  AttendedSides sides(*this);
  SmallVector<Output> outputs;
  SmallVector<const LineList *> leads;
  Expr one = emit.index(1), channels = one;
  auto addOutput = [&](const Side &side, size_t vector) {
    leads.push_back(&side.operands.front());
    outputs.emplace_back(emit, Exprs{leads.back()->outer[0], side.heads, countChannels(vector)},
                         wide);
    channels = channels.max(countChannels(vector));
  };
  auto forEachUsedCell = [&](size_t number, function_ref<void(Expr)> body) {
    Span used = leads[number]->findWindow();
    Expr cells = outputs[number].getItemCells(0);
    forEach(emit, used.length * cells, [&](Expr cell) { body(used.start * cells + cell); });
  };
  for (size_t vector : llvm::seq(pairs, keys.vectorCount))
    addOutput(queries, vector);
  for (Mirror::Sum sum : mirrored) {
    addOutput(keys, sum.vector);
    forEachUsedCell(outputs.size() - 1,
                    [&](Expr cell) { outputs.back().store(cell, emit.zero(wide)); });
  }

  const LineList &lead = queries.operands.front();
  Expr longest = emit.maximum(lead.rows.when(isValid, 0), [&](Expr row) {
    return lead.locate(row).length.max(keys.operands.front().locate(row).length);
  });
  Expr size = longest.ceilDiv(kLeastPart * kMostRounds).max(1) * kLeastPart;
  // Heads that share one of the keys share a task.
  Expr groups = queries.heads.min(keys.heads.max(1)), heads = queries.heads / groups.max(1);
  Exprs counts = {groups, channels.ceilDiv(sides.channels), lead.countTasks(size)};
  auto takeRow = [&](Task &task, Expr round, Expr group, Expr row, LineList::Blocks blocks) {
    std::pair<Row, Row> rows = findRows(row);
    Expr parts = rows.first.length.max(rows.second.length).ceilDiv(size).max(1);
    blocks({rows.first.starts.front(), rows.first.length.when(round < parts, 0)}, [&](Span own) {
      Expr first = (own.start / size + round) % parts * size;
      emit.loop(group * heads, (group + 1) * heads, one, [&](Expr head) {
        emit.loop(own.start, own.end(), emit.index(sides.queries), [&](Expr start) {
          task.emitBlock(rows, head, {start, (own.end() - start).min(sides.queries)},
                         {first, (rows.second.length - first).min(size)}, round > 0);
        });
      });
    });
  };
  emit.loop(emit.index(0), longest.ceilDiv(size).max(1), one, [&](Expr round) {
    emit.target.runTiles(emit, emit.product(counts).when(isValid, 0), sides.queries,
                         [&](Tiles &tiles, Expr number) {
                           Exprs at = emit.delinearize(number, counts);
                           Task task(*this, sides, tiles, outputs, at[1] * sides.channels);
                           lead.visitTask(at[2], size, [&](Expr row, LineList::Blocks blocks) {
                             takeRow(task, round, at[0], row, blocks);
                           });
                         });
  });

  Values storage;
  for (size_t number : llvm::seq(outputs.size())) {
    Output result = outputs[number];
    if (element != wide) {
      result = Output(emit, result.getShape(), element);
      forEachUsedCell(number, [&](Expr cell) {
        result.store(cell, Real(emit, outputs[number].load(cell)).to(element));
      });
    }
    storage.append(leads[number]->toStorage(result));
  }
  return storage;
}

} // namespace mlir::jagged
