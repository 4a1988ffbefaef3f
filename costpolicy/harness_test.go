package costpolicy_test

import (
	"context"
	"hash/crc32"
	"testing"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/corpus/randomdata"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// trainedOn is a machine of the built-in weights' training data.
var trainedOn = ir.Target{Model: "AMD-26-2", ISA: ir.AVX512, Threads: 2, L1: 48 << 10, L2: 1 << 20, L3: 32 << 20}

func spaceFor(target ir.Target, text string, budget realize.Budget) *realize.Space {
	return spaceOfGraph(target, must(must(mlir.Parse("test.mlir", []byte(text))).Graph("", nil)), budget)
}

func spaceOfGraph(target ir.Target, g *ir.Graph, budget realize.Budget) *realize.Space {
	given := make([]*ir.Array, len(g.Args))
	for i := range given {
		given[i] = &ir.Array{}
	}
	randomdata.Fill(g, given, false, 0)
	return must(realize.NewSpace(normal.Form(g), properties.Prelude(), target, budget))
}

func spaceOf(text string, budget realize.Budget) *realize.Space {
	return spaceFor(trainedOn, text, budget)
}

func sample(name string, sizes ...int) string { return corpus.MustFind(name).Text(sizes...) }

// labOf returns the plans of a program on this machine, and what runs them.
func labOf(t *testing.T, text string, isa ir.ISA) (*realize.Space, costpolicy.Measurer) {
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no generated code")
	}
	lab := must(must(lawloom.Parse("test.mlir", []byte(text))).Lab(lawloom.Options{ISA: isa}))
	t.Cleanup(lab.Close)
	return lab.Space, lab.Measurer
}

// A simulator stands in for a machine, so that no test depends on a clock. A kernel takes its
// analytic time, times a factor that depends on its register tiles and that the analytic model knows nothing of.
type simulator struct {
	space *realize.Space
	fails func(realize.Plan) bool
	plans []string // that it was asked about
}

func (s *simulator) seconds(plan realize.Plan) (total float64, shares map[string]float64) {
	planner, shares := analytic.New(s.space), map[string]float64{}
	for _, k := range must(s.space.Apply(plan)).Kernels.InOrder() {
		if k.Nodes()[0].IsConstant() {
			continue
		}
		var tiles []byte
		for _, n := range k.Nests {
			for _, copies := range n.Unroll {
				tiles = append(tiles, byte(copies))
			}
		}
		seconds := planner.Audit(k).Cycles * 1e-9 * (1 + float64(crc32.ChecksumIEEE(tiles)%16)/16)
		shares[k.Root().Name], total = seconds, total+seconds
	}
	for name := range shares {
		shares[name] /= total
	}
	return total, shares
}

func (s *simulator) Measure(ctx context.Context, baseline realize.Plan, plans []realize.Plan, _ int) (all []costpolicy.Measurement, _ error) {
	for _, plan := range plans {
		m := costpolicy.Measurement{Failure: "it was made to fail"}
		if s.plans = append(s.plans, plan.String()); s.fails == nil || !s.fails(plan) {
			m = costpolicy.Measurement{CodeBytes: len(plan.String())}
			m.BaselineSeconds, _ = s.seconds(baseline)
			m.Seconds, m.Shares = s.seconds(plan)
		}
		all = append(all, m)
	}
	return all, ctx.Err()
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it takes seconds")
	}
}
