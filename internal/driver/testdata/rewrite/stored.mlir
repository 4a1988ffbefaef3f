// Bufferized, a tensor that was loaded from a global is that global's memory. So it is read before the next store.
ml_program.global private mutable @sum(dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>) : tensor<4xf32>
func.func private @reset(%x: tensor<4xf32>) {
  ml_program.global_store @sum = %x : tensor<4xf32>
  return
}
func.func @main(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %empty = tensor.empty() : tensor<4xf32>
  %first = ml_program.global_load @sum : tensor<4xf32>
  %a = linalg.add ins(%first, %y : tensor<4xf32>, tensor<4xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  ml_program.global_store @sum = %x : tensor<4xf32>
  %second = ml_program.global_load @sum : tensor<4xf32>
  %b = linalg.add ins(%second, %y : tensor<4xf32>, tensor<4xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  call @reset(%y) : (tensor<4xf32>) -> ()
  %third = ml_program.global_load @sum : tensor<4xf32>
  %c = linalg.sub ins(%b, %third : tensor<4xf32>, tensor<4xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  return %a, %c : tensor<4xf32>, tensor<4xf32>
}
