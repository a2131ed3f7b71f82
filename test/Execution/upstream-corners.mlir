// Valid IR that upstream's own lowerings get wrong, or do not take.

!list = tensor<?xi32>

// RUN: %{run-everywhere} --function shift '[1,2,3,4]' -1 1 | %{expect} SHIFT
// SHIFT: tensor<4xi32> = [2, 3, 4, 0]
// SHIFT: tensor<4xi32> = [2, 3, 4, 3]
func.func @shift(%x: tensor<4xi32>, %low: index, %high: index) -> (tensor<4xi32>, !list) {
  %zeros = tensor.pad %x low[-1] high[1] {
  ^bb0(%at: index):
    %zero = arith.constant 0 : i32
    tensor.yield %zero : i32
  } : tensor<4xi32> to tensor<4xi32>
  %places = tensor.pad %x low[%low] high[%high] {
  ^bb0(%at: index):
    %place = arith.index_cast %at : index to i32
    tensor.yield %place : i32
  } : tensor<4xi32> to !list
  return %zeros, %places : tensor<4xi32>, !list
}

// RUN: %{run-everywhere} --function resources | %{expect} RESOURCES
// RESOURCES: tensor<f32> = 1.0
// RESOURCES: tensor<4xi1> = [true, false, true, true]
func.func @resources() -> (tensor<f32>, tensor<4xi1>) {
  %one = arith.constant dense_resource<one> : tensor<f32>
  %marks = arith.constant dense_resource<marks> : tensor<4xi1>
  return %one, %marks : tensor<f32>, tensor<4xi1>
}

// RUN: %{run-everywhere} --function math_on_the_host '[2,4]' 4 | %{expect} SCALED
// SCALED: tensor<2xf32> = [1.0, 2.0]
func.func @math_on_the_host(%x: tensor<2xf32>, %width: f32) -> tensor<2xf32> {
  %root = math.sqrt %width : f32
  %roots = tensor.splat %root : tensor<2xf32>
  %scaled = arith.divf %x, %roots : tensor<2xf32>
  return %scaled : tensor<2xf32>
}

// RUN: %{run-everywhere} --function complex_functions '[(3,4),(0,0)]' | %{expect} COMPLEX
// COMPLEX: tensor<2xf32> = [20.0855{{.+}}, 1.0]
func.func @complex_functions(%z: tensor<2xcomplex<f32>>) -> tensor<2xf32> {
  %empty = tensor.empty() : tensor<2xf32>
  %sizes = linalg.map ins(%z : tensor<2xcomplex<f32>>) outs(%empty : tensor<2xf32>) (%own: complex<f32>, %old: f32) {
    %mirrored = complex.conj %own : complex<f32>
    %power = complex.exp %mirrored : complex<f32>
    %size = complex.abs %power : complex<f32>
    linalg.yield %size : f32
  }
  return %sizes : tensor<2xf32>
}

// RUN: %{fault-everywhere} --function sizes_disagree '[1,2,3]' '[1,2]' | FileCheck %s --check-prefix=SIZES
// SIZES: the operands differ in the size of loop 0
func.func @sizes_disagree(%a: !list, %b: !list) -> tensor<i32> {
  %zero = arith.constant dense<0> : tensor<i32>
  %product = linalg.dot ins(%a, %b : !list, !list) outs(%zero : tensor<i32>) -> tensor<i32>
  return %product : tensor<i32>
}

// RUN: %{run-everywhere} --function negative_zeros '[-0.0,-0.0]' | %{expect} ZEROS
// ZEROS: tensor<f32> = -0.0
func.func @negative_zeros(%a: tensor<?xf32>) -> tensor<f32> {
  %start = arith.constant dense<-0.0> : tensor<f32>
  %sum = linalg.reduce {arith.addf} ins(%a : tensor<?xf32>) outs(%start : tensor<f32>) dimensions = [0]
  return %sum : tensor<f32>
}

// In f32 the first two would be ties.
// RUN: %{run-everywhere} --function round_once '[1.0625000001,1.1874999999,1.0625,1e-300]' | %{expect} ONCE
// ONCE: tensor<4xf32> = [1.125, 1.125, 1.0, 0.0]
func.func @round_once(%a: tensor<?xf64>) -> tensor<?xf32> {
  %narrow = arith.truncf %a : tensor<?xf64> to tensor<?xf8E4M3FN>
  %wide = arith.extf %narrow : tensor<?xf8E4M3FN> to tensor<?xf32>
  return %wide : tensor<?xf32>
}

{-# dialect_resources: {builtin: {one: "0x040000000000803F", marks: "0x0100000001000101"}} #-}
