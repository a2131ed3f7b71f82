// RUN: jagged-opt %s --jagged-to-llvm=cpu=x86-64-v3 --split-input-file | FileCheck %s

// Beside the loop in whole vectors, there is one for runs of up to 16 bytes.
// CHECK-LABEL: @channels(
//       CHECK: llvm.select {{.+}} vector<4xi1>, vector<4xi32>
//       CHECK: llvm.select {{.+}} vector<8xi1>, vector<8xi32>
func.func @channels(%a: tensor<?x?xf32>, %n: index) -> tensor<?x?xf32> {
  %p = jagged.pad %a low [0, 0] high [0, %n] : (tensor<?x?xf32>, index) -> tensor<?x?xf32>
  return %p : tensor<?x?xf32>
}

// -----

// Small rows are gathered in batches, by a loop for each size that only loads and stores.
// CHECK-LABEL: @gather(
//       CHECK: llvm.func {{.*}}@jagged_gather_4(
//       CHECK: llvm.load {{.+}} -> vector<4xi8>
//       CHECK: llvm.load {{.+}} -> vector<32xi8>
//       CHECK: llvm.call @jagged_gather_4(
func.func @gather(%a: tensor<?x?xf32>, %rows: tensor<?xi64>) -> tensor<?x?xf32> {
  %g = jagged.getitem %a[%rows] : (tensor<?x?xf32>, tensor<?xi64>) -> tensor<?x?xf32>
  return %g : tensor<?x?xf32>
}

// -----

// Rows of varying length are visited by the set bits of a word, which passes over the empty ones.
// Their lengths are summed in vectors.
// CHECK-LABEL: @rows(
//       CHECK: llvm.shufflevector {{.+}} : vector<8xi64>
//       CHECK: llvm.bitcast {{.+}} : vector<64xi1> to i64
//       CHECK: "llvm.intr.cttz"
func.func @rows(%x: !jagged.tensor<?x[?]xf32>) -> !jagged.tensor<?x[0 to 3]xf32> {
  %y = jagged.getitem %x[:, :3] : (!jagged.tensor<?x[?]xf32>) -> !jagged.tensor<?x[0 to 3]xf32>
  return %y : !jagged.tensor<?x[0 to 3]xf32>
}

// -----

// Rectangles side by side are runs that step evenly, and so get the loop for tiny ones too.
// CHECK-LABEL: @side_by_side(
//       CHECK: llvm.load {{.+}} -> vector<4xi32>
func.func @side_by_side(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c = jagged.concat %a, %b axis 1 : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  return %c : tensor<?x?xf32>
}
