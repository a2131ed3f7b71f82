// The primitives of a function as JSON, for a framework that writes them in ops of its own.
//
// A block has "arguments" and "ops". An op has its "name", "operands", "results", "attributes" and
// "regions". A value is a number, and where it is defined, a number and a type.

#include "Frontend.h"

#include "jagged-c/Ops.h"
#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace mlir::jagged;
namespace json = llvm::json;

namespace {

json::Value listSize(int64_t size) {
  return ShapedType::isStatic(size) ? json::Value(size) : nullptr;
}

json::Value listType(Type type) {
  json::Value shape = nullptr;
  json::Array levels;
  Type element = type;
  if (auto dense = dyn_cast<RankedTensorType>(type)) {
    shape = json::Array(llvm::map_range(dense.getShape(), listSize));
    element = dense.getElementType();
  } else if (auto rows = dyn_cast<JaggedTensorType>(type)) {
    shape = json::Array(llvm::map_range(rows.getValuesType().getShape(), listSize));
    element = rows.getElementType();
  }
  if (LayoutType layout = getLayoutType(type))
    for (RowLengths lengths : layout.getLevels())
      levels.push_back(json::Array{lengths.min, lengths.max, lengths.uniform});
  return json::Array{llvm::formatv("{0}", element).str(), std::move(shape), std::move(levels)};
}

/// JSON has no infinity, so a float is its hexadecimal text.
json::Value listAttribute(Attribute attribute) {
  auto listAll = [](auto items) { return json::Array(llvm::map_range(items, listAttribute)); };
  return llvm::TypeSwitch<Attribute, json::Value>(attribute)
      .Case([](UnitAttr) { return true; })
      .Case([](BoolAttr flag) { return flag.getValue(); })
      .Case([](IntegerAttr number) { return number.getValue().sextOrTrunc(64).getSExtValue(); })
      .Case([](FloatAttr number) {
        return llvm::formatv("{0}", llvm::format("%a", number.getValueAsDouble())).str();
      })
      .Case([](StringAttr text) { return text.str(); })
      .Case([&](ArrayAttr items) { return listAll(items); })
      .Case([&](DenseElementsAttr items) {
        return items.isSplat() ? json::Array{listAttribute(items.getSplatValue<Attribute>())}
                               : listAll(items.getValues<Attribute>());
      })
      .Case<DenseI32ArrayAttr, DenseI64ArrayAttr>(
          [](auto sizes) { return json::Array(llvm::map_range(sizes.asArrayRef(), listSize)); })
      .Case([](SortedTableAttr) { return json::Array{"sorted"}; })
      .Case([](IndexedTableAttr) { return json::Array{"indexed"}; })
      .Case([](StatelessTableAttr table) {
        return json::Array{"stateless", table.getSize(), table.getFirstSlot()};
      })
      .Case([](HashedTableAttr table) {
        return json::Array{"hashed",
                           table.getBuckets(),
                           table.getMaxProbe(),
                           table.getIdRange(),
                           table.getReserved(),
                           table.getFallback(),
                           table.getFirstBucket(),
                           table.getTotalBuckets()};
      })
      .Default([](Attribute) { return nullptr; });
}

class Lister {
public:
  json::Value listBlock(Block &block) {
    json::Array arguments = define(block.getArguments()), ops;
    for (Operation &op : block)
      ops.push_back(listOp(op));
    return json::Object{{"arguments", std::move(arguments)}, {"ops", std::move(ops)}};
  }

private:
  json::Array define(ValueRange values) {
    json::Array defined;
    for (Value value : values) {
      numbers.try_emplace(value, numbers.size());
      defined.push_back(json::Array{numbers.at(value), listType(value.getType())});
    }
    return defined;
  }

  /// A constant, or a list of one value.
  json::Value listPart(OpFoldResult part) {
    if (auto value = dyn_cast_if_present<Value>(part))
      return json::Array{numbers.at(value)};
    return part ? listAttribute(cast<Attribute>(part)) : nullptr;
  }

  void addIndexing(const Indexing &indexing, json::Object &attributes) {
    constexpr std::array kKinds = {"position", "slice",        "new",        "array",
                                   "mask",     "jagged_array", "jagged_mask"};
    json::Array items;
    for (const IndexItem &item : indexing.items)
      items.push_back(json::Array{kKinds[item.kind], listPart(item.value), listPart(item.start),
                                  listPart(item.stop), listPart(item.step)});
    attributes["items"] = std::move(items);
    attributes["arrays_come_first"] = indexing.broadcastItem == 0;
    attributes["is_view"] = indexing.isView();
    attributes["is_mask_bounded"] = indexing.isMaskBounded();
  }

  json::Value listOp(Operation &op) {
    json::Object attributes;
    for (NamedAttribute attribute : op.getAttrDictionary())
      attributes[attribute.getName().str()] = listAttribute(attribute.getValue());
    if (auto selection = dyn_cast<GetItemOp>(op))
      addIndexing(selection.getIndexing(), attributes);
    json::Array operands, regions;
    for (Value operand : op.getOperands())
      operands.push_back(numbers.at(operand));
    for (Region &region : op.getRegions())
      regions.push_back(region.hasOneBlock() ? listBlock(region.front()) : nullptr);
    return json::Object{{"name", op.getName().getStringRef().str()},
                        {"operands", std::move(operands)},
                        {"results", define(op.getResults())},
                        {"attributes", std::move(attributes)},
                        {"regions", std::move(regions)}};
  }

  DenseMap<Value, int64_t> numbers;
};

json::Value listFunction(func::FuncOp function) {
  decomposeComposites(function);
  // A cast to bits and back only stops a gradient, and ONNX export has no such cast.
  function.walk([](arith::BitcastOp back) {
    auto there = back.getIn().getDefiningOp<arith::BitcastOp>();
    if (there && there.getIn().getType() == back.getType())
      back.replaceAllUsesWith(there.getIn());
  });
  return Lister().listBlock(function.front());
}

} // namespace

JaggedStatus jaggedListOps(const char *source, JaggedTextCallback print, void *self) {
  return describeFunction(source, print, self, listFunction);
}
