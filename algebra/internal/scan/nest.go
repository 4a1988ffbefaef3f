package scan

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A Nest is a loop nest of a graph.
type Nest struct {
	Stage *ir.Stage
	Book  *rules.Book
	Graph *form.Graph
	// Merge returns a fold, perhaps with further outputs, and a merge of its states that has no drift. Or it returns nil.
	Merge func(*ir.Stage) (*ir.Stage, *properties.Mergeable, rules.Citations)
}

// A Form is that of a nest.
type Form struct {
	*properties.BoundedEquiv
	Exact     bool // whether every bit of the results is as written
	Citations rules.Citations
}

// OfNest returns the form of a nest, or nil.
func (w Way) OfNest(n Nest) *Form {
	if f := maskedFold(n.Book, n.Graph, n.Stage); f != nil {
		other, citations := w.OfFold(f)
		if other == nil || other.Finite != nil { // a nest cannot run again tile by tile
			return nil
		}
		return &Form{other, f.Exact, citations}
	}
	b := bodyOf(n.Stage)
	if b == nil || w == Rows && len(b.stores) == 1 {
		return nil
	}
	builder := form.NewNestBuilder(n.Graph, n.Stage, b.loops, string(w))
	for axis, l := range slices.Backward(b.loops) {
		if typical := l.Hi.Nominal(); typical < shortest || w == Chunks && typical < shortestChunked {
			continue
		}
		// Several states have no lanes across their rows, so only chunks can pay for storing them all.
		if it := b.iterate(n.Stage, axis, builder.Within(1<<len(b.loops)-1)); it != nil && (w == Chunks || len(it.steps) == 1) {
			return n.apart(builder, b, it, w)
		}
	}
	return nil
}

// apart returns the form that has the recurrence alone in its loops, and what is made of its states in maps.
func (n Nest) apart(builder *form.Builder, b *body, it *iteration, w Way) *Form {
	all := form.List(1<<len(b.loops) - 1)
	r := newRecurrence(builder, "", all, it.axis, it.starts, it.steps)
	found := &Form{BoundedEquiv: &properties.BoundedEquiv{Fidelity: properties.KeepsExactness}, Exact: true}
	var summarize func() summary
	if w == Chunks {
		if r, summarize = n.summarize(r, found); summarize == nil {
			return nil
		}
	}
	rest := n.aim(r, b, it)
	if r.hoist(); summarize == nil {
		r.inRows()
	} else {
		found.Guard = r.inChunks(summarize())
	}

	states := map[ir.Key]*ir.Expr{}
	for i, step := range it.steps {
		before := r.at(ir.Var(r.axis).Plus(-1)).In(r.places[i])
		states[step.Key()] = r.places[i]
		states[ir.Acc(step.Type, i).Key()] = ir.Guard([]ir.Affine{ir.Var(r.axis).Plus(-1)}, before, it.starts[i])
	}
	for _, out := range rest {
		s, loops := form.Store{Element: b.elementOf(out.Tensor), Value: rules.Replace(it.values[out.Tensor], states, nil)}, all
		if !s.Element.Loops().Has(r.axis) {
			last, unchanged := r.Size(r.axis).Plus(-1), cmp.Or(out.Init, ir.Const(s.Value.Type, 0)).Subst(s.Element.Index)
			if s.Value, loops = r.at(last).In(s.Value), replaced(all, r.axis); !r.Proves(last) {
				s.Value = ir.Guard([]ir.Affine{last}, s.Value, unchanged)
			}
		}
		if isWhole(builder, s.Element) {
			builder.Define(s)
		} else {
			builder.Nest(out).Sweep(builder.Spans(loops), s)
		}
	}
	if found.Stages = builder.Stages(); !builder.HasShapes() {
		return nil
	}
	return found
}

// aim has each state stored in a tensor of the nest that holds just that, and returns the other outputs that are needed.
func (n Nest) aim(r *recurrence, b *body, it *iteration) (rest []ir.Output) {
	taken := make([]bool, len(it.steps))
	for _, out := range n.Stage.Outputs {
		element := b.elementOf(out.Tensor)
		i := slices.IndexFunc(it.steps, func(step *ir.Expr) bool { return step.Key() == it.values[out.Tensor].Key() })
		switch {
		case !n.Graph.IsResult(out.Tensor) && slices.Equal(n.Graph.Readers(out.Tensor), []*ir.Stage{n.Stage}):
		case i < 0 || taken[i] || !element.Loops().Has(r.axis):
			rest = append(rest, out)
		default:
			if taken[i], r.places[i] = true, element; !covers(r.Builder, element) {
				r.initial = append(r.initial, out)
			}
		}
	}
	return rest
}

// covers reports whether an element that follows its loops reaches all of its tensor.
func covers(b *form.Builder, element *ir.Expr) bool {
	dims := 0
	for d, a := range element.Index {
		size := ir.Fixed(1)
		for id := range ir.LoopsOf(a).All {
			size, dims = b.Size(id), dims+1
		}
		if !size.Equal(element.Tensor.Shape[d]) {
			return false
		}
	}
	return dims == element.Loops().Len()
}

// isWhole reports whether it does so by plain loops, as a map does.
func isWhole(b *form.Builder, element *ir.Expr) bool {
	return covers(b, element) && !slices.ContainsFunc(element.Index, func(a ir.Affine) bool { _, plain := a.AsVar(); return !plain })
}

// summarize looks for what the steps of a recurrence compose into. It returns the recurrence, with any
// further state that this needs, and a function that gives the summary once its steps are final, or nil.
func (n Nest) summarize(r *recurrence, found *Form) (*recurrence, func() summary) {
	scales := func(e *ir.Expr) bool { return e.Op == ir.OpMul && e.Type.IsFloat() && e.UsesAcc() }
	if len(r.steps) > 1 && slices.ContainsFunc(r.steps, func(step *ir.Expr) bool { return rules.Contains(step, scales) }) {
		return r, nil // any merge would round, and the search for one is long
	}
	rows, whole := replaced(r.dims, r.axis), &ir.Stage{}
	for _, id := range r.dims {
		whole.Loops = append(whole.Loops, ir.Loop{Hi: r.Size(id)})
	}
	for i, step := range r.steps {
		element := r.Element(r.places[i].Tensor.Name, step.Type, rows)
		whole.Outputs = append(whole.Outputs, ir.Output{Tensor: element.Tensor, Index: element.Index, Value: step, Init: r.Initial(rows, r.starts[i])})
	}
	t, slope := r.steps[0].Type, slopeOf(r.steps[0])
	ring, isRing := n.Book.Ring(t)
	composes := isRing && len(r.steps) == 1 && slope != nil && t != ir.F16 && t != ir.BF16
	// A product of floats merges, but only the guard of a composition keeps its chunks from overflowing.
	if wide, merge, citations := n.Merge(whole); merge != nil && (!composes || !t.IsFloat() || merge.Merge[0].Op != ir.OpMul) {
		var starts, steps []*ir.Expr
		for _, out := range wide.Outputs {
			starts, steps = append(starts, out.Init.Subst(out.Index)), append(steps, out.Value)
		}
		r, found.Exact, found.Citations = newRecurrence(r.Builder, r.name, r.dims, r.axis, starts, steps), merge.Exact, citations
		return r, func() summary { return merged(r, merge) }
	}
	if !composes {
		return r, nil
	}
	if found.Exact, found.Citations = !t.IsFloat(), ring; t.IsFloat() {
		// A slope and its product take no more roundings than the step. Each chunk, of at most twice mostChunks, adds two.
		found.Drift = 2 * 2 * mostChunks * t.Roundoff()
	}
	if t.IsFloat() && !isSign(slope) {
		found.Fidelity = properties.KeepsSigns // an average that rests on a whole number stays there only as written
	}
	return r, func() summary { return composed(r.steps[0], slopeOf(r.steps[0])) }
}
