// regions: 6
// Each function has an op that reads or writes memory without looking as if it did.
memref.global "private" @g : memref<4xf32> = dense<[1.0, 2.0, 3.0, 4.0]>
func.func private @element(%i: index) -> f32 {
  %g = memref.get_global @g : memref<4xf32>
  %v = memref.load %g[%i] : memref<4xf32>
  return %v : f32
}
func.func private @generated(%x: memref<4xf32>) -> tensor<4xf32> {
  %g = memref.get_global @g : memref<4xf32>
  linalg.abs ins(%x : memref<4xf32>) outs(%g : memref<4xf32>)
  %t = tensor.generate {
  ^bb0(%i: index):
    %v = func.call @element(%i) : (index) -> f32
    tensor.yield %v : f32
  } : tensor<4xf32>
  linalg.negf ins(%g : memref<4xf32>) outs(%g : memref<4xf32>)
  return %t : tensor<4xf32>
}
func.func private @reshaped(%x: memref<4xf32>) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %shape = memref.alloca() : memref<2xindex>
  memref.store %c1, %shape[%c0] : memref<2xindex>
  memref.store %c1, %shape[%c1] : memref<2xindex>
  linalg.fill ins(%c2 : index) outs(%shape : memref<2xindex>)
  %square = memref.reshape %x(%shape) : (memref<4xf32>, memref<2xindex>) -> memref<?x?xf32>
  linalg.fill ins(%c1 : index) outs(%shape : memref<2xindex>)
  %rows = memref.dim %square, %c0 : memref<?x?xf32>
  return %rows : index
}
func.func private @overwritten(%x: memref<64xf32>, %y: memref<64xf32>) {
  %zero = arith.constant 0.0 : f32
  %t = bufferization.to_tensor %x restrict : memref<64xf32> to tensor<64xf32>
  affine.for %i = 0 to 64 {
    %v = tensor.extract %t[%i] : tensor<64xf32>
    affine.store %v, %y[63 - %i] : memref<64xf32>
  }
  linalg.fill ins(%zero : f32) outs(%x : memref<64xf32>)
  return
}
func.func @main(%x: memref<4xf32>, %a: memref<64xf32>, %b: memref<64xf32>) -> (tensor<4xf32>, index, tensor<64xf32>) {
  %t = call @generated(%x) : (memref<4xf32>) -> tensor<4xf32>
  %rows = call @reshaped(%x) : (memref<4xf32>) -> index
  call @overwritten(%a, %b) : (memref<64xf32>, memref<64xf32>) -> ()
  %copy = memref.alloc() : memref<64xf32>
  memref.copy %b, %copy : memref<64xf32> to memref<64xf32>
  %u = bufferization.to_tensor %copy restrict : memref<64xf32> to tensor<64xf32>
  return %t, %rows, %u : tensor<4xf32>, index, tensor<64xf32>
}
