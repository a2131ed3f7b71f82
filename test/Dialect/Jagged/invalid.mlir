// Constraints on the data are tested in Execution/*-faults.mlir.

// RUN: jagged-opt %s --split-input-file --verify-diagnostics=only-expected

func.func @from_offsets_c1() {
  // expected-error @below {{expected 1 to 63 jagged axes, but there are 0 (C1)}}
  jagged.from_offsets : () -> !jagged.layout<?x[?]>
  return
}

// -----

func.func @from_offsets_c2(%a: tensor<?xi64>, %b: tensor<0xi64>) {
  // expected-error @below {{expected at least 1 offset for axis 2, but there are 0 (C2)}}
  jagged.from_offsets %a, %b : (tensor<?xi64>, tensor<0xi64>) -> !jagged.layout<?x[?]x[?]>
  return
}

// -----

func.func @from_lengths_c1() {
  // expected-error @below {{expected 1 to 63 jagged axes, but there are 0 (C1)}}
  jagged.from_lengths : () -> !jagged.layout<?x[?]>
  return
}

// -----

func.func @from_row_ids_c1(%a: tensor<?xi64>, %m: index, %n: index) {
  // expected-error @below {{expected 1 row counts, one for each list of ids, but there are 2 (C1)}}
  jagged.from_row_ids %a rows %m, %n : (tensor<?xi64>, index, index) -> !jagged.layout<?x[?]>
  return
}

// -----

func.func @pack_c1(%v: tensor<f32>, %l: !jagged.layout<?x[?]>) {
  // expected-error @below {{expected values of 1 to 63 axes, but they have 0 (C1)}}
  jagged.pack %v by %l : (tensor<f32>, !jagged.layout<?x[?]>) -> !jagged.tensor<?x[?]xf32>
  return
}

// -----

func.func @pack_c2(%v: tensor<7xf32>, %l: !jagged.layout<3x[2]>) {
  // expected-error @below {{expected 6 values, which the layout covers, but there are 7 (C2)}}
  jagged.pack %v by %l : (tensor<7xf32>, !jagged.layout<3x[2]>) -> !jagged.tensor<?x[2]xf32>
  return
}

// -----

func.func @offsets_c1(%l: !jagged.layout<?x[?]>) {
  // expected-error @below {{expected a jagged axis from 1 to 1, but it is 2 (C1)}}
  jagged.offsets %l axis 2 : (!jagged.layout<?x[?]>) -> tensor<?xi64>
  return
}

// -----

func.func @max_length_c1(%l: !jagged.layout<?x[?]>) {
  // expected-error @below {{expected a jagged axis from 1 to 1, but it is 0 (C1)}}
  jagged.max_length %l axis 0 : (!jagged.layout<?x[?]>) -> index
  return
}

// -----

func.func @assume_c1(%x: !jagged.tensor<?x[2]xf32>) {
  // expected-error @below {{expected a result type that only adds facts about the rows}}
  jagged.assume %x : !jagged.tensor<?x[2]xf32> to !jagged.tensor<?x[?]xf32>
  return
}

// -----

func.func @assume_c1_inner(%x: !jagged.tensor<?x[?]x?xf32>) {
  // expected-error @below {{expected a result type that only adds facts about the rows}}
  jagged.assume %x : !jagged.tensor<?x[?]x?xf32> to !jagged.tensor<?x[?]x4xf32>
  return
}

// -----

func.func @cast_c1(%x: !jagged.tensor<?x[?]xf32>) {
  // expected-error @below {{expected a result type that only forgets facts}}
  jagged.cast %x : !jagged.tensor<?x[?]xf32> to !jagged.tensor<?x[2]xf32>
  return
}

// -----

func.func @cast_c1_offset_type(%l: !jagged.layout<?x[?]>) {
  // expected-error @below {{expected a result type that only forgets facts}}
  jagged.cast %l : !jagged.layout<?x[?]> to !jagged.layout<?x[?], i32>
  return
}

// -----

func.func @to_dense_c1_rank(%x: !jagged.tensor<?x[?]x4xf32>) {
  // expected-error @below {{expected a result of rank 3, like the input, but it has rank 2 (C1)}}
  jagged.to_dense %x : (!jagged.tensor<?x[?]x4xf32>) -> tensor<?x?xf32>
  return
}

// -----

func.func @to_dense_c1_type(%x: !jagged.tensor<?x[?]xf32>) {
  // expected-error @below {{expected a result of element type 'f32', like the input, but it is 'f64' (C1)}}
  jagged.to_dense %x : (!jagged.tensor<?x[?]xf32>) -> tensor<?x?xf64>
  return
}

// -----

func.func @to_dense_c2_static(%x: !jagged.tensor<?x[?]xf32>, %n: index) {
  // expected-error @below {{expected no size operand for axis 1, which has the static size 5 (C2)}}
  jagged.to_dense %x sizes [1 = %n] : (!jagged.tensor<?x[?]xf32>, index) -> tensor<?x5xf32>
  return
}

// -----

func.func @to_dense_c2_order(%x: !jagged.tensor<?x[?]xf32>, %m: index, %n: index) {
  // expected-error @below {{expected sizes for ascending axes below the rank 2, but one is for axis 0 (C2)}}
  jagged.to_dense %x sizes [1 = %m, 0 = %n]
      : (!jagged.tensor<?x[?]xf32>, index, index) -> tensor<?x?xf32>
  return
}

// -----

func.func @to_dense_c2_range(%x: !jagged.tensor<?x[?]xf32>, %n: index) {
  // expected-error @below {{expected sizes for ascending axes below the rank 2, but one is for axis 2 (C2)}}
  jagged.to_dense %x sizes [2 = %n] : (!jagged.tensor<?x[?]xf32>, index) -> tensor<?x?xf32>
  return
}

// -----

func.func @to_dense_c2_count(%x: !jagged.tensor<?x[?]xf32>) {
  // expected-error @below {{expected 1 sizes, one for each named axis, but there are 0 (C2)}}
  "jagged.to_dense"(%x) <{operandSegmentSizes = array<i32: 1, 0, 0>, size_axes = array<i64: 1>}>
      : (!jagged.tensor<?x[?]xf32>) -> tensor<?x?xf32>
  return
}

// -----

func.func @to_dense_c3(%x: !jagged.tensor<?x[?]xf32>, %f: f64) {
  // expected-error @below {{expected a fill of type 'f32', like the input, but it is 'f64' (C3)}}
  jagged.to_dense %x fill %f : (!jagged.tensor<?x[?]xf32>, f64) -> tensor<?x?xf32>
  return
}

// -----

func.func @to_dense_c4_rank(%x: !jagged.tensor<?x[?]xf32>, %f: tensor<1xf32>) {
  // expected-error @below {{expected a fill of at most 0 axes, like the inner shape, but it has 1 (C4)}}
  jagged.to_dense %x fill %f : (!jagged.tensor<?x[?]xf32>, tensor<1xf32>) -> tensor<?x?xf32>
  return
}

// -----

func.func @to_dense_c4_size(%x: !jagged.tensor<?x[?]x4xf32>, %f: tensor<3xf32>) {
  // expected-error @below {{expected the fill to broadcast to size 4 on axis 2, but it has size 3 (C4)}}
  jagged.to_dense %x fill %f : (!jagged.tensor<?x[?]x4xf32>, tensor<3xf32>) -> tensor<?x?x4xf32>
  return
}

// -----

func.func @to_dense_c5(%x: !jagged.tensor<?x[?]x4xf32>, %f: tensor<4xf32>) {
  // expected-error @below {{expected a scalar fill to resize axis 2 from 4 to 5 (C5)}}
  jagged.to_dense %x fill %f : (!jagged.tensor<?x[?]x4xf32>, tensor<4xf32>) -> tensor<?x?x5xf32>
  return
}

// -----

func.func @from_dense_c1(%d: tensor<?xf32>, %l: !jagged.layout<?x[?]>) {
  // expected-error @below {{expected a dense tensor of 2 to 64 axes, but it has 1 (C1)}}
  jagged.from_dense %d by %l : (tensor<?xf32>, !jagged.layout<?x[?]>) -> !jagged.tensor<?x[?]xf32>
  return
}

// -----

func.func @from_dense_c2(%d: tensor<2x?xf32>, %l: !jagged.layout<3x[?]>) {
  // expected-error @below {{expected 3 dense rows, like the layout, but there are 2 (C2)}}
  jagged.from_dense %d by %l : (tensor<2x?xf32>, !jagged.layout<3x[?]>) -> !jagged.tensor<?x[?]xf32>
  return
}

// -----

func.func @pad_c1(%a: tensor<?x?xf32>) {
  // expected-error @below {{expected amounts for 2 axes, like the input, but there are 1 (C1)}}
  jagged.pad %a low [0, 1] high [1] : (tensor<?x?xf32>) -> tensor<?x?xf32>
  return
}

// -----

func.func @pad_c2(%a: tensor<2xi64>) {
  // expected-error @below {{on axis 0, but it has size 2 and amounts -4 and 1 (C2)}}
  jagged.pad %a low [-4] high [1] : (tensor<2xi64>) -> tensor<?xi64>
  return
}

// -----

func.func @pad_c2_overflow(%a: tensor<2xi64>) {
  // expected-error @below {{but it has size 2 and amounts 9223372036854775807 and 0 (C2)}}
  jagged.pad %a low [9223372036854775807] high [0] : (tensor<2xi64>) -> tensor<?xi64>
  return
}

// -----

func.func @pad_c3(%a: tensor<?xi64>, %f: i32) {
  // expected-error @below {{expected a fill of type 'i64', like the input, but it is 'i32' (C3)}}
  jagged.pad %a low [0] high [1] fill %f : (tensor<?xi64>, i32) -> tensor<?xi64>
  return
}

// -----

func.func @remap_c1(%x: tensor<?xf32>, %ids: tensor<?xi64>, %slots: tensor<?xi64>, %m: i64) {
  // expected-error @below {{expected ids that are integers of 2 to 64 bits, but they are 'f32' (C1)}}
  jagged.remap %x sorted(%ids, %slots) miss %m
      : (tensor<?xf32>, tensor<?xi64>, tensor<?xi64>, i64) -> tensor<?xi64>
  return
}

// -----

func.func @index_table_c2(%a: tensor<?xi64>, %m: i64) {
  // expected-error @below {{expected an index and its ids after `from`, but there are 1 operands (C2)}}
  jagged.index_table %a, %a miss %m seed %m from %a
      : (tensor<?xi64>, tensor<?xi64>, i64, i64, tensor<?xi64>) -> tensor<?xi64>
  return
}

// -----

func.func @remap_c2(%x: tensor<?xi64>, %ids: tensor<3xi64>, %slots: tensor<2xi64>, %m: i64) {
  // expected-error @below {{expected 3 slots, one for each sorted id, but there are 2 (C2)}}
  jagged.remap %x sorted(%ids, %slots) miss %m
      : (tensor<?xi64>, tensor<3xi64>, tensor<2xi64>, i64) -> tensor<?xi64>
  return
}

// -----

func.func @result_says_more_than_is_known(%a: tensor<?xi64>) {
  // expected-error @below {{inferred type(s) '!jagged.layout<?x[?]>' are incompatible}}
  jagged.from_offsets %a : (tensor<?xi64>) -> !jagged.layout<?x[1]>
  return
}

// -----

func.func @result_has_the_wrong_row_count(%a: tensor<4xi64>) {
  // expected-error @below {{inferred type(s) '!jagged.layout<3x[?]>' are incompatible}}
  jagged.from_offsets %a : (tensor<4xi64>) -> !jagged.layout<4x[?]>
  return
}
