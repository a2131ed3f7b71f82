// A tensor as a recipe: given a position, it emits the code that finds what lies there. Each op
// that moves or maps data turns views into a view, so a chain of them is one kernel with nothing
// stored in between. Whatever the data holds, a view reads nothing out of bounds.

#ifndef JAGGED_LOWERING_VIEW_H
#define JAGGED_LOWERING_VIEW_H

#include "jagged/Lowering/Layout.h"

#include <memory>

namespace mlir::jagged {

/// A function whose copies share what it has captured. Each view captures the one before it, often
/// twice, so plain copies would double with every op.
template <typename Signature>
class Shared {
public:
  Shared(std::nullptr_t = nullptr) {}
  template <typename Function, typename = std::enable_if_t<!std::is_same_v<Function, Shared>>>
  Shared(Function function)
      : function(std::make_shared<std::function<Signature>>(std::move(function))) {}

  template <typename... Arguments>
  auto operator()(Arguments &&...arguments) const {
    return (*function)(std::forward<Arguments>(arguments)...);
  }

private:
  std::shared_ptr<const std::function<Signature>> function;
};

struct Node;
class Tables;

/// Gives the node at a position, which is in range if `present` holds. For an element, it holds.
using Descend = Shared<Node(Expr position, Expr present)>;

/// Items that lie one after another in memory.
struct Stored {
  /// Either all cells of a contiguous tensor as one axis, or a tensor whose last axis is meant.
  Value tensor;
  Exprs start;
  Expr itemCells;
};

/// The elements of consecutive items that are rectangles, as one list. A loop over it has no short
/// inner loops.
struct Cells {
  Shared<Value(Expr cell)> at;
  Expr itemCells;
  /// What must hold for it to be right, as sizes decide: that no operand is stretched.
  Values conditions = {};
};

/// Items whose every element is computed, by a few ops that suit lanes, from those at its place in
/// some stored items. A CPU writes them as it does a copy.
struct Mapped {
  using Combine = Shared<Value(ValueRange elements)>;

  /// With none, the items are full of one scalar.
  SmallVector<Stored, 2> sources;
  /// Reads the scalars that all of the items share, and gives what computes an element.
  Shared<Combine()> bind;
  size_t ops;
};

/// Consecutive items of a node.
struct Part {
  /// Whether `cells` are there, and right whatever the sizes are.
  bool hasCells() const { return cells && cells->conditions.empty(); }
  /// The stored items that it is a copy or a map of, if any.
  MutableArrayRef<Stored> getSources() {
    return stored ? *stored : mapped ? mapped->sources : MutableArrayRef<Stored>();
  }

  Expr length;
  Descend at;
  /// What else is known of them: where they are, or the scalar that they are full of.
  std::optional<Stored> stored = std::nullopt;
  Value fill = nullptr;
  /// Only for items that are computed, and have axes.
  std::optional<Cells> cells = std::nullopt;
  std::optional<Mapped> mapped = std::nullopt;
  /// If `at` goes on into the rows that are stored after this one: how far a prefetch may ask it.
  Expr reach = {};
};

/// What lies at one position: an element, or a list of nodes of the next rank.
struct Node {
  static Node of(Value element) { return {0, {}, {}, element}; }
  static Node of(unsigned rank, Part part) { return {rank, part.length, {std::move(part)}}; }

  unsigned rank;
  /// The sum of the parts. It is 0 for a node that is not present.
  Expr length;
  std::vector<Part> parts;
  Value element = nullptr;

  /// An element that is the slot of `id` in one table.
  struct Lookup {
    std::shared_ptr<const Tables> tables;
    Expr id;
  };
  std::optional<Lookup> lookup = std::nullopt;
};

struct View {
  unsigned getRank() const { return sizes.size(); }

  /// Null where rows may differ in length, which they cannot on axis 0.
  Exprs sizes;
  Type elementType;
  Shared<Node()> root;

  /// Whether neighbours may come from far apart.
  bool isScattered = false;
  /// Whether it checks that the rows of its operands agree, empty rows too.
  bool comparesRows = false;
  /// Whether a row is mostly followed by the one that is stored after it.
  bool followsStorage = false;
  /// The stored layout that has its rows, if there is one.
  std::shared_ptr<const Layout> layout = nullptr;
  /// Its values as a dense view that needs no rows: by `layout`, or else with no window.
  std::shared_ptr<const View> items = nullptr;
  /// A faster way to write its values or, if it is dense, all of it. It is given their number.
  std::function<Value(Expr)> writeValues = nullptr;
  /// If the row count is on the device: a bound that the host knows, and a way to load it.
  Expr mostRows = {};
  std::function<Expr()> loadRowCount = nullptr;
  /// Whether, with no fault, it may have fewer items than its sizes say, as under a capacity.
  bool hasSpareItems = false;
};

/// A dense view whose elements are a function of their position.
View viewFunction(LinalgEmitter &emit, ArrayRef<Expr> shape, Type elementType,
                  std::function<Value(ArrayRef<Expr>)> element);
/// `holdsRows` marks the values of a jagged tensor, of which a selection reads short runs.
View viewDense(LinalgEmitter &emit, Value tensor, bool holdsRows = false);
/// The rows of `layout` over the dense view `items`.
View viewJagged(LinalgEmitter &emit, const Layout &layout, const View &items);

/// `length` items that are full of `fill`, with `sizes` below them. A null size is 0.
Part makeFill(LinalgEmitter &emit, Expr length, Value fill, ArrayRef<Expr> sizes);

/// The node at `position`, which is in range if `present` holds. An absent element is zero.
Node descend(LinalgEmitter &emit, const Node &node, Expr position, Expr present);
/// The same for any position on an axis of `size`, which the node may fall short of.
Node descendWithin(LinalgEmitter &emit, const Node &node, Expr position, Expr size,
                   Value present = nullptr);
/// The same along several axes.
Node descendWithin(LinalgEmitter &emit, Node node, ArrayRef<Expr> position, ArrayRef<Expr> sizes);

/// `node` where `present` holds, and an absent one elsewhere.
Node restrict(const Node &node, Expr present);
/// The items in `range`, which lies within the node.
Node slice(LinalgEmitter &emit, const Node &node, Span range);
/// Those of any part whose items have axes, and `itemCells` elements each.
std::optional<Cells> findCells(LinalgEmitter &emit, const Part &part, Expr itemCells);
/// Makes one axis of the first axes of `node`, which have the sizes `shape`.
Node mergeAxes(LinalgEmitter &emit, const Node &node, ArrayRef<Expr> shape);
/// Notes a node of `shape` that has been gathered as a `Miss::Rows`, if it is stored.
void noteRow(LinalgEmitter &emit, const Node &node, ArrayRef<Expr> shape);
/// Asks for the offsets behind `row` of `rows`, if those of `view` are scattered.
void prefetchOffsets(LinalgEmitter &emit, const View &view, Expr row, Expr rows);
/// Appends a part, and leaves the length of the node to the caller.
void append(Node &node, Part part);

/// Replaces each item, which gives a node of `rank`.
using ItemRule = Shared<Node(const Node &item, Expr position, Expr present)>;
Node mapItems(LinalgEmitter &emit, const Node &node, unsigned rank, const ItemRule &rule);

/// Replaces each node that lists `axis`, or each element if that is the rank. `rule` is also told
/// the node's position, which on axis 0 is null. What is known of the values is forgotten.
View mapAxis(LinalgEmitter &emit, const View &view, unsigned axis, ArrayRef<Expr> sizes,
             const ItemRule &rule);

/// The same for an axis after the jagged ones, so that the layout and the items remain.
View mapInnerAxis(LinalgEmitter &emit, const View &view, unsigned axis, ArrayRef<Expr> sizes,
                  Type elementType, const ItemRule &rule);

/// The sum of the lengths of the nodes that lie `steps` axes below `node`.
Expr sumLengths(LinalgEmitter &emit, const Node &node, unsigned steps);
/// The length of the longest row of `axis`.
Expr emitMaxLength(LinalgEmitter &emit, const View &view, unsigned axis);

/// Visits every row down to `axis`, for the sake of its faults.
void validateRows(LinalgEmitter &emit, const View &view, unsigned axis);

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_VIEW_H
