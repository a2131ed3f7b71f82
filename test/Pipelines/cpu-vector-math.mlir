// RUN: jagged-opt %s --jagged-portable-math | FileCheck %s

// CHECK-LABEL: @quotients(
//       CHECK: arith.divf {{.+}} : f64
//       CHECK: arith.divf {{.+}} : f32
//       CHECK: arith.divsi {{.+}} : i64
func.func @quotients(%a: i32, %b: i32, %c: i8, %d: i8, %e: i64, %f: i64) -> (i32, i8, i64) {
  %0 = arith.divsi %a, %b : i32
  %1 = arith.remui %c, %d : i8
  %2 = arith.divsi %e, %f : i64
  return %0, %1, %2 : i32, i8, i64
}

// Only the f64 is left to the C library.
// CHECK-LABEL: @sines(
//   CHECK-NOT: math.sin {{.+}} : f32
//       CHECK: math.roundeven
//       CHECK: math.sin {{.+}} : f64
//   CHECK-NOT: arith.remf
func.func @sines(%a: f32, %b: f64) -> (f32, f64) {
  %0 = math.sin %a : f32
  %1 = math.sin %b : f64
  %2 = arith.remf %1, %b : f64
  return %0, %2 : f32, f64
}
