func.func @main(%a: memref<200x64xf32>, %b: memref<200x64xf32>) {
  affine.for %t = 0 to 12 {
    affine.for %i = 1 to 199 {
      affine.for %j = 0 to 64 {
        %above = affine.load %a[%i - 1, %j] : memref<200x64xf32>
        %below = affine.load %a[%i + 1, %j] : memref<200x64xf32>
        %sum = arith.addf %above, %below : f32
        affine.store %sum, %b[%i, %j] : memref<200x64xf32>
      }
    }
    affine.for %i = 1 to 199 {
      affine.for %j = 0 to 64 {
        %half = arith.constant 0.5 : f32
        %sum = affine.load %b[%i, %j] : memref<200x64xf32>
        %mean = arith.mulf %sum, %half : f32
        affine.store %mean, %a[%i, %j] : memref<200x64xf32>
      }
    }
  }
  return
}
