package driver

import (
	"context"
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/delta"
	"github.com/lawloom/lawloom/ir/interp"
)

// stateAsPorts returns the graph of any call of g: it takes its globals as further
// arguments, and yields their new contents as further results.
func stateAsPorts(g *ir.Graph) *ir.Graph {
	if len(g.State) == 0 {
		return g
	}
	open := new(*g)
	open.Args, open.Results, open.Stages, open.State = slices.Clone(g.Args), slices.Clone(g.Results), g.Stages[len(g.State):], nil
	open.Replaced += len(g.State)
	for _, global := range g.State {
		open.Args = append(open.Args, ir.Port{Tensor: global.Before, Shape: global.Before.Shape})
		open.Results = append(open.Results, ir.Port{Tensor: global.After, Shape: global.After.Shape})
	}
	return open
}

// ports returns the graph whose ports are the arrays that the code gets, with the state as its layouts say.
func (b *build) ports() *ir.Graph {
	if b.stored != nil {
		return b.stored
	}
	if b.stored = stateAsPorts(b.graph); b.InPlace {
		b.stored, b.layouts = delta.InPlace(b.stored)
	} else {
		b.layouts = slices.Repeat([]delta.Layout{{Axis: -1}}, b.stored.Replaced)
	}
	return b.stored
}

// checkInitial returns an error unless the initial value of each global is known.
func checkInitial(g *ir.Graph) error {
	for _, s := range g.Stages[:len(g.State)] {
		for _, t := range s.Inputs() {
			if t.Data == nil {
				return diag.Errorf(s.Span(), "cannot compile without the elided constant %s", t)
			}
		}
	}
	return nil
}

// initial returns what global i of a graph holds before the first call.
func initial(ctx context.Context, g *ir.Graph, i int) (*ir.Array, error) {
	t := g.State[i].Before
	values, err := interp.Run(ctx, &ir.Graph{Stages: g.Stages[i : i+1], Results: []ir.Port{{Tensor: t, Shape: t.Shape}}}, nil)
	if err != nil {
		return nil, err
	}
	return values[0], nil
}
