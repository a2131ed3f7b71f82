// What generated code can report.

#ifndef JAGGED_RUNTIME_FAULTS_H
#define JAGGED_RUNTIME_FAULTS_H

#include <cstdint>
#include <string_view>

namespace jagged::abi {

/// Each fault has an axis, a row and three numbers, of which the comments name those in use.
enum class Fault : uint8_t {
  BadSpan = 1,      // start, end, items
  BadWindow,        // start, end, items
  NoOffsets,        //
  NotCovered,       // rows, length or -1 if that is unknown, items
  BadLength,        // length
  OffsetOverflow,   // bits of the offset type
  BadRowId,         // id, the id before it, rows
  RowIdCount,       // rows, ids of the axis before
  FalseLength,      // length, least, greatest
  FalseRowCount,    // rows, assumed rows
  NegativeSize,     // size
  BadPadding,       // size, low, high
  TooLarge,         //
  FillShape,        // size of the fill, inner size
  FillResize,       // inner size, size of the result
  DenseRowCount,    // dense rows, rows of the layout
  IndexOutOfRange,  // index, rows, whether the index is unsigned
  IndexOutsideRow,  // the same, with the length of the row
  IdOutOfRange,     // the same, with the rows of the weights
  IndexRowCount,    // rows of the index, rows
  IndexLength,      // length of the index, length
  ZeroStep,         //
  BoundCount,       // bounds, rows
  OverCapacity,     // items, capacity
  NegativeCapacity, // capacity
  PadAmounts,       // low, high
  EmptyPadding,     // size, low, high
  MaskEntry,        // entry, column, whether it is unsigned
  RowCounts,        // rows, other rows
  RowLengths,       // length, other length
  BroadcastSizes,   // size, other size
  ConcatSizes,      // size, other size
  GroupedRows,      // sum of the lengths, rows
  MarkedCells,      // length, marked cells
  UpstreamCount,    // size, set entries
  // No fault, but a size of one of the two shapes that a later one names.
  Size,               // size
  MaskShape,          // rank, other rank
  AttentionMaskShape, // the same
  IndexShapes,        // the same
  UpstreamShape,      // the same
  SlotCount,          // slots, sorted ids
  TableListSize,      // size of a list, ids
  EmptyTable,         //
  BadIndex,           // words
  BadBuckets,         // slots, buckets, reserved slots
  RandomCount,        // random numbers, ids
  KeyRowCount,        // rows of the keys, rows
  SampleLists,        // lists of samples, keys
  SampleOutOfRange,   // sample, rows of its key, whether it is unsigned
  Assertion,          //
  ItemCounts,         // items, other items
  FactorShapes,       // as for `MaskShape`
  HeadShapes,         // the same
  OverMaxLength,      // length, greatest
};

/// A note ends the message of a fault. It is known by this hash, which the word of the fault's kind
/// has above its lowest byte. That still names it when a GPU's fault is raised by a later call.
constexpr int64_t hashNote(std::string_view note) {
  uint64_t hash = 0;
  for (unsigned char letter : note)
    hash = (hash ^ letter) * 0x100000001b3;
  return static_cast<int64_t>(hash << 8);
}

} // namespace jagged::abi

#endif // JAGGED_RUNTIME_FAULTS_H
