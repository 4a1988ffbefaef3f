// Package nests rewrites loop nests without changing a bit of what they store.
//
// A reduction in loops is disguised in three ways: its sum is a scalar that every
// iteration uses again, it shares its outer loops with other statements, and it is
// written in place. [Simplify] undoes them in that order.
//
//	for i { s = 0; for k { s += A[i,k] }; B[i] = s*B[i] }
//
// No value of s outlives an iteration of i, so s becomes s[i]. Then the three
// statements depend on each other in one direction only, and each gets loops of
// its own. Each of those is a map or a fold, and becomes a regular stage.
package nests

import (
	"slices"
	"strconv"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// Names is the set of the names of a graph's tensors.
type Names map[string]bool

// like returns a new tensor that is named after another.
func (names Names) like(t *ir.Tensor, shape []ir.Affine) *ir.Tensor {
	for n := 1; ; n++ {
		if name := t.Name + "." + strconv.Itoa(n); !names[name] {
			names[name] = true
			return &ir.Tensor{Name: name, Type: t.Type, Shape: shape}
		}
	}
}

// A rewriter holds a nest while it is taken apart.
type rewriter struct {
	*ir.Stage
	live  map[*ir.Tensor]bool // the tensors that are needed after it
	names Names
}

// Simplify returns stages that define the live outputs of a nest: regular ones
// for its maps and folds, and smaller nests for the rest.
func Simplify(s *ir.Stage, live map[*ir.Tensor]bool, names Names) []*ir.Stage {
	if s.HasWhile() || !poly.IsAffordable(s.Statements) {
		return []*ir.Stage{s}
	}
	n := (&rewriter{s, live, names}).clone()
	n.Statements = slices.DeleteFunc(n.Statements, func(st ir.Statement) bool { return points(&st).IsEmpty() })
	n.separateScratch()
	n.removeScalars()
	// A regular stage need not be stored whole, so what is raised may be larger than what is not.
	modest := n.largestTensor()
	stages := n.clone().expanded(largestRaised, modest)
	isBloated := func(s *ir.Stage) bool {
		return s.IsNest() && slices.ContainsFunc(tensorsOf(s), func(t *ir.Tensor) bool { return elements(t.Shape) > modest })
	}
	if slices.ContainsFunc(stages, isBloated) {
		return n.expanded(modest, modest)
	}
	return stages
}

// The most elements that expansion always may give a tensor, which is about what the
// first cache holds, and the most that it ever may, which a 32-bit index still reaches.
const (
	alwaysModest  = 1 << 12
	largestRaised = 1 << 30
)

func (n *rewriter) clone() *rewriter {
	s := &ir.Stage{Outputs: slices.Clone(n.Outputs), Statements: slices.Clone(n.Statements), Sources: n.Sources}
	return &rewriter{s, n.live, n.names}
}

func (n *rewriter) largestTensor() float64 {
	largest := float64(alwaysModest)
	for _, t := range tensorsOf(n.Stage) {
		largest = max(largest, elements(t.Shape))
	}
	return largest
}

// tensorsOf returns the outputs of a stage, and then its other inputs.
func tensorsOf(s *ir.Stage) (tensors []*ir.Tensor) {
	for _, out := range s.Outputs {
		tensors = append(tensors, out.Tensor)
	}
	return append(tensors, slices.DeleteFunc(s.Inputs(), s.Defines)...)
}

// elements counts those of a shape, taking a size that is not known for 1.
func elements(shape []ir.Affine) float64 {
	count := 1.0
	for _, size := range shape {
		count *= float64(max(size.Const, 1))
	}
	return count
}

// points returns those of a statement, where no size is negative.
func points(st *ir.Statement) poly.Set {
	domain := poly.Set(st.Domain())
	return domain.And(poly.Sizes(domain...)...)
}

func reads(st *ir.Statement, t *ir.Tensor) []poly.Access {
	return slices.DeleteFunc(poly.Accesses(st)[1:], func(a poly.Access) bool { return a.Tensor != t })
}

// users returns the positions of the statements that read or store a tensor.
func (n *rewriter) users(t *ir.Tensor) (positions []int) {
	for i := range n.Statements {
		if st := &n.Statements[i]; st.Tensor == t || len(reads(st, t)) > 0 {
			positions = append(positions, i)
		}
	}
	return positions
}

// redirect makes a statement use another tensor for t, with more indices before its own.
func redirect(st *ir.Statement, t, to *ir.Tensor, outer []ir.Affine) {
	if st.Tensor == t {
		if st.Tensor = to; st.Scatter == nil {
			st.Index = slices.Concat(outer, st.Index)
		}
	}
	st.Rewrite(func(e *ir.Expr) *ir.Expr {
		switch {
		case e.Tensor != t:
			return e
		case e.Op == ir.OpRead:
			return ir.Read(to, slices.Concat(outer, e.Index)...)
		}
		var args []*ir.Expr
		for _, a := range outer {
			args = append(args, ir.IndexValue(a))
		}
		return ir.Gather(to, append(args, e.Args...)...)
	})
}

// partOf returns the sources of a stage that only serves those of the nest's statements.
func (n *rewriter) partOf() []ir.Source {
	if len(n.Sources) == 0 {
		return nil
	}
	part := n.Sources[0]
	part.Part = true
	return []ir.Source{part}
}
