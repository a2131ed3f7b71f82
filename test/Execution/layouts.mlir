!layout = !jagged.layout<?x[?]>
!narrow = !jagged.layout<?x[?], i32>
!levels = !jagged.layout<?x[?]x[?]>

func.func @build(%offsets: tensor<?xui8>, %lengths: tensor<?xi32>, %ids: tensor<?xi16>, %n: index)
    -> (!layout, !narrow, !layout) {
  %a = jagged.from_offsets %offsets : (tensor<?xui8>) -> !layout
  %b = jagged.from_lengths %lengths : (tensor<?xi32>) -> !narrow
  %c = jagged.from_row_ids %ids rows %n : (tensor<?xi16>, index) -> !layout
  return %a, %b, %c : !layout, !narrow, !layout
}

// RUN: %{run-everywhere} --function build '[1,200]' '[2,0,1]' '[0,0,2]' 4 | %{expect} BUILD
// BUILD: !jagged.layout<1x[?]> = [1, 200]
// BUILD: !jagged.layout<3x[?], i32> = [0, 2, 2, 3]
// BUILD: !jagged.layout<4x[?]> = [0, 2, 2, 3, 3]

// RUN: %{run-everywhere} --function build '[0]' '[]' '[]' 0 | %{expect} NO-ROWS
// NO-ROWS: !jagged.layout<0x[?]> = [0]
// NO-ROWS: !jagged.layout<0x[?], i32> = [0]
// NO-ROWS: !jagged.layout<0x[?]> = [0]

// RUN: %{run-everywhere} --function nested '[1,1]' '[0,1]' 2 | %{expect} NESTED
// NESTED: !jagged.layout<2x[?]x[?]> = [0, 1, 2] [0, 0, 1]
// NESTED: !jagged.layout<2x[?]x[?]> = [0, 0, 2] [0, 1, 2]
func.func @nested(%a: tensor<2xi32>, %b: tensor<2xi64>, %n: index) -> (!levels, !levels) {
  %lengths = jagged.from_lengths %a, %b : (tensor<2xi32>, tensor<2xi64>) -> !levels
  %ids = jagged.from_row_ids %a, %b rows %n, %n
      : (tensor<2xi32>, tensor<2xi64>, index, index) -> !levels
  return %lengths, %ids : !levels, !levels
}

// Only what the window reaches counts.
// RUN: %{run-everywhere} --function describe 'values=[1,2,3,4,5,6,7,8]' '[1,3,3]' '[0,4,5,7,8]' \
// RUN:   | %{expect} DESCRIBE
// DESCRIBE:      index = 2
// DESCRIBE-NEXT: tensor<2xi64> = [2, 0]
// DESCRIBE-NEXT: index = 2
// DESCRIBE-NEXT: tensor<5xi64> = [0, 4, 5, 7, 8]
// DESCRIBE-NEXT: tensor<3xi8> = [5, 6, 7]
// DESCRIBE-NEXT: !jagged.layout<2x[?]x[?]> = [0, 2, 2] [0, 1, 3]
!nested = !jagged.tensor<?x[?]x[?]xi8>
func.func @describe(%x: !nested)
    -> (index, tensor<?xi64>, index, tensor<?xi64>, tensor<?xi8>, !levels) {
  %rows = jagged.row_count %x : (!nested) -> index
  %lengths = jagged.lengths %x : (!nested) -> tensor<?xi64>
  %longest = jagged.max_length %x axis 2 : (!nested) -> index
  %offsets = jagged.offsets %x axis 2 : (!nested) -> tensor<?xi64>
  %y = jagged.compact %x : (!nested) -> !nested
  %values = jagged.values %y : (!nested) -> tensor<?xi8>
  %layout = jagged.layout %y : (!nested) -> !levels
  return %rows, %lengths, %longest, %offsets, %values, %layout
      : index, tensor<?xi64>, index, tensor<?xi64>, tensor<?xi8>, !levels
}

// RUN: %{run-everywhere} --function longest '[0]' '[0,3,6]' | %{expect} LONGEST
// LONGEST:      index = 0
// LONGEST-NEXT: index = 3
func.func @longest(%a: !jagged.layout<?x[20]>, %b: !jagged.layout<?x[uniform]>) -> (index, index) {
  %none = jagged.max_length %a : (!jagged.layout<?x[20]>) -> index
  %uniform = jagged.max_length %b : (!jagged.layout<?x[uniform]>) -> index
  return %none, %uniform : index, index
}
