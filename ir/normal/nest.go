package normal

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/nests"
)

// Nests returns g with its loop nests taken apart as [Form] takes them, and
// nothing else changed. The sources of a stage that was raised from statements
// start with theirs. What is left of a nest has the sources that it had.
func Nests(g *ir.Graph) *ir.Graph {
	if !slices.ContainsFunc(g.Stages, (*ir.Stage).IsNest) {
		return g
	}
	live, names := map[*ir.Tensor]bool{}, nests.Names{}
	for _, port := range g.Args {
		names[port.Tensor.Name] = true
	}
	for t := range g.Consumers() {
		names[t.Name] = true
	}
	for t := range g.Producers() {
		names[t.Name] = true
	}
	for _, port := range g.Results {
		live[port.Tensor] = true
	}
	next := *g
	next.Stages = nil
	for _, s := range slices.Backward(g.Stages) {
		stages := []*ir.Stage{s}
		if s.IsNest() {
			stages = nests.Simplify(liveNest(s, live), live, names)
		}
		for _, s := range slices.Backward(stages) {
			next.Stages = append(next.Stages, s)
			for _, t := range livePart(s, live).Inputs() {
				live[t] = true
			}
		}
	}
	slices.Reverse(next.Stages)
	return &next
}

// isPlain reports whether a view can be inlined into a statement, whose loops
// would otherwise have to test conditions or divide at every point.
func isPlain(v view) bool {
	return v.element.Op != ir.OpGuard && !slices.ContainsFunc(v.element.Index, func(a ir.Affine) bool { return !a.IsLinear() })
}

// liveNest returns a nest without the outputs that are not live and that no
// statement of a live one reads, and without their statements.
func liveNest(s *ir.Stage, live map[*ir.Tensor]bool) *ir.Stage {
	needed := map[*ir.Tensor]bool{}
	var need func(t *ir.Tensor)
	need = func(t *ir.Tensor) {
		if needed[t] || !s.Defines(t) {
			return
		}
		needed[t] = true
		for _, st := range s.Statements {
			if st.Tensor == t {
				ir.Walk(func(e *ir.Expr) { need(e.Tensor) }, st.Exprs()...)
			}
		}
	}
	for _, out := range s.Outputs {
		if live[out.Tensor] {
			need(out.Tensor)
		}
	}
	for _, st := range s.Statements {
		if st.While && len(needed) > 0 {
			need(st.Tensor)
		}
	}
	if len(needed) == len(s.Outputs) {
		return s
	}
	return &ir.Stage{
		Outputs:    slices.DeleteFunc(slices.Clone(s.Outputs), func(out ir.Output) bool { return !needed[out.Tensor] }),
		Statements: slices.DeleteFunc(slices.Clone(s.Statements), func(st ir.Statement) bool { return !needed[st.Tensor] }),
		Sources:    s.Sources,
	}
}

// pinNest keeps the tensors of a nest from being cut: its indices would gain quotients.
func (v *survey) pinNest(n *node) {
	tensors := slices.Clone(n.inputs)
	for _, out := range n.Outputs {
		tensors = append(tensors, out.Tensor)
	}
	for _, t := range tensors {
		for d := range t.Shape {
			v.pinned = append(v.pinned, axis{t, d})
		}
	}
}

// nest returns a nest whose tensors have lost their dimensions of size 1.
func (r recutter) nest(old *ir.Stage) *ir.Stage {
	s := &ir.Stage{Sources: old.Sources}
	for _, out := range old.Outputs {
		_, coordinates := r.cuts.loops(out.Tensor, ir.Box(out.Tensor.Shape...))
		s.Outputs = append(s.Outputs, ir.Output{Tensor: r.tensor(out.Tensor), Init: r.expr(out.Init, coordinates)})
	}
	for _, st := range old.Statements {
		st.Tensor, st.Index = r.tensor(st.Tensor), r.cuts.index(st.Tensor, st.Index)
		st.Change(func(e *ir.Expr) *ir.Expr { return r.expr(e, nil) })
		s.Statements = append(s.Statements, st)
	}
	return s
}
