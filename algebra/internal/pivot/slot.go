package pivot

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A role is what a tensor of a summary is for, and the stem of its name.
type role string

const (
	roleFold  role = "s"     // a running fold
	roleCount role = "n"     // how many elements have been seen
	rolePivot role = "p"     // the running estimate of a late value
	roleMove  role = "move"  // a coefficient that moves the state to this block's pivot
	roleWatch role = "watch" // the running worst of something that a guard checks
	roleTally role = "tally" // a running sum of magnitudes that a guard checks
)

// A slot is a step of the summary.
type slot struct {
	role role
	step properties.Step
	key  string // equal for slots that compute the same

	// For the formulas that people read: each output's operator and term, or else
	// a merge; and the pivot's value, or the state moved to a new pivot.
	forms []*fold.Form
	merge *properties.Mergeable
	shown *ir.Expr
}

// A place is a slot as one reduction sees it.
type place struct {
	*slot
	index []ir.Affine
	vars  []ir.Affine // the step's variable for each of the reduction's loops
	fresh bool        // the step has yet to be defined
}

func (p place) tensor() *ir.Tensor { return p.step.Stage.Outputs[0].Tensor }
func (p place) read() *ir.Expr     { return ir.Read(p.tensor(), p.index...) }
func (p place) previous() *ir.Expr { return ir.Previous(p.tensor(), p.index...) }
func (p place) acc() *ir.Expr      { return ir.Acc(p.tensor().Type, 0) }

// define gives the step its value, and what it starts the first and each later block from.
func (p place) define(value, first, later *ir.Expr) {
	if !p.fresh {
		return
	}
	out := &p.step.Stage.Outputs[0]
	if out.Value = value.Subst(p.vars); first != nil {
		out.Init = ir.Apply(ir.OpSelect, ir.FirstBlock(), first, later.Subst(p.vars))
	}
}

// newTensor returns a tensor whose name is the next of its role.
func (c *chain) newTensor(role role, t ir.DType, shape []ir.Affine) *ir.Tensor {
	c.names[role]++
	name := c.folds[0].Stage.Name() + ":" + string(role)
	if n := c.names[role]; n > 1 || role == roleFold {
		name += strconv.Itoa(n)
	}
	return &ir.Tensor{Name: name, Type: t, Shape: shape}
}

// allocate returns the slot that holds some content for each point of the
// parallel loops, folded over others. Reductions that ask for the same share it.
func (r *reduction) allocate(role role, content *ir.Expr, parallel []int, folded ir.LoopSet) place {
	p := place{vars: make([]ir.Affine, len(r.Stage.Loops))}
	step := properties.Step{Stage: &ir.Stage{Sources: r.Stage.Sources}, Axis: -1}
	var shape []ir.Affine
	for i, id := range slices.AppendSeq(slices.Clone(parallel), folded.All) {
		p.vars[id], step.Stage.Loops = ir.Var(i), append(step.Stage.Loops, r.Stage.Loops[id])
		if id == r.Axis {
			step.Axis = i
		}
		if i < len(parallel) {
			p.index, shape = append(p.index, ir.Var(id)), append(shape, r.Stage.Loops[id].Hi)
		}
	}
	key := fmt.Sprint(role, content.Subst(p.vars).Key(), step.Stage.Loops, step.Axis, len(parallel))
	if at := slices.IndexFunc(r.slots, func(s *slot) bool { return s.key == key }); at >= 0 {
		p.slot = r.slots[at]
		return p
	}
	step.Stage.Outputs = []ir.Output{{Tensor: r.newTensor(role, content.Type, shape), Index: ir.Vars(len(shape))}}
	p.slot, p.fresh = &slot{role: role, step: step, key: key}, true
	r.slots = append(r.slots, p.slot)
	return p
}

// rows returns the slot of content that does not vary along the reduction. Its
// loops come as they are first read, whichever fold asks.
func (r *reduction) rows(role role, content *ir.Expr) place {
	var order []int
	ir.Walk(func(e *ir.Expr) {
		for _, a := range e.Index {
			a.EachVar(func(id int) {
				if !slices.Contains(order, id) {
					order = append(order, id)
				}
			})
		}
	}, content)
	return r.allocate(role, content, order, 0)
}

// parallel returns those of the loops that index the output, in its order.
func (r *reduction) parallel(loops ir.LoopSet) (order []int) {
	for _, a := range r.out.Index {
		if id, ok := a.AsVar(); ok && loops.Has(id) {
			order = append(order, id)
		}
	}
	return order
}

// state returns the slot that folds a term by op, and its step. It is left to be defined.
func (r *reduction) state(op ir.Op, term *ir.Expr) (place, *ir.Expr) {
	value := ir.Apply(op, ir.Acc(term.Type, 0), term)
	p := r.allocate(roleFold, value, r.parallel(term.Loops()), r.Stage.Reductions())
	p.forms = []*fold.Form{{Op: op, Term: term}}
	return p, value
}

// plainState returns the fold of a term that needs no pivot.
func (r *reduction) plainState(op ir.Op, term *ir.Expr) *ir.Expr {
	p, value := r.state(op, term)
	p.define(value, r.book.Fact(op, term.Type, properties.Identity).Value, p.previous())
	return p.read()
}

// count returns the slot that counts the points of some reduction loops, for each row.
func (r *reduction) count(rows, folded ir.LoopSet) place {
	t := ir.I32
	if total := r.points(folded); total == 0 || total > math.MaxInt32 {
		t = ir.I64
	}
	one := ir.Number(t, 1)
	p := r.allocate(roleCount, one, r.parallel(rows), folded)
	p.forms = []*fold.Form{{Op: ir.OpAdd, Term: one}}
	p.define(ir.Apply(ir.OpAdd, p.acc(), one), ir.Number(t, 0), p.previous())
	return p
}

// points returns the number of points of some loops, or 0 if it is known only at run time.
func (r *reduction) points(loops ir.LoopSet) int {
	n := 1
	for id := range loops.All {
		if !r.Stage.Loops[id].Hi.IsFixed() {
			return 0
		}
		n *= r.Stage.Loops[id].Hi.Const
	}
	return n
}

// extent returns the number of points of some loops as a value of type t.
func (r *reduction) extent(loops ir.LoopSet, t ir.DType) *ir.Expr {
	n := ir.Number(ir.I64, 1)
	for id := range loops.All {
		size := r.Stage.Loops[id].Hi
		if size.IsFixed() {
			n = ir.Apply(ir.OpMul, n, ir.Const(ir.I64, uint64(size.Const)))
		} else {
			n = ir.Apply(ir.OpMul, n, ir.IndexValue(size))
		}
	}
	return r.book.Fold(ir.Cast(ir.OpConvert, t, n))
}

// isSum reports whether t is a running sum of floats, and so grows with the blocks seen.
func (c *chain) isSum(t *ir.Tensor) bool {
	return t.Type.IsFloat() && slices.ContainsFunc(c.slots, func(s *slot) bool {
		i := slices.IndexFunc(s.step.Stage.Outputs, func(out ir.Output) bool { return out.Tensor == t })
		return i >= 0 && s.forms != nil && s.forms[i].Op == ir.OpAdd
	})
}
