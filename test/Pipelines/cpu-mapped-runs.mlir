// RUN: jagged-opt %s --jagged-optimize=form=rows --split-input-file \
// RUN:   --convert-jagged-to-linalg="form=rows loop-ops" | FileCheck %s --check-prefix=ROWS
// RUN: jagged-opt %s --jagged-optimize=form=gpu-rows --split-input-file \
// RUN:   --convert-jagged-to-linalg="form=gpu-rows loop-ops" \
// RUN:   | FileCheck %s --check-prefix=GPU
// RUN: jagged-opt %s --jagged-to-llvm=cpu=x86-64-v3 --split-input-file | FileCheck %s

!bytes = !jagged.tensor<?x[?]xui8>
!floats = !jagged.tensor<?x[?]xf32>

//      ROWS: jagged_loop.run[{{.+}} fill {{.+}} : tensor<?xui8> map {
//      ROWS:   arith.divf
//       GPU: jagged_loop.run[{{.+}} map {
//       GPU:   arith.divf
// CHECK-LABEL: module
//       CHECK:   llvm.load {{.+}} -> vector<8xi8>
//       CHECK:   %[[QUOTIENTS:.+]] = llvm.fdiv {{.+}} : vector<8xf32>
//       CHECK:   %[[BITS:.+]] = llvm.bitcast %[[QUOTIENTS]]
//       CHECK:   llvm.select %{{.+}}, %[[BITS]]
func.func @scaled(%x: !bytes, %scale: f32) -> tensor<?x20xf32> {
  %scaled = jagged.map %x, %scale : (!bytes, f32) -> !floats {
  ^bb0(%item: i8, %divisor: f32):
    %real = arith.uitofp %item : i8 to f32
    %quotient = arith.divf %real, %divisor : f32
    jagged.yield %quotient : f32
  }
  %d = jagged.to_dense %scaled : (!floats) -> tensor<?x20xf32>
  return %d : tensor<?x20xf32>
}

// -----

!x = !jagged.tensor<?x[?]xi64>

// An unused lane would divide by zero. So short rows are computed first and then copied, and long
// ones take loops over their own cells.
//  ROWS-LABEL: @remainders
//        ROWS:   arith.remsi
//        ROWS:   jagged_loop.run[{{.+}} : tensor<?xi64>{{$}}
//        ROWS:   } else {
//    ROWS-NOT:   jagged_loop.runs
//        ROWS:   jagged_loop.cells
//        ROWS:     arith.remsi
//    ROWS-NOT:   jagged_loop.runs
// CHECK-LABEL: module
//       CHECK:   llvm.srem {{.+}} : i64
func.func @remainders(%x: !x, %n: i64) -> tensor<?x20xi64> {
  %remainders = jagged.map %n, %x : (i64, !x) -> !x {
  ^bb0(%dividend: i64, %item: i64):
    %remainder = arith.remsi %dividend, %item : i64
    jagged.yield %remainder : i64
  }
  %d = jagged.to_dense %remainders : (!x) -> tensor<?x20xi64>
  return %d : tensor<?x20xi64>
}

// -----

!x = !jagged.tensor<?x[?]xf32>
!flags = !jagged.tensor<?x[?]xi1>

// A vector of booleans is stored as bytes.
//  ROWS-LABEL: @flags
//        ROWS:   jagged_loop.runs {{.+}} -> tensor<?xi1>
//        ROWS:     jagged_loop.run[{{.+}} : tensor<?xf32> map {
// CHECK-LABEL: module
//       CHECK:   llvm.intr.sqrt({{.+}}) : (vector<32xf32>)
//       CHECK:   llvm.zext {{.+}} : vector<32xi1> to vector<32xi8>
func.func @flags(%x: !x, %limit: f32) -> tensor<?x20xi1> {
  %flags = jagged.map %x, %limit : (!x, f32) -> !flags {
  ^bb0(%item: f32, %least: f32):
    %root = math.sqrt %item : f32
    %flag = arith.cmpf ogt, %root, %least : f32
    jagged.yield %flag : i1
  }
  %d = jagged.to_dense %flags : (!flags) -> tensor<?x20xi1>
  return %d : tensor<?x20xi1>
}

// -----

!x = !jagged.tensor<?x[?]xf32>

// A CPU copies the rows, and then takes all their values in one loop.
//  ROWS-LABEL: @logarithms
//        ROWS:   jagged_loop.runs {{.+}}packed
//        ROWS:   math.log1p
//   GPU-LABEL: @logarithms
//     GPU-NOT:   jagged_loop.runs
//         GPU:   math.log1p
func.func @logarithms(%x: !x, %rows: tensor<?xi64>) -> !x {
  %selected = jagged.getitem %x[%rows] : (!x, tensor<?xi64>) -> !x
  %logarithms = jagged.map %selected : (!x) -> !x {
  ^bb0(%item: f32):
    %logarithm = math.log1p %item : f32
    jagged.yield %logarithm : f32
  }
  return %logarithms : !x
}
