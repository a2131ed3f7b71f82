// A fused chain allocates only its results. On a GPU it is one launch, with no read.

// DEFINE: %{convert} = jagged-opt %s --jagged-optimize --convert-jagged-to-linalg
// DEFINE: %{check} = FileCheck %s --implicit-check-not='{{tensor.empty|memref.alloc\(}}'
// RUN: %{convert}=form=rows | %{check} --check-prefixes=CHECK,CPU
// RUN: %{convert}="form=gpu-rows faults=all" --jagged-bufferize --jagged-schedule-gpu \
// RUN:   | FileCheck %s --check-prefix=GPU \
// RUN:       --implicit-check-not='{{call @(jagged_launch|jaggedRuntime(Read|Wait))}}'

// RUN: jagged-opt %s --jagged-optimize=fuse=false --convert-jagged-to-linalg \
// RUN:   | FileCheck %s --check-prefix=UNFUSED

!list = tensor<?xi64>
!weights = tensor<?x8xf32>
!ids = !jagged.tensor<?x[?]xi64>
!vectors = !jagged.tensor<?x[?]x8xf32>

//   CHECK-LABEL: func @padded(
//         CHECK:   {{(tensor.empty|memref.alloc).+}}xf32>
//     GPU-LABEL: func private @padded(
//           GPU:   call @jagged_launch
// UNFUSED-LABEL: func @padded(
//       UNFUSED:   tensor.empty({{.+}}) : tensor<?xi64>
//       UNFUSED:   tensor.empty({{.+}}) : tensor<?x8xf32>
//       UNFUSED:   tensor.empty({{.+}}) : tensor<?x50x8xf32>
func.func @padded(%ids: !ids, %users: !list, %weights: !weights) -> tensor<?x50x8xf32> {
  %all = jagged.getitem %ids[%users] : (!ids, !list) -> !ids
  %recent = jagged.getitem %all[:, -50:] : (!ids) -> !ids
  %items = jagged.embed %recent in %weights : (!ids, !weights) -> !vectors
  %dense = jagged.to_dense %items pad_side left : (!vectors) -> tensor<?x50x8xf32>
  return %dense : tensor<?x50x8xf32>
}

// Each task of the CPU also has one item to add up in.
// CHECK-LABEL: func @pooled(
//       CHECK:   {{(tensor.empty|memref.alloc).+}}xf32>
//         CPU:   memref.alloc(
//   GPU-LABEL: func private @pooled(
//         GPU:   call @jagged_launch
func.func @pooled(%ids: !ids, %weights: !weights) -> !weights {
  %marked = jagged.pad %ids low [0, 1] high [0, 0] : (!ids) -> !ids
  %items = jagged.embed %marked in %weights : (!ids, !weights) -> !vectors
  %sizes = jagged.map %items : (!vectors) -> !vectors {
  ^bb0(%item: f32):
    %square = arith.mulf %item, %item : f32
    jagged.yield %square : f32
  }
  %means = jagged.reduce mean %sizes : (!vectors) -> !weights
  return %means : !weights
}

//   CHECK-LABEL: func @siblings(
// CHECK-COUNT-3:   {{tensor.empty|memref.alloc}}
//     GPU-LABEL: func private @siblings(
//           GPU:   call @jagged_launch
func.func @siblings(%ids: !ids) -> (tensor<?x50xi64>, tensor<?x50xi64>, tensor<?x?xi1>) {
  %width = arith.constant 50 : index
  %recent = jagged.getitem %ids[:, -50:] : (!ids) -> !ids
  %positions = jagged.positions %recent : (!ids) -> !ids
  %a = jagged.to_dense %recent : (!ids) -> tensor<?x50xi64>
  %b = jagged.to_dense %positions : (!ids) -> tensor<?x50xi64>
  %mask = jagged.mask %recent width %width : (!ids, index) -> tensor<?x?xi1>
  return %a, %b, %mask : tensor<?x50xi64>, tensor<?x50xi64>, tensor<?x?xi1>
}
