// RUN: jagged-opt %s --split-input-file --verify-diagnostics=only-expected

func.func @combine_c1(%x: !jagged.tensor<?x[?]xcomplex<f32>>, %z: f32) {
  // expected-error @below {{expected inputs with the same axes, of integers or floats}}
  jagged.combine %x from %z : (!jagged.tensor<?x[?]xcomplex<f32>>, f32) -> tensor<?xf32> {
  ^bb0(%a: f32, %b: f32):
    jagged.yield %a : f32
  }
  return
}

// -----

func.func @combine_c2(%x: !jagged.tensor<?x[?]xf32>, %z: i32) {
  // expected-error @below {{expected identities of the types 'f32' (C2)}}
  jagged.combine %x from %z : (!jagged.tensor<?x[?]xf32>, i32) -> tensor<?xf32> {
  ^bb0(%a: f32, %b: f32):
    jagged.yield %a : f32
  }
  return
}

// -----

func.func @scan_c2(%x: !jagged.tensor<?x[?]xf32>, %z: f32) {
  // expected-error @below {{expected a region that takes 'f32', 'f32' (C2)}}
  jagged.scan %x from %z : (!jagged.tensor<?x[?]xf32>, f32) -> !jagged.tensor<?x[?]xf32> {
  ^bb0(%a: i32, %b: i32):
    jagged.yield %a : i32
  }
  return
}

// -----

func.func @scan_c3(%x: !jagged.tensor<?x[?]xf32>, %z: f32) {
  // expected-error @below {{(C3)}}
  jagged.scan %x from %z axis 0 : (!jagged.tensor<?x[?]xf32>, f32) -> !jagged.tensor<?x[?]xf32> {
  ^bb0(%a: f32, %b: f32):
    jagged.yield %a : f32
  }
  return
}

// -----

func.func @row_map_c2(%x: !jagged.tensor<?x[?]xf32>) {
  // expected-error @below {{expected a region that yields one element for the whole row (C2)}}
  jagged.row_map %x axis 1 reduces : (!jagged.tensor<?x[?]xf32>) -> tensor<?xf32> {
  ^bb0(%a: f32, %n: index):
    jagged.yield %a : f32
  }
  return
}

// -----

func.func @row_map_c4(%x: !jagged.tensor<?x[?]xf32>) {
  // expected-error @below {{expected the last jagged axis or a later one (C4)}}
  jagged.row_map %x axis 0 : (!jagged.tensor<?x[?]xf32>) -> !jagged.tensor<?x[?]xf32> {
  ^bb0(%a: f32, %n: index):
    jagged.yield %a : f32
  }
  return
}

// -----

func.func @aggregate_c1(%x: !jagged.tensor<?x[?]xi64>) {
  // expected-error @below {{cannot take the var of 'i64' (C1)}}
  jagged.aggregate var %x : (!jagged.tensor<?x[?]xi64>) -> tensor<?xi64>
  return
}

// -----

func.func @aggregate_c2(%x: !jagged.tensor<?x[?]xf32>) {
  // expected-error @below {{expected no weights for prod (C2)}}
  jagged.aggregate prod %x weights %x : (!jagged.tensor<?x[?]xf32>, !jagged.tensor<?x[?]xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @aggregate_c3(%x: !jagged.tensor<?x[?]x8xf32>) {
  // expected-error @below {{expected one axis for argmax, which no jagged axis follows (C3)}}
  jagged.aggregate argmax %x axes [1, 2] : (!jagged.tensor<?x[?]x8xf32>) -> tensor<?xi64>
  return
}

// -----

func.func @aggregate_c4(%x: !jagged.tensor<?x[?]xf32>, %z: f32) {
  // expected-error @below {{expected no initial value for mean (C4)}}
  jagged.aggregate mean %x initial %z : (!jagged.tensor<?x[?]xf32>, f32) -> tensor<?xf32>
  return
}

// -----

func.func @softmax_c1(%x: !jagged.tensor<?x[?]xi64>) {
  // expected-error @below {{expected floats of 16 to 64 bits, but got 'i64' (C1)}}
  jagged.softmax %x : (!jagged.tensor<?x[?]xi64>) -> !jagged.tensor<?x[?]xi64>
  return
}

// -----

func.func @softmax_c2(%x: tensor<?xf32>) {
  // expected-error @below {{(C2)}}
  jagged.softmax %x : (tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @cumsum_c1(%x: !jagged.tensor<?x[?]xcomplex<f32>>) {
  // expected-error @below {{expected integers or floats, but got 'complex<f32>' (C1)}}
  jagged.cumsum %x : (!jagged.tensor<?x[?]xcomplex<f32>>) -> !jagged.tensor<?x[?]xcomplex<f32>>
  return
}

// -----

func.func @activate_c1(%x: !jagged.tensor<?x[?]xi64>) {
  // expected-error @below {{expected floats of 16 to 64 bits, but got 'i64' (C1)}}
  jagged.activate relu %x : (!jagged.tensor<?x[?]xi64>) -> !jagged.tensor<?x[?]xi64>
  return
}

// -----

func.func @normalize_c2(%x: !jagged.tensor<?x[?]x8xf32>, %e: f32, %w: tensor<3xf32>) {
  // expected-error @below {{expected 8 weights or biases, but there are 3 (C2)}}
  jagged.normalize %x epsilon %e weight %w : (!jagged.tensor<?x[?]x8xf32>, f32, tensor<3xf32>) -> !jagged.tensor<?x[?]x8xf32>
  return
}

// -----

func.func @hash_bytes_c1(%x: !jagged.tensor<?x[?]xi64>) {
  // expected-error @below {{expected rows of bytes}}
  jagged.hash_bytes %x : (!jagged.tensor<?x[?]xi64>) -> tensor<?xi64>
  return
}

// -----

func.func @sort_c1(%x: !jagged.tensor<?x[?]x8xf32>) {
  // expected-error @below {{expected rows of single numbers, but axis 2 is an inner axis (C1)}}
  jagged.sort %x : (!jagged.tensor<?x[?]x8xf32>) -> !jagged.tensor<?x[?]x8xf32>
  return
}

// -----

func.func @unique_c1(%x: !jagged.tensor<?x[?]xcomplex<f32>>) {
  // expected-error @below {{expected integers, or floats of 16 to 64 bits, but got 'complex<f32>' (C1)}}
  jagged.unique %x : (!jagged.tensor<?x[?]xcomplex<f32>>) -> !jagged.tensor<?x[?]xcomplex<f32>>
  return
}

// -----

func.func @bucketize_c1(%x: !jagged.tensor<?x[?]xi64>, %b: tensor<?xf32>) {
  // expected-error @below {{expected integers or floats of one type, but they are 'i64' and 'f32' (C1)}}
  jagged.bucketize %x by %b : (!jagged.tensor<?x[?]xi64>, tensor<?xf32>) -> !jagged.tensor<?x[?]xi64>
  return
}

// -----

func.func @unique_ids_c1(%x: !jagged.tensor<?x[?]xf32>) {
  // expected-error @below {{expected integers, but the ids are 'f32' (C1)}}
  jagged.unique_ids %x : (!jagged.tensor<?x[?]xf32>) -> (tensor<?xf32>, !jagged.tensor<?x[?]xi64>)
  return
}

// -----

func.func @group_by_c1(%x: tensor<f32>, %ids: tensor<?xi64>, %n: index) {
  // expected-error @below {{but they have 0 (C1)}}
  jagged.group_by %x by %ids rows %n : (tensor<f32>, tensor<?xi64>, index) -> !jagged.tensor<?x[?]xf32>
  return
}

// -----

func.func @reshape_c1(%x: !jagged.tensor<?x[?]x8xf32>) {
  // expected-error @below {{fits items of 'tensor<8xf32>', but it is [3, -1] (C1)}}
  jagged.reshape %x [3, -1] : (!jagged.tensor<?x[?]x8xf32>) -> !jagged.tensor<?x[?]x8xf32>
  return
}

// -----

func.func @repeat_c1(%d: tensor<f32>, %x: !jagged.tensor<?x[?]xf32>) {
  // expected-error @below {{(C1)}}
  jagged.repeat %d like %x : (tensor<f32>, !jagged.tensor<?x[?]xf32>) -> !jagged.tensor<?x[?]xf32>
  return
}
