// regions: 2
// Strided and offset views that move with a parallel loop, whose iterations share the buffers.
func.func @main(%a: memref<12x9xf32>, %b: memref<9x20xf32>, %c: memref<12x20xf32>) {
  scf.forall (%i, %j) = (0, 0) to (12, 20) step (4, 10) {
    %0 = memref.subview %a[%i, 0] [4, 9] [1, 1] : memref<12x9xf32> to memref<4x9xf32, strided<[9, 1], offset: ?>>
    %1 = memref.subview %b[0, %j] [9, 10] [1, 1] : memref<9x20xf32> to memref<9x10xf32, strided<[20, 1], offset: ?>>
    %2 = memref.subview %c[%i, %j] [4, 10] [1, 1] : memref<12x20xf32> to memref<4x10xf32, strided<[20, 1], offset: ?>>
    linalg.matmul ins(%0, %1 : memref<4x9xf32, strided<[9, 1], offset: ?>>, memref<9x10xf32, strided<[20, 1], offset: ?>>)
                  outs(%2 : memref<4x10xf32, strided<[20, 1], offset: ?>>)
  }
  %one = arith.constant 1.0 : f32
  %rows = memref.subview %a[3, 0] [2, 9] [1, 1] : memref<12x9xf32> to memref<2x9xf32, strided<[9, 1], offset: 27>>
  linalg.fill ins(%one : f32) outs(%rows : memref<2x9xf32, strided<[9, 1], offset: 27>>)
  return
}
