// RUN: jagged-opt %s --split-input-file --verify-diagnostics=only-expected

func.func @contract_c1(%x: !jagged.tensor<?x[?]x8xf32>, %w: tensor<8x8xf16>) {
  // expected-error @below {{expected factors with one type of float}}
  jagged.contract %x, %w : (!jagged.tensor<?x[?]x8xf32>, tensor<8x8xf16>) -> !jagged.tensor<?x[?]x8xf32>
  return
}

// -----

func.func @contract_c2(%x: !jagged.tensor<?x[?]xf32>, %w: tensor<8x8xf32>) {
  // expected-error @below {{expected factors with the axes of a product}}
  jagged.contract %x, %w : (!jagged.tensor<?x[?]xf32>, tensor<8x8xf32>) -> !jagged.tensor<?x[?]x8xf32>
  return
}

// -----

func.func @contract_c3(%x: !jagged.tensor<?x[?]x8xf32>, %w: tensor<7x8xf32>) {
  // expected-error @below {{sizes fit, but they are '!jagged.tensor<?x[?]x8xf32>' and 'tensor<7x8xf32>' (C3)}}
  jagged.contract %x, %w : (!jagged.tensor<?x[?]x8xf32>, tensor<7x8xf32>) -> !jagged.tensor<?x[?]x8xf32>
  return
}

// -----

func.func @contract_map_c4(%x: !jagged.tensor<?x[?]x8xf32>, %w: tensor<8x8xf32>, %e: tensor<?x8xf32>) {
  // expected-error @below {{expected extras that broadcast}}
  jagged.contract_map %x, %w with %e : (!jagged.tensor<?x[?]x8xf32>, tensor<8x8xf32>, tensor<?x8xf32>) -> !jagged.tensor<?x[?]x8xf32> {
  ^bb0(%sum: f32, %extra: f32):
    jagged.yield %sum : f32
  }
  return
}

// -----

func.func @linear_c3(%x: !jagged.tensor<?x[?]x8xf32>, %w: tensor<8x8xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{expected a bias that fits}}
  jagged.linear %x, %w bias %b : (!jagged.tensor<?x[?]x8xf32>, tensor<8x8xf32>, tensor<3xf32>) -> !jagged.tensor<?x[?]x8xf32>
  return
}

// -----

func.func @attend_c1(%x: !jagged.tensor<?x[?]x4x8xf32>) {
  // expected-error @below {{expected a key for each of one or more queries}}
  jagged.attend queries(%x, %x) keys(%x) values(%x) : (!jagged.tensor<?x[?]x4x8xf32>, !jagged.tensor<?x[?]x4x8xf32>, !jagged.tensor<?x[?]x4x8xf32>, !jagged.tensor<?x[?]x4x8xf32>) -> !jagged.tensor<?x[?]x4x8xf32> score {
  ^bb0(%dot: f32):
    jagged.yield %dot : f32
  }
  return
}

// -----

func.func @attend_c2(%x: !jagged.tensor<?x[?]x4x8xf32>) {
  // expected-error @below {{expected a number for each item or head}}
  jagged.attend queries(%x) keys(%x) values(%x) key_terms(%x) : (!jagged.tensor<?x[?]x4x8xf32>, !jagged.tensor<?x[?]x4x8xf32>, !jagged.tensor<?x[?]x4x8xf32>, !jagged.tensor<?x[?]x4x8xf32>) -> !jagged.tensor<?x[?]x4x8xf32> score {
  ^bb0(%dot: f32):
    jagged.yield %dot : f32
  }
  return
}

// -----

func.func @attend_c3(%x: !jagged.tensor<?x[?]x4x8xf32>) {
  // expected-error @below {{expected a region that yields 'f32' (C3)}}
  jagged.attend queries(%x) keys(%x) values(%x) : (!jagged.tensor<?x[?]x4x8xf32>, !jagged.tensor<?x[?]x4x8xf32>, !jagged.tensor<?x[?]x4x8xf32>) -> !jagged.tensor<?x[?]x4x8xf32> score {
  ^bb0(%dot: f32):
    jagged.yield %dot, %dot : f32, f32
  }
  return
}

// -----

func.func @attend_c4(%x: !jagged.tensor<?x[?]x4x8xf32>, %v: !jagged.tensor<?x[?]x3x8xf32>) {
  // expected-error @below {{expected equal heads}}
  jagged.attend queries(%x) keys(%x) values(%v) : (!jagged.tensor<?x[?]x4x8xf32>, !jagged.tensor<?x[?]x4x8xf32>, !jagged.tensor<?x[?]x3x8xf32>) -> !jagged.tensor<?x[?]x4x8xf32> score {
  ^bb0(%dot: f32):
    jagged.yield %dot : f32
  }
  return
}

// -----

func.func @attention_c1(%x: !jagged.tensor<?x[?]x8xf32>) {
  // expected-error @below {{expected rows of [heads, channels]}}
  jagged.attention %x, %x, %x : (!jagged.tensor<?x[?]x8xf32>, !jagged.tensor<?x[?]x8xf32>, !jagged.tensor<?x[?]x8xf32>) -> !jagged.tensor<?x[?]x8xf32>
  return
}

// -----

func.func @hstu_attention_c4(%x: !jagged.tensor<?x[?]x4x8xf32>, %k: !jagged.tensor<?x[?]x3x8xf32>, %n: index) {
  // expected-error @below {{expected keys whose heads divide those of the queries}}
  jagged.hstu_attention %x, %k, %k max_length %n : (!jagged.tensor<?x[?]x4x8xf32>, !jagged.tensor<?x[?]x3x8xf32>, !jagged.tensor<?x[?]x3x8xf32>, index) -> !jagged.tensor<?x[?]x4x8xf32>
  return
}
