// regions: 1
// remark: %from and %to may overlap
// remark: a row-major layout
// remark: an address is not known
func.func private @flip(%from: memref<4x4xf32>, %to: memref<4x4xf32>) {
  linalg.transpose ins(%from : memref<4x4xf32>) outs(%to : memref<4x4xf32>) permutation = [1, 0]
  return
}
func.func @main(%x: memref<4x4xf32>, %y: memref<8xf32>, %z: memref<4xf32>, %same: memref<4xi1>) {
  %f = func.constant @flip : (memref<4x4xf32>, memref<4x4xf32>) -> ()
  func.call_indirect %f(%x, %x) : (memref<4x4xf32>, memref<4x4xf32>) -> ()

  // The offset counts from the start of %y.
  %c4 = arith.constant 4 : index
  %half = memref.subview %y[%c4] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: ?>>
  affine.for %i = 0 to 4 {
    %head = memref.reinterpret_cast %half to offset: [0], sizes: [4], strides: [1] : memref<4xf32, strided<[1], offset: ?>> to memref<4xf32>
    %v = affine.load %head[%i] : memref<4xf32>
    affine.store %v, %z[%i] : memref<4xf32>
  }
  affine.for %i = 0 to 4 {
    %p = memref.extract_aligned_pointer_as_index %y : memref<8xf32> -> index
    %q = memref.extract_aligned_pointer_as_index %half : memref<4xf32, strided<[1], offset: ?>> -> index
    %equal = arith.cmpi eq, %p, %q : index
    affine.store %equal, %same[%i] : memref<4xi1>
  }
  linalg.abs ins(%z : memref<4xf32>) outs(%z : memref<4xf32>)
  return
}
