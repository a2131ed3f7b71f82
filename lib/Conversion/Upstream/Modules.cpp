// Makes a module whole: one list of symbols, with the data of its constants in it.

#include "Upstream.h"

#include "jagged/Conversion/Passes.h"

#include "mlir/IR/DialectResourceBlobManager.h"

namespace mlir::jagged {

LogicalResult flattenModules(ModuleOp module) {
  for (auto inner : llvm::make_early_inc_range(module.getOps<ModuleOp>())) {
    if (failed(flattenModules(inner)))
      return failure();
    if (inner.getSymName() && !SymbolTable::symbolKnownUseEmpty(inner, module))
      return emitError(inner.getLoc(), "a nested module is not supported if others refer to it");
    inner.removeSymNameAttr();
    SymbolTable outside(module), inside(inner);
    for (auto symbol : inner.getOps<SymbolOpInterface>()) {
      auto other = outside.lookup<SymbolOpInterface>(symbol.getNameAttr());
      if (other && other.isPublic() && symbol.isPublic())
        return emitError(symbol.getLoc()) << "two modules have a public @" << symbol.getName();
      if (other && failed(symbol.isPublic() || symbol.isDeclaration()
                              ? outside.renameToUnique(other, {&inside})
                              : inside.renameToUnique(symbol, {&outside})))
        return emitError(symbol.getLoc()) << "cannot tell this symbol from another of its name";
    }
    IRRewriter(inner).inlineBlockBefore(inner.getBody(), inner);
    inner.erase();
  }
  return success();
}

LogicalResult embedResources(ModuleOp module, bool all) {
  auto embed = [&](Operation *op) -> WalkResult {
    auto blob = dyn_cast_if_present<DenseResourceElementsAttr>(
        op->getAttr(op->hasAttr("value") ? "value" : "initial_value"));
    if (!blob)
      return success();
    ArrayRef<char> data = blob.getData();
    ShapedType type = blob.getType();
    Type element = type.getElementType();
    bool isBoolean = element.isInteger(1), isSplat = false;
    if (!all && !isBoolean && type.getNumElements() > 1 && element.isIntOrFloat())
      return success();
    if (isBoolean ? data.size() != static_cast<size_t>(type.getNumElements())
                  : !DenseElementsAttr::isValidRawBuffer(type, data, isSplat))
      return op->emitOpError("needs the data of ") << blob << ", which the IR lacks";
    op->setAttr(op->hasAttr("value") ? "value" : "initial_value",
                isBoolean ? DenseElementsAttr::get(type, SmallVector<bool>(data))
                          : DenseElementsAttr::getFromRawBuffer(type, data));
    return success();
  };
  return failure(module.walk(embed).wasInterrupted());
}

} // namespace mlir::jagged
