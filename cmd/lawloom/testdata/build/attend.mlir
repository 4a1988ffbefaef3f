// A projection of flattened rows, and then attention among those of each batch.
!x = tensor<?x?x24xf32>
!scores = tensor<?x?x?xf32>
func.func @attend(%x: !x, %w: tensor<24x24xf32>) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %b = tensor.dim %x, %c0 : !x
  %s = tensor.dim %x, %c1 : !x
  %rows = arith.muli %b, %s : index
  %flat = tensor.collapse_shape %x [[0, 1], [2]] : !x into tensor<?x24xf32>
  %z0 = tensor.splat %zero[%rows] : tensor<?x24xf32>
  %projected = linalg.matmul ins(%flat, %w : tensor<?x24xf32>, tensor<24x24xf32>) outs(%z0 : tensor<?x24xf32>) -> tensor<?x24xf32>
  %q = tensor.expand_shape %projected [[0, 1], [2]] output_shape [%b, %s, 24] : tensor<?x24xf32> into !x
  %z1 = tensor.splat %zero[%b, %s, %s] : !scores
  %scores = linalg.batch_matmul_transpose_b ins(%q, %x : !x, !x) outs(%z1 : !scores) -> !scores
  %p = linalg.softmax dimension(2) ins(%scores : !scores) outs(%z1 : !scores) -> !scores
  %z2 = tensor.splat %zero[%b, %s] : !x
  %y = linalg.batch_matmul ins(%p, %x : !scores, !x) outs(%z2 : !x) -> !x
  return %y : !x
}
