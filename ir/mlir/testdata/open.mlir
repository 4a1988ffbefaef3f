// Each function says what its graph with open sizes takes, gives and assumes.
#id1 = affine_map<(i) -> (i)>

// flattened: [s0 s1 4] [4 3] -> [s0 s1 3] if []
func.func @flattened(%x: tensor<?x?x4xf32>, %w: tensor<4x3xf32>) -> tensor<?x?x3xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %b = tensor.dim %x, %c0 : tensor<?x?x4xf32>
  %s = tensor.dim %x, %c1 : tensor<?x?x4xf32>
  %rows = arith.muli %s, %b : index
  %flat = tensor.collapse_shape %x [[0, 1], [2]] : tensor<?x?x4xf32> into tensor<?x4xf32>
  %e = tensor.empty(%rows) : tensor<?x3xf32>
  %z = linalg.fill ins(%zero : f32) outs(%e : tensor<?x3xf32>) -> tensor<?x3xf32>
  %p = linalg.matmul ins(%flat, %w : tensor<?x4xf32>, tensor<4x3xf32>) outs(%z : tensor<?x3xf32>) -> tensor<?x3xf32>
  %y = tensor.expand_shape %p [[0, 1], [2]] output_shape [%b, %s, 3] : tensor<?x3xf32> into tensor<?x?x3xf32>
  return %y : tensor<?x?x3xf32>
}

// divided: [s0 s1 2] -> [s0 s1 2] if [s0 - 1]
func.func @divided(%x: tensor<?x?x2xf32>) -> tensor<?x?x2xf32> {
  %c0 = arith.constant 0 : index
  %b = tensor.dim %x, %c0 : tensor<?x?x2xf32>
  %flat = tensor.collapse_shape %x [[0, 1], [2]] : tensor<?x?x2xf32> into tensor<?x2xf32>
  %n = math.exp %flat : tensor<?x2xf32>
  %rows = tensor.dim %n, %c0 : tensor<?x2xf32>
  %s = arith.divsi %rows, %b : index
  %y = tensor.expand_shape %n [[0, 1], [2]] output_shape [%b, %s, 2] : tensor<?x2xf32> into tensor<?x?x2xf32>
  return %y : tensor<?x?x2xf32>
}

// asserted: [s0] [s0] -> [s0] if [s0 - 2]
func.func @asserted(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : tensor<?xf32>
  %n = tensor.dim %y, %c0 : tensor<?xf32>
  %same = arith.cmpi eq, %m, %n : index
  cf.assert %same, "mismatched size"
  %long = arith.cmpi sgt, %n, %c1 : index
  cf.assert %long, "too short"
  return %y : tensor<?xf32>
}

// clamped: [s0] [40] -> [s0] if [-s0 + 40]
func.func @clamped(%x: tensor<?xf32>, %table: tensor<40xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %limit = arith.constant 40 : i32
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %end = arith.index_cast %n : index to i32
  %negative = arith.cmpi slt, %end, %zero : i32
  %wrapped = arith.addi %end, %limit : i32
  %at = arith.select %negative, %wrapped, %end : i32
  %last = arith.minsi %at, %limit : i32
  %count = arith.index_cast %last : i32 to index
  %part = tensor.extract_slice %table[0] [%count] [1] : tensor<40xf32> to tensor<?xf32>
  return %part : tensor<?xf32>
}

// halved: [s0] -> [(s0) floordiv 2 2] if [-s0 + 2*((s0) floordiv 2)]
func.func @halved(%x: tensor<?xf32>) -> tensor<?x2xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %half = arith.divui %n, %c2 : index
  %y = tensor.expand_shape %x [[0, 1]] output_shape [%half, 2] : tensor<?xf32> into tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

// broadcast: [s0] [s0] -> [s0] if []
func.func @broadcast(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : tensor<?xf32>
  %n = tensor.dim %y, %c0 : tensor<?xf32>
  %size = arith.maxui %m, %n : index
  %single = arith.cmpi eq, %m, %c1 : index
  %wide = scf.if %single -> tensor<?xf32> {
    %e = tensor.empty(%size) : tensor<?xf32>
    %r = linalg.generic {indexing_maps = [affine_map<(i) -> (0)>, #id1], iterator_types = ["parallel"]} ins(%x : tensor<?xf32>) outs(%e : tensor<?xf32>) {
    ^bb0(%a: f32, %o: f32):
      linalg.yield %a : f32
    } -> tensor<?xf32>
    scf.yield %r : tensor<?xf32>
  } else {
    scf.yield %x : tensor<?xf32>
  }
  %sum = arith.addf %wide, %y : tensor<?xf32>
  return %sum : tensor<?xf32>
}

// branched: [s0] -> [s0 - 1] if [s0 - 2]
func.func @branched(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %long = arith.cmpi sgt, %n, %c1 : index
  %y = scf.if %long -> tensor<?xf32> {
    %rest = arith.subi %n, %c1 : index
    %r = tensor.extract_slice %x[1] [%rest] [1] : tensor<?xf32> to tensor<?xf32>
    scf.yield %r : tensor<?xf32>
  } else {
    scf.yield %x : tensor<?xf32>
  }
  return %y : tensor<?xf32>
}
