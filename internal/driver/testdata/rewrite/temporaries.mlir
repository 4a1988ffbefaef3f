// regions: 1
// absent: %padded
// absent: %sums
// A bufferized chain: its temporaries are fused away, and its global stays.
memref.global "private" constant @taps : memref<3xf32> = dense<[0.25, 0.5, -0.125]>
func.func @main(%x: memref<40xf32>, %y: memref<4x10xf32>) {
  %zero = arith.constant 0.0 : f32
  %padded = memref.alloc() : memref<42xf32>
  linalg.fill ins(%zero : f32) outs(%padded : memref<42xf32>)
  %inside = memref.subview %padded[1] [40] [1] : memref<42xf32> to memref<40xf32, strided<[1], offset: 1>>
  memref.copy %x, %inside : memref<40xf32> to memref<40xf32, strided<[1], offset: 1>>
  %taps = memref.get_global @taps : memref<3xf32>
  %sums = memref.alloc() : memref<40xf32>
  linalg.fill ins(%zero : f32) outs(%sums : memref<40xf32>)
  linalg.conv_1d ins(%padded, %taps : memref<42xf32>, memref<3xf32>) outs(%sums : memref<40xf32>)
  memref.dealloc %padded : memref<42xf32>
  %rows = memref.expand_shape %sums [[0, 1]] output_shape [4, 10] : memref<40xf32> into memref<4x10xf32>
  linalg.add ins(%rows, %y : memref<4x10xf32>, memref<4x10xf32>) outs(%y : memref<4x10xf32>)
  memref.dealloc %sums : memref<40xf32>
  return
}
