// Loops that carry tensors, hold ops on whole arrays, or count in a while.

func.func @prefix(%x: tensor<3x20xf32>) -> tensor<3x20xf32> {
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c20 = arith.constant 20 : index
  %e = tensor.empty() : tensor<3x20xf32>
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%rows = %e) -> tensor<3x20xf32> {
    %row:2 = scf.for %j = %c0 to %c20 step %c1 iter_args(%y = %rows, %last = %zero) -> (tensor<3x20xf32>, f32) {
      %v = tensor.extract %x[%i, %j] : tensor<3x20xf32>
      %next = arith.addf %last, %v : f32
      %more = tensor.insert %next into %y[%i, %j] : tensor<3x20xf32>
      scf.yield %more, %next : tensor<3x20xf32>, f32
    }
    scf.yield %row#0 : tensor<3x20xf32>
  }
  return %r : tensor<3x20xf32>
}

func.func @old_values_stay(%x: tensor<9xi32>) -> (tensor<9xi32>, i32, tensor<9xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %zero = arith.constant 0 : i32
  %r:2 = scf.for %i = %c1 to %c9 step %c1 iter_args(%y = %x, %sum = %zero) -> (tensor<9xi32>, i32) {
    %p = arith.subi %i, %c1 : index
    %first = tensor.extract %x[%p] : tensor<9xi32>
    %new = tensor.insert %first into %y[%i] : tensor<9xi32>
    %old = tensor.extract %y[%i] : tensor<9xi32>
    %s = arith.addi %sum, %old : i32
    scf.yield %new, %s : tensor<9xi32>, i32
  }
  return %r#0, %r#1, %x : tensor<9xi32>, i32, tensor<9xi32>
}

func.func @swaps(%a: tensor<5x5xi32>, %b: tensor<5x5xi32>, %c: tensor<5x5xi32>) -> (tensor<5x5xi32>, tensor<5x5xi32>, tensor<5x5xi32>, tensor<5x5xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r:4 = scf.for %i = %c0 to %c3 step %c1 iter_args(%p = %a, %q = %b, %t = %c, %same = %a) -> (tensor<5x5xi32>, tensor<5x5xi32>, tensor<5x5xi32>, tensor<5x5xi32>) {
    %sum = arith.addi %p, %q : tensor<5x5xi32>
    %e = tensor.empty() : tensor<5x5xi32>
    %turned = linalg.transpose ins(%t : tensor<5x5xi32>) outs(%e : tensor<5x5xi32>) permutation = [1, 0]
    %mixed = arith.subi %turned, %p : tensor<5x5xi32>
    scf.yield %sum, %p, %mixed, %same : tensor<5x5xi32>, tensor<5x5xi32>, tensor<5x5xi32>, tensor<5x5xi32>
  }
  return %r#0, %r#1, %r#2, %r#3 : tensor<5x5xi32>, tensor<5x5xi32>, tensor<5x5xi32>, tensor<5x5xi32>
}

func.func @shifts_onto_itself(%a: tensor<12xi32>) -> tensor<12xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%p = %a) -> tensor<12xi32> {
    %s = tensor.extract_slice %p[%i] [8] [1] : tensor<12xi32> to tensor<8xi32>
    %d = arith.addi %s, %s : tensor<8xi32>
    %moved = tensor.insert_slice %d into %p[3] [8] [1] : tensor<8xi32> into tensor<12xi32>
    %t = tensor.extract_slice %moved[0] [6] [1] : tensor<12xi32> to tensor<6xi32>
    %again = tensor.insert_slice %t into %moved[1] [6] [2] : tensor<6xi32> into tensor<12xi32>
    scf.yield %again : tensor<12xi32>
  }
  return %r : tensor<12xi32>
}

func.func @recurrent(%x: tensor<6x2x8xf32>, %h0: tensor<2x8xf32>, %w: tensor<8x8xf32>) -> (tensor<6x2x8xf32>, tensor<2x8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %e = tensor.empty() : tensor<6x2x8xf32>
  %r:2 = scf.for %t = %c0 to %c6 step %c1 iter_args(%ys = %e, %h = %h0) -> (tensor<6x2x8xf32>, tensor<2x8xf32>) {
    %xt = tensor.extract_slice %x[%t, 0, 0] [1, 2, 8] [1, 1, 1] : tensor<6x2x8xf32> to tensor<2x8xf32>
    %next = linalg.matmul ins(%h, %w : tensor<2x8xf32>, tensor<8x8xf32>) outs(%xt : tensor<2x8xf32>) -> tensor<2x8xf32>
    %more = tensor.insert_slice %next into %ys[%t, 0, 0] [1, 2, 8] [1, 1, 1] : tensor<2x8xf32> into tensor<6x2x8xf32>
    scf.yield %more, %next : tensor<6x2x8xf32>, tensor<2x8xf32>
  }
  return %r#0, %r#1 : tensor<6x2x8xf32>, tensor<2x8xf32>
}

func.func @two_outs_see_old_values(%x: tensor<4x7xi32>, %a: tensor<7xi32>, %b: tensor<7xi32>) -> (tensor<7xi32>, tensor<7xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r:2 = scf.for %t = %c0 to %c3 step %c1 iter_args(%p = %a, %q = %b) -> (tensor<7xi32>, tensor<7xi32>) {
    %n:2 = linalg.generic {indexing_maps = [affine_map<(k, i) -> (k, i)>, affine_map<(k, i) -> (i)>, affine_map<(k, i) -> (i)>], iterator_types = ["reduction", "parallel"]}
        ins(%x : tensor<4x7xi32>) outs(%p, %q : tensor<7xi32>, tensor<7xi32>) {
    ^bb0(%v: i32, %u: i32, %w: i32):
      %step = arith.index_cast %t : index to i32
      %s = arith.addi %v, %w : i32
      %d = arith.subi %u, %step : i32
      linalg.yield %s, %d : i32, i32
    } -> (tensor<7xi32>, tensor<7xi32>)
    scf.yield %n#0, %n#1 : tensor<7xi32>, tensor<7xi32>
  }
  return %r#0, %r#1 : tensor<7xi32>, tensor<7xi32>
}

func.func @rows_at_data(%updates: tensor<11x6xi32>, %indices: tensor<11xi32>, %table: tensor<4x6xi32>) -> tensor<4x6xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c11 = arith.constant 11 : index
  %n = arith.constant 4 : i32
  %r = scf.for %e = %c0 to %c11 step %c1 iter_args(%t = %table) -> tensor<4x6xi32> {
    %i = tensor.extract %indices[%e] : tensor<11xi32>
    %k = arith.remui %i, %n : i32
    %row = arith.index_cast %k : i32 to index
    %old = tensor.extract_slice %t[%row, 0] [1, 6] [1, 1] : tensor<4x6xi32> to tensor<6xi32>
    %u = tensor.extract_slice %updates[%e, 0] [1, 6] [1, 1] : tensor<11x6xi32> to tensor<6xi32>
    %new = arith.subi %u, %old : tensor<6xi32>
    %more = tensor.insert_slice %new into %t[%row, 0] [1, 6] [1, 1] : tensor<6xi32> into tensor<4x6xi32>
    scf.yield %more : tensor<4x6xi32>
  }
  return %r : tensor<4x6xi32>
}

func.func @conditions(%x: tensor<10xi32>, %a: tensor<10xi32>, %b: tensor<10xi32>) -> (tensor<10xi32>, tensor<10xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c10 = arith.constant 10 : index
  %zero = arith.constant 0 : i32
  %r:2 = scf.for %i = %c0 to %c10 step %c1 iter_args(%p = %a, %q = %b) -> (tensor<10xi32>, tensor<10xi32>) {
    %v = tensor.extract %x[%i] : tensor<10xi32>
    %positive = arith.cmpi sgt, %v, %zero : i32
    %n:2 = scf.if %positive -> (tensor<10xi32>, tensor<10xi32>) {
      %set = tensor.insert %v into %p[%i] : tensor<10xi32>
      %by = tensor.splat %v : tensor<10xi32>
      %less = arith.divsi %q, %by : tensor<10xi32>
      scf.yield %set, %less : tensor<10xi32>, tensor<10xi32>
    } else {
      %more = arith.addi %q, %p : tensor<10xi32>
      scf.yield %p, %more : tensor<10xi32>, tensor<10xi32>
    }
    %fits = arith.cmpi slt, %i, %c8 : index
    %m = scf.if %fits -> tensor<10xi32> {
      %s = tensor.extract_slice %x[%i] [3] [1] : tensor<10xi32> to tensor<3xi32>
      %set = tensor.insert_slice %s into %n#1[%i] [3] [1] : tensor<3xi32> into tensor<10xi32>
      scf.yield %set : tensor<10xi32>
    } else {
      scf.yield %n#1 : tensor<10xi32>
    }
    scf.yield %n#0, %m : tensor<10xi32>, tensor<10xi32>
  }
  return %r#0, %r#1 : tensor<10xi32>, tensor<10xi32>
}

func.func @chooses_a_tensor(%x: tensor<6xf32>, %y: tensor<6xf32>, %f: f32, %g: f32) -> tensor<6xf32> {
  %c = arith.cmpf olt, %f, %g : f32
  %r = scf.if %c -> tensor<6xf32> {
    %s = arith.addf %x, %y : tensor<6xf32>
    scf.yield %s : tensor<6xf32>
  } else {
    scf.yield %y : tensor<6xf32>
  }
  return %r : tensor<6xf32>
}

func.func @growing_prefixes(%x: tensor<9xi32>, %out: tensor<9xi32>) -> tensor<9xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %zero = arith.constant dense<0> : tensor<i32>
  %r = scf.for %i = %c0 to %c9 step %c1 iter_args(%y = %out) -> tensor<9xi32> {
    %s = tensor.extract_slice %x[0] [%i] [1] : tensor<9xi32> to tensor<?xi32>
    %sum = linalg.reduce { arith.addi } ins(%s : tensor<?xi32>) outs(%zero : tensor<i32>) dimensions = [0]
    %v = tensor.extract %sum[] : tensor<i32>
    %n = tensor.dim %s, %c0 : tensor<?xi32>
    %fine = arith.cmpi eq, %n, %i : index
    cf.assert %fine, "a slice has its size"
    %more = tensor.insert %v into %y[%n] : tensor<9xi32>
    scf.yield %more : tensor<9xi32>
  }
  return %r : tensor<9xi32>
}

func.func @blocks_of_one_buffer(%a: memref<12x4xi32>) {
  affine.for %i = 0 to 8 step 4 {
    %next = affine.apply affine_map<(i) -> (i + 4)>(%i)
    %p = memref.subview %a[%i, 0] [4, 4] [1, 1] : memref<12x4xi32> to memref<4x4xi32, strided<[4, 1], offset: ?>>
    %q = memref.subview %a[%next, 0] [4, 4] [1, 1] : memref<12x4xi32> to memref<4x4xi32, strided<[4, 1], offset: ?>>
    linalg.matmul ins(%p, %p : memref<4x4xi32, strided<[4, 1], offset: ?>>, memref<4x4xi32, strided<[4, 1], offset: ?>>) outs(%q : memref<4x4xi32, strided<[4, 1], offset: ?>>)
    %v = affine.load %a[%i + 5, 1] : memref<12x4xi32>
    linalg.fill ins(%v : i32) outs(%p : memref<4x4xi32, strided<[4, 1], offset: ?>>)
  }
  return
}

func.func @never_runs(%x: tensor<4xi32>) -> tensor<4xi32> {
  %c3 = arith.constant 3 : index
  %back = arith.constant -1 : index
  %r = scf.for %i = %c3 to %back step %back iter_args(%y = %x) -> tensor<4xi32> {
    %s = arith.addi %y, %y : tensor<4xi32>
    scf.yield %s : tensor<4xi32>
  }
  return %r : tensor<4xi32>
}

func.func @counts_down(%x: memref<11xi32>) -> (i32, i32) {
  %c10 = arith.constant 10 : i32
  %c3 = arith.constant 3 : i32
  %zero = arith.constant 0 : i32
  %r:2 = scf.while (%sum = %zero, %i = %c10) : (i32, i32) -> (i32, i32) {
    %go = arith.cmpi sge, %i, %zero : i32
    scf.condition(%go) %i, %sum : i32, i32
  } do {
  ^bb0(%j: i32, %s: i32):
    %at = arith.index_cast %j : i32 to index
    %v = memref.load %x[%at] : memref<11xi32>
    %more = arith.addi %s, %v : i32
    memref.store %more, %x[%at] : memref<11xi32>
    %next = arith.subi %j, %c3 : i32
    scf.yield %more, %next : i32, i32
  }
  return %r#0, %r#1 : i32, i32
}

func.func @tests_last(%x: memref<7xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %r = scf.while (%i = %c0) : (index) -> index {
    %v = memref.load %x[%i] : memref<7xi32>
    %w = arith.muli %v, %v : i32
    memref.store %w, %x[%i] : memref<7xi32>
    %next = arith.addi %i, %c1 : index
    %go = arith.cmpi ne, %next, %c7 : index
    scf.condition(%go) %next : index
  } do {
  ^bb0(%j: index):
    scf.yield %j : index
  }
  return
}

func.func @counts_in_a_tensor(%x: tensor<5x3xf32>, %h0: tensor<3xf32>) -> (tensor<i32>, tensor<3xf32>) {
  %zero = arith.constant dense<0> : tensor<i32>
  %one = arith.constant dense<1> : tensor<i32>
  %five = arith.constant dense<5> : tensor<i32>
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %r:3 = scf.while (%i = %zero, %n = %five, %h = %h0) : (tensor<i32>, tensor<i32>, tensor<3xf32>) -> (tensor<i32>, tensor<i32>, tensor<3xf32>) {
    %e = tensor.empty() : tensor<i1>
    %less = linalg.map { arith.cmpi {predicate = 2 : i64} } ins(%i, %n : tensor<i32>, tensor<i32>) outs(%e : tensor<i1>)
    %go = tensor.extract %less[] : tensor<i1>
    scf.condition(%go) %i, %n, %h : tensor<i32>, tensor<i32>, tensor<3xf32>
  } do {
  ^bb0(%j: tensor<i32>, %m: tensor<i32>, %g: tensor<3xf32>):
    %k = tensor.extract %j[] : tensor<i32>
    %wide = arith.index_cast %k : i32 to index
    %low = arith.maxsi %wide, %c0 : index
    %at = arith.minsi %low, %c4 : index
    %row = tensor.extract_slice %x[%at, 0] [1, 3] [1, 1] : tensor<5x3xf32> to tensor<3xf32>
    %d = arith.subf %row, %g : tensor<3xf32>
    %next = arith.addi %j, %one : tensor<i32>
    scf.yield %next, %m, %d : tensor<i32>, tensor<i32>, tensor<3xf32>
  }
  return %r#0, %r#2 : tensor<i32>, tensor<3xf32>
}

func.func @halves_until_small(%x: tensor<20xf32>) -> (tensor<20xf32>, i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %half = arith.constant dense<0.5> : tensor<20xf32>
  %none = arith.constant dense<0.0> : tensor<f32>
  %small = arith.constant 1.0e-6 : f32
  %r:2 = scf.while (%y = %x, %n = %zero) : (tensor<20xf32>, i32) -> (tensor<20xf32>, i32) {
    %most = linalg.reduce { arith.maximumf } ins(%y : tensor<20xf32>) outs(%none : tensor<f32>) dimensions = [0]
    %m = tensor.extract %most[] : tensor<f32>
    %go = arith.cmpf ogt, %m, %small : f32
    scf.condition(%go) %y, %n : tensor<20xf32>, i32
  } do {
  ^bb0(%z: tensor<20xf32>, %k: i32):
    %less = arith.mulf %z, %half : tensor<20xf32>
    %next = arith.addi %k, %one : i32
    scf.yield %less, %next : tensor<20xf32>, i32
  }
  return %r#0, %r#1 : tensor<20xf32>, i32
}

func.func @greatest_common_divisors(%x: memref<12xi32>, %y: memref<12xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 12 {
    %a = affine.load %x[%i] : memref<12xi32>
    %b = affine.load %y[%i] : memref<12xi32>
    %positive = arith.cmpi sgt, %a, %zero : i32
    scf.if %positive {
      %r:2 = scf.while (%p = %a, %q = %b) : (i32, i32) -> (i32, i32) {
        %go = arith.cmpi ne, %q, %zero : i32
        scf.condition(%go) %p, %q : i32, i32
      } do {
      ^bb0(%u: i32, %v: i32):
        %rest = arith.remsi %u, %v : i32
        scf.yield %v, %rest : i32, i32
      }
      affine.store %r#0, %x[%i] : memref<12xi32>
    }
  }
  return
}

func.func @rows_between_data(%ends: memref<7xi32>, %rows: memref<16x24xi32>, %sums: memref<6x24xi32>) {
  %c1 = arith.constant 1 : index
  %n = arith.constant 17 : i32
  affine.for %i = 0 to 6 {
    %a = affine.load %ends[%i] : memref<7xi32>
    %b = affine.load %ends[%i + 1] : memref<7xi32>
    %p = arith.remui %a, %n : i32
    %q = arith.remui %b, %n : i32
    %lo = arith.index_cast %p : i32 to index
    %hi = arith.index_cast %q : i32 to index
    scf.for %k = %lo to %hi step %c1 {
      affine.for %d = 0 to 24 {
        %v = memref.load %rows[%k, %d] : memref<16x24xi32>
        %old = affine.load %sums[%i, %d] : memref<6x24xi32>
        %new = arith.addi %old, %v : i32
        affine.store %new, %sums[%i, %d] : memref<6x24xi32>
      }
    }
  }
  return
}
