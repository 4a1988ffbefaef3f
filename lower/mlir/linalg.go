package mlir

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower/mlir/internal/splice"
	"github.com/lawloom/lawloom/realize"
)

// Linalg returns units as ops on tensors. The graph has the ports of the
// region, and the tensors of the units. Every Linalg op has [splice.RewrittenMark].
func Linalg(r *Region, g *ir.Graph, units []realize.Unit) (Code, error) {
	if slices.ContainsFunc(r.Args, func(v Value) bool { return v.Kind == "memref" }) {
		return Code{}, errors.New("Linalg is written only on tensors: apply the laws before bufferizing")
	}
	t := &tensors{writer: newWriter(r.Prefix), attributes: ", " + splice.RewrittenMark, current: map[*ir.Tensor]array{}, previous: map[*ir.Tensor]array{}}
	if err := t.bindSizes(r); err != nil {
		return Code{}, err
	}
	read := map[*ir.Tensor]bool{}
	for _, u := range units {
		for _, s := range slices.Concat(u.Steps, u.Stages, u.Fallback) {
			for _, x := range s.Inputs() {
				read[x] = true
			}
		}
	}
	for i, port := range g.Args {
		if read[port.Tensor] {
			t.current[port.Tensor] = t.argument(r.Args[i], r.Graph.Args[i].Shape, port.Tensor)
		}
	}
	for _, u := range units {
		t.unit(u)
	}
	for i, port := range g.Results {
		t.result(r.Results[i], r.Graph.Results[i].Shape, t.current[port.Tensor])
	}
	return Code{Body: t.String()}, nil
}

type tensors struct {
	*writer
	attributes        string // of each linalg.generic, after a comma
	current, previous map[*ir.Tensor]array
	stages            int

	// Inside a loop over blocks:
	first  string    // whether this is the first one
	length ir.Affine // how long it is
}

// These variables are beyond those of any stage.
const (
	blockStart = ir.MaxLoops + iota
	blockLength
)

func (t *tensors) unit(u realize.Unit) {
	if len(u.Steps) > 0 {
		t.blocks(u)
	}
	for _, s := range u.Stages {
		t.stage(s, -1)
	}
	if len(u.Fallback) == 0 {
		return
	}
	finite := t.splat(typ{elem: ir.I1}, 1)
	for _, conds := range u.Uncovered {
		finite = t.plain(ir.OpAnd, t.plain(ir.OpNot, value{t.holds(conds, ""), finite.typ}), finite)
	}
	for _, x := range u.Finite {
		if x.Type.IsFloat() {
			finite = t.plain(ir.OpAnd, t.isFinite(x), finite)
		}
	}
	var outputs []*ir.Tensor
	for _, s := range u.Fallback {
		outputs = append(outputs, each(s.Outputs, func(out ir.Output) *ir.Tensor { return out.Tensor })...)
	}
	// What the laws have found no use for is not defined again either.
	outputs = slices.DeleteFunc(outputs, func(x *ir.Tensor) bool { return t.current[x].name == "" })
	t.rename(outputs, t.branch(finite.name, t.types(outputs), func() []string { return t.names(outputs) }, func() []string {
		for _, s := range u.Fallback {
			t.stage(s, -1)
		}
		return t.names(outputs)
	}))
}

func (t *tensors) names(list []*ir.Tensor) []string {
	return each(list, func(x *ir.Tensor) string { return t.current[x].name })
}

func (t *tensors) types(list []*ir.Tensor) []string {
	return each(list, func(x *ir.Tensor) string { return t.current[x].typ() })
}

func (t *tensors) rename(list []*ir.Tensor, names []string) {
	for i, x := range list {
		t.current[x] = array{name: names[i], elem: x.Type.String(), shape: x.Shape}
	}
}

// isFinite returns whether all of a tensor is. Any other element, less itself, is NaN, and so is then the sum.
func (t *tensors) isFinite(x *ir.Tensor) value {
	element, zero := ir.Read(x, ir.Vars(len(x.Shape))...), ir.Const(x.Type, 0)
	sum := &ir.Tensor{Name: x.Name + ".finite", Type: x.Type}
	t.stage(&ir.Stage{Loops: ir.Box(x.Shape...), Outputs: []ir.Output{{
		Tensor: sum, Init: zero, Value: ir.Apply(ir.OpAdd, ir.Acc(x.Type, 0), ir.Apply(ir.OpSub, element, element)),
	}}}, -1)
	return t.eval(ir.Apply(ir.OpEq, ir.Read(sum), zero), &point{stage: -1})
}

// blocks writes the loop over a summary's axis. It carries every output that does not lie along that.
func (t *tensors) blocks(u realize.Unit) {
	var states []*ir.Tensor
	var extent ir.Affine
	for i, s := range u.Steps {
		axis := u.Axes[i]
		if axis >= 0 {
			extent = s.Loops[axis].Hi
		}
		for _, out := range s.Outputs {
			if axis < 0 || !ir.LoopsOf(out.Index...).Has(axis) {
				states = append(states, out.Tensor)
				t.stage(ir.NewMap(out.Tensor, ir.Const(out.Tensor.Type, 0)), -1)
			}
		}
	}
	t.rename(states, t.loop(t.number(0), t.index(extent), t.number(u.Block), t.names(states), t.types(states), func(start string, before []string) []string {
		t.rename(states, before)
		for _, x := range states {
			t.previous[x] = t.current[x]
		}
		t.vars[blockStart], t.length = start, ir.Fixed(u.Block)
		t.first = t.pure("arith.cmpi eq, %s, %s : index", start, t.number(0))
		if !extent.IsFixed() || extent.Const%u.Block != 0 {
			t.vars[blockLength], t.length = t.indexOp("minsi", t.index(extent.Sub(ir.Var(blockStart))), t.number(u.Block)), ir.Var(blockLength)
		}
		for i, s := range u.Steps {
			t.stage(s, u.Axes[i])
		}
		// Upstream's bufferization wants each state to stay in one buffer.
		return each(states, func(x *ir.Tensor) string {
			return t.op("bufferization.materialize_in_destination %s in %s : (%s, %[3]s) -> %[3]s", t.current[x], t.previous[x], t.current[x].typ())
		})
	}))
}
