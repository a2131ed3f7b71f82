// RUN: jagged-opt %s --jagged-legalize=for-gpu --split-input-file --verify-diagnostics

func.func @integers(%a: tensor<2xi32>) -> tensor<2xi32> {
  // expected-error @below {{needs floats}}
  %r = linalg.softmax dimension(0) ins(%a : tensor<2xi32>) outs(%a : tensor<2xi32>) -> tensor<2xi32>
  return %r : tensor<2xi32>
}

// -----

func.func @rounding(%x: f64) -> f32 {
  // expected-error @below {{can round only to_nearest_even}}
  %y = arith.truncf %x toward_zero : f64 to f32
  return %y : f32
}

// -----

func.func @scalable(%x: f32) {
  // expected-error @below {{has a scalable vector}}
  %v = vector.broadcast %x : f32 to vector<[4]xf32>
  return
}

// -----

func.func @stored_vectors(%v: vector<2xf32>) {
  // expected-error @below {{keeps vectors in memory}}
  %t = tensor.from_elements %v : tensor<1xvector<2xf32>>
  return
}

// -----

func.func @elided() {
  // expected-error @below {{which the IR lacks}}
  %t = arith.constant dense_resource<__elided__> : tensor<f32>
  return
}
