// RUN: jagged-opt %s --split-input-file --verify-diagnostics

// A dense operand may have the size 2^63-1, which no jagged type can take over.

func.func @regroup(%x: tensor<?xi8>, %n: tensor<9223372036854775807xi64>) {
  // expected-error @below {{expected a result with sizes of at most 2^63-2}}
  // expected-error @below {{failed to infer returned types}}
  "jagged.regroup"(%x, %n)
      : (tensor<?xi8>, tensor<9223372036854775807xi64>) -> !jagged.tensor<?x[?]xi8>
  return
}

// -----

func.func @from_lengths(%n: tensor<9223372036854775807xi64>) {
  // expected-error @below {{expected a result with sizes of at most 2^63-2}}
  // expected-error @below {{failed to infer returned types}}
  jagged.from_lengths %n : (tensor<9223372036854775807xi64>) -> !jagged.layout<?x[?]>
  return
}

// -----

func.func @pack(%v: tensor<?x9223372036854775807xi8>, %l: !jagged.layout<?x[?]>) {
  // expected-error @below {{expected a result with sizes of at most 2^63-2}}
  // expected-error @below {{failed to infer returned types}}
  "jagged.pack"(%v, %l)
      : (tensor<?x9223372036854775807xi8>, !jagged.layout<?x[?]>) -> !jagged.tensor<?x[?]x?xi8>
  return
}

// -----

func.func @from_dense(%v: tensor<?x?x9223372036854775807xi8>, %l: !jagged.layout<?x[?]>) {
  // expected-error @below {{expected a result with sizes of at most 2^63-2}}
  // expected-error @below {{failed to infer returned types}}
  "jagged.from_dense"(%v, %l)
      : (tensor<?x?x9223372036854775807xi8>, !jagged.layout<?x[?]>) -> !jagged.tensor<?x[?]x?xi8>
  return
}

// -----

// A composite refuses what its parts would.
func.func @normalize(%x: !jagged.tensor<?x[9223372036854775807]x8xf32>, %epsilon: f32) {
  // expected-error @below {{expected a result with sizes of at most 2^63-2}}
  // expected-error @below {{failed to infer returned types}}
  "jagged.normalize"(%x, %epsilon) <{operandSegmentSizes = array<i32: 1, 1, 0, 0>}>
      : (!jagged.tensor<?x[9223372036854775807]x8xf32>, f32) -> !jagged.tensor<?x[?]x8xf32>
  return
}

// -----

func.func @bias(%x: !jagged.tensor<?x[?]x2xf32>, %w: tensor<?x?xf32>, %b: tensor<9223372036854775807xf32>) {
  // expected-error @below {{expected a result with sizes of at most 2^63-2}}
  // expected-error @below {{failed to infer returned types}}
  "jagged.linear"(%x, %w, %b)
      : (!jagged.tensor<?x[?]x2xf32>, tensor<?x?xf32>, tensor<9223372036854775807xf32>) -> !jagged.tensor<?x[?]x?xf32>
  return
}
