func.func @main(%arg0: tensor<1x40000xf32>) -> (tensor<1x40000xf32>) {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %2 = arith.constant 1 : index
  %3 = arith.constant 40000 : index
  %4 = tensor.empty() : tensor<1x40000xf32>
  %5 = arith.constant 0.000000000e+00 : f32
  %6 = scf.for %i = %0 to %2 step %1 iter_args(%rows = %4) -> (tensor<1x40000xf32>) {
    %row:2 = scf.for %j = %0 to %3 step %1 iter_args(%y = %rows, %last = %5) -> (tensor<1x40000xf32>, f32) {
      %x = tensor.extract %arg0[%i, %j] : tensor<1x40000xf32>
      %next = arith.addf %last, %x : f32
      %more = tensor.insert %next into %y[%i, %j] : tensor<1x40000xf32>
      scf.yield %more, %next : tensor<1x40000xf32>, f32
    }
    scf.yield %row#0 : tensor<1x40000xf32>
  }
  return %6 : tensor<1x40000xf32>
}
