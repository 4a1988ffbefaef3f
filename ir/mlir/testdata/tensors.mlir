// Each public function is run by upstream MLIR and by the interpreter, which must agree bit for bit.
#id1 = affine_map<(i) -> (i)>
#id2 = affine_map<(i, j) -> (i, j)>
!row = tensor<6xf32>
#rows = {indexing_maps = [#id2, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}

func.func @reshapes(%x: tensor<2x3x4xf32>, %one: tensor<f32>) -> (tensor<6x2x2xf32>, tensor<4x6xf32>, tensor<1x1xf32>, tensor<f32>) {
  %0 = tensor.collapse_shape %x [[0, 1], [2]] : tensor<2x3x4xf32> into tensor<6x4xf32>
  %1 = tensor.expand_shape %0 [[0], [1, 2]] output_shape [6, 2, 2] : tensor<6x4xf32> into tensor<6x2x2xf32>
  %shape = arith.constant dense<[4, 6]> : tensor<2xi64>
  %2 = tensor.reshape %x(%shape) : (tensor<2x3x4xf32>, tensor<2xi64>) -> tensor<4x6xf32>
  %3 = tensor.expand_shape %one [] output_shape [1, 1] : tensor<f32> into tensor<1x1xf32>
  %4 = tensor.collapse_shape %3 [] : tensor<1x1xf32> into tensor<f32>
  return %1, %2, %3, %4 : tensor<6x2x2xf32>, tensor<4x6xf32>, tensor<1x1xf32>, tensor<f32>
}

func.func @slices(%x: tensor<5x1x9xf32>, %y: tensor<7x8xf32>) -> (tensor<2x3xf32>, tensor<7x8xf32>, tensor<7x8xf32>) {
  %c1 = arith.constant 1 : index
  %0 = tensor.extract_slice %x[%c1, 0, 2] [2, 1, 3] [3, 1, 2] : tensor<5x1x9xf32> to tensor<2x3xf32>
  %1 = tensor.insert_slice %0 into %y[%c1, 1] [2, 3] [4, 3] : tensor<2x3xf32> into tensor<7x8xf32>
  %2 = tensor.extract_slice %x[4, 0, 0] [1, 1, 7] [1, 1, 1] : tensor<5x1x9xf32> to tensor<7xf32>
  %3 = tensor.insert_slice %2 into %y[0, 5] [7, 1] [1, 1] : tensor<7xf32> into tensor<7x8xf32>
  return %0, %1, %3 : tensor<2x3xf32>, tensor<7x8xf32>, tensor<7x8xf32>
}

func.func @offsets_from_data(%x: tensor<4x6xf32>, %at: tensor<1xi32>) -> (tensor<2x3xf32>, tensor<4x6xf32>, tensor<4x6xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %raw = tensor.extract %at[%c0] : tensor<1xi32>
  %index = arith.index_cast %raw : i32 to index
  %bit = arith.andi %index, %c1 : index
  %i = arith.addi %bit, %c1 : index
  %0 = tensor.extract_slice %x[%i, 0] [2, 3] [1, 2] : tensor<4x6xf32> to tensor<2x3xf32>
  %1 = tensor.insert_slice %0 into %x[1, %i] [2, 3] [1, 1] : tensor<2x3xf32> into tensor<4x6xf32>
  %v = tensor.extract %x[%c0, %i] : tensor<4x6xf32>
  %2 = tensor.insert %v into %x[%i, %c1] : tensor<4x6xf32>
  return %0, %1, %2 : tensor<2x3xf32>, tensor<4x6xf32>, tensor<4x6xf32>
}

func.func @pad_and_concat(%x: tensor<2x3xi32>, %y: tensor<2x1xi32>) -> (tensor<5x4xi32>, tensor<2x7xi32>) {
  %0 = tensor.pad %x nofold low[1, 0] high[2, 1] {
  ^bb0(%i: index, %j: index):
    %sum = arith.subi %i, %j : index
    %v = arith.index_cast %sum : index to i32
    tensor.yield %v : i32
  } : tensor<2x3xi32> to tensor<5x4xi32>
  %1 = tensor.concat dim(1) %x, %y, %x : (tensor<2x3xi32>, tensor<2x1xi32>, tensor<2x3xi32>) -> tensor<2x7xi32>
  return %0, %1 : tensor<5x4xi32>, tensor<2x7xi32>
}

func.func @made_from_scalars(%a: f32, %b: f32) -> (tensor<3x1xf32>, tensor<2x2xf32>, tensor<3x5xindex>, f32) {
  %c = arith.mulf %a, %b fastmath<none> : f32
  %0 = tensor.from_elements %a, %b, %c : tensor<3x1xf32>
  %1 = tensor.splat %c : tensor<2x2xf32>
  %2 = tensor.generate {
  ^bb0(%i: index, %j: index):
    %k = affine.apply affine_map<(i)[j] -> ((i * 7 - j) floordiv 3 + (j - 2) mod 3 - i ceildiv 2)>(%i)[%j]
    %m = affine.min affine_map<(k, j) -> (k, 5 - j)>(%k, %j)
    tensor.yield %m : index
  } : tensor<3x5xindex>
  return %0, %1, %2, %c : tensor<3x1xf32>, tensor<2x2xf32>, tensor<3x5xindex>, f32
}

func.func @constants() -> (tensor<2x2xf32>, tensor<2xf32>, tensor<3xi8>, tensor<3xi1>, tensor<2xi32>, tensor<2xf16>, tensor<2xbf16>, tensor<2xi64>) {
  %0 = arith.constant dense<[[0xFF800000, -1.5e-3], [1.0e+39, -0.0]]> : tensor<2x2xf32>
  %1 = arith.constant dense<"0x0000803F000000C0"> : tensor<2xf32>
  %2 = arith.constant dense<[255, -128, 0x7f]> : tensor<3xi8>
  %3 = arith.constant dense<[true, false, true]> : tensor<3xi1>
  %4 = arith.constant dense_resource<weights.0> : tensor<2xi32>
  %5 = arith.constant dense <0.1> : tensor<2xf16>
  %6 = arith.constant dense<"0xC03F"> : tensor<2xbf16>
  %7 = arith.constant dense<[-9223372036854775808, 18446744073709551615]> : tensor<2xi64>
  %copy = arith.addi %4, %4 : tensor<2xi32>
  return %0, %1, %2, %3, %copy, %5, %6, %7 : tensor<2x2xf32>, tensor<2xf32>, tensor<3xi8>, tensor<3xi1>, tensor<2xi32>, tensor<2xf16>, tensor<2xbf16>, tensor<2xi64>
}

func.func @whole_tensors(%x: !row, %y: !row) -> (!row, tensor<6xi16>) {
  %0 = arith.cmpf ult, %x, %y : !row
  %1 = math.absf %x : !row
  %2 = arith.select %0, %1, %y : tensor<6xi1>, !row
  %3 = arith.extui %0 : tensor<6xi1> to tensor<6xi16>
  return %2, %3 : !row, tensor<6xi16>
}

func.func @short_forms(%x: tensor<3x6xf32>, %y: !row) -> (!row, !row, tensor<6x2x3xf32>) {
  %0 = linalg.reduce { arith.subf } ins(%x : tensor<3x6xf32>) outs(%y : !row) dimensions = [0]
  %1 = linalg.map { arith.divf } ins(%0, %y : !row, !row) outs(%y : !row)
  %e = tensor.empty() : tensor<3x6x2xf32>
  %2 = linalg.broadcast ins(%x : tensor<3x6xf32>) outs(%e : tensor<3x6x2xf32>) dimensions = [2]
  %f = tensor.empty() : tensor<6x2x3xf32>
  %3 = linalg.transpose ins(%2 : tensor<3x6x2xf32>) outs(%f : tensor<6x2x3xf32>) permutation = [1, 2, 0]
  return %0, %1, %3 : !row, !row, tensor<6x2x3xf32>
}

func.func @two_reductions(%x: tensor<3x6xf32>, %k: tensor<3x6xi32>, %a: tensor<3xf32>, %b: tensor<3xi32>) -> (tensor<3xf32>, tensor<3xi32>, tensor<3xf32>) {
  %r:2 = linalg.reduce ins(%x, %k : tensor<3x6xf32>, tensor<3x6xi32>) outs(%a, %b : tensor<3xf32>, tensor<3xi32>) dimensions = [1]
    (%v: f32, %i: i32, %best: f32, %at: i32) {
      %more = arith.cmpf ogt, %v, %best : f32
      %s:2 = scf.if %more -> (f32, i32) {
        scf.yield %v, %i : f32, i32
      } else {
        scf.yield %best, %at : f32, i32
      }
      linalg.yield %s#0, %s#1 : f32, i32
    }
  %horner = linalg.generic #rows ins(%x : tensor<3x6xf32>) outs(%r#0 : tensor<3xf32>) attrs = {note.unit} {
  ^bb0(%v: f32, %acc: f32):
    %0 = arith.mulf %acc, %v : f32
    %1 = arith.subf %v, %0 : f32
    linalg.yield %1 : f32
  } -> tensor<3xf32>
  return %r#0, %r#1, %horner : tensor<3xf32>, tensor<3xi32>, tensor<3xf32>
}

func.func @odd_outputs(%x: tensor<3x4xf32>, %sums: !row, %square: tensor<3x3xf32>) -> (!row, tensor<3x3xf32>) {
  %0 = linalg.generic {indexing_maps = [#id2, affine_map<(i, j) -> (i + j)>], iterator_types = ["reduction", "reduction"]}
      ins(%x : tensor<3x4xf32>) outs(%sums : !row) {
  ^bb0(%v: f32, %acc: f32):
    %s = arith.addf %acc, %v : f32
    linalg.yield %s : f32
  } -> !row
  %1 = linalg.generic {indexing_maps = [affine_map<(i) -> (i, 3 - i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<3x4xf32>) outs(%square : tensor<3x3xf32>) {
  ^bb0(%v: f32, %acc: f32):
    %d = arith.subf %acc, %v : f32
    linalg.yield %d : f32
  } -> tensor<3x3xf32>
  return %0, %1 : !row, tensor<3x3xf32>
}

func.func @gathers(%table: tensor<4x6xf32>, %ids: tensor<6xi64>, %out: !row) -> !row {
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %0 = linalg.generic {indexing_maps = [#id1, #id1], iterator_types = ["parallel"]} ins(%ids : tensor<6xi64>) outs(%out : !row) {
  ^bb0(%id: i64, %old: f32):
    %j = linalg.index 0 : index
    %any = arith.index_cast %id : i64 to index
    %i = arith.andi %any, %c3 : index
    %mirror = arith.subi %c5, %j : index
    %half = arith.remui %j, %c3 : index
    %a = tensor.extract %table[%i, %j] : tensor<4x6xf32>
    %b = tensor.extract %table[%half, %mirror] : tensor<4x6xf32>
    %c = math.fma %a, %b, %old : f32
    linalg.yield %c : f32
  } -> !row
  return %0 : !row
}

// Each side would fail where it is not taken.
func.func @guarded(%table: tensor<3xi32>, %out: tensor<6xi32>) -> tensor<6xi32> {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %0 = linalg.generic {indexing_maps = [#id1], iterator_types = ["parallel"]} outs(%out : tensor<6xi32>) {
  ^bb0(%old: i32):
    %i = linalg.index 0 : index
    %inside = arith.cmpi ult, %i, %c3 : index
    %r = scf.if %inside -> (i32) {
      cf.assert %inside, "unreachable"
      %v = tensor.extract %table[%i] : tensor<3xi32>
      scf.yield %v : i32
    } else {
      %less = arith.subi %i, %c1 : index
      %d = arith.index_cast %less : index to i32
      %q = arith.divsi %old, %d : i32
      scf.yield %q : i32
    }
    linalg.yield %r : i32
  } -> tensor<6xi32>
  return %0 : tensor<6xi32>
}

func.func @wide_arithmetic(%x: tensor<9xf64>, %y: tensor<9xf64>, %a: i16, %b: i16) -> (tensor<9xi64>, tensor<9xi64>, tensor<9xi1>, i16, i16, i16) {
  %i = arith.bitcast %x : tensor<9xf64> to tensor<9xi64>
  %j = arith.bitcast %y : tensor<9xf64> to tensor<9xi64>
  %0:2 = arith.mulsi_extended %i, %j : tensor<9xi64>
  %1:2 = arith.mului_extended %i, %j : tensor<9xi64>
  %sum, %carry = arith.addui_extended %i, %j : tensor<9xi64>, tensor<9xi1>
  %2:2 = arith.mulsi_extended %a, %b : i16
  %3:2 = arith.mului_extended %a, %b : i16
  return %0#1, %1#1, %carry, %2#0, %2#1, %3#1 : tensor<9xi64>, tensor<9xi64>, tensor<9xi1>, i16, i16, i16
}

func.func private @negate(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = linalg.negf ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

func.func @calls(%x: !row) -> (!row, !row, !row, !row) {
  %open = tensor.cast %x : !row to tensor<?xf32>
  %0 = call @negate(%open) : (tensor<?xf32>) -> tensor<?xf32>
  %1 = func.call @negate(%0) : (tensor<?xf32>) -> tensor<?xf32>
  %2 = tensor.cast %0 : tensor<?xf32> to !row
  %3 = tensor.cast %1 : tensor<?xf32> to !row
  return %2, %3, %3, %x : !row, !row, !row, !row
}

func.func @dynamic(%x: tensor<?x?xf32>, %y: tensor<?x?xf32>) -> (tensor<?xf32>, tensor<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %m = tensor.dim %x, %c0 : tensor<?x?xf32>
  %n = tensor.dim %y, %c1 : tensor<?x?xf32>
  %e = tensor.empty(%m, %n) : tensor<?x?xf32>
  %f = linalg.fill ins(%zero : f32) outs(%e : tensor<?x?xf32>) -> tensor<?x?xf32>
  %p = linalg.matmul ins(%x, %y : tensor<?x?xf32>, tensor<?x?xf32>) outs(%f : tensor<?x?xf32>) -> tensor<?x?xf32>
  %flat = tensor.collapse_shape %p [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %padded = tensor.pad %p low[%n, 0] high[0, %m] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<?x?xf32> to tensor<?x?xf32>
  return %flat, %padded : tensor<?xf32>, tensor<?x?xf32>
}

func.func @random(%seed: i32, %out: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %lo = arith.constant -2.0 : f64
  %hi = arith.constant 5.0 : f64
  %0 = linalg.fill_rng_2d ins(%lo, %hi, %seed : f64, f64, i32) outs(%out : tensor<3x4xf32>) -> tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}

{-#
  dialect_resources: {
    builtin: {
      weights.0: "0x0400000001000000FEFFFFFF"
    }
  }
#-}
