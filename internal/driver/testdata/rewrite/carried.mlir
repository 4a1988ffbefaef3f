// regions: 1
// A tensor that a loop updates stays in its buffer.
func.func @main(%a: tensor<6x6xf32>, %c: tensor<6x6xf32>) -> tensor<6x6xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %0 = scf.for %i = %c0 to %c3 step %c1 iter_args(%sum = %c) -> (tensor<6x6xf32>) {
    %1 = linalg.matmul ins(%a, %a : tensor<6x6xf32>, tensor<6x6xf32>) outs(%sum : tensor<6x6xf32>) -> tensor<6x6xf32>
    scf.yield %1 : tensor<6x6xf32>
  }
  return %0 : tensor<6x6xf32>
}
