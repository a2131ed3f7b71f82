// DEFINE: %{assemble} = mlir-translate --mlir-to-llvmir | llc -O2

// RUN: jagged-opt %s --jagged-to-llvm=cpu=x86-64 -o %t
// RUN: FileCheck %s --check-prefixes=CHECK,SSE < %t
// RUN: not grep -E 'vector<(8|16)xi32>|llvm.intr.masked' %t
// RUN: cat %t | %{assemble} -mcpu=x86-64 | FileCheck %s --check-prefix=XMM

// RUN: jagged-opt %s --jagged-to-llvm=cpu=x86-64-v3 -o %t
// RUN: FileCheck %s --check-prefixes=CHECK,AVX2 < %t
// RUN: not grep -F 'vector<16xi32>' %t
// RUN: cat %t | %{assemble} -mcpu=x86-64-v3 | FileCheck %s --check-prefix=YMM

// RUN: jagged-opt %s --jagged-to-llvm=cpu=x86-64-v4 -o %t
// RUN: FileCheck %s --check-prefixes=CHECK,AVX512 < %t
// RUN: cat %t | %{assemble} -mcpu=x86-64-v4 | FileCheck %s --check-prefix=ZMM

// RUN: jagged-opt %s --jagged-to-llvm="cpu=x86-64 vector-bytes=64" \
// RUN:   | FileCheck %s --check-prefix=AVX512

// AMD's own prefetcher keeps up with a copy, unless its loads are masked.
// RUN: jagged-opt %s --jagged-to-llvm=cpu=znver3 -o %t
// RUN: FileCheck %s --check-prefix=AVX2 < %t
// RUN: not grep -F llvm.intr.prefetch %t
// RUN: jagged-opt %s --jagged-to-llvm=cpu=znver4 | FileCheck %s --check-prefixes=CHECK,AVX512

//  CHECK-DAG: llvm.call @jaggedRuntimeParallelFor(
//  CHECK-DAG: "llvm.intr.prefetch"
//    SSE-DAG: llvm.store {{.+}} : vector<4xi32>
//   AVX2-DAG: llvm.store {{.+}} : vector<8xi32>
// AVX512-DAG: llvm.store {{.+}} : vector<16xi32>

// XMM: mov{{.+}} %xmm{{[0-9]+}}, {{.*}}(%
// YMM: vmov{{.+}} %ymm{{[0-9]+}}, {{.*}}(%
// ZMM: vmov{{.+}} %zmm{{[0-9]+}}, {{.*}}(%
func.func @padded(%x: !jagged.tensor<?x[?]xf32>, %width: index) -> tensor<?x?xf32> {
  %d = jagged.to_dense %x sizes [1 = %width] : (!jagged.tensor<?x[?]xf32>, index) -> tensor<?x?xf32>
  return %d : tensor<?x?xf32>
}
