// RUN: jagged-opt %s --split-input-file --verify-diagnostics=only-expected

func.func @scatter_c1(%u: tensor<?xf32>, %t: tensor<?xf32>) {
  // expected-error @below {{expected ids that are integers of 2 to 64 bits, but they are 'f32' (C1)}}
  jagged.scatter %u at %u into %t : (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32> {
  ^bb0(%sum: f32, %old: f32):
    jagged.yield %sum : f32
  }
  return
}

// -----

func.func @scatter_c2(%u: tensor<?x2xf32>, %ids: tensor<?xi64>, %s: tensor<?xf32>) {
  // expected-error @below {{expected one element for the whole row of 'tensor<?xf32>' (C2)}}
  jagged.scatter %u at %ids into %u, %s
      : (tensor<?x2xf32>, tensor<?xi64>, tensor<?x2xf32>, tensor<?xf32>)
      -> (tensor<?x2xf32>, tensor<?xf32>) {
  ^bb0(%sum: f32, %old: f32, %state: f32):
    jagged.yield %old, %sum : f32, f32
  }
  return
}

// -----

func.func @scatter_c3(%u: tensor<?x2xf32>, %ids: tensor<?xi64>, %t: tensor<?x3xf32>) {
  // expected-error @below {{expected an upstream with a row of 'tensor<?x3xf32>' for each of}}
  jagged.scatter %u at %ids into %t
      : (tensor<?x2xf32>, tensor<?xi64>, tensor<?x3xf32>) -> tensor<?x3xf32> {
  ^bb0(%sum: f32, %old: f32):
    jagged.yield %sum : f32
  }
  return
}

// -----

func.func @scatter_c4(%u: tensor<?xf32>, %ids: tensor<?xi64>, %t: tensor<f32>) {
  // expected-error @below {{expected a first table of at least 1 axis (C4)}}
  jagged.scatter %u at %ids into %t : (tensor<?xf32>, tensor<?xi64>, tensor<f32>) -> tensor<f32> {
  ^bb0(%sum: f32, %old: f32):
    jagged.yield %sum : f32
  }
  return
}

// -----

func.func @sparse_step_c2(%u: tensor<?xf32>, %ids: tensor<?xi64>, %rate: f64) {
  // expected-error @below {{expected 1 tables of state, of rank 1, and 3 settings (C2)}}
  jagged.sparse_step adagrad %u at %ids into %u with %rate, %rate
      : (tensor<?xf32>, tensor<?xi64>, tensor<?xf32>, f64, f64) -> tensor<?xf32>
  return
}

// -----

func.func @sparse_step_c4(%ids: tensor<?xi64>, %rate: f64) {
  // expected-error @below {{expected floats of 16 to 64 bits, but got 'i64' (C4)}}
  jagged.sparse_step sgd %ids at %ids into %ids with %rate, %rate
      : (tensor<?xi64>, tensor<?xi64>, tensor<?xi64>, f64, f64) -> tensor<?xi64>
  return
}

// -----

func.func @quantize_rows_c1(%x: tensor<?xf32>) {
  // expected-error @below {{expected a matrix of floats of 16 to 64 bits, but got 'tensor<?xf32>' (C1)}}
  jagged.quantize_rows %x bits 8 : (tensor<?xf32>) -> tensor<?xui8>
  return
}

// -----

func.func @quantize_rows_c2(%x: tensor<?x3xf32>) {
  // expected-error @below {{expected 8 bits, or 4 and an even width, but got 4 for 'tensor<?x3xf32>' (C2)}}
  jagged.quantize_rows %x bits 4 : (tensor<?x3xf32>) -> tensor<?x6xui8>
  return
}

// -----

func.func @dequantize_rows_c1(%x: tensor<?x9xf32>) {
  // expected-error @below {{expected bytes, but the elements are 'f32' (C1)}}
  jagged.dequantize_rows %x bits 8 : (tensor<?x9xf32>) -> tensor<?x1xf32>
  return
}

// -----

func.func @dequantize_rows_c2(%x: tensor<?x7xui8>) {
  // expected-error @below {{expected 8 or 4 bits, and rows of at least as many bytes, but got 8 for 'tensor<?x7xui8>' (C2)}}
  jagged.dequantize_rows %x bits 8 : (tensor<?x7xui8>) -> tensor<?x0xf32>
  return
}
