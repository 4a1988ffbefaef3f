// New code stores to all of a memref. That is wrong where another thread has a part, and slow where little changes.
// regions: 1
// remark: may run it on several threads
// remark: only a small part of %a changes
!halo = memref<10xf32, strided<[1], offset: ?>>
func.func private @interior(%tile: !halo) {
  affine.for %i = 1 to 9 {
    %0 = affine.load %tile[%i] : !halo
    %1 = arith.addf %0, %0 : f32
    affine.store %1, %tile[%i] : !halo
  }
  return
}
func.func private @task(%x: memref<18xf32>, %first: index) {
  %tile = memref.subview %x[%first] [10] [1] : memref<18xf32> to !halo
  func.call @interior(%tile) : (!halo) -> ()
  return
}
func.func private @row(%a: memref<99x9xf32>) {
  affine.for %j = 0 to 9 {
    %0 = affine.load %a[2, %j] : memref<99x9xf32>
    affine.store %0, %a[3, %j] : memref<99x9xf32>
  }
  return
}
func.func private @negate(%x: memref<18xf32>) {
  affine.for %i = 1 to 17 {
    %0 = affine.load %x[%i] : memref<18xf32>
    %1 = arith.negf %0 : f32
    affine.store %1, %x[%i] : memref<18xf32>
  }
  linalg.add ins(%x, %x : memref<18xf32>, memref<18xf32>) outs(%x : memref<18xf32>)
  return
}
func.func @main(%x: memref<18xf32>, %a: memref<99x9xf32>) {
  scf.forall (%first) = (0) to (16) step (8) {
    %v = vector.load %x[%first] : memref<18xf32>, vector<1xf32> // so that this loop is no nest
    func.call @task(%x, %first) : (memref<18xf32>, index) -> ()
  }
  func.call @row(%a) : (memref<99x9xf32>) -> ()
  func.call @negate(%x) : (memref<18xf32>) -> ()
  return
}
