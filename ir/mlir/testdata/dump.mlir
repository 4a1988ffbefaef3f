// Linalg among ops that the reader does not know. Each op that must be found has a comment: its fate.
#target = #vendor.target<"cpu", {features = "+a,+b>", set = affine_set<(d0) : (d0 - 1 >= 0)>}>
#id = affine_map<(d0) -> (d0)>
module @outer attributes {vendor.unit} {
  vendor.global private @cut = dense<[1.0, 2.
  vendor.global private @also_cut = dense<"0x
  vendor.executable @kernels {
    vendor.variant public @cpu target(#target) {
      builtin.module {
        func.func @inner() {
          %size = vendor.size : index
          %in = vendor.load layout(<bindings = [#vendor.binding<a>]>) offsets = [0],
              sizes = [%size] : !vendor.ref<readonly:tensor<?xf32>>{%size}
              -> tensor<?xf32>
          %e = tensor.empty(%size) : tensor<?xf32> loc("a.py":1:2)
          %0 = linalg.exp {vendor.unit} ins(%in : tensor<?xf32>) outs(%e : tensor<?xf32>) -> tensor<?xf32> loc(#here) // stage
          vendor.store %0 : tensor<?xf32>
          return
        }
      }
    }
  }
  vendor.func @entry(%x: tensor<4xf32> {vendor.name = "x"}) -> tensor<4xf32> attributes {stub} {
    %0 = linalg.negf ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32> // stage
    %1:2 = vendor.dispatch[%x](%0) : (tensor<4xf32>) -> (tensor<4xf32>, i1) =
        (%x: tensor<8xf32>) {
      %2 = linalg.abs ins(%x : tensor<8xf32>) outs(%x : tensor<8xf32>) -> tensor<8xf32> // stage
      vendor.return
    } count() -> index { vendor.return }
    cf.cond_br %1#1,
      ^late(%0 : tensor<4xf32>), ^early
  ^early:
    %3 = linalg.log ins(%1#0 : tensor<4xf32>) outs(%0 : tensor<4xf32>) -> tensor<4xf32> // stage
    cf.br ^late(%3 : tensor<4xf32>)
  ^late(%y: tensor<4xf32>):
    vendor.return %y : tensor<4xf32>
  }
  func.func private @twice(%x: tensor<4xf32>) -> tensor<4xf32> {
    %0 = linalg.softmax dimension(0) ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32> // stage
    return %0 : tensor<4xf32>
  }
  func.func @main(%x: tensor<4xf32>, %small: tensor<4xf8E5M2>, %n: index, %b: memref<8xf32>) -> tensor<4xf32> {
    %0 = call @twice(%x) : (tensor<4xf32>) -> tensor<4xf32>
    %1 = call @twice(%0) : (tensor<4xf32>) -> tensor<4xf32>
    %2 = scf.for %i = %n to %n step %n iter_args(%acc = %1) -> (tensor<4xf32>) {
      %part = tensor.extract_slice %acc[%i] [2] [1] : tensor<4xf32> to tensor<2xf32>
      %3 = linalg.sqrt ins(%part : tensor<2xf32>) outs(%part : tensor<2xf32>) -> tensor<2xf32> // stage
      %4 = tensor.insert_slice %3 into %acc[%i] [2] [1] : tensor<2xf32> into tensor<4xf32>
      scf.yield %4 : tensor<4xf32>
    }
    %5 = linalg.negf ins(%small : tensor<4xf8E5M2>) outs(%small : tensor<4xf8E5M2>) -> tensor<4xf8E5M2> // skipped
    %6 = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel"]} outs(%2 : tensor<4xf32>) { // skipped
    ^bb0(%old: f32):
      %new = "vendor.magic"(%old) <{level = 3}> : (f32) -> f32
      linalg.yield %new : f32
    } -> tensor<4xf32>
    %half = memref.subview %b[4] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: 4>>
    linalg.copy ins(%6 : tensor<4xf32>) outs(%half : memref<4xf32, strided<[1], offset: 4>>) // stage
    return %6 : tensor<4xf32>
  }
  transform.sequence failures(propagate) {
  ^bb0(%root: !transform.any_op):
    %0 = transform.structured.match ops{["linalg.generic"]} in %root : (!transform.any_op) -> !transform.any_op
    yield
  }
}
#here = loc(fused<"naïve">["a.py":1:2, callsite("f" at "b.py":3:4 to :9)])
