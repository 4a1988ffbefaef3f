// The sum of each row, as a nest that is raised to a fold.
func.func @main(%a: memref<30x50xf64>, %sums: memref<30xf64>) {
  affine.for %i = 0 to 30 {
    affine.for %j = 0 to 50 {
      %x = affine.load %a[%i, %j] : memref<30x50xf64>
      %old = affine.load %sums[%i] : memref<30xf64>
      %new = arith.addf %old, %x : f64
      affine.store %new, %sums[%i] : memref<30xf64>
    }
  }
  return
}
