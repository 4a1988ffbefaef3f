// regions: 3
// remark: %from and %to may overlap
// remark: %picked and %y may overlap
func.func private @negate(%from: memref<30xf32, strided<[1], offset: ?>>, %to: memref<30xf32, strided<[1], offset: ?>>) {
  linalg.negf ins(%from : memref<30xf32, strided<[1], offset: ?>>) outs(%to : memref<30xf32, strided<[1], offset: ?>>)
  return
}
func.func @main(%x: memref<31xf32>, %y: memref<31xf32>) {
  %0 = memref.subview %x[0] [30] [1] : memref<31xf32> to memref<30xf32, strided<[1]>>
  %1 = memref.subview %x[1] [30] [1] : memref<31xf32> to memref<30xf32, strided<[1], offset: 1>>
  %2 = memref.cast %0 : memref<30xf32, strided<[1]>> to memref<30xf32, strided<[1], offset: ?>>
  %3 = memref.cast %1 : memref<30xf32, strided<[1], offset: 1>> to memref<30xf32, strided<[1], offset: ?>>
  call @negate(%2, %3) : (memref<30xf32, strided<[1], offset: ?>>, memref<30xf32, strided<[1], offset: ?>>) -> ()

  // Two views of one argument are in two regions.
  linalg.add ins(%0, %0 : memref<30xf32, strided<[1]>>, memref<30xf32, strided<[1]>>) outs(%0 : memref<30xf32, strided<[1]>>)
  linalg.square ins(%1 : memref<30xf32, strided<[1], offset: 1>>) outs(%1 : memref<30xf32, strided<[1], offset: 1>>)

  // A store keeps the ops around it in order.
  %c2 = arith.constant 2 : index
  %seven = arith.constant 7.0 : f32
  %t = memref.alloc() : memref<31xf32>
  linalg.abs ins(%y : memref<31xf32>) outs(%t : memref<31xf32>)
  memref.store %seven, %y[%c2] : memref<31xf32>
  linalg.sub ins(%t, %y : memref<31xf32>, memref<31xf32>) outs(%y : memref<31xf32>)
  memref.dealloc %t : memref<31xf32>

  %true = arith.constant true
  %picked = arith.select %true, %y, %x : memref<31xf32>
  linalg.add ins(%picked, %picked : memref<31xf32>, memref<31xf32>) outs(%y : memref<31xf32>)
  return
}
