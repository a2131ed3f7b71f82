// RUN: jagged-opt %s --jagged-schedule-gpu | mlir-opt --inline \
// RUN:   | FileCheck %s --implicit-check-not='call @jaggedRuntime{{Read|Wait}}'

// CHECK-LABEL: func.func @independent_loads_share_a_wait
// CHECK: call @jaggedRuntimeReadDevice
// CHECK: call @jaggedRuntimeReadDevice
// CHECK: call @jaggedRuntimeReadDevice
// CHECK: call @jaggedRuntimeWaitForDevice
func.func @independent_loads_share_a_wait(%a: memref<?xindex>, %b: memref<i8>, %i: index)
    -> (index, i8) {
  %first = memref.load %a[%i] : memref<?xindex>
  %square = arith.muli %first, %first : index
  %j = arith.muli %i, %i : index
  %second = memref.load %a[%j] : memref<?xindex>
  %sum = arith.addi %square, %second : index
  %third = memref.load %b[] : memref<i8>
  return %sum, %third : index, i8
}

// CHECK-LABEL: func.func @a_load_waits_for_its_address
// CHECK: call @jaggedRuntimeReadDevice
// CHECK: call @jaggedRuntimeWaitForDevice
// CHECK: call @jaggedRuntimeReadDevice
// CHECK: call @jaggedRuntimeWaitForDevice
func.func @a_load_waits_for_its_address(%a: memref<?xindex>, %i: index) -> index {
  %first = memref.load %a[%i] : memref<?xindex>
  %j = arith.addi %first, %i : index
  %second = memref.load %a[%j] : memref<?xindex>
  return %second : index
}

// CHECK-LABEL: func.func @a_launch_parts_loads
// CHECK: call @jaggedRuntimeReadDevice
// CHECK: call @jaggedRuntimeWaitForDevice
// CHECK: gpu.launch_func
// CHECK: call @jaggedRuntimeReadDevice
// CHECK: call @jaggedRuntimeWaitForDevice
func.func @a_launch_parts_loads(%a: memref<?xi64>, %i: index) -> i64 {
  %first = memref.load %a[%i] : memref<?xi64>
  linalg.fill ins(%first : i64) outs(%a : memref<?xi64>)
  %second = memref.load %a[%i] : memref<?xi64>
  %sum = arith.addi %first, %second : i64
  return %sum : i64
}
