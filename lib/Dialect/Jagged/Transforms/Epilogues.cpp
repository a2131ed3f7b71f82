// Fuses the maps that follow a product into it.

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Dialect/Jagged/Transforms/Fusion.h"
#include "jagged/Support/ElementTypes.h"

namespace mlir::jagged {

template <typename Op>
static bool absorb(RewriterBase &rewriter, MapOp map, Op product) {
  Axes axes = Axes::of(product.getType());
  auto isProduct = [&](Value input) { return input == product.getResult(); };
  auto suits = [&](Value input) {
    return isProduct(input) || ContractMapOp::suitsProduct(input, axes);
  };
  if (!llvm::all_of(product->getUsers(), [&](Operation *user) { return user == map; }) ||
      product->getBlock() != map->getBlock() || !isa<FloatType>(getElementType(map)) ||
      !llvm::all_of(map.getInputs(), suits))
    return false;

  rewriter.setInsertionPoint(map);
  Emitter emit(rewriter, product.getLoc());
  Values extras = product->getOperands().drop_front(2);
  size_t earlier = extras.size();
  llvm::append_range(extras, llvm::make_filter_range(map.getInputs(), std::not_fn(isProduct)));
  Type factor = getElementType(product.getLhs());
  SmallVector<Type> elements = {product.getWidens() ? widen(factor) : factor};
  for (Value extra : extras)
    elements.push_back(dropSign(getElementType(extra)));
  axes.elementType = getElementType(map);
  auto fused = emit.create<ContractMapOp>(axes.getType(), product.getLhs(), product.getRhs(),
                                          product.getTransposeLhs(), product.getTransposeRhs(),
                                          product.getByRow(), product.getWidens(), extras);
  emitScalarRegion(emit, fused.getBody(), elements, [&](ValueRange own) {
    Value sum = product->getNumRegions() == 0
                    ? own[0]
                    : emit.cloneBody(product->getRegion(0), own.take_front(earlier + 1))[0];
    size_t next = earlier + 1;
    return emit.cloneBody(map.getBody(), llvm::map_to_vector(map.getInputs(), [&](Value input) {
                            return isProduct(input) ? sum : own[next++];
                          }));
  });
  remarkOn(map, "epilogue", "is fused into the product before it, a tile at a time");
  replaceWithRefined(rewriter, map, fused);
  rewriter.eraseOp(product);
  return true;
}

void fuseEpilogues(Operation *root) {
  IRRewriter rewriter(root->getContext());
  root->walk([&](MapOp map) {
    for (Value input : map.getInputs()) {
      auto plain = input.getDefiningOp<ContractOp>();
      auto mapped = input.getDefiningOp<ContractMapOp>();
      if (plain ? absorb(rewriter, map, plain) : mapped && absorb(rewriter, map, mapped))
        return;
    }
  });
}

} // namespace mlir::jagged
