// RUN: jagged-opt %s --split-input-file --verify-diagnostics

func.func @task_with_no_number(%n: index) {
  // expected-error @below {{expected region 0 to take ('index') and to yield ()}}
  jagged_loop.tasks %n : (index) -> () {
    jagged_loop.yield
  }
  return
}

// -----

func.func @no_run(%dest: memref<?xf32>, %n: index) {
  // expected-error @below {{ends in a run}}
  jagged_loop.runs %dest, %n : (memref<?xf32>, index) -> () {
  ^bb0(%row: index):
    jagged_loop.yield
  }
  return
}

// -----

func.func @gaps(%dest: memref<?xf32>, %n: index) {
  // expected-error @below {{expected gaps only between packed runs}}
  jagged_loop.runs %dest, %n {gaps} : (memref<?xf32>, index) -> () {
  ^bb0(%row: index):
    jagged_loop.run[%row, %n] from %dest[%row] before[%n] count[%n] : memref<?xf32>
  }
  return
}

// -----

func.func @starts(%dest: memref<?xf32>, %source: memref<?x?xf32>, %n: index) {
  jagged_loop.runs %dest, %n : (memref<?xf32>, index) -> () {
  ^bb0(%row: index):
    // expected-error @below {{expected a start for each of the 2 axes of its sources}}
    jagged_loop.run[%row, %n] from %source[%row] before[%n] count[%n] : memref<?x?xf32>
  }
  return
}

// -----

func.func @elements(%dest: memref<?xf32>, %source: memref<?xi32>, %n: index) {
  jagged_loop.runs %dest, %n : (memref<?xf32>, index) -> () {
  ^bb0(%row: index):
    // expected-error @below {{expected a map, or sources of 'f32'}}
    jagged_loop.run[%row, %n] from %source[%row] before[%n] count[%n] : memref<?xi32>
  }
  return
}

// -----

func.func @source_of_one_run(%dest: memref<?xf32>, %n: index) {
  jagged_loop.runs %dest, %n : (memref<?xf32>, index) -> () {
  ^bb0(%row: index):
    %source = memref.alloc(%row) : memref<?xf32>
    // expected-error @below {{expected sources that are the same for every run}}
    jagged_loop.run[%row, %n] from %source[%row] before[%n] count[%n] : memref<?xf32>
  }
  return
}
