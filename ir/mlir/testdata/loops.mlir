// Loops in the spellings that random nests lack. Each function is held to upstream's results.

func.func @parallel_reductions(%a: memref<6x7xf32>, %n: memref<6x7xi32>) -> (f32, f32, f32, i32, i32, i32, i32) {
  %c1 = arith.constant 1 : index
  %r:7 = affine.parallel (%i, %j) = (0, max(symbol(%c1), 0)) to (min(6, symbol(%c1) * 9), 7) step (2, 1)
      reduce ("addf", "maximumf", "minimumf", "addi", "ori", "muli", "andi") -> (f32, f32, f32, i32, i32, i32, i32) {
    %x = affine.load %a[%i, %j - symbol(%c1)] : memref<6x7xf32>
    %k = affine.load %n[%i + 1, %j] : memref<6x7xi32>
    affine.yield %x, %x, %x, %k, %k, %k, %k : f32, f32, f32, i32, i32, i32, i32
  }
  return %r#0, %r#1, %r#2, %r#3, %r#4, %r#5, %r#6 : f32, f32, f32, i32, i32, i32, i32
}

func.func @scf_parallel(%a: memref<?x5xf32>, %start: f32) -> (f32, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %rows = memref.dim %a, %c0 : memref<?x5xf32>
  scf.parallel (%i) = (%c0) to (%rows) step (%c1) {
    memref.store %start, %a[%i, %i] : memref<?x5xf32>
  }
  %r:2 = scf.parallel (%i, %j) = (%c0, %c0) to (%rows, %c5) step (%c1, %c2) init (%start, %start) -> (f32, f32) {
    %x = memref.load %a[%i, %j] : memref<?x5xf32>
    scf.reduce(%x, %x : f32, f32) {
    ^bb0(%l: f32, %m: f32):
      %s = arith.subf %l, %m : f32
      scf.reduce.return %s : f32
    }, {
    ^bb0(%l: f32, %m: f32):
      %s = arith.minimumf %l, %m : f32
      scf.reduce.return %s : f32
    }
  }
  return %r#0, %r#1 : f32, f32
}

// Tiles whose last is short, as views that move with the loops.
func.func @tiles(%a: memref<7x9xf32>, %b: memref<7x9xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  scf.forall (%i, %j) = (0, 1) to (7, %c9) step (3, 4) {
    %rows = affine.min affine_map<(d0) -> (3, 7 - d0)>(%i)
    %from = memref.subview %a[%i, %j] [%rows, 4] [1, 1] : memref<7x9xf32> to memref<?x4xf32, strided<[9, 1], offset: ?>>
    %end = memref.dim %from, %c0 : memref<?x4xf32, strided<[9, 1], offset: ?>>
    scf.for %k = %c0 to %end step %c1 {
      %at = arith.addi %i, %k : index
      %to = memref.subview %b[%at, %j] [1, 2] [1, 2] : memref<7x9xf32> to memref<2xf32, strided<[2], offset: ?>>
      scf.forall (%l) in (2) {
        %x = memref.load %from[%k, %l] : memref<?x4xf32, strided<[9, 1], offset: ?>>
        memref.store %x, %to[%l] : memref<2xf32, strided<[2], offset: ?>>
      }
    }
  }
  return
}

func.func @aliases(%a: memref<4x6xi32>) {
  %flat = memref.collapse_shape %a [[0, 1]] : memref<4x6xi32> into memref<24xi32>
  %lower = memref.subview %a[1, 0] [3, 6] [1, 1] : memref<4x6xi32> to memref<3x6xi32, strided<[6, 1], offset: 6>>
  %before = affine.load %a[1, 1] : memref<4x6xi32>
  affine.for %i = 0 to 3 {
    affine.for %j = 0 to 6 {
      %x = affine.load %flat[%i * 6 + %j] : memref<24xi32>
      %y = arith.addi %x, %before : i32
      affine.store %y, %lower[%i, 5 - %j] : memref<3x6xi32, strided<[6, 1], offset: 6>>
    }
  }
  return
}

func.func @narrow_variable(%a: memref<9xi32>) {
  %lo = arith.constant -3 : i32
  %hi = arith.constant 6 : i32
  %c2 = arith.constant 2 : i32
  %c0 = arith.constant 0 : i32
  scf.for %i = %lo to %hi step %c2 : i32 {
    %shifted = arith.subi %i, %lo : i32
    %at = arith.index_cast %shifted : i32 to index
    %negative = arith.cmpi slt, %i, %c0 : i32
    %last = arith.cmpi ugt, %shifted, %hi : i32
    %either = arith.ori %negative, %last : i1
    scf.if %either {
      memref.store %i, %a[%at] : memref<9xi32>
    } else {
      %half = arith.divsi %shifted, %c2 : i32
      %other = arith.index_cast %half : i32 to index
      memref.store %shifted, %a[%other] : memref<9xi32>
    }
  }
  return
}

// The load before the start and the division by zero are never reached.
func.func @untaken(%a: memref<8xi32>, %flag: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0 : i32
  %mask = arith.constant 3 : i32
  %same = arith.cmpf oeq, %flag, %flag : f32
  scf.if %same {
    scf.for %i = %c0 to %c8 step %c1 {
      %x = memref.load %a[%i] : memref<8xi32>
      %low = arith.andi %x, %mask : i32
      %divides = arith.cmpi ne, %low, %zero : i32
      %inside = arith.cmpi sgt, %i, %c0 : index
      %both = arith.andi %divides, %inside : i1
      scf.if %both {
        %left = arith.subi %i, %c1 : index
        %y = memref.load %a[%left] : memref<8xi32>
        %q = arith.divsi %y, %low : i32
        memref.store %q, %a[%i] : memref<8xi32>
      }
    }
  }
  return
}

// A division by a constant stays affine under a condition on data.
func.func @halved_under_condition(%a: memref<8xf32>, %b: memref<4x3xf32>) {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  affine.for %i = 1 to 8 {
    %x = affine.load %a[%i] : memref<8xf32>
    %y = affine.load %a[%i - 1] : memref<8xf32>
    %rises = arith.cmpf ogt, %x, %y : f32
    scf.if %rises {
      %row = arith.divsi %i, %c2 : index
      %column = arith.remui %i, %c3 : index
      memref.store %x, %b[%row, %column] : memref<4x3xf32>
    }
  }
  return
}

// The affine half of a condition keeps the store in range, and the other side still runs everywhere.
func.func @half_affine(%a: memref<8xf32>, %b: memref<8xf32>, %c: memref<8xf32>) {
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xf32>
    %y = affine.load %b[%i] : memref<8xf32>
    %above = arith.cmpf ogt, %x, %y : f32
    %inside = arith.cmpi ne, %i, %c7 : index
    %both = arith.andi %above, %inside : i1
    scf.if %both {
      %next = arith.addi %i, %c1 : index
      memref.store %x, %b[%next] : memref<8xf32>
      memref.store %y, %a[%i] : memref<8xf32>
    } else {
      memref.store %x, %c[%i] : memref<8xf32>
    }
  }
  return
}

func.func private @swap(%a: memref<8xf64>, %i: index) {
  %held = memref.alloca() : memref<2xf64>
  affine.for %k = 0 to 2 {
    %x = affine.load %a[symbol(%i) + %k] : memref<8xf64>
    affine.store %x, %held[1 - %k] : memref<2xf64>
  }
  affine.for %k = 0 to 2 {
    %x = affine.load %held[%k] : memref<2xf64>
    affine.store %x, %a[symbol(%i) + %k] : memref<8xf64>
  }
  return
}

func.func @calls(%a: memref<8xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  scf.for %i = %c0 to %c7 step %c1 {
    func.call @swap(%a, %i) : (memref<8xf64>, index) -> ()
  }
  func.call @swap(%a, %c1) : (memref<8xf64>, index) -> ()
  return
}

func.func @beside_linalg(%t: tensor<5xf32>, %a: memref<5xf32>) -> (f32, f32) {
  %one = arith.constant 1.0 : f32
  linalg.fill ins(%one : f32) outs(%a : memref<5xf32>)
  %r:2 = affine.for %i = 0 to 5 iter_args(%x = %one, %y = %one) -> (f32, f32) {
    %e = tensor.extract %t[%i] : tensor<5xf32>
    %old = affine.load %a[4 - %i] : memref<5xf32>
    affine.store %e, %a[%i] : memref<5xf32>
    %sum = arith.addf %x, %old : f32
    affine.yield %y, %sum : f32, f32
  }
  %none = affine.for %i = 3 to 3 iter_args(%x = %r#1) -> (f32) {
    affine.yield %one : f32
  }
  return %r#0, %none : f32, f32
}
