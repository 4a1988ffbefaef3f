package costpolicy_test

import (
	"strings"
	"testing"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/realize"
)

// rankUpdate reads one matrix along its rows twice, so the lanes want one of the reads packed.
const rankUpdate = `func.func @main(%a: memref<200x200xf64>, %c: memref<200x200xf64>) {
  affine.for %i = 0 to 200 {
    affine.for %j = 0 to affine_map<(i) -> (i + 1)>(%i) {
      affine.for %k = 0 to 200 {
        %x = affine.load %a[%i, %k] : memref<200x200xf64>
        %y = affine.load %a[%j, %k] : memref<200x200xf64>
        %old = affine.load %c[%i, %j] : memref<200x200xf64>
        %p = arith.mulf %x, %y : f64
        %new = arith.addf %old, %p : f64
        affine.store %new, %c[%i, %j] : memref<200x200xf64>
      }
    }
  }
  return
}`

func TestAStatementPacksOnlyWithinTheBudget(t *testing.T) {
	for _, memory := range []int{0, 1, 1 << 10} {
		space := spaceOf(rankUpdate, realize.Budget{Memory: memory})
		plan := must(costpolicy.Choose(space))
		if _, err := space.Apply(plan); err != nil || memory == 0 && len(stepsOf(plan, "pack")) == 0 || len(stepsOf(plan, "vectorize")) == 0 {
			t.Errorf("within %d bytes: %v\n%s", memory, err, plan)
		}
	}
}

func TestOneActionTogglesAStatementsPack(t *testing.T) {
	env, _ := envOf(rankUpdate, realize.Budget{}, costpolicy.EnvOptions{})
	for o := env.Observe(); o.Decision != nil || o.Consumer.Name != "%c.1:s0"; o = env.Observe() {
		must(env.Step(t.Context(), stop))
	}
	for _, want := range []bool{false, true} {
		var packs []costpolicy.Action
		for _, a := range env.Mask().Actions {
			if a.Kind == "pack" {
				packs = append(packs, a)
			}
		}
		if len(packs) != 1 {
			t.Fatalf("the mask has %+v", packs)
		}
		if must(env.Step(t.Context(), packs[0])); strings.Contains(env.Plan().String(), "pack") != want {
			t.Errorf("packed is not %v:\n%s", want, env.Plan())
		}
	}
}

func TestAGatherFromAnEmptyProductIsPlanned(t *testing.T) {
	space := spaceOf(`func.func @main(%a: tensor<8x8xf32>, %b: tensor<8x0xf32>, %c: tensor<8x0xf32>, %i: index) -> f32 {
  %s = linalg.matmul ins(%a, %b: tensor<8x8xf32>, tensor<8x0xf32>) outs(%c: tensor<8x0xf32>) -> tensor<8x0xf32>
  %r = tensor.extract %s[%i, %i] : tensor<8x0xf32>
  return %r : f32
}`, realize.Budget{})
	if _, err := space.Apply(must(costpolicy.Choose(space))); err != nil {
		t.Error(err)
	}
}
