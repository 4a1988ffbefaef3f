package randomdata

import (
	"context"
	"maps"
	"math"

	"github.com/lawloom/lawloom/internal/progress"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/interp"
)

// Calibrate divides each invented weight of a contraction by the size of what it
// multiplies, which it finds by interpreting the graph a stage at a time.
//
// Fan-in alone keeps a model finite, but over fifty layers its signal still grows
// until a softmax gives only 0 and 1, or fades until biases drown it. Either way
// a fault in an early layer would not show in the result.
//
// A stage may fail on these arguments, as a division by an invented 0 does, and
// not on real ones. The weights after it then keep the scale of their fan-in.
func (v *Values) Calibrate(ctx context.Context) error {
	pending, consumers := maps.Clone(v.constants), v.graph.Consumers()
	live := map[*ir.Tensor]*ir.Array{}
	for i, port := range v.graph.Args {
		live[port.Tensor] = v.Args[i]
	}
	alone := progress.With(ctx, func(int, int) {}) // each stage is run as a graph of its own, which must not be counted
	for i, s := range v.graph.Stages {
		progress.Report(ctx, i, len(v.graph.Stages))
		if c := v.found.contractions[s]; pending[c.weight] && c.weight.Type.IsFloat() && live[c.input] != nil {
			delete(pending, c.weight)
			v.shrink(c.weight, rootMeanSquare(live[c.input]), live)
		}
		if runStage(alone, s, live) != nil {
			return ctx.Err()
		}
		for _, t := range s.Inputs() {
			if readers := consumers[t]; readers[len(readers)-1] == s {
				delete(live, t)
			}
		}
	}
	return nil
}

// shrink divides a weight, and the rearrangements of it that are already computed.
func (v *Values) shrink(weight *ir.Tensor, by float64, live map[*ir.Tensor]*ir.Array) {
	if by == 0 || !arrays.IsFinite(by) {
		return
	}
	divide := func(a *ir.Array) {
		for i := range a.Len() {
			a.SetFloat(i, a.Float(i)/by)
		}
	}
	divide(weight.Data)
	for t, a := range live {
		if v.found.origins[t] == weight {
			divide(a)
		}
	}
}

func rootMeanSquare(a *ir.Array) float64 {
	sum := 0.0
	for i := range a.Len() {
		sum += a.Float(i) * a.Float(i)
	}
	return math.Sqrt(sum / float64(a.Len()))
}

// runStage adds the outputs of a stage to the live arrays.
func runStage(ctx context.Context, s *ir.Stage, live map[*ir.Tensor]*ir.Array) error {
	g := &ir.Graph{Stages: []*ir.Stage{s}}
	var args []*ir.Array
	for _, t := range s.Inputs() {
		if a := live[t]; a != nil {
			g.Args, args = append(g.Args, ir.Port{Tensor: t, Shape: ir.Shape(a.Shape...)}), append(args, a)
		}
	}
	for _, out := range s.Outputs {
		g.Results = append(g.Results, ir.Port{Tensor: out.Tensor, Shape: out.Tensor.Shape})
	}
	results, err := interp.Run(ctx, g, args)
	for i, a := range results {
		live[s.Outputs[i].Tensor] = a
	}
	return err
}
