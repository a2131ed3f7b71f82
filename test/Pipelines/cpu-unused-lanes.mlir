// Ops that a masked step must leave to the loop: these would trap in an unused lane, and x86 has no
// vector form of the last.

// RUN: jagged-run %s '[[3,7],[],[11]]' '[[1.5]]' --vector-bytes=64 | %{expect} CHECK
// CHECK{LITERAL}: = [[1, 6, 0], [0, 0, 0], [10, 0, 0]]
// CHECK{LITERAL}: = [[1, 6, 0], [0, 0, 0], [10, 0, 0]]
// CHECK{LITERAL}: = [[333, 142, 0], [0, 0, 0], [90, 0, 0]]
// CHECK{LITERAL}: = [[1.5, 0.0]]
!x = !jagged.tensor<?x[?]xi32>
!dense = tensor<?x3xi32>
!floats = !jagged.tensor<?x[?]xf32>
!halves = !jagged.tensor<?x[?]xf16>
func.func @main(%x: !x, %y: !floats) -> (!dense, !dense, !dense, tensor<?x2xf16>) {
  %thousand = arith.constant 1000 : i32
  %signed = jagged.map %thousand, %x : (i32, !x) -> !x {
  ^bb0(%a: i32, %b: i32):
    %c = arith.remsi %a, %b : i32
    jagged.yield %c : i32
  }
  %unsigned = jagged.map %thousand, %x : (i32, !x) -> !x {
  ^bb0(%a: i32, %b: i32):
    %c = arith.remui %a, %b : i32
    jagged.yield %c : i32
  }
  %floors = jagged.map %thousand, %x : (i32, !x) -> !x {
  ^bb0(%a: i32, %b: i32):
    %c = arith.floordivsi %a, %b : i32
    jagged.yield %c : i32
  }
  %halves = jagged.map %y : (!floats) -> !halves {
  ^bb0(%a: f32):
    %c = arith.truncf %a to_nearest_even : f32 to f16
    jagged.yield %c : f16
  }
  %0 = jagged.to_dense %signed : (!x) -> !dense
  %1 = jagged.to_dense %unsigned : (!x) -> !dense
  %2 = jagged.to_dense %floors : (!x) -> !dense
  %3 = jagged.to_dense %halves : (!halves) -> tensor<?x2xf16>
  return %0, %1, %2, %3 : !dense, !dense, !dense, tensor<?x2xf16>
}
