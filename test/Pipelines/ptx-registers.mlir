// REQUIRES: ptxas
// A multiprocessor has 65,536 registers for 2,048 threads, so a kernel with 32 can fill it.
// Sums keep several loads in flight instead. ptxas lists the last kernel first.
// RUN: jagged-opt %s --jagged-to-nvvm=format=isa | %{python} %S/Inputs/extract_ptx.py > %t.ptx
// RUN: ptxas --gpu-name sm_90 --verbose %t.ptx -o %t.cubin 2> %t.log
// RUN: FileCheck %s < %t.log
// RUN: not grep -E '[1-9][0-9]* bytes (spill|stack)' %t.log
// CHECK: Used {{[12][0-9]|3[0-2]}} registers
// CHECK-COUNT-2: Used {{[1-5][0-9]|6[0-4]}} registers
// CHECK-COUNT-4: Used {{[12][0-9]|3[0-2]}} registers
// CHECK: Used {{[1-3][0-9]|40}} registers

!wide = !jagged.tensor<?x[?]x512xbf16>
!floats = !jagged.tensor<?x[?]xf32>
!ids = !jagged.tensor<?x[?]xi64>
!recent = !jagged.tensor<?x[0 to 50]xi64>

func.func @wide_rows(%x: !wide, %width: index) -> tensor<?x?x512xbf16> {
  %d = jagged.to_dense %x sizes [1 = %width] : (!wide, index) -> tensor<?x?x512xbf16>
  return %d : tensor<?x?x512xbf16>
}

func.func @scalar_items(%x: !floats, %width: index) -> tensor<?x?xf32> {
  %d = jagged.to_dense %x sizes [1 = %width] : (!floats, index) -> tensor<?x?xf32>
  return %d : tensor<?x?xf32>
}

func.func @gather(%a: tensor<?x?xf32>, %rows: tensor<?xi64>) -> tensor<?x?xf32> {
  %g = jagged.getitem %a[%rows] : (tensor<?x?xf32>, tensor<?xi64>) -> tensor<?x?xf32>
  return %g : tensor<?x?xf32>
}

func.func @lookup(%ids: tensor<?xi64>, %index: tensor<?xi64>) -> tensor<?xi64> {
  %slots = jagged.remap %ids indexed(%index) : (tensor<?xi64>, tensor<?xi64>) -> tensor<?xi64>
  return %slots : tensor<?xi64>
}

func.func @sums(%x: !floats) -> tensor<?xf32> {
  %sums = jagged.reduce sum %x : (!floats) -> tensor<?xf32>
  return %sums : tensor<?xf32>
}

func.func @features(%x: !ids, %rows: tensor<?xi64>, %index: tensor<?xi64>) -> tensor<?x50xi64> {
  %chosen = jagged.getitem %x[%rows] : (!ids, tensor<?xi64>) -> !ids
  %recent = jagged.getitem %chosen[:, -50:] : (!ids) -> !recent
  %slots = jagged.remap %recent indexed(%index) : (!recent, tensor<?xi64>) -> !recent
  %d = jagged.to_dense %slots : (!recent) -> tensor<?x50xi64>
  return %d : tensor<?x50xi64>
}
