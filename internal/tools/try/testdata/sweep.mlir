// Twenty sweeps that average neighbours in place.
func.func @main(%a: memref<100xf64>) {
  %half = arith.constant 0.5 : f64
  affine.for %t = 0 to 20 {
    affine.for %i = 1 to 99 {
      %left = affine.load %a[%i - 1] : memref<100xf64>
      %right = affine.load %a[%i + 1] : memref<100xf64>
      %sum = arith.addf %left, %right : f64
      %mean = arith.mulf %sum, %half : f64
      affine.store %mean, %a[%i] : memref<100xf64>
    }
  }
  return
}
