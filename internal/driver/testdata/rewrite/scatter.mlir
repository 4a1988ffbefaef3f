// A store at an index that is read from data is rewritten, and keeps its order where indices repeat.
// regions: 1
// absent: affine.for
func.func @main(%updates: memref<30x37xf32>, %indices: memref<30xi32>, %table: memref<5x37xf32>) {
  %n = arith.constant 5 : i32
  %one = arith.constant 1.0 : f32
  linalg.fill ins(%one : f32) outs(%table : memref<5x37xf32>)
  affine.for %e = 0 to 30 {
    affine.for %d = 0 to 37 {
      %u = affine.load %updates[%e, %d] : memref<30x37xf32>
      %i = affine.load %indices[%e] : memref<30xi32>
      %k = arith.remui %i, %n : i32
      %row = arith.index_cast %k : i32 to index
      %old = memref.load %table[%row, %d] : memref<5x37xf32>
      %new = arith.subf %u, %old : f32
      memref.store %new, %table[%row, %d] : memref<5x37xf32>
    }
  }
  return
}
