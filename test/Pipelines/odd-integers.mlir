// REQUIRES: ptxas
// RUN: jagged-opt %s --jagged-to-nvvm="format=bin" | FileCheck %s

// The fill is a parameter of the kernel, and PTX has none of 24 bits.
// CHECK: gpu.binary
func.func @pad(%a: tensor<?x?xi24> {jagged.strided}, %fill: i24) -> tensor<?x?xi24> {
  %padded = jagged.pad %a low [1, 0] high [0, 0] fill %fill : (tensor<?x?xi24>, i24) -> tensor<?x?xi24>
  return %padded : tensor<?x?xi24>
}
