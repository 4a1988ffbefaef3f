// Package bylaw makes a form of a stage from a law that speaks of arrays, read from left to right.
//
// The left side is matched against the stage and those that feed it (match.go). Nested folds are
// one fold over all their loops, and its term is a set of factors and of conditions on indices
// (network.go), so that a matrix product is the same as the sum of a broadcast product. A variable
// stands for whatever varies with just its indices. It may also vary with any loop that the
// law does not name, which is how one law serves every batch:
//
//	sum(i < n, j < i: y[i] * y[j])    matches    Σf Σi Σj>i v[i,f]·x[b,i]·v[j,f]·x[b,j] / 2
//	                                  with       y[i] = v[i,f]·x[b,i], for each b and f
//
// Each fold of the right side then becomes a stage, over only the loops that it varies with (write.go).
// A law over the reals may cancel where the source did not. So unless it only reorders, its right side is computed
// in F64 beside a running bound on its error (bound.go), and used only where that is small against the result (guard.go).
package bylaw

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/properties/indexed"
)

// A Miss says why a law gives a stage no form.
type Miss struct {
	// Progress counts the parts of the left side that did match. It is 0 if the stage is of another kind.
	Progress int
	Matched  bool // whether all did, and the right side is at fault
	Reason   func() string
}

// Form returns the form that a law gives a fold or a map, with the declarations that allow it. Or it says why there is none.
// It has no guard if it needs none.
func Form(f *form.Fold, law *indexed.Law) (*properties.BoundedEquiv, rules.Citations, Miss) {
	m := &matcher{source: newSource(f), law: law}
	var found state
	if !m.root(func(s state) bool { found = s; return true }) {
		if m.steps > mostSteps {
			m.miss = Miss{Progress: m.miss.Progress + 1, Reason: func() string { return fmt.Sprintf("the search gave up after %d steps", mostSteps) }}
		}
		return nil, nil, m.miss
	}
	w := newWriter(m.source, law, found)
	other := w.form()
	if w.refusal != "" {
		return nil, nil, Miss{Progress: found.progress, Matched: true, Reason: func() string { return w.refusal }}
	}
	other.Through = m.bypassed(other.Stages)
	var citations rules.Citations
	if f.Combiner != nil {
		citations = f.Grounds()
	}
	citations.Indexed(law)
	return other, citations, Miss{}
}

// bypassed returns the stages that were seen through, and that a form does not read.
func (s *source) bypassed(stages []*ir.Stage) []*ir.Stage {
	var read []*ir.Tensor
	for _, stage := range stages {
		read = append(read, stage.Inputs()...)
	}
	through := map[*ir.Stage]bool{}
	for queue := []*ir.Stage{s.Stage}; len(queue) > 0; queue = queue[1:] {
		for _, t := range queue[0].Inputs() {
			if p := s.Graph.Producer(t); s.opened[p] && !through[p] && !slices.Contains(read, t) {
				through[p], queue = true, append(queue, p)
			}
		}
	}
	return s.Graph.InOrder(through)
}
