// A global no longer has its initial value when a body reads it.
// remark: a global that is named inside a region
// remark: a global that is named inside a region
memref.global "private" @scale : memref<f32> = dense<2.0>
func.func private @scaled(%x: f32) -> f32 {
  %g = memref.get_global @scale : memref<f32>
  %s = memref.load %g[] : memref<f32>
  %y = arith.mulf %x, %s : f32
  return %y : f32
}
func.func @main(%s: f32, %a: memref<9xf32>, %b: memref<9xf32>) {
  %g = memref.get_global @scale : memref<f32>
  memref.store %s, %g[] : memref<f32>
  linalg.map ins(%a : memref<9xf32>) outs(%b : memref<9xf32>) (%x: f32, %o: f32) {
    %y = func.call @scaled(%x) : (f32) -> f32
    linalg.yield %y : f32
  }
  affine.for %i = 0 to 9 {
    %x = affine.load %b[%i] : memref<9xf32>
    %y = func.call @scaled(%x) : (f32) -> f32
    affine.store %y, %a[%i] : memref<9xf32>
  }
  linalg.add ins(%a, %b : memref<9xf32>, memref<9xf32>) outs(%b : memref<9xf32>)
  return
}
