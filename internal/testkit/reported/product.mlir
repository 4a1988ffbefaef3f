func.func @main(%a: memref<8x6xf64>, %b: memref<6x4xf64>, %c: memref<8x4xf64>) {
  %zero = arith.constant 0.0 : f64
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 4 {
      affine.store %zero, %c[%i, %j] : memref<8x4xf64>
      affine.for %k = 0 to 6 {
        %8 = affine.load %a[%i, %k] : memref<8x6xf64>
        %1 = affine.load %b[%k, %j] : memref<6x4xf64>
        %2 = arith.mulf %8, %1 : f64
        %3 = affine.load %c[%i, %j] : memref<8x4xf64>
        %4 = arith.addf %3, %2 : f64
        // The sum so far.
        affine.store %4, %c[%i, %j] : memref<8x4xf64>
      }
    }
  }
  affine.for %i = 0 to 8 {
    %87 = affine.load %c[%i, 0] : memref<8x4xf64>
    affine.store %87, %a[%i, 0] : memref<8x6xf64>
  }
  return
}
