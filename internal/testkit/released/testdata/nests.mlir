// The program of nests.plan.
func.func @main(%a: memref<50x32xf32>, %b: memref<50x32xf32>, %c: memref<40x40xf32>, %d: memref<40xf32>, %p: memref<12x12xf32>) {
  // Two sweeps that feed each other.
  affine.for %t = 0 to 6 {
    affine.for %i = 1 to 49 {
      affine.for %j = 0 to 32 {
        %above = affine.load %a[%i - 1, %j] : memref<50x32xf32>
        %below = affine.load %a[%i + 1, %j] : memref<50x32xf32>
        %sum = arith.addf %above, %below : f32
        affine.store %sum, %b[%i, %j] : memref<50x32xf32>
      }
    }
    affine.for %i = 1 to 49 {
      affine.for %j = 0 to 32 {
        %half = arith.constant 0.5 : f32
        %sum = affine.load %b[%i, %j] : memref<50x32xf32>
        %mean = arith.mulf %sum, %half : f32
        affine.store %mean, %a[%i, %j] : memref<50x32xf32>
      }
    }
  }
  // Two recurrences in one loop.
  affine.for %i = 1 to 40 {
    affine.for %j = 0 to 40 {
      %above = affine.load %c[%i - 1, %j] : memref<40x40xf32>
      %last = affine.load %d[%j] : memref<40xf32>
      %sum = arith.addf %above, %last : f32
      affine.store %sum, %c[%i, %j] : memref<40x40xf32>
      %next = arith.subf %last, %sum : f32
      affine.store %next, %d[%j] : memref<40xf32>
    }
  }
  // Shortest paths, in which row k is a pivot.
  affine.for %k = 0 to 12 {
    affine.for %i = 0 to 12 {
      affine.for %j = 0 to 12 {
        %direct = affine.load %p[%i, %j] : memref<12x12xf32>
        %to = affine.load %p[%i, %k] : memref<12x12xf32>
        %from = affine.load %p[%k, %j] : memref<12x12xf32>
        %through = arith.addf %to, %from : f32
        %best = arith.minimumf %direct, %through : f32
        affine.store %best, %p[%i, %j] : memref<12x12xf32>
      }
    }
  }
  return
}
