// A slice at offset 0 reaches the region as a memref of the plain layout, though its rows lie apart.
// regions: 1
func.func @main(%x: tensor<5x12xf32>, %flag: i32) -> tensor<?x?xf32> {
  %few = arith.index_cast %flag : i32 to index
  %size = affine.apply affine_map<(n) -> (n + 3)>(%few)
  %corner = tensor.extract_slice %x[0, 0] [%size, %size] [1, 1] : tensor<5x12xf32> to tensor<?x?xf32>
  %y = linalg.mul ins(%corner, %corner : tensor<?x?xf32>, tensor<?x?xf32>) outs(%corner : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}
