// Stores at computed indices. Each index is reduced to its range, so that any data will do, and many repeat.

func.func @rows(%updates: memref<30x37xf32>, %indices: memref<30xi32>, %table: memref<5x37xf32>) {
  %n = arith.constant 5 : i32
  affine.for %e = 0 to 30 {
    affine.for %d = 0 to 37 {
      %u = affine.load %updates[%e, %d] : memref<30x37xf32>
      %i = affine.load %indices[%e] : memref<30xi32>
      %k = arith.remui %i, %n : i32
      %row = arith.index_cast %k : i32 to index
      %old = memref.load %table[%row, %d] : memref<5x37xf32>
      %new = arith.addf %old, %u : f32
      memref.store %new, %table[%row, %d] : memref<5x37xf32>
    }
  }
  return
}

func.func @last_wins(%updates: memref<20x9xf32>, %indices: memref<20x9xi64>, %table: memref<1x3x9xf32>) {
  %n = arith.constant 3 : i64
  %c0 = arith.constant 0 : index
  affine.for %e = 0 to 20 {
    affine.for %d = 0 to 9 {
      %u = affine.load %updates[%e, %d] : memref<20x9xf32>
      %i = affine.load %indices[%e, %d] : memref<20x9xi64>
      %k = arith.remui %i, %n : i64
      %row = arith.index_cast %k : i64 to index
      memref.store %u, %table[%c0, %row, %d] : memref<1x3x9xf32>
    }
  }
  return
}

func.func @sums_into_a_column(%x: memref<12x8x40xi32>, %indices: memref<12xi32>, %table: memref<8x4xi32>) {
  %n = arith.constant 4 : i32
  affine.for %e = 0 to 12 {
    %i = affine.load %indices[%e] : memref<12xi32>
    %r = arith.remui %i, %n : i32
    %column = arith.index_cast %r : i32 to index
    affine.for %d = 0 to 8 {
      affine.for %k = 0 to 40 {
        %u = affine.load %x[%e, %d, %k] : memref<12x8x40xi32>
        %old = memref.load %table[%d, %column] : memref<8x4xi32>
        %new = arith.addi %old, %u : i32
        memref.store %new, %table[%d, %column] : memref<8x4xi32>
      }
    }
  }
  return
}

func.func @reads_another_row(%indices: memref<12xi32>, %table: memref<4x20xi32>) {
  %n = arith.constant 4 : i32
  affine.for %e = 0 to 12 {
    affine.for %d = 1 to 20 {
      %i = affine.load %indices[%e] : memref<12xi32>
      %r = arith.remui %i, %n : i32
      %row = arith.index_cast %r : i32 to index
      %first = affine.load %table[0, %d] : memref<4x20xi32>
      %left = affine.load %table[1, %d - 1] : memref<4x20xi32>
      %new = arith.addi %first, %left : i32
      memref.store %new, %table[%row, %d] : memref<4x20xi32>
    }
  }
  return
}

func.func @follows_itself(%links: memref<7xi32>) {
  %n = arith.constant 7 : i32
  affine.for %e = 0 to 20 {
    %i = affine.load %links[0] : memref<7xi32>
    %r = arith.remui %i, %n : i32
    %at = arith.index_cast %r : i32 to index
    %count = arith.index_cast %e : index to i32
    %old = memref.load %links[%at] : memref<7xi32>
    memref.store %count, %links[%at] : memref<7xi32>
    affine.store %old, %links[0] : memref<7xi32>
  }
  return
}

func.func @compacts(%x: memref<25xf32>, %kept: memref<25xf32>) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %count = affine.for %i = 0 to 25 iter_args(%n = %c0) -> index {
    %v = affine.load %x[%i] : memref<25xf32>
    %positive = arith.cmpf ogt, %v, %zero : f32
    %next = scf.if %positive -> index {
      memref.store %v, %kept[%n] : memref<25xf32>
      %more = arith.addi %n, %c1 : index
      scf.yield %more : index
    } else {
      scf.yield %n : index
    }
    affine.yield %next : index
  }
  %last = memref.load %kept[%c1] : memref<25xf32>
  %k = arith.fptosi %last : f32 to i32
  %j = arith.index_cast %k : i32 to index
  %both = arith.addi %count, %j : index
  return %both : index
}

func.func @histogram_of_those_in_range(%x: memref<50xi32>, %counts: memref<16xi32>) {
  %n = arith.constant 16 : i32
  %one = arith.constant 1 : i32
  affine.for %i = 0 to 50 {
    %v = affine.load %x[%i] : memref<50xi32>
    %inside = arith.cmpi ult, %v, %n : i32
    scf.if %inside {
      %at = arith.index_cast %v : i32 to index
      %old = memref.load %counts[%at] : memref<16xi32>
      %new = arith.addi %old, %one : i32
      memref.store %new, %counts[%at] : memref<16xi32>
    }
  }
  return
}

func.func @squares(%x: memref<6xf32>, %y: memref<26xf32>) {
  affine.for %i = 0 to 6 {
    %v = affine.load %x[%i] : memref<6xf32>
    %at = arith.muli %i, %i : index
    memref.store %v, %y[%at] : memref<26xf32>
  }
  return
}
