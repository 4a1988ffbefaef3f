// Package interp gives the meaning of a stage graph by running it.
//
// [Run] evaluates a graph. [Apply] and [Eval] evaluate one
// operation or one formula. A primitive is correctly rounded in its own type,
// and a composite means its one fixed expansion into primitives, so results are
// the same on every platform, NaN payloads aside. The interpreter shares no
// code with the compiler, whose output is checked against it.
package interp

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/progress"
	"github.com/lawloom/lawloom/ir"
)

// ErrSizes is the error of a call that a graph with symbols does not hold for.
var ErrSizes = errors.New("the shapes of the arguments are not those that the graph assumes")

// Run returns the results of g for these arguments, which it does not change.
// Their shapes give the graph's symbols, and must meet what it assumes.
//
// A failed check, an index out of range and an integer division by zero are
// errors at the position of their stage. If a stage fails at several points,
// the error is about one of them, the same on every run.
func Run(ctx context.Context, g *ir.Graph, args []*ir.Array) ([]*ir.Array, error) {
	if len(g.Skipped) > 0 {
		op := g.Skipped[0]
		return nil, diag.Errorf(op.Source.Span, "cannot run %s: %s", op.Source.Op, op.Reason)
	}
	if sizes := make([]int, g.Symbols()); len(sizes)+len(g.Assumes) > 0 && len(args) == len(g.Args) && !slices.Contains(args, nil) {
		if !g.ReadSizes(sizes, func(i int) []int { return args[i].Shape }) {
			return nil, ErrSizes
		}
		g = g.At(sizes)
	}
	values, err := bind(g.Args, args)
	if err != nil {
		return nil, err
	}
	dying := lastUses(g)
	for i, s := range g.Stages {
		progress.Report(ctx, i, len(g.Stages))
		if err := values.define(ctx, s); err != nil {
			return nil, err
		}
		for _, t := range dying[s] {
			delete(values, t)
		}
	}
	results := make([]*ir.Array, len(g.Results))
	for i, port := range g.Results {
		shape, static := (&ir.Tensor{Shape: port.Shape}).Sizes()
		if !static || values[port.Tensor] == nil {
			return nil, fmt.Errorf("result %d of %s has no static value", i, g.Name)
		}
		results[i] = &ir.Array{Type: port.Tensor.Type, Shape: shape, Data: values[port.Tensor].Data}
	}
	return results, nil
}

// memory holds the contents of the arguments and of the live computed tensors.
type memory map[*ir.Tensor]*ir.Array

func bind(ports []ir.Port, args []*ir.Array) (memory, error) {
	if len(args) != len(ports) {
		return nil, fmt.Errorf("got %d arguments, want %d", len(args), len(ports))
	}
	values := memory{}
	for i, port := range ports {
		sizes, static := port.Tensor.Sizes()
		if !static {
			return nil, fmt.Errorf("argument %d (%s) has a size that is not known", i, port.Tensor)
		}
		want := &ir.Array{Type: port.Tensor.Type, Shape: sizes}
		if args[i] == nil || args[i].Type != want.Type || len(args[i].Data) != want.Len()*want.Type.Size() {
			return nil, fmt.Errorf("argument %d is not %d elements of %s", i, want.Len(), want.Type)
		}
		want.Data = args[i].Data
		values[port.Tensor] = want
	}
	return values, nil
}

// lastUses returns the tensors that are not needed after each stage.
func lastUses(g *ir.Graph) map[*ir.Stage][]*ir.Tensor {
	last := g.Producers()
	for t, readers := range g.Consumers() {
		last[t] = readers[len(readers)-1]
	}
	for _, port := range g.Results {
		delete(last, port.Tensor)
	}
	dying := map[*ir.Stage][]*ir.Tensor{}
	for t, s := range last {
		dying[s] = append(dying[s], t)
	}
	return dying
}

// define allocates the outputs of a stage, fills them with their initial
// values and runs the stage.
func (values memory) define(ctx context.Context, s *ir.Stage) error {
	for _, out := range s.Outputs {
		sizes, static := out.Tensor.Sizes()
		if !static {
			return diag.Errorf(s.Span(), unknownSize)
		}
		values[out.Tensor] = ir.NewArray(out.Tensor.Type, sizes...)
		if out.Init == nil {
			continue
		}
		if err := values.sweep(ctx, ir.NewMap(out.Tensor, out.Init, s.Sources...)); err != nil {
			return err
		}
	}
	if s.IsNest() {
		return values.walk(ctx, s)
	}
	return values.sweep(ctx, s)
}

const unknownSize = "a size is not known, so the program cannot run"
