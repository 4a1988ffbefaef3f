// regions: 2
// remark: %p and %y may overlap
// remark: %row and %m may overlap
// An op that is not known to keep a memref to itself may hand it on.
func.func @main(%x: memref<8xf32>, %y: memref<8xf32>, %z: memref<8xf32>) {
  %t = memref.alloc() : memref<8xf32>
  %u = memref.alloc() : memref<8xf32>
  %p, %q = memref.distinct_objects %t, %u : memref<8xf32>, memref<8xf32>
  linalg.abs ins(%x : memref<8xf32>) outs(%t : memref<8xf32>)
  linalg.negf ins(%p : memref<8xf32>) outs(%y : memref<8xf32>)

  // The store reaches the load before it on the next trip.
  %box = memref.alloca() : memref<memref<8xf32>>
  %m = memref.alloc() : memref<8xf32>
  memref.store %x, %box[] : memref<memref<8xf32>>
  affine.for %i = 0 to 2 {
    %row = memref.load %box[] : memref<memref<8xf32>>
    linalg.generic {indexing_maps = [affine_map<(i) -> (7 - i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%row : memref<8xf32>) outs(%m : memref<8xf32>) {
    ^bb0(%a: f32, %b: f32):
      linalg.yield %a : f32
    }
    memref.store %m, %box[] : memref<memref<8xf32>>
  }
  linalg.copy ins(%m : memref<8xf32>) outs(%z : memref<8xf32>)
  return
}
