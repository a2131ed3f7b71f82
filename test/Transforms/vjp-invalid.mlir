// A gradient that cannot be found is an error, and never a zero.

// RUN: jagged-opt %s --jagged-vjp --split-input-file --verify-diagnostics

func.func private @outside(f32) -> f32

func.func @main(%a: f32) -> f32 {
  // expected-error @below {{cannot differentiate 'func.call': it has no gradient rule}}
  %y = call @outside(%a) : (f32) -> f32
  return %y : f32
}

// -----

func.func @main(%a: f32, %cell: memref<f32>) -> f32 {
  // expected-error @below {{gradients do not pass through memory}}
  memref.store %a, %cell[] : memref<f32>
  %y = memref.load %cell[] : memref<f32>
  return %y : f32
}

// -----

func.func @main(%a: tensor<?xf32>, %least: tensor<f32>) -> tensor<f32> {
  // expected-error @below {{it has a reduction that is no sum}}
  %y = linalg.reduce {arith.maximumf} ins(%a : tensor<?xf32>) outs(%least : tensor<f32>) dimensions = [0]
  return %y : tensor<f32>
}

// -----

// expected-error @below {{@main has no argument of floats}}
func.func @main(%n: i32) -> f32 {
  %y = arith.sitofp %n : i32 to f32
  return %y : f32
}

// -----

// expected-error @below {{there already is a @main_vjp}}
func.func @main(%a: f32) -> f32 {
  return %a : f32
}

func.func private @main_vjp()

// -----

func.func @main(%a: tensor<4xf32>, %stride: index) -> tensor<2xf32> {
  // expected-error @below {{a stride may be 0}}
  %y = tensor.extract_slice %a[0] [2] [%stride] : tensor<4xf32> to tensor<2xf32>
  return %y : tensor<2xf32>
}
