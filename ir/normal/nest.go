package normal

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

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
				ir.Walk(func(e *ir.Expr) { need(e.Tensor) }, st.Value)
			}
		}
	}
	for _, out := range s.Outputs {
		if live[out.Tensor] {
			need(out.Tensor)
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
		st.Tensor, st.Index, st.Value = r.tensor(st.Tensor), r.cuts.index(st.Tensor, st.Index), r.expr(st.Value, nil)
		s.Statements = append(s.Statements, st)
	}
	return s
}
