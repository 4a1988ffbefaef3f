package realize_test

import (
	"strings"
	"testing"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

const scaledActivity = `
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @main(%x: tensor<2x4096xf32>) -> tensor<2xf32> {
  %zero = arith.constant 0.0 : f32
  %zeros = arith.constant dense<0.0> : tensor<2xf32>
  %energy = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<2x4096xf32>) outs(%zeros : tensor<2xf32>) {
  ^bb0(%a: f32, %acc: f32):
    %square = arith.mulf %a, %a : f32
    %sum = arith.addf %acc, %square : f32
    linalg.yield %sum : f32
  } -> tensor<2xf32>
  %scale = math.rsqrt %energy : tensor<2xf32>
  %activity = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x, %scale : tensor<2x4096xf32>, tensor<2xf32>) outs(%zeros : tensor<2xf32>) {
  ^bb0(%a: f32, %s: f32, %acc: f32):
    %scaled = arith.mulf %a, %s : f32
    %positive = arith.maximumf %scaled, %zero : f32
    %sum = arith.addf %acc, %positive : f32
    linalg.yield %sum : f32
  } -> tensor<2xf32>
  return %activity : tensor<2xf32>
}`

func TestAPlanThroughALawThatCancelsRunsAsWritten(t *testing.T) {
	const law = "law r(a, c: float): max(a * c, 0) = (max(a + 1, 1) - 1) * c when c >= 0"
	stored := must(realize.ParsePlan("stored.plan", []byte(`lawloom plan 1
online %energy %activity d1
fuse %energy:s1
  join %energy:s1 %energy:s2
  join %energy %activity
  stream %energy:s1 d1=512
  spread %energy:s1 d1=1024
  vectorize %energy:s1 d1
  vectorize %energy d0
  vectorize %activity.written d1
`)))
	g, x := graphOf(scaledActivity, ""), ir.NewArray(ir.F32, 2, 4096)
	for i := range x.Len() {
		x.SetFloat(i, float64(i%7-3)*3e-8)
	}
	theory := must(properties.LoadText(properties.Prelude(), "r.laws", []byte(law)))
	eachISA(t, func(t *testing.T, target ir.Target) {
		space := must(realize.NewSpace(normal.Form(g), theory, target, realize.Budget{}))
		if chosen := must(costpolicy.Choose(space)); uses(chosen, "online") {
			t.Errorf("the law is taken:\n%s", chosen)
		}
		if account := must(space.Apply(stored)).Account(); !strings.Contains(account, "runs as written despite online") {
			t.Errorf("the account is silent:\n%s", account)
		}
		check(t, space, stored, []*ir.Array{x}, interpret(t, g, []*ir.Array{x}), toleranceOf(""))
	})
}

const countOfPositives = `
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @main(%x: tensor<2x4096xf64>) -> tensor<2xi32> {
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1 : i32
  %none = arith.constant 0 : i32
  %ones = arith.constant dense<1.0> : tensor<2xf64>
  %zeros = arith.constant dense<0> : tensor<2xi32>
  %energy = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<2x4096xf64>) outs(%ones : tensor<2xf64>) {
  ^bb0(%a: f64, %acc: f64):
    %square = arith.mulf %a, %a : f64
    %sum = arith.addf %acc, %square : f64
    linalg.yield %sum : f64
  } -> tensor<2xf64>
  %count = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x, %energy : tensor<2x4096xf64>, tensor<2xf64>) outs(%zeros : tensor<2xi32>) {
  ^bb0(%a: f64, %s: f64, %acc: i32):
    %scaled = arith.mulf %a, %s : f64
    %above = arith.cmpf olt, %zero, %scaled : f64
    %term = arith.select %above, %one, %none : i32
    %sum = arith.addi %acc, %term : i32
    linalg.yield %sum : i32
  } -> tensor<2xi32>
  return %count : tensor<2xi32>
}`

// No guard can make an integer NaN, so only the refusal keeps this one right.
func TestACountThroughALawThatAbsorbsRunsAsWritten(t *testing.T) {
	const law = "law r(a, c: float, p, q: int): select(0 < a * c, p, q) = select(1 < a + 1, p, q) when c > 0"
	stored := must(realize.ParsePlan("stored.plan", []byte("lawloom plan 1\nonline %energy %count d1\n")))
	g, x := graphOf(countOfPositives, ""), ir.NewArray(ir.F64, 2, 4096)
	for i := range x.Len() {
		x.SetFloat(i, float64(i%7-3)*1e-30)
	}
	theory := must(properties.LoadText(properties.Prelude(), "r.laws", []byte(law)))
	eachISA(t, func(t *testing.T, target ir.Target) {
		space := must(realize.NewSpace(normal.Form(g), theory, target, realize.Budget{}))
		if chosen := must(costpolicy.Choose(space)); uses(chosen, "online") {
			t.Errorf("the law is taken:\n%s", chosen)
		}
		check(t, space, stored, []*ir.Array{x}, interpret(t, g, []*ir.Array{x}), 0)
	})
}
