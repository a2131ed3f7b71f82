// Gives faults their text: the message of an assertion, and the place of the op in the source.

#include "Target/Common/DataLoops.h"
#include "Upstream/Upstream.h"
#include "jagged/Conversion/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDNOTEFAULTSPASS
#include "jagged/Conversion/Passes.h.inc"

namespace {

namespace abi = ::jagged::abi;

struct JaggedNoteFaults : impl::JaggedNoteFaultsPassBase<JaggedNoteFaults> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    IRRewriter rewriter(&getContext());
    SetVector<Attribute> notes;
    auto addNote = [&](Emitter &emit, int64_t kind, std::string text) {
      if (auto place = emit.loc->findInstanceOf<FileLineColLoc>(); place && locations)
        text += llvm::formatv(" (at {0}:{1}:{2})", place.getFilename().getValue(), place.getLine(),
                              place.getColumn());
      llvm::replace(text, '\0', ' ');
      notes.insert(rewriter.getStringAttr(text));
      return emit.index(kind | abi::hashNote(text));
    };
    for (Operation *loop : findDataLoops(module))
      if (auto op = dyn_cast<linalg::LinalgOp>(loop); op && op.hasPureBufferSemantics())
        assertSizesAgree(rewriter, op);
    bool hasAssertions = false;
    module.walk([&](Operation *op) {
      rewriter.setInsertionPoint(op);
      Emitter emit(rewriter, op->getLoc());
      if (APInt kind; locations && isFaultReport(op) &&
                      matchPattern(op->getOperand(0), m_ConstantInt(&kind)) &&
                      kind != static_cast<int64_t>(Fault::Size))
        op->setOperand(0, addNote(emit, kind.getSExtValue(), ""));
      if (auto check = dyn_cast<cf::AssertOp>(op)) {
        emit.ifThen(~emit(check.getArg()), [&] {
          emit.create<func::CallOp>(
              abi::kAbandon, TypeRange(),
              addNote(emit, static_cast<int64_t>(Fault::Assertion), ": " + check.getMsg().str()));
        });
        hasAssertions = true;
        check.erase();
      }
    });
    rewriter.setInsertionPointToEnd(module.getBody());
    if (hasAssertions)
      func::FuncOp::create(rewriter, module.getLoc(), abi::kAbandon,
                           rewriter.getFunctionType(rewriter.getIndexType(), {}))
          .setPrivate();
    notes.remove(rewriter.getStringAttr(""));
    if (!notes.empty())
      module->setAttr(kNotesAttrName, rewriter.getArrayAttr(notes.getArrayRef()));
  }
};

} // namespace
} // namespace mlir::jagged
