// Sizes and indices, computed in the ways that front ends compute them.

func.func @index_dialect(%a: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = index.constant 0
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c0 : tensor<?x?xf32>
  %m = tensor.dim %a, %c1 : tensor<?x?xf32>
  %k = index.mul %n, %m
  %x = index.castu %k : index to i64
  %f = arith.uitofp %x : i64 to f32
  %r = linalg.fill ins(%f : f32) outs(%a : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

func.func @product_in_a_map(%a: tensor<?x?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c0 : tensor<?x?xf32>
  %m = tensor.dim %a, %c1 : tensor<?x?xf32>
  %k = affine.apply affine_map<()[s0, s1] -> (s0 * s1)>()[%n, %m]
  %e = tensor.empty(%k) : tensor<?xf32>
  %c = tensor.collapse_shape %a [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %r = linalg.exp ins(%c : tensor<?xf32>) outs(%e : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

func.func @through_floats(%a: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1.0 : f64
  %n = tensor.dim %a, %c0 : tensor<?xf32>
  %i = arith.index_cast %n : index to i64
  %f = arith.sitofp %i : i64 to f64
  %d = arith.divf %f, %c1 : f64
  %u = math.ceil %d : f64
  %j = arith.fptoui %u : f64 to i64
  %k = arith.index_cast %j : i64 to index
  %e = tensor.empty(%k) : tensor<?xf32>
  %r = linalg.exp ins(%a : tensor<?xf32>) outs(%e : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

func.func @through_i32(%a: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 2 : i32
  %n = tensor.dim %a, %c0 : tensor<?xf32>
  %i = arith.index_cast %n : index to i32
  %j = arith.muli %i, %c1 : i32
  %k = arith.index_cast %j : i32 to index
  %e = tensor.empty(%k) : tensor<?xi32>
  %r = linalg.fill ins(%j : i32) outs(%e : tensor<?xi32>) -> tensor<?xi32>
  %s = arith.sitofp %r : tensor<?xi32> to tensor<?xf32>
  return %s : tensor<?xf32>
}

func.func @slice_to_the_end(%a: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %big = arith.constant 9223372036854775807 : index
  %n = tensor.dim %a, %c0 : tensor<?xf32>
  %g = arith.cmpi sgt, %big, %n : index
  %k = arith.select %g, %n, %big : index
  %s = tensor.extract_slice %a[0] [%k] [1] : tensor<?xf32> to tensor<?xf32>
  return %s : tensor<?xf32>
}

func.func @through_a_tensor(%a: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %one = arith.constant dense<1> : tensor<1xi64>
  %n = tensor.dim %a, %c0 : tensor<?xf32>
  %i = arith.index_cast %n : index to i64
  %t = tensor.from_elements %i : tensor<1xi64>
  %u = linalg.sub ins(%t, %one : tensor<1xi64>, tensor<1xi64>) outs(%t : tensor<1xi64>) -> tensor<1xi64>
  %x = tensor.extract %u[%c0] : tensor<1xi64>
  %k = arith.index_cast %x : i64 to index
  %s = tensor.extract_slice %a[0] [%k] [1] : tensor<?xf32> to tensor<?xf32>
  return %s : tensor<?xf32>
}

func.func @through_a_buffer(%a: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c0 : tensor<?xf32>
  %fewer = arith.subi %n, %c1 : index
  %cell = memref.alloca() : memref<2xindex>
  memref.store %fewer, %cell[%c1] : memref<2xindex>
  %k = memref.load %cell[%c1] : memref<2xindex>
  %s = tensor.extract_slice %a[1] [%k] [1] : tensor<?xf32> to tensor<?xf32>
  return %s : tensor<?xf32>
}

func.func @division_in_a_map(%a: tensor<?xf32>) -> (index, index, index) {
  %c0 = arith.constant 0 : index
  %x = arith.constant -7 : index
  %n = tensor.dim %a, %c0 : tensor<?xf32>
  %p = affine.apply affine_map<(i)[n] -> (2 * (i floordiv n) + 1)>(%x)[%n]
  %q = affine.apply affine_map<(i)[n] -> (i ceildiv n)>(%x)[%n]
  %r = affine.apply affine_map<(i)[n] -> ((i mod n) * n)>(%x)[%n]
  return %p, %q, %r : index, index, index
}

func.func @digits(%a: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %c3 = arith.constant 3 : index
  %e = tensor.empty() : tensor<2x3xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} outs(%e : tensor<2x3xf32>) {
  ^bb0(%o: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %k = affine.linearize_index disjoint [%i, %j] by (%c3) : index
    %p:2 = affine.delinearize_index %k into (3, 2) : index, index
    %x = tensor.extract %a[%p#1, %p#0] : tensor<2x3xf32>
    linalg.yield %x : f32
  } -> tensor<2x3xf32>
  return %r : tensor<2x3xf32>
}

func.func @poison(%a: tensor<4xf32>) -> tensor<4xf32> {
  %p = ub.poison : f32
  %r = tensor.pad %a low[0] high[2] { ^bb0(%i: index): tensor.yield %p : f32 } : tensor<4xf32> to tensor<6xf32>
  %s = tensor.extract_slice %r[0] [4] [1] : tensor<6xf32> to tensor<4xf32>
  return %s : tensor<4xf32>
}

func.func @compared(%a: tensor<4xf32>) -> tensor<4xf32> {
  %two = index.constant 2
  %yes = index.bool.constant true
  %r = tensor.generate {
  ^bb0(%i: index):
    %below = index.cmp slt(%i, %two)
    %above = arith.xori %below, %yes : i1
    %x = tensor.extract %a[%i] : tensor<4xf32>
    %y = arith.negf %x : f32
    %z = arith.select %above, %x, %y : f32
    tensor.yield %z : f32
  } : tensor<4xf32>
  return %r : tensor<4xf32>
}
