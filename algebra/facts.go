package algebra

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/algebra/internal/running"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// Facts holds the witnesses of one stage. A nil witness was not derived.
type Facts struct {
	Stage *ir.Stage

	Mergeable *properties.Mergeable
	// Widened is set in place of Mergeable if the stage's own outputs are too little state.
	Widened    *properties.Widened
	Streamable *properties.Streamable
	// Reorderable has the independent loops, and the reductions too if their order is free.
	Reorderable     *properties.Reorderable
	TileLocalizable *properties.TileLocalizable
	// Reconstructable is for every regular stage. Only a map can be inlined, by [ir.Stage.At].
	Reconstructable *properties.Reconstructable

	algebra   *Algebra
	combiners []*fold.Combiner // of each output, if all have one
	match     *fold.Match
	blocked   *ir.Expr // the step that has no merge
	exhausted bool     // whether the search for one was cut short
}

// Of returns the witnesses of a stage.
func (a *Algebra) Of(s *ir.Stage) *Facts { return a.among(nil, s) }

// among returns the witnesses of a stage, given the stages that produce its inputs.
func (a *Algebra) among(producers map[*ir.Tensor]*ir.Stage, s *ir.Stage) *Facts {
	f := &Facts{Stage: s, algebra: a}
	if s.IsNest() {
		return f
	}
	free, regular := independentLoops(s), s.IsRegular()
	if free != 0 || regular {
		f.TileLocalizable = &properties.TileLocalizable{Loops: free}
		f.Reorderable = &properties.Reorderable{Loops: free, Exact: free}
	}
	if !regular {
		return f
	}
	f.Streamable, f.Reconstructable = &properties.Streamable{}, &properties.Reconstructable{}
	if s.Reductions() != 0 {
		f.findMerge(func(init *ir.Expr) *ir.Expr { return constantOf(init, producers) })
	}
	return f
}

// findMerge finds the merge of a regular fold, and what follows from it.
func (f *Facts) findMerge(constant func(*ir.Expr) *ir.Expr) {
	s, commutes := f.Stage, false
	if f.combiners, f.blocked = fold.Combiners(f.algebra.book, s); f.combiners != nil {
		f.Mergeable = fold.Mergeable(f.combiners)
		commutes = !slices.ContainsFunc(f.combiners, func(combiner *fold.Combiner) bool { return !combiner.Commutes })
	} else if f.match, f.exhausted = f.algebra.summaries.Match(s, constant); f.match != nil {
		if len(f.match.Stage.Outputs) > len(s.Outputs) || f.match.Rounds {
			f.Widened = &f.match.Widened
			return
		}
		f.Mergeable, commutes = f.match.Merge, f.match.Commutes
	}
	if commutes {
		f.Reorderable.Loops = s.AllLoops()
		if f.Mergeable.Exact {
			f.Reorderable.Exact = s.AllLoops()
		}
	}
}

// Pieces returns the witness by which a fold may be cut, with the guard that bounds the error of a merge that rounds.
// It returns nil if there is no merge, and says why if there is one without a bound.
func (f *Facts) Pieces() (*properties.Widened, error) {
	switch w := f.Widened; {
	case f.Mergeable != nil:
		return &properties.Widened{Stage: f.Stage, Merge: f.Mergeable, Commutes: f.Reorderable.Loops == f.Stage.AllLoops()}, nil
	case w == nil || !w.Rounds:
		return w, nil
	case f.match.DropsNaN:
		return nil, errors.New("it treats a NaN or an infinity otherwise than the step does")
	}
	measured, fixed := running.Fold{Widened: *f.Widened, Results: len(f.Stage.Outputs), Terms: 1}, true
	for l := range f.Stage.Reductions().All {
		if size := f.Stage.Loops[l].Hi; size.IsFixed() {
			measured.Terms *= float64(max(size.Const, 1))
		} else {
			fixed = false
		}
	}
	for i, out := range measured.Stage.Outputs {
		measured.Counts = append(measured.Counts, fixed && measured.Terms*out.Tensor.Type.Roundoff() <= 1 && fold.Counts(f.algebra.book, measured.Stage, i))
	}
	return running.Guard(measured)
}

// constantOf returns the constant that e is at every point, as when it reads a fill, or nil.
func constantOf(e *ir.Expr, producers map[*ir.Tensor]*ir.Stage) *ir.Expr {
	switch {
	case e == nil || e.Op == ir.OpConst:
		return e
	case e.Op != ir.OpRead:
		return nil
	case producers[e.Tensor] != nil && producers[e.Tensor].IsMap():
		return constantOf(producers[e.Tensor].At(e.Tensor, e.Index), producers)
	}
	return e.Tensor.Splat()
}

// merge returns the witness for the stage or for its widening, or nil.
func (f *Facts) merge() *properties.Mergeable {
	if f.Widened != nil {
		return f.Widened.Merge
	}
	return f.Mergeable
}

// citations returns the declarations on which the merge rests.
func (f *Facts) citations() (citations rules.Citations) {
	for _, combiner := range f.combiners {
		citations.Add(combiner.Citations...)
	}
	if f.match != nil {
		citations.Add(f.match.Citations...)
	}
	return citations
}

// independentLoops returns the loops whose iterations touch different elements
// of every output: each is alone in some dimension of every store, and of every
// read of the stage's own outputs.
func independentLoops(s *ir.Stage) ir.LoopSet {
	free := s.AllLoops()
	for _, l := range s.Loops {
		free &^= ir.LoopsOf(l.Lo, l.Hi)
	}
	for _, out := range s.Outputs {
		free &= separating(out.Index, out.Index)
	}
	ir.Walk(func(e *ir.Expr) {
		at := slices.IndexFunc(s.Outputs, func(out ir.Output) bool { return out.Tensor == e.Tensor })
		if at >= 0 && e.Op != ir.OpPrevious {
			free &= separating(s.Outputs[at].Index, e.Index)
		}
	}, s.Exprs()...)
	// A loop whose bounds move with another cannot be cut apart from it.
	for id := range free.All {
		if ir.LoopsOf(s.Loops[id].Lo, s.Loops[id].Hi) != 0 {
			free &^= 1 << id
		}
	}
	return free
}

// separating returns the loops of which some dimension of both indices is the same multiple.
func separating(store, access []ir.Affine) (loops ir.LoopSet) {
	for d, a := range access {
		if len(a.Terms) == 1 && a.Terms[0].Kind == ir.TermVar && a.Equal(store[d]) {
			loops |= 1 << a.Terms[0].ID
		}
	}
	return loops
}
