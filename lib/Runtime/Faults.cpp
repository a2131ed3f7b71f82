// The message of each fault.

#include "Errors.h"
#include "Signature.h"

#include <array>
#include <limits>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

namespace jagged::runtime {

template <typename... Parts>
static Error invalid(const Parts &...parts) {
  return makeError(JAGGED_INVALID_VALUE, parts...);
}

static Error describeSpan(const std::string &subject, int64_t start, int64_t end, int64_t items) {
  if (start < 0 || end < 0)
    return invalid(subject, " has the negative offset ", start < 0 ? start : end);
  if (start > end)
    return invalid(subject, " has offsets that decrease, from ", start, " to ", end);
  return invalid(subject, " ends at offset ", end, ", but there are only ", items, " items");
}

/// The sizes that the host has reported on this thread, of which a fault names the last.
static thread_local std::vector<int64_t> notedSizes;

bool noteSize(const FaultRecord &fault) {
  bool isSize = fault.kind == static_cast<int64_t>(abi::Fault::Size);
  if (isSize)
    notedSizes.push_back(fault.first);
  return isSize;
}

/// As Python writes them, with a question mark for a jagged axis.
static std::array<std::string, 2> takeShapes(int64_t rank, int64_t otherRank) {
  std::vector<int64_t> sizes = std::exchange(notedSizes, {});
  // Earlier ones are of a call that ended with another error.
  sizes.erase(sizes.begin(), sizes.end() - std::min<int64_t>(rank + otherRank, sizes.size()));
  sizes.resize(rank + otherRank);
  std::array<std::string, 2> shapes;
  for (int64_t number = 0; number < rank + otherRank; ++number) {
    std::string &shape = shapes[number < rank ? 0 : 1];
    shape +=
        (shape.empty() ? "" : ", ") + (sizes[number] < 0 ? "?" : std::to_string(sizes[number]));
  }
  return {"(" + shapes[0] + (rank == 1 ? ",)" : ")"),
          "(" + shapes[1] + (otherRank == 1 ? ",)" : ")")};
}

template <typename... Parts>
static Error badIndex(const Parts &...parts) {
  return makeError(JAGGED_INDEX_OUT_OF_RANGE, parts...);
}

static std::string describeLengths(int64_t least, int64_t greatest) {
  if (least == greatest)
    return std::to_string(least);
  if (greatest == std::numeric_limits<int64_t>::max())
    return "at least " + std::to_string(least);
  return std::to_string(least) + " to " + std::to_string(greatest);
}

static Error describeKind(const FaultRecord &fault) {
  const auto &[kind, axisNumber, row, first, second, third] = fault;
  std::string axis = "axis " + std::to_string(axisNumber);
  std::string rowOfAxis = "row " + std::to_string(row) + " of " + axis;
  auto index = [&] {
    return fault.third != 0 ? std::to_string(static_cast<uint64_t>(fault.first))
                            : std::to_string(fault.first);
  };
  auto badPadding = [&](const auto &...reason) {
    return invalid("cannot pad ", fault.row < 0 ? axis + " of size " : rowOfAxis + ", of length ",
                   fault.first, fault.row < 0 ? "" : ",", " by ", fault.second, " and ",
                   fault.third, ": ", reason...);
  };
  switch (static_cast<abi::Fault>(kind & 0xff)) {
  case abi::Fault::BadSpan:
    return describeSpan(rowOfAxis, first, second, third);
  case abi::Fault::BadWindow:
    return describeSpan("the window of " + axis, first, second, third);
  case abi::Fault::NoOffsets:
    return invalid("the offsets of ", axis, " are empty, but n rows need n + 1 of them");
  case abi::Fault::NotCovered:
    return invalid(axis, " has ", first, " rows of ",
                   second < 0 ? "one length" : "length " + std::to_string(second),
                   ", which do not make up its ", third, " items");
  case abi::Fault::BadLength:
    return invalid(rowOfAxis, " has the negative length ", first);
  case abi::Fault::OffsetOverflow:
    return invalid(axis, " has more items than ", first, "-bit offsets can count");
  case abi::Fault::BadRowId:
    if (first < 0 || first >= third)
      return invalid("item ", row, " of ", axis, " has row id ", first, ", but there are ", third,
                     " rows");
    return invalid("the row ids of ", axis, " are not sorted: item ", row, " has ", first,
                   " after ", second);
  case abi::Fault::RowIdCount:
    return invalid(axis, " is given ", first, " rows, but the axis before it has ", second,
                   " row ids");
  case abi::Fault::FalseLength:
    return invalid(rowOfAxis, " has length ", first, ", but was assumed to have length ",
                   describeLengths(second, third));
  case abi::Fault::OverMaxLength:
    return invalid(rowOfAxis, " has length ", first, ", but max_length is ", second);
  case abi::Fault::FalseRowCount:
    return invalid("there are ", first, " rows, but ", second, " were assumed");
  case abi::Fault::NegativeSize:
    return invalid("the size of ", axis, " must not be negative, but it is ", first);
  case abi::Fault::BadPadding:
    return badPadding("the size of ", axis, " must not be negative, but it is ",
                      first + second + third);
  case abi::Fault::EmptyPadding:
    return badPadding(std::min(second, third) < 0 ? "the cropping leaves nothing to pad with"
                                                  : "only a constant can pad what is empty");
  case abi::Fault::PadAmounts:
    return invalid("cannot pad ", axis, " by ", first, " and ", second,
                   ": an amount must lie within 2^61 of zero");
  case abi::Fault::TooLarge:
    return makeError(JAGGED_OUT_OF_MEMORY, "the result would take more than 2^62 bytes");
  case abi::Fault::FillShape:
    return invalid("the fill has size ", first, ", which does not broadcast to size ", second,
                   " on ", axis);
  case abi::Fault::FillResize:
    return invalid("resizing ", axis, " from ", first, " to ", second, " needs a scalar fill");
  case abi::Fault::DenseRowCount:
    return invalid("the dense tensor has ", first, " rows, but the layout has ", second);
  case abi::Fault::IndexOutOfRange:
    return badIndex("index ", index(), row < 0 ? "" : " at position " + std::to_string(row),
                    " is out of range for ", axis, " with size ", second);
  case abi::Fault::IndexOutsideRow:
    return badIndex("index ", index(), " is out of range for ", rowOfAxis, ", which has length ",
                    second);
  case abi::Fault::IdOutOfRange:
    return badIndex("id ", index(), " is out of range for weights with ", second, " rows");
  case abi::Fault::IndexRowCount:
    return badIndex("the jagged index has ", first, " rows, but the tensor has ", second);
  case abi::Fault::IndexLength:
    return badIndex("the index has length ", first, " for ", rowOfAxis, ", which has length ",
                    second);
  case abi::Fault::ZeroStep:
    return invalid("the step of the slice of ", axis, " must not be 0");
  case abi::Fault::BoundCount:
    return invalid("the slice of ", axis, " has ", first, " bounds, but there are ", second,
                   " rows");
  case abi::Fault::OverCapacity:
    return invalid(axis, " needs room for ", first, " items, but the capacity is ", second);
  case abi::Fault::NegativeCapacity:
    return invalid("the capacity must not be negative, but it is ", first);
  case abi::Fault::RowCounts:
    return invalid("one operand has ", first, " rows, but another has ", second);
  case abi::Fault::RowLengths:
    return invalid(rowOfAxis, " has length ", first, " in one operand, but ", second,
                   " in another");
  case abi::Fault::BroadcastSizes:
    return invalid("the sizes ", first, " and ", second, " of ", axis, " do not broadcast");
  case abi::Fault::ConcatSizes:
    return invalid("cannot join operands whose ", axis, " has the sizes ", first, " and ", second);
  case abi::Fault::GroupedRows:
    return invalid("the lengths of ", axis, " add up to ", first, ", but there are ", second,
                   " items to put in its rows");
  case abi::Fault::MaskEntry:
    return invalid("a mask must hold only 0 and 1, but row ", fault.row, " has ", index(),
                   " in column ", second);
  case abi::Fault::MarkedCells:
    return invalid(rowOfAxis, " has ", first, " items, but the mask marks ", second, " cells");
  case abi::Fault::UpstreamCount:
    return invalid("upstream has size ", first, " on ", axis, ", but the mask selects ", second);
  case abi::Fault::Size:
    break;
  case abi::Fault::MaskShape: {
    auto [mask, covered] = takeShapes(first, second);
    return badIndex("the mask has shape ", mask, ", but what it covers from ", axis,
                    " on has shape ", covered);
  }
  case abi::Fault::AttentionMaskShape: {
    auto [mask, dense] = takeShapes(first, second);
    return invalid("the mask has shape ", mask, ", but the first two axes have shape ", dense);
  }
  case abi::Fault::IndexShapes: {
    auto [shape, other] = takeShapes(first, second);
    return badIndex("index arrays of the shapes ", shape, " and ", other, " do not broadcast");
  }
  case abi::Fault::UpstreamShape: {
    auto [given, expected] = takeShapes(first, second);
    return invalid("upstream has shape ", given, " from ", axis, " on, but the result has shape ",
                   expected, ": upstream must have the shape of its result");
  }
  case abi::Fault::SlotCount:
    return invalid("the table has ", first, " slots, but ", second, " sorted ids");
  case abi::Fault::TableListSize:
    return invalid("the table has ", second, " ids, but another of its lists has size ", first);
  case abi::Fault::EmptyTable:
    return invalid("a sorted table needs its last entry to be updated, but it has no entries");
  case abi::Fault::BadIndex:
    return invalid("a table's index cannot have ", first, " words");
  case abi::Fault::BadBuckets:
    return invalid("cannot cut ", first, " slots into ", second, " equal buckets of more than ",
                   third, " slots");
  case abi::Fault::RandomCount:
    return invalid("there are ", first, " random numbers for ", second, " ids");
  case abi::Fault::SampleLists:
    return invalid("there are inverse indices for ", first, " keys, but ", second, " keys");
  case abi::Fault::SampleOutOfRange:
    return badIndex("sample ", index(), " is out of range for key ", row, " with ", second,
                    " rows");
  case abi::Fault::Assertion:
    return invalid("an assertion has failed");
  case abi::Fault::ItemCounts:
    return invalid("one operand has ", first, " items, but another has ", second);
  case abi::Fault::FactorShapes: {
    auto [lhs, rhs] = takeShapes(first, second);
    return invalid("cannot multiply values of the shapes ", lhs, " and ", rhs);
  }
  case abi::Fault::HeadShapes: {
    auto [one, other] = takeShapes(first, second);
    return invalid("the heads and channels of items of the shapes ", one, " and ", other,
                   " do not fit");
  }
  case abi::Fault::KeyRowCount:
    return invalid("the keys have ", first, " rows, but there are ", second);
  }
  return invalid("the function reported the unknown fault ", kind);
}

static std::mutex notesMutex;

/// They are never destroyed, since a call may outlive static objects.
static std::map<int64_t, std::string> &getNotes() {
  static auto &notes = *new std::map<int64_t, std::string>;
  return notes;
}

void keepNotes(const JaggedFunction &function) {
  for (std::string_view note = Signature(function).getNotes(); !note.empty();
       note = note.end() + 1) {
    std::scoped_lock lock(notesMutex);
    getNotes().try_emplace(abi::hashNote(note), note);
  }
}

Error describe(const FaultRecord &fault) {
  Error error = describeKind(fault);
  if (int64_t hash = fault.kind & ~0xff) {
    std::scoped_lock lock(notesMutex);
    return makeError(error.status, error.what(), getNotes()[hash]);
  }
  return error;
}

} // namespace jagged::runtime
