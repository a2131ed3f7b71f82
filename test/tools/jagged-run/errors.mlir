// DEFINE: %{grid} = not jagged-run %s --function grid 2>> %t
// DEFINE: %{pairs} = not jagged-run %s --function pairs 2>> %t

// RUN: not jagged-run %s 2> %t
// CHECK: choose a function with --function; the file defines: grid, pairs, rows, buffer
// RUN: not jagged-run %s --function other 2>> %t
// CHECK: no function is named 'other'
// RUN: not jagged-run %t.missing 2>> %t
// CHECK: cannot read '{{.+}}.missing'
// RUN: echo 'func.func @main(%%x: !jagged.tensor<?xf32>)' | not jagged-run - 2>> %t
// CHECK: expected a row count and then a jagged axis
// CHECK: is not valid IR
// RUN: not jagged-run %s --function buffer '[1]' 2>> %t
// CHECK: argument 0 (memref<1xf32>): expected a scalar, a layout, or

// RUN: %{grid}
// CHECK: argument 0 (tensor<?x?xi8>): no input is left for it
// RUN: %{grid} '[]' 7
// CHECK: too many inputs: '7' is left over
// RUN: %{grid} '[[128]]'
// CHECK: '128' is outside the range of i8, -128 to 127
// RUN: %{grid} '[[1.5]]'
// CHECK: expected an integer for i8, found '1.5'
// RUN: %{python} -c "print('[[1.' + '0' * 100000 + '1]]')" | xargs %{grid}
// CHECK: an element may have 2000 characters, but '1.000{{0+}}...' has 100003
// RUN: %{python} -c "print('[' * 100000)" | xargs %{grid}
// CHECK: at [0, 0]: expected an element, found '[
// RUN: %{grid} '[[1],[2,3]]'
// CHECK: expected size 1 on axis 1, found 2
// RUN: %{grid} '[[1]'
// CHECK: found nothing
// RUN: %{grid} '[]' --chekcs
// CHECK: unknown option '--chekcs'
// RUN: %{grid} '[]' --vector-bytes=24
// CHECK: expected --vector-bytes to be 16, 32 or 64, found 24
// RUN: %{grid} '[]' --cpu=z80
// CHECK: unknown CPU 'z80'

// Compiled code trusts the facts in a type.
// RUN: %{pairs} '[[1,2],[3]]'
// CHECK: axis 1: expected row 1 to have length 2, found 1
// RUN: %{pairs} 'values=[1,2,3]' '[1,3]'
// CHECK: expected fixed or uniform rows to cover 0 to 3, found 1 to 3
// RUN: not jagged-run %s --function rows 'values=[1]' '[0,2]' 2>> %t
// CHECK: result 0: bad offsets on axis 1: expected offsets[1] from 0 to 1, found 2

// RUN: FileCheck %s < %t

func.func @grid(%a: tensor<?x?xi8>) {
  return
}

func.func @pairs(%x: !jagged.tensor<?x[2]xi8>) {
  return
}

func.func @rows(%x: !jagged.tensor<?x[?]xi8>) -> !jagged.tensor<?x[?]xi8> {
  return %x : !jagged.tensor<?x[?]xi8>
}

func.func @buffer(%a: memref<1xf32>) {
  return
}
