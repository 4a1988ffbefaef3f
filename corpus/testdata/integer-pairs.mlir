func.func @main(%arg0: tensor<25xi16>, %arg1: tensor<25x5xi16>) -> (tensor<5xi32>) {
  %cst0 = arith.constant 0 : i32
  %0 = tensor.empty() : tensor<5xi32>
  %1 = linalg.fill ins(%cst0 : i32) outs(%0 : tensor<5xi32>) -> tensor<5xi32>
  %2 = linalg.vecmat ins(%arg0, %arg1 : tensor<25xi16>, tensor<25x5xi16>) outs(%1 : tensor<5xi32>) -> tensor<5xi32>
  return %2 : tensor<5xi32>
}
