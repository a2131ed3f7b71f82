// Negative numbers are not options, and the two spellings keep their order.
// RUN: jagged-run %s -7 --input=0x1F 1 -inf --input '(1, -0.0)' | %{expect} SCALARS
// RUN: jagged-opt %s --emit-bytecode | jagged-run - -7 31 true -inf '(1,-0.0)' | %{expect} SCALARS
// SCALARS:      i8 = -7
// SCALARS-NEXT: index = 31
// SCALARS-NEXT: i1 = true
// SCALARS-NEXT: f64 = -inf
// SCALARS-NEXT: complex<f32> = (1.0,-0.0)
func.func @main(%a: i8, %b: index, %c: i1, %d: f64, %e: complex<f32>)
    -> (i8, index, i1, f64, complex<f32>) {
  return %a, %b, %c, %d, %e : i8, index, i1, f64, complex<f32>
}

// RUN: jagged-run %s --function floats '[0.1,-0.0,0x7FC00001,16777215,0x3F800000]' '[]' \
// RUN:   | %{expect} FLOATS
// FLOATS:      tensor<5xf32> = [0.1, -0.0, 0x7FC00001, 16777215.0, 1.0]
// FLOATS-NEXT: tensor<0x3x0xf16> = []
func.func @floats(%a: tensor<?xf32>, %b: tensor<?x3x?xf16>) -> (tensor<?xf32>, tensor<?x3x?xf16>) {
  return %a, %b : tensor<?xf32>, tensor<?x3x?xf16>
}

// RUN: jagged-run %s --function rows '[[1,2],[],[3]]' '[0,1,3]' '[0,2,2,5]' | %{expect} ROWS
// RUN: jagged-run %s --function rows 'values=[9,1,2,3,9]' 'offsets=[1,3,3,4]' '[0,1,3]' \
// RUN:   '[0,2,2,5]' | %{expect} ROWS
// ROWS{LITERAL}: !jagged.tensor<3x[?]xi64> = [[1, 2], [], [3]]
// ROWS-NEXT: !jagged.layout<2x[?]x[?]> = [0, 1, 3] [0, 2, 2, 5]
!rows = !jagged.tensor<?x[?]xi64>
!layout = !jagged.layout<?x[?]x[?]>
func.func @rows(%x: !rows, %layout: !layout) -> (!rows, !layout) {
  return %x, %layout : !rows, !layout
}

// RUN: jagged-run %s --function keyed '[[1,2],[],[3],[4]]' 2 | %{expect} KEYED
// KEYED{LITERAL}: !jagged.tensor<4x[?]xi64> = [[3], [4], [1, 2], []]
// KEYED-NEXT: index = 2
!ab = !jagged.keyed<["a", "b"], !rows>
!ba = !jagged.keyed<["b", "a"], !rows>
func.func @keyed(%k: !ab) -> !ba {
  %p = jagged.keyed_permute %k [1, 0] : (!ab) -> !ba
  return %p : !ba
}
