// regions: 2
// remark: the elements of %w may overlap each other
// remark: the elements of %w may overlap each other
// remark: the elements of %v may overlap each other
// remark: the elements of %open may overlap each other
// remark: the elements of %still may overlap each other
!open = memref<3x2xf32, strided<[?, ?], offset: ?>>
!window = memref<3x2xf32, strided<[1, 1]>>
func.func private @add_to_windows(%x: memref<3x2xf32>, %w: !open) {
  linalg.add ins(%x, %w : memref<3x2xf32>, !open) outs(%w : !open)
  return
}
func.func private @add_to_columns(%x: memref<3x2xf32>, %c: !open) {
  linalg.add ins(%x, %c : memref<3x2xf32>, !open) outs(%c : !open)
  return
}
func.func @main(%x: memref<3x2xf32>, %m: memref<4xf32>, %n: memref<6xf32>, %y: memref<3x2xf32>) {
  %w = memref.reinterpret_cast %m to offset: [0], sizes: [3, 2], strides: [1, 1] : memref<4xf32> to !window
  affine.for %i = 0 to 3 {
    affine.for %j = 0 to 2 {
      %f = affine.load %x[%i, %j] : memref<3x2xf32>
      %o = affine.load %w[%i, %j] : !window
      %s = arith.addf %o, %f : f32
      affine.store %s, %w[%i, %j] : !window
    }
  }
  %v = memref.reinterpret_cast %n to offset: [2], sizes: [3, 2], strides: [-1, 2] : memref<6xf32> to memref<3x2xf32, strided<[-1, 2], offset: 2>>
  linalg.add ins(%x, %v : memref<3x2xf32>, memref<3x2xf32, strided<[-1, 2], offset: 2>>) outs(%v : memref<3x2xf32, strided<[-1, 2], offset: 2>>)

  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %open = memref.reinterpret_cast %m to offset: [%c0], sizes: [3, 2], strides: [%c1, %c1] : memref<4xf32> to !open
  linalg.mul ins(%x, %open : memref<3x2xf32>, !open) outs(%open : !open)
  %still = memref.subview %y[%c0, %c0] [3, 2] [%c0, %c1] : memref<3x2xf32> to !open
  linalg.add ins(%x, %still : memref<3x2xf32>, !open) outs(%still : !open)

  %windows = memref.cast %w : !window to !open
  call @add_to_windows(%x, %windows) : (memref<3x2xf32>, !open) -> ()
  %columns = memref.subview %y[%c0, %c0] [3, 2] [%c1, %c1] : memref<3x2xf32> to !open
  call @add_to_columns(%x, %columns) : (memref<3x2xf32>, !open) -> ()

  // To read them is no harm.
  linalg.abs ins(%w : !window) outs(%x : memref<3x2xf32>)
  return
}
