// DEFINE: %{load} = mlir-opt %s --load-dialect-plugin=%{plugin} --load-pass-plugin=%{plugin}

// RUN: not mlir-opt %s 2>&1 | FileCheck %s --check-prefix=STOCK
// STOCK: error: {{.*}}jagged

// RUN: mlir-opt %s --load-dialect-plugin=%{plugin} --canonicalize | FileCheck %s
// CHECK: jagged.max_length

// RUN: %{load} --pass-pipeline='builtin.module(convert-jagged-to-linalg)' \
// RUN:   | FileCheck %s --check-prefix=LINALG --implicit-check-not=jagged
// LINALG: linalg.generic

// RUN: %{load} --pass-pipeline='builtin.module(jagged-to-llvm)' | FileCheck %s --check-prefix=LLVM
// LLVM: llvm.call @jaggedRuntimeParallelFor

// RUN: %{load} --pass-pipeline='builtin.module(jagged-to-nvvm{chip=sm_90 format=isa})' \
// RUN:   | FileCheck %s --check-prefix=PTX
// PTX: gpu.binary {{.+}}.target sm_90
func.func @dense(%x: !jagged.tensor<?x[?]xf32>) -> tensor<?x?xf32> {
  %d = jagged.to_dense %x : (!jagged.tensor<?x[?]xf32>) -> tensor<?x?xf32>
  return %d : tensor<?x?xf32>
}
