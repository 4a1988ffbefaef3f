func.func @main(%a: memref<64xf32>, %b: memref<64xf32>) {
  affine.for %t = 0 to 8 {
    affine.for %i = 1 to 63 {
      %0 = affine.load %a[%i - 1] : memref<64xf32>
      %1 = affine.load %a[%i + 1] : memref<64xf32>
      %2 = arith.addf %0, %1 : f32
      affine.store %2, %b[%i] : memref<64xf32>
    }
    affine.for %i = 1 to 63 {
      %0 = affine.load %b[%i] : memref<64xf32>
      affine.store %0, %a[%i] : memref<64xf32>
    }
  }
  return
}
