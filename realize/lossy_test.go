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
