// RUN: jagged-opt %s --jagged-refine-facts --canonicalize | FileCheck %s

// Only the longer rows would overflow, which leaves the others without an upper bound.
// CHECK: jagged.pad {{.+}} -> !jagged.tensor<?x[9223372036854775806 to ?]xi8>
func.func @longer_rows_overflow(%x: !jagged.tensor<?x[0 to 3]xi8>) -> !jagged.tensor<?x[?]xi8> {
  %p = jagged.pad %x low [0, 9223372036854775806] high [0, 0]
    : (!jagged.tensor<?x[0 to 3]xi8>) -> !jagged.tensor<?x[?]xi8>
  return %p : !jagged.tensor<?x[?]xi8>
}
