// A fold may run to a dynamic size. A scan may not, and neither may run to the value of an argument.
// regions: 2
// absent: linalg.
// remark: a bound or an index follows a dynamic size
// remark: a bound that depends on the value of %n
func.func private @sums(%a: memref<?xf32>, %b: memref<?xf32>, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %size = memref.dim %a, %c0 : memref<?xf32>
  linalg.add ins(%a, %a : memref<?xf32>, memref<?xf32>) outs(%b : memref<?xf32>)
  affine.for %i = 1 to %size {
    %0 = affine.load %a[%i - 1] : memref<?xf32>
    %1 = affine.load %b[%i] : memref<?xf32>
    %2 = arith.addf %0, %1 : f32
    affine.store %2, %a[%i] : memref<?xf32>
  }
  affine.for %i = 0 to %n {
    affine.store %zero, %a[%i] : memref<?xf32>
  }
  %sum = affine.for %i = 0 to %size iter_args(%s = %zero) -> f32 {
    %0 = affine.load %a[%i] : memref<?xf32>
    %1 = arith.maximumf %s, %0 : f32
    affine.yield %1 : f32
  }
  return %sum : f32
}
func.func @main(%a: memref<21xf32>, %b: memref<21xf32>) -> (memref<21xf32>, f32) {
  %n = arith.constant 3 : index
  %x = memref.cast %a : memref<21xf32> to memref<?xf32>
  %y = memref.cast %b : memref<21xf32> to memref<?xf32>
  %sum = func.call @sums(%x, %y, %n) : (memref<?xf32>, memref<?xf32>, index) -> f32
  return %a, %sum : memref<21xf32>, f32
}
