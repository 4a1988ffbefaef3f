// Each function's last argument is its number of trips. One with a remark must stay as it is.
#both = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
!tile = tensor<4x8xf32>
!rows = tensor<4xf32>

func.func @into(%x: memref<4x8xf32>, %init: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> f32 {
    %v = vector.load %x[%i, %c0] : memref<4x8xf32>, vector<8xf32>
    %square = arith.mulf %v, %v : vector<8xf32>
    %next = vector.reduction <add>, %square, %acc fastmath<reassoc> : vector<8xf32> into f32
    scf.yield %next : f32
  }
  return %r : f32
}

func.func @after(%x: memref<4x8xf32>, %init: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> f32 {
    %v = vector.load %x[%i, %c0] : memref<4x8xf32>, vector<8xf32>
    %p = vector.reduction <add>, %v : vector<8xf32> into f32
    %next = arith.addf %p, %acc : f32
    scf.yield %next : f32
  }
  return %r : f32
}

func.func @minus(%x: memref<4x8xf32>, %init: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> f32 {
    %v = vector.load %x[%i, %c0] : memref<4x8xf32>, vector<8xf32>
    %p = vector.reduction <add>, %v : vector<8xf32> into f32
    %next = arith.subf %acc, %p : f32
    scf.yield %next : f32
  }
  return %r : f32
}

// remark: does not go on with that
func.func @subtracted(%x: memref<4x8xf32>, %init: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> f32 {
    %v = vector.load %x[%i, %c0] : memref<4x8xf32>, vector<8xf32>
    %p = vector.reduction <add>, %v : vector<8xf32> into f32
    %next = arith.subf %p, %acc : f32
    scf.yield %next : f32
  }
  return %r : f32
}

// remark: does not go on with that
func.func @other_operator(%x: memref<4x8xf32>, %init: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> f32 {
    %v = vector.load %x[%i, %c0] : memref<4x8xf32>, vector<8xf32>
    %p = vector.reduction <add>, %v : vector<8xf32> into f32
    %next = arith.maximumf %acc, %p : f32
    scf.yield %next : f32
  }
  return %r : f32
}

// remark: also uses the partial result %p
func.func @stored(%x: memref<4x8xf32>, %init: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> f32 {
    %v = vector.load %x[%i, %c0] : memref<4x8xf32>, vector<8xf32>
    %p = vector.reduction <add>, %v : vector<8xf32> into f32
    memref.store %p, %x[%c0, %c0] : memref<4x8xf32>
    %next = arith.addf %acc, %p : f32
    scf.yield %next : f32
  }
  return %r : f32
}

// remark: reads the running value
func.func @prefix(%x: memref<4x8xf32>, %init: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> f32 {
    %v = vector.load %x[%i, %c0] : memref<4x8xf32>, vector<8xf32>
    %p = vector.reduction <add>, %v : vector<8xf32> into f32
    %next = arith.addf %acc, %p : f32
    memref.store %next, %x[%c1, %c0] : memref<4x8xf32>
    scf.yield %next : f32
  }
  return %r : f32
}

// remark: reads the running value
func.func @feedback(%x: memref<4x8xf32>, %init: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> f32 {
    %v = vector.load %x[%i, %c0] : memref<4x8xf32>, vector<8xf32>
    %b = vector.broadcast %acc : f32 to vector<8xf32>
    %w = arith.addf %v, %b : vector<8xf32>
    %next = vector.reduction <add>, %w, %acc : vector<8xf32> into f32
    scf.yield %next : f32
  }
  return %r : f32
}

// remark: which is not the result of a reduction
func.func @decayed(%x: memref<4x8xf32>, %init: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> f32 {
    %v = vector.load %x[%i, %c0] : memref<4x8xf32>, vector<8xf32>
    %half = arith.mulf %acc, %init : f32
    %next = vector.reduction <add>, %v, %half : vector<8xf32> into f32
    scf.yield %next : f32
  }
  return %r : f32
}

// remark: not known to be the identity
func.func @seeded(%x: memref<4x8xf32>, %init: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> f32 {
    %v = vector.load %x[%i, %c0] : memref<4x8xf32>, vector<8xf32>
    %p = vector.reduction <add>, %v, %init : vector<8xf32> into f32
    %next = arith.addf %acc, %p : f32
    scf.yield %next : f32
  }
  return %r : f32
}

// remark: no one operator
func.func @two_operators(%x: memref<4x8xf32>, %init: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> f32 {
    %v = vector.load %x[%i, %c0] : memref<4x8xf32>, vector<8xf32>
    %a = vector.reduction <add>, %v, %acc : vector<8xf32> into f32
    %next = vector.reduction <maximumf>, %v, %a : vector<8xf32> into f32
    scf.yield %next : f32
  }
  return %r : f32
}

// remark: different shapes
func.func @two_shapes(%x: memref<4x8xf32>, %init: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> f32 {
    %v = vector.load %x[%i, %c0] : memref<4x8xf32>, vector<8xf32>
    %w = vector.load %x[%i, %c1] : memref<4x8xf32>, vector<4xf32>
    %a = vector.reduction <add>, %v, %acc : vector<8xf32> into f32
    %next = vector.reduction <add>, %w, %a : vector<4xf32> into f32
    scf.yield %next : f32
  }
  return %r : f32
}

func.func @masked(%x: memref<4x8xf32>, %init: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> f32 {
    %v = vector.load %x[%i, %c0] : memref<4x8xf32>, vector<8xf32>
    %m = vector.create_mask %n : vector<8xi1>
    %next = vector.mask %m { vector.reduction <add>, %v, %acc : vector<8xf32> into f32 } : vector<8xi1> -> f32
    scf.yield %next : f32
  }
  return %r : f32
}

// remark: already local to a lane
func.func @one_lane(%x: memref<4x8xf32>, %init: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> f32 {
    %v = vector.load %x[%i, %c0] : memref<4x8xf32>, vector<1xf32>
    %next = vector.reduction <add>, %v, %acc : vector<1xf32> into f32
    scf.yield %next : f32
  }
  return %r : f32
}

func.func @inner_from_zero(%x: memref<4x8xf32>, %init: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> f32 {
    %v = vector.load %x[%i, %c0] : memref<4x8xf32>, vector<8xf32>
    %p = scf.for %j = %c0 to %i step %c1 iter_args(%s = %zero) -> f32 {
      %t = vector.reduction <add>, %v, %s : vector<8xf32> into f32
      scf.yield %t : f32
    }
    %next = arith.subf %acc, %p : f32
    scf.yield %next : f32
  }
  return %r : f32
}

func.func @several(%x: memref<4x8xi32>, %init: i32, %n: index) -> (i32, i32, i32, i32) {
  %r:3 = affine.for %i = 0 to %n iter_args(%sum = %init, %count = %init, %most = %init) -> (i32, i32, i32) {
    %v = affine.vector_load %x[%i, 0] : memref<4x8xi32>, vector<8xi32>
    %p = vector.reduction <add>, %v : vector<8xi32> into i32
    %s = arith.addi %sum, %p overflow<nsw> : i32
    %c = arith.addi %count, %count : i32
    %m = vector.reduction <maxsi>, %v, %most : vector<8xi32> into i32
    affine.yield %s, %c, %m : i32, i32, i32
  }
  %a, %b = affine.for %i = 0 to %n iter_args(%u = %r#2, %w = %r) -> (i32, i32) {
    %v = affine.vector_load %x[%i, 2] : memref<4x8xi32>, vector<4xi32>
    %s = vector.reduction <xor>, %v, %u : vector<4xi32> into i32
    %t = vector.reduction <mul>, %v, %w : vector<4xi32> into i32
    affine.yield %s, %t : i32, i32
  }
  return %r#0, %r#1, %a, %b : i32, i32, i32, i32
}

// remark: already local to a lane
func.func @columns(%x: memref<8x8xf32>, %n: index) -> f32 {
  %init = arith.constant dense<1.0> : vector<8xf32>
  %r = affine.for %i = 0 to %n iter_args(%acc = %init) -> vector<8xf32> {
    %v = affine.vector_load %x[%i, 0] : memref<8x8xf32>, vector<8xf32>
    %w = vector.broadcast %v : vector<8xf32> to vector<2x8xf32>
    %next = vector.multi_reduction <add>, %w, %acc [0] : vector<2x8xf32> to vector<8xf32>
    affine.yield %next : vector<8xf32>
  }
  %last = vector.extract %r[7] : f32 from vector<8xf32>
  return %last : f32
}

func.func @tile_dot(%x: tensor<4x12xf32>, %w: tensor<8xf32>, %init: !rows, %n: index) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> !rows {
    %t = tensor.extract_slice %x[0, %i] [4, 8] [1, 1] : tensor<4x12xf32> to !tile
    %next = linalg.generic {indexing_maps = [#both, #column, #row], iterator_types = ["parallel", "reduction"]} ins(%t, %w : !tile, tensor<8xf32>) outs(%acc : !rows) {
    ^bb0(%a: f32, %b: f32, %s: f32):
      %j = linalg.index 1 : index
      %k = arith.index_cast %j : index to i32
      %f = arith.sitofp %k : i32 to f32
      %g = arith.addf %b, %f : f32
      %m = arith.mulf %a, %g : f32
      %u = arith.addf %m, %s fastmath<ninf> : f32
      linalg.yield %u : f32
    } -> !rows
    scf.yield %next : !rows
  }
  return %r : !rows
}

func.func @tile_minus(%x: tensor<4x12xf32>, %w: tensor<8xf32>, %init: !rows, %n: index) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !rows
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> !rows {
    %t = tensor.extract_slice %x[0, %i] [4, 8] [1, 1] : tensor<4x12xf32> to !tile
    %fill = linalg.fill ins(%zero : f32) outs(%empty : !rows) -> !rows
    %p = linalg.generic {indexing_maps = [#both, #column, #row], iterator_types = ["parallel", "reduction"]} ins(%t, %w : !tile, tensor<8xf32>) outs(%fill : !rows) {
    ^bb0(%a: f32, %b: f32, %s: f32):
      %j = linalg.index 1 : index
      %k = arith.index_cast %j : index to i32
      %f = arith.sitofp %k : i32 to f32
      %g = arith.addf %b, %f : f32
      %m = arith.mulf %a, %g : f32
      %u = arith.addf %m, %s fastmath<ninf> : f32
      linalg.yield %u : f32
    } -> !rows
    %m = arith.constant 1 : i8
    %next = linalg.sub ins(%acc, %p : !rows, !rows) outs(%empty : !rows) -> !rows
    scf.yield %next : !rows
  }
  return %r : !rows
}

func.func @tile_refilled(%x: tensor<4x12xf32>, %w: tensor<8xf32>, %init: !rows, %n: index) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> !rows {
    %t = tensor.extract_slice %x[0, %i] [4, 8] [1, 1] : tensor<4x12xf32> to !tile
    %fill = linalg.fill ins(%zero : f32) outs(%acc : !rows) -> !rows
    %p = linalg.reduce { arith.addf } ins(%t : !tile) outs(%fill : !rows) dimensions = [1]
    %next = linalg.add ins(%p, %acc : !rows, !rows) outs(%acc : !rows) -> !rows
    scf.yield %next : !rows
  }
  return %r : !rows
}

// remark: not known to be the identity
func.func @tile_of_ones(%x: tensor<4x12xf32>, %w: tensor<8xf32>, %init: !rows, %n: index) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 1.0 : f32
  %empty = tensor.empty() : !rows
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> !rows {
    %t = tensor.extract_slice %x[0, %i] [4, 8] [1, 1] : tensor<4x12xf32> to !tile
    %fill = linalg.fill ins(%zero : f32) outs(%empty : !rows) -> !rows
    %p = linalg.reduce { arith.addf } ins(%t : !tile) outs(%fill : !rows) dimensions = [1]
    %next = linalg.add ins(%p, %acc : !rows, !rows) outs(%acc : !rows) -> !rows
    scf.yield %next : !rows
  }
  return %r : !rows
}

// remark: which is not the result of a reduction
func.func @tile_squared(%x: tensor<4x12xf32>, %w: tensor<8xf32>, %init: !rows, %n: index) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !rows
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> !rows {
    %t = tensor.extract_slice %x[0, %i] [4, 8] [1, 1] : tensor<4x12xf32> to !tile
    %fill = linalg.fill ins(%zero : f32) outs(%empty : !rows) -> !rows
    %p = linalg.reduce { arith.addf } ins(%t : !tile) outs(%fill : !rows) dimensions = [1]
    %q = linalg.mul ins(%p, %p : !rows, !rows) outs(%empty : !rows) -> !rows
    %a = linalg.reduce { arith.addf } ins(%t : !tile) outs(%acc : !rows) dimensions = [1]
    %next = arith.addf %a, %q : !rows
    scf.yield %next : !rows
  }
  return %r : !rows
}

// remark: reads the running value
func.func @tile_read(%x: tensor<4x12xf32>, %w: tensor<8xf32>, %init: !rows, %n: index) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> !rows {
    %t = tensor.extract_slice %x[0, %i] [4, 8] [1, 1] : tensor<4x12xf32> to !tile
    %next = linalg.generic {indexing_maps = [#both, #row, #row], iterator_types = ["parallel", "reduction"]} ins(%t, %acc : !tile, !rows) outs(%acc : !rows) {
    ^bb0(%a: f32, %b: f32, %s: f32):
      %m = arith.mulf %a, %b : f32
      %u = arith.addf %s, %m : f32
      linalg.yield %u : f32
    } -> !rows
    scf.yield %next : !rows
  }
  return %r : !rows
}

// remark: no law makes its operator associative
func.func @tile_lawless(%x: tensor<4x12xf32>, %w: tensor<8xf32>, %init: !rows, %n: index) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> !rows {
    %t = tensor.extract_slice %x[0, %i] [4, 8] [1, 1] : tensor<4x12xf32> to !tile
    %next = linalg.reduce ins(%t : !tile) outs(%acc : !rows) dimensions = [1] (%a: f32, %s: f32) {
      %u = arith.subf %a, %s : f32
      linalg.yield %u : f32
    }
    scf.yield %next : !rows
  }
  return %r : !rows
}

// remark: already local to a lane
func.func @tile_columns(%x: tensor<4x12xf32>, %init: tensor<8xf32>, %n: index) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> tensor<8xf32> {
    %t = tensor.extract_slice %x[0, %i] [4, 8] [1, 1] : tensor<4x12xf32> to !tile
    %next = linalg.reduce { arith.addf } ins(%t : !tile) outs(%acc : tensor<8xf32>) dimensions = [0]
    scf.yield %next : tensor<8xf32>
  }
  return %r : tensor<8xf32>
}

func.func @tile_scalar(%x: tensor<4x12xf32>, %init: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %lowest = arith.constant 0xFF800000 : f32
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> f32 {
    %t = tensor.extract_slice %x[0, %i] [4, 8] [1, 1] : tensor<4x12xf32> to !tile
    %cell = bufferization.alloc_tensor() : tensor<f32>
    %start = tensor.insert %lowest into %cell[] : tensor<f32>
    %all = linalg.reduce ins(%t : !tile) outs(%start : tensor<f32>) dimensions = [0, 1] (%a: f32, %s: f32) {
      %u = arith.maximumf %a, %s : f32
      linalg.yield %u : f32
    }
    %p = tensor.extract %all[] : tensor<f32>
    %next = arith.maximumf %acc, %p : f32
    scf.yield %next : f32
  }
  return %r : f32
}

func.func @tile_tail(%x: tensor<?x12xf32>, %init: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : tensor<?x12xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> tensor<?xf32> {
    %size = affine.min affine_map<(i) -> (4, 5 - 2 * i)>(%i)
    %t = tensor.extract_slice %x[0, %i] [%rows, %size] [1, 1] : tensor<?x12xf32> to tensor<?x?xf32>
    %u = arith.mulf %t, %t : tensor<?x?xf32>
    %next = linalg.reduce { arith.addf } ins(%u : tensor<?x?xf32>) outs(%acc : tensor<?xf32>) dimensions = [1]
    scf.yield %next : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

func.func @tile_wide(%x: tensor<?x12xf32>, %init: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : tensor<?x12xf32>
  %size = arith.addi %n, %n : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> tensor<?xf32> {
    %t = tensor.extract_slice %x[0, %i] [%rows, %size] [1, 1] : tensor<?x12xf32> to tensor<?x?xf32>
    %u = arith.mulf %t, %t : tensor<?x?xf32>
    %next = linalg.reduce { arith.addf } ins(%u : tensor<?x?xf32>) outs(%acc : tensor<?xf32>) dimensions = [1]
    scf.yield %next : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// remark: neither fixed before the loop
func.func @tile_growing(%x: tensor<?x12xf32>, %init: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : tensor<?x12xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> tensor<?xf32> {
    %size = arith.addi %i, %c1 : index
    %t = tensor.extract_slice %x[0, %i] [%rows, %size] [1, 1] : tensor<?x12xf32> to tensor<?x?xf32>
    %u = arith.mulf %t, %t : tensor<?x?xf32>
    %next = linalg.reduce { arith.addf } ins(%u : tensor<?x?xf32>) outs(%acc : tensor<?xf32>) dimensions = [1]
    scf.yield %next : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

func.func @tile_captures(%x: tensor<4x12xf32>, %scale: f32, %shift: f32, %init: tensor<4xf32>, %n: index) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> tensor<4xf32> {
    %tile = tensor.extract_slice %x[0, %i] [4, 8] [1, 1] : tensor<4x12xf32> to tensor<4x8xf32>
    %next = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
        ins(%tile, %scale : tensor<4x8xf32>, f32) outs(%acc : tensor<4xf32>) {
    ^bb0(%v: f32, %s: f32, %sum: f32):
      %j = linalg.index 1 : index
      %first = arith.cmpi eq, %j, %c0 : index
      %term = scf.if %first -> f32 {
        %scaled = arith.mulf %v, %s fastmath<ninf> : f32
        scf.yield %scaled : f32
      } else {
        scf.yield %shift : f32
      }
      %more = arith.addf %sum, %term : f32
      linalg.yield %more : f32
    } -> tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}
