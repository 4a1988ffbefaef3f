package factor

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// These decide which stages a plan names, so they are the same on every machine.
const (
	// moveCost is how many multiply-adds take as long as loading or storing an element of a large tensor.
	moveCost = 8
	// leastSaving is by how much the cost must shrink. Less would not pay for the last pass over the result.
	leastSaving = 1.25
	// mostRounds bounds how often a network is written out anew, each time with more of it left as it is.
	mostRounds = 4
)

// Regroup returns a cheaper form of a fold and of the folds and maps that feed it
// alone, with the declarations that allow it, or nil.
func Regroup(f *form.Fold) (*properties.BoundedEquiv, rules.Citations) {
	n, order := cheapest(f, false)
	if order == nil {
		return nil, nil
	}
	return n.write(order, "part"), n.citations()
}

// Bypass is [Regroup] through a stage that has other readers too. That pays only if they all do the same.
func Bypass(f *form.Fold) (*properties.BoundedEquiv, rules.Citations) {
	n, order := cheapest(f, true)
	if order == nil {
		return nil, nil
	}
	return n.write(order, "path"), n.citations()
}

// cheapest returns the least network that has the best order, and that order if it saves enough.
func cheapest(f *form.Fold, shares bool) (*network, *node) {
	r, ok := semiringOf(f, shares)
	if !ok || hasEmptyLoop(f.Stage) || len(f.Stage.Loops) > mostParts || !r.isExact() && !r.underflows() && !r.isTropical() {
		return nil, nil
	}
	closed := map[*ir.Tensor]bool{}
	for round := 0; ; {
		n, p := newNetwork(r, closed, shares)
		if shares && !slices.ContainsFunc(n.openings, func(o opening) bool { return len(f.Graph.Readers(o.read.Tensor)) > 1 }) {
			return nil, nil
		}
		keep := n.reused()
		if keep == nil {
			n.findSlides()
			s := &search{price: n.price, points: n.points, distributed: map[distribution]*node{}}
			order := s.order(p, true)
			if order.cost >= n.costAsWritten() || len(n.openings) == 0 && (order.isOneStep() || f.Stage.IsMap()) {
				return nil, nil
			}
			if keep, round = n.unchanged(order), round+1; keep == nil || round == mostRounds {
				if order.cost*leastSaving > n.costAsWritten() {
					return nil, nil
				}
				return n, order
			}
		}
		for _, t := range keep {
			closed[t] = true
		}
	}
}

func (n *network) points(loops ir.LoopSet) float64 { return points(n.domain, loops) }

// size returns the elements of a value.
func (n *network) size(v *node) float64 {
	size := n.points(v.loops)
	for _, s := range v.slides {
		size *= float64(s.Extent) / n.points(s.Loops())
	}
	return size
}

// price counts the operations of a step, and the elements that it and its guard move. Constants are free.
func (n *network) price(step *node, last bool) float64 {
	if step.constant {
		return 0
	}
	moved := n.size(step)
	for _, part := range step.terms {
		moved += n.size(part)
	}
	for _, part := range step.factors {
		if moved += n.size(part); n.underflows() && !last && step.over != 0 && !part.constant {
			moved += n.size(part)
		}
	}
	return n.size(step)*n.points(step.over) + moveCost*moved
}

// costAsWritten is the price of the source's folds. Its maps may be inlined, and are not counted.
// A fold that several stages need is shared out among them.
func (n *network) costAsWritten() float64 {
	if n.Graph.IsConstant(n.Stage.Outputs[0].Tensor) {
		return 0
	}
	cost := foldCost(n.Stage)
	for _, o := range n.openings {
		if o.stage.IsMap() || n.Graph.IsConstant(o.read.Tensor) {
			continue
		}
		readers := 1
		for _, outer := range n.openings {
			if outer.leaves&o.leaves == o.leaves {
				readers *= len(n.Graph.Readers(outer.read.Tensor))
			}
		}
		cost += foldCost(o.stage) / float64(readers)
	}
	return cost
}

func foldCost(s *ir.Stage) float64 {
	moved := points(s, s.AllLoops()&^s.Reductions())
	ir.Walk(func(e *ir.Expr) {
		if e.Op == ir.OpRead {
			whole := &ir.Stage{Loops: ir.Box(e.Tensor.Shape...)}
			moved += min(points(s, e.Loops()), points(whole, whole.AllLoops()))
		}
	}, s.Outputs[0].Value)
	return points(s, s.AllLoops()) + moveCost*moved
}

// A writer turns an order into stages.
type writer struct {
	*network
	*form.Builder
	slid  map[string]int // the loop that stands for each slide
	guard []*ir.Stage
}

// write returns the form that computes a network in an order.
//
// Each loop is folded once on the way from a leaf to the result, and never together with
// the loops of another fold. So a term meets the source's roundings, and a few for each leaf.
func (n *network) write(order *node, name string) *properties.BoundedEquiv {
	w := &writer{network: n, Builder: form.NewBuilder(n.Fold, name), slid: map[string]int{}}
	for _, l := range n.domain.Loops[len(n.Stage.Loops):] {
		w.LoopTo(l.Hi)
	}
	t := n.Type()
	value := w.value(order, true)
	if n.Stage.Reductions() != 0 {
		value = ir.Apply(n.Op, widened(ir.Acc(t, 0)), value)
	}
	equivalent := &properties.BoundedEquiv{Through: n.through(), Fidelity: properties.KeepsExactness}
	if !n.isExact() {
		roundings := float64(roundingsEachLeaf*len(n.leaves) + len(n.domain.Loops))
		if n.isTropical() {
			value, roundings = w.unlessCancelled(value), float64(2*len(n.leaves)*(1+2*mostCancellation))
		}
		value = w.unlessEmpty(w.unlessExact(value))
		equivalent.Finite, equivalent.Drift = []*ir.Tensor{n.Stage.Outputs[0].Tensor}, roundings*value.Type.Roundoff()
	}
	if n.isTropical() || !n.isExact() && slices.ContainsFunc(n.leaves, n.isRounded) {
		equivalent.Fidelity = properties.KeepsSigns
	}
	equivalent.Stages, equivalent.Guard = w.Finish(nil, ir.Cast(ir.OpConvert, t, value)), w.guard
	return equivalent
}

// isRounded reports whether a leaf may have a long significand though the data have none.
// A product by it may then be whole only as the source groups it.
func (n *network) isRounded(leaf *node) bool {
	e, _ := (&form.Fold{Stage: n.domain, Graph: n.Graph}).Inline(leaf.expr, func(*ir.Stage) bool { return true })
	return rules.Contains(e, func(e *ir.Expr) bool {
		number := e.Type.Float(e.Bits)
		return isFractional(e) || e.Op == ir.OpConst && e.Type.IsFloat() && ir.BF16.Float(ir.BF16.FromFloat(number)) != number
	})
}

// roundingsEachLeaf counts a reciprocal, an underflow that the guard lets pass, and an addition of two terms.
const roundingsEachLeaf = 3

// value adds the stages that compute a node, and returns its read. Last says that nothing multiplies it.
func (w *writer) value(n *node, last bool) *ir.Expr {
	if n.expr != nil {
		return n.expr
	}
	if n.terms == nil {
		return w.product(n, last)
	}
	if n.shared != nil {
		n.standIn.expr = w.value(n.shared, false)
	}
	sum := w.value(n.terms[0], last)
	for _, term := range n.terms[1:] {
		sum = w.added(sum, w.value(term, last))
	}
	if last {
		return sum
	}
	return w.Map(w.fresh(), form.List(sum.Loops()), sum)
}

func (w *writer) product(n *node, last bool) *ir.Expr {
	var factors []*ir.Expr
	for _, factor := range n.factors {
		factors = append(factors, w.value(factor, false))
	}
	back := w.tabulate(n.slides, factors)
	term := factors[0]
	if len(factors) > 1 {
		term = ir.Apply(w.times, factors[0], factors[1])
	}
	value, left := term, n.over
	for _, group := range slices.Backward(w.groups) {
		if over := group & left; over != 0 {
			left &^= over
			value = w.Fold(w.fresh(), form.List(value.Loops()&^over), form.List(over), ir.Apply(w.Op, ir.Acc(term.Type, 0), value), w.identity())
		}
	}
	if !last && len(factors) > 1 && w.underflows() {
		value = w.unlessUnderflowed(value, factors, n.over)
	}
	if !last && value.Op != ir.OpRead {
		value = w.Map(w.fresh(), form.List(value.Loops()), value)
	}
	return back.In(value)
}

// tabulate restates some factors with one loop for each slide, and returns the values of those loops.
func (w *writer) tabulate(slides []form.Slide, factors []*ir.Expr) form.Values {
	back := form.Values{}
	for _, s := range slides {
		name := s.Index.String()
		if _, known := w.slid[name]; !known {
			if w.Room() == 0 {
				continue
			}
			w.slid[name] = w.Loop(s.Extent)
		}
		for i, factor := range factors {
			factors[i] = s.At(factor, ir.Var(w.slid[name]))
		}
		back[w.slid[name]] = s.Index
	}
	return back
}

// fresh returns the suffix of the next stage.
func (w *writer) fresh() string { return fmt.Sprint(len(w.Stages())) }
