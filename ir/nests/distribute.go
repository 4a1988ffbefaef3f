package nests

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// components returns the [poly.Cycles] of some dependences.
func components(count int, dependences []poly.Dependence) [][]int {
	edges := make([][2]int, len(dependences))
	for i, d := range dependences {
		edges[i] = [2]int{d.From, d.To}
	}
	return poly.Cycles(count, edges)
}

// among returns the dependences within a group of statements.
func among(dependences []poly.Dependence, group []int) []poly.Dependence {
	return slices.DeleteFunc(slices.Clone(dependences), func(d poly.Dependence) bool {
		return !slices.Contains(group, d.From) || !slices.Contains(group, d.To)
	})
}

// A part is statements that become one stage.
type part struct {
	statements []ir.Statement
	box        []ir.Loop // if they are a map or a fold
}

func (p part) stores(t *ir.Tensor) bool {
	return slices.ContainsFunc(p.statements, func(st ir.Statement) bool { return st.Tensor == t })
}

// parts gives each group of statements its own outermost loop. Neighbours that
// stay loops and store one tensor share a stage, or the second would copy it.
func (n *rewriter) parts(dependences []poly.Dependence) (parts []part) {
	for place, group := range components(len(n.Statements), dependences) {
		var p part
		for _, i := range group {
			st := n.Statements[i]
			st.Place = append([]int{place*len(n.Statements) + n.firstSibling(group, i)}, st.Place[1:]...)
			p.statements = append(p.statements, st)
		}
		p.box = boxOf(p.statements, among(dependences, group))
		if last := len(parts) - 1; p.box == nil && last >= 0 && parts[last].box == nil &&
			slices.ContainsFunc(p.statements, func(st ir.Statement) bool { return parts[last].stores(st.Tensor) }) {
			parts[last].statements = append(parts[last].statements, p.statements...)
		} else {
			parts = append(parts, p)
		}
	}
	return parts
}

// firstSibling returns the first of a group that is in the same outermost loop as statement i.
func (n *rewriter) firstSibling(group []int, i int) int {
	return group[slices.IndexFunc(group, func(j int) bool { return n.Statements[j].Place[0] == n.Statements[i].Place[0] })]
}

// A sequence turns parts into stages. Each that stores a tensor makes a new version of it.
type sequence struct {
	*rewriter
	stages  []*ir.Stage
	rest    []part
	current map[*ir.Tensor]*ir.Tensor // the latest version of each output
	blank   map[*ir.Tensor]bool       // the versions that nothing can observe
	patches map[*ir.Tensor]patch      // the versions that differ from the one before in a box
}

// distributed returns the stages of the nest's parts, which those given are to follow.
func (n *rewriter) distributed(dependences []poly.Dependence, after []*ir.Stage) []*ir.Stage {
	q := &sequence{rewriter: n, rest: n.parts(dependences), current: map[*ir.Tensor]*ir.Tensor{}, blank: map[*ir.Tensor]bool{}, patches: map[*ir.Tensor]patch{}}
	for _, out := range n.Outputs {
		first := q.nextVersion(out.Tensor)
		if q.current[out.Tensor], q.blank[first] = first, out.Init == nil; out.Init == nil {
			out.Init = ir.Const(first.Type, 0)
		}
		q.stages = append(q.stages, ir.NewMap(first, out.Init, n.partOf()...))
	}
	for len(q.rest) > 0 {
		p := q.rest[0]
		if q.rest = q.rest[1:]; p.box != nil {
			q.raise(p)
		} else {
			q.keep(p)
		}
	}
	needed := map[*ir.Tensor]bool{}
	for _, s := range slices.Backward(slices.Concat(q.stages, after)) {
		if s.IsNest() {
			(&rewriter{Stage: s}).dropInitialValues(func(t *ir.Tensor) bool { return needed[t] || n.live[t] })
		}
		for _, t := range s.Inputs() {
			needed[t] = true
		}
	}
	return q.stages
}

// nextVersion returns a tensor for an output's contents: the output itself, if no later part stores it.
func (q *sequence) nextVersion(t *ir.Tensor) *ir.Tensor {
	if slices.ContainsFunc(q.rest, func(p part) bool { return p.stores(t) }) {
		return q.names.like(t, t.Shape)
	}
	return t
}

// keep adds a part as a nest.
func (q *sequence) keep(p part) {
	s := &ir.Stage{Sources: q.Sources}
	for _, out := range q.Outputs {
		if old := q.current[out.Tensor]; p.stores(out.Tensor) {
			q.current[out.Tensor] = q.nextVersion(out.Tensor)
			if s.Outputs = append(s.Outputs, ir.Output{Tensor: q.current[out.Tensor]}); !q.blank[old] {
				s.Outputs[len(s.Outputs)-1].Init = ir.Read(old, ir.Vars(len(old.Shape))...)
			}
		}
	}
	for _, st := range p.statements {
		if st.Change(func(e *ir.Expr) *ir.Expr { return q.latest(&st, e, nil) }); q.current[st.Tensor] != nil {
			st.Tensor = q.current[st.Tensor]
		}
		s.Statements = append(s.Statements, st)
	}
	q.stages = append(q.stages, s)
}

// latest returns an expression of a statement in the latest versions, with the reads
// that are among the keys of replaced changed for its values.
func (q *sequence) latest(st *ir.Statement, e *ir.Expr, replaced map[ir.Key]*ir.Expr) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		switch t := q.current[e.Tensor]; {
		case t == nil:
			return e
		case e.Op == ir.OpGather:
			return ir.Gather(t, e.Args...)
		case replaced[e.Key()] != nil:
			return replaced[e.Key()]
		default:
			return q.read(t, e.Index, points(st))
		}
	})
}
