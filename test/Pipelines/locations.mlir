// A fault names the op that found it, though that is fused into another.

// RUN: not jagged-run %s '[[0,9]]' '[1,2]' 2>&1 | FileCheck %s
// RUN: not jagged-run %s '[[0,9]]' '[1,2]' --target=cuda-sim 2>&1 | FileCheck %s

// RUN: jagged-compile %s --emit=ptx --chip=sm_90 --line-info -o %t.ptx
// RUN: FileCheck %s --check-prefix=PTX < %t.ptx
// PTX: .target sm_90
// RUN: jagged-compile %s --emit=llvm --line-info -o %t.ll
// RUN: FileCheck %s --check-prefix=LLVM < %t.ll
!ids = !jagged.tensor<?x[?]xi64>
!items = !jagged.tensor<?x[?]xf32>
func.func @main(%ids: !ids, %weights: tensor<?xf32>) -> tensor<?x4xf32> {
  // CHECK: id 9 is out of range for weights with 2 rows (at {{.*}}locations.mlir:[[@LINE+3]]:12)
  // PTX: .loc {{[0-9]+}} [[@LINE+2]] 12
  // LLVM: !DILocation(line: [[@LINE+1]], column: 12
  %items = jagged.embed %ids in %weights : (!ids, tensor<?xf32>) -> !items
  %d = jagged.to_dense %items : (!items) -> tensor<?x4xf32>
  return %d : tensor<?x4xf32>
}
