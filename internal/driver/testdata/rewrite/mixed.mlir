// regions: 4
// Linalg around an unknown op, in a loop and in a branch. The weights are shared by all of them.
func.func @main(%x: tensor<5x19xf32>, %y: tensor<5x19xf32>, %scale: f32) -> (tensor<5x19xf32>, tensor<5xf32>, tensor<5xi64>, f32) {
  %w = arith.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0]> : tensor<5xf32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %empty = tensor.empty() : tensor<5x19xf32>
  %wide = linalg.broadcast ins(%w : tensor<5xf32>) outs(%empty : tensor<5x19xf32>) dimensions = [1]
  %other = scf.execute_region -> tensor<5x19xf32> { scf.yield %y : tensor<5x19xf32> } // the broadcast sinks past this
  %0 = linalg.mul ins(%wide, %other : tensor<5x19xf32>, tensor<5x19xf32>) outs(%empty : tensor<5x19xf32>) -> tensor<5x19xf32>
  %1 = scf.for %i = %c0 to %c3 step %c1 iter_args(%sum = %0) -> (tensor<5x19xf32>) {
    %2 = linalg.softmax dimension(1) ins(%sum : tensor<5x19xf32>) outs(%empty : tensor<5x19xf32>) -> tensor<5x19xf32>
    %odd = arith.cmpi eq, %i, %c1 : index
    %3 = scf.if %odd -> tensor<5x19xf32> {
      %4 = linalg.map ins(%2, %x : tensor<5x19xf32>, tensor<5x19xf32>) outs(%empty : tensor<5x19xf32>) (%a: f32, %b: f32, %o: f32) {
        %5 = math.fma %a, %scale, %b : f32
        linalg.yield %5 : f32
      }
      scf.yield %4 : tensor<5x19xf32>
    } else {
      scf.yield %2 : tensor<5x19xf32>
    }
    scf.yield %3 : tensor<5x19xf32>
  }
  %none = arith.constant dense<0> : tensor<5xi64>
  %2:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<5x19xf32>) outs(%w, %none : tensor<5xf32>, tensor<5xi64>) {
  ^bb0(%a: f32, %best: f32, %at: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %better = arith.cmpf ogt, %a, %best : f32
    %3 = arith.maximumf %a, %best : f32
    %4 = arith.select %better, %here, %at : i64
    linalg.yield %3, %4 : f32, i64
  } -> (tensor<5xf32>, tensor<5xi64>)
  %one = tensor.extract %2#0[%c3] : tensor<5xf32>
  %3 = linalg.negf ins(%1 : tensor<5x19xf32>) outs(%empty : tensor<5x19xf32>) -> tensor<5x19xf32>
  return %3, %2, %2#1, %one : tensor<5x19xf32>, tensor<5xf32>, tensor<5xi64>, f32
}
