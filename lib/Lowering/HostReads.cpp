#include "HostReads.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Remarks.h"

namespace mlir::jagged {

static constexpr StringLiteral kNoteAttrName = "jagged.host_read";

HostReads::HostReads(MLIRContext &context, const Target &target)
    : isWanted(target.tuning.avoidsHostReads && context.getRemarkEngine() != nullptr) {}

void HostReads::note(Operation *op, Operation *before) const {
  auto rule = dyn_cast<LoweringOpInterface>(op);
  if (!isWanted || !rule)
    return;
  auto text = StringAttr::get(op->getContext(), op->getName().stripDialect() +
                                                    " makes a GPU's host wait for " +
                                                    rule.explainHostRead());
  for (Operation *emitted = op->getPrevNode(); emitted != before; emitted = emitted->getPrevNode())
    if (isa<tensor::ExtractOp>(emitted))
      emitted->setAttr(kNoteAttrName, text);
}

void HostReads::remark(Operation *root) const {
  if (!isWanted)
    return;
  DenseSet<std::pair<Location, Attribute>> said;
  root->walk([&](tensor::ExtractOp read) {
    auto text = cast_if_present<StringAttr>(read->removeAttr(kNoteAttrName));
    if (text && said.insert({read.getLoc(), text}).second)
      remark::passed(read.getLoc(), remark::RemarkOpts::name("host-read").category("jagged"))
          << remark::add("{0}", text.getValue());
  });
}

} // namespace mlir::jagged
