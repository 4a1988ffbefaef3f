// Nests fuse with each other and with Linalg ops. One that cannot be read stays whole, and ends a region.
// regions: 3
// absent: affine.for
// absent: %partial
// remark: scf.for is left alone: line 29: scf.for: its step must be
func.func @main(%a: memref<13x13xf32>, %x: memref<13xf32>, %y: memref<13xf32>, %bins: memref<13xi32>) -> (memref<13x13xf32>, memref<13xf32>, memref<13xf32>, f32) {
  %zero = arith.constant 0.0 : f32
  %partial = memref.alloc() : memref<13xf32>
  linalg.fill ins(%zero : f32) outs(%partial : memref<13xf32>)
  affine.for %i = 0 to 13 {
    affine.for %j = 0 to affine_map<(i) -> (i + 1)>(%i) {
      %0 = affine.load %a[%i, %j] : memref<13x13xf32>
      %1 = affine.load %x[%j] : memref<13xf32>
      %2 = affine.load %partial[%i] : memref<13xf32>
      %3 = arith.mulf %0, %1 : f32
      %4 = arith.addf %2, %3 : f32
      affine.store %4, %partial[%i] : memref<13xf32>
    }
  }
  affine.for %i = 1 to 13 {
    %0 = affine.load %y[%i - 1] : memref<13xf32>
    %1 = affine.load %partial[%i] : memref<13xf32>
    %2 = arith.addf %0, %1 : f32
    affine.store %2, %y[%i] : memref<13xf32>
  }
  memref.dealloc %partial : memref<13xf32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : memref<13xf32>
  scf.for %i = %c0 to %n step %c1 {
    %bin = memref.load %bins[%i] : memref<13xi32>
    %at = arith.index_cast %bin : i32 to index
    scf.for %j = %c0 to %c0 step %at { memref.store %zero, %x[%j] : memref<13xf32> }
  }
  %column = memref.subview %a[0, 2] [13, 1] [1, 1] : memref<13x13xf32> to memref<13xf32, strided<[13], offset: 2>>
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> f32 {
    %0 = memref.load %y[%i] : memref<13xf32>
    %1 = arith.addf %s, %0 : f32
    memref.store %1, %column[%i] : memref<13xf32, strided<[13], offset: 2>>
    scf.yield %1 : f32
  }
  affine.parallel (%i) = (0) to (13) step (2) {
    %0 = affine.load %a[3, %i] : memref<13x13xf32>
    %1 = arith.mulf %0, %sum : f32
    affine.store %1, %x[%i] : memref<13xf32>
  }
  return %a, %x, %y, %sum : memref<13x13xf32>, memref<13xf32>, memref<13xf32>, f32
}
