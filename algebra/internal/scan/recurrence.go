package scan

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
)

// A recurrence is a state that takes one step at each position of an axis, and is stored at each.
type recurrence struct {
	*form.Builder
	name string
	dims []int // the axis, among the loops over independent rows
	axis int

	starts []*ir.Expr // the state before the first step
	steps  []*ir.Expr // the next state, from ir.Acc
	places []*ir.Expr // the elements in which it is stored
	// exclusive leaves out the first step, so that the first state is the start.
	exclusive bool
	// initial holds the tensors of those places that are only part of one.
	initial []ir.Output
}

// newRecurrence returns one that stores its states in tensors of their own.
func newRecurrence(b *form.Builder, name string, dims []int, axis int, starts, steps []*ir.Expr) *recurrence {
	r := &recurrence{Builder: b, name: name, dims: dims, axis: axis, starts: starts, steps: steps}
	for i, step := range steps {
		if i > 0 {
			name = fmt.Sprint(r.name, i+1)
		}
		r.places = append(r.places, b.Element(name, step.Type, dims))
	}
	return r
}

func (r *recurrence) at(position ir.Affine) form.Values { return form.Values{r.axis: position} }

// isCostly reports whether a value is better made by a map, once and along its rows, than within a recurrence.
func isCostly(e *ir.Expr) bool {
	return rules.Contains(e, func(e *ir.Expr) bool { return e.Op.IsComposite() || e.Op == ir.OpGuard || e.Op == ir.OpGather })
}

// hoist gives a map of its own to each costly part of the steps that does not wait for the state.
func (r *recurrence) hoist() {
	if !r.Proves(r.Size(r.axis)) { // no tensor could have that size
		return
	}
	done, count := map[ir.Key]*ir.Expr{}, 0
	var visit func(*ir.Expr) *ir.Expr
	visit = func(e *ir.Expr) *ir.Expr {
		switch {
		case done[e.Key()] != nil:
		case !e.UsesAcc() && e.Loops().Has(r.axis) && isCostly(e):
			dims := slices.DeleteFunc(slices.Clone(r.dims), func(id int) bool { return !e.Loops().Has(id) })
			done[e.Key()], count = r.Map(fmt.Sprint(r.name, ".part", count), dims, e), count+1
		case e.UsesAcc() && e.Op != ir.OpGuard: // under a guard, a part may not exist on its own
			done[e.Key()] = e.WithArgs(each(e.Args, visit)...)
		default:
			done[e.Key()] = e
		}
		return done[e.Key()]
	}
	r.steps = each(r.steps, func(e *ir.Expr) *ir.Expr { return visit(e.Simplify(r.Bounds)) })
}

// inRows writes the recurrence as it stands.
func (r *recurrence) inRows() {
	n := r.Nest(r.initial...)
	r.begin(n, r.Spans(replaced(r.dims, r.axis)), ir.Fixed(0), r.starts)
	r.goOn(n, ir.Fixed(1))
}

// inBlocks writes it for some whole blocks of the axis, each from a start of its own.
func (r *recurrence) inBlocks(n form.Nest, blocks form.Span, offset int, starts []*ir.Expr) {
	first := ir.Var(blocks.Loop).Times(r.Size(offset).Const)
	r.begin(n, r.Spans(replaced(r.dims, r.axis, blocks.Loop), blocks), first, starts)
	rest := r.Spans(replaced(r.dims, r.axis, blocks.Loop, offset), blocks, form.Span{Loop: offset, Lo: ir.Fixed(1), Hi: r.Size(offset)})
	r.advance(n, rest, first.Add(ir.Var(offset)))
}

// goOn takes the steps from a position to the end of the axis.
func (r *recurrence) goOn(n form.Nest, from ir.Affine) {
	r.advance(n, r.Spans(r.dims, form.Span{Loop: r.axis, Lo: from, Hi: r.Size(r.axis)}), ir.Var(r.axis))
}

func (r *recurrence) begin(n form.Nest, spans []form.Span, position ir.Affine, starts []*ir.Expr) {
	if !r.exclusive {
		starts = r.stepFrom(starts, position)
	}
	if within := r.Size(r.axis).Plus(-1).Sub(position); ir.LoopsOf(within) == 0 && !r.Proves(within) {
		r.store(n, spans, position, starts, within)
	} else {
		r.store(n, spans, position, starts)
	}
}

func (r *recurrence) advance(n form.Nest, spans []form.Span, position ir.Affine) {
	r.store(n, spans, position, r.stepFrom(each(r.places, r.at(position.Plus(-1)).In), position))
}

// stepFrom returns the state that the step at a position makes of another.
func (r *recurrence) stepFrom(state []*ir.Expr, position ir.Affine) []*ir.Expr {
	return each(r.steps, func(step *ir.Expr) *ir.Expr { return bind(r.at(position).In(step), ir.OpAcc, state) })
}

func (r *recurrence) store(n form.Nest, spans []form.Span, position ir.Affine, state []*ir.Expr, where ...ir.Affine) {
	stores := make([]form.Store, len(state))
	for i, value := range state {
		stores[i] = form.Store{Element: r.at(position).In(r.places[i]), Value: value, Where: where}
	}
	n.Sweep(spans, stores...)
}
