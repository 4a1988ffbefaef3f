package online

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/rules"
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
	combiners []*fold.Combiner
	merge     *properties.Mergeable
	shown     *ir.Expr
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

// A state is the steps of a summary, in the order in which they run.
type state struct {
	stem  string // of the names of its tensors
	slots []*slot
	names map[role]int // how many of each role there are
}

// An allocator adds to a state the slots that one fold asks for, in that fold's loop variables.
type allocator struct {
	*state
	book  *rules.Book
	stage *ir.Stage
	axis  int
	index []ir.Affine // of the fold's output
}

// newTensor returns a tensor whose name is the next of its role.
func (st *state) newTensor(role role, t ir.DType, shape []ir.Affine) *ir.Tensor {
	st.names[role]++
	name := st.stem + ":" + string(role)
	if n := st.names[role]; n > 1 || role == roleFold {
		name += strconv.Itoa(n)
	}
	return &ir.Tensor{Name: name, Type: t, Shape: shape}
}

// allocate returns the slot that holds some content for each point of the
// parallel loops, folded over others. Reductions that ask for the same share it.
func (a allocator) allocate(role role, content *ir.Expr, parallel []int, folded ir.LoopSet) place {
	p := place{vars: make([]ir.Affine, len(a.stage.Loops))}
	step := properties.Step{Stage: &ir.Stage{Sources: a.stage.Sources}, Axis: -1}
	var shape []ir.Affine
	for i, id := range slices.AppendSeq(slices.Clone(parallel), folded.All) {
		p.vars[id], step.Stage.Loops = ir.Var(i), append(step.Stage.Loops, a.stage.Loops[id])
		if id == a.axis {
			step.Axis = i
		}
		if i < len(parallel) {
			p.index, shape = append(p.index, ir.Var(id)), append(shape, a.stage.Loops[id].Hi)
		}
	}
	key := fmt.Sprint(role, content.Subst(p.vars).Key(), step.Stage.Loops, step.Axis, len(parallel))
	if at := slices.IndexFunc(a.slots, func(s *slot) bool { return s.key == key }); at >= 0 {
		p.slot = a.slots[at]
		return p
	}
	step.Stage.Outputs = []ir.Output{{Tensor: a.newTensor(role, content.Type, shape), Index: ir.Vars(len(shape))}}
	p.slot, p.fresh = &slot{role: role, step: step, key: key}, true
	a.slots = append(a.slots, p.slot)
	return p
}

// rows returns the slot of content that does not vary along the reduction. Its
// loops come as they are first read, whichever fold asks.
func (a allocator) rows(role role, content *ir.Expr) place {
	var order []int
	ir.Walk(func(e *ir.Expr) {
		for _, index := range e.Index {
			index.EachVar(func(id int) {
				if !slices.Contains(order, id) {
					order = append(order, id)
				}
			})
		}
	}, content)
	return a.allocate(role, content, order, 0)
}

// parallel returns those of the loops that index the output, in its order.
func (a allocator) parallel(loops ir.LoopSet) (order []int) {
	for _, index := range a.index {
		if id, ok := index.AsVar(); ok && loops.Has(id) {
			order = append(order, id)
		}
	}
	return order
}

// fold returns the slot that folds a term by op, and its step. It is left to be defined.
func (a allocator) fold(op ir.Op, term *ir.Expr) (place, *ir.Expr) {
	value := ir.Apply(op, ir.Acc(term.Type, 0), term)
	p := a.allocate(roleFold, value, a.parallel(term.Loops()), a.stage.Reductions())
	p.combiners = []*fold.Combiner{{Op: op, Term: term}}
	return p, value
}

// plainFold returns the fold of a term that needs no pivot.
func (a allocator) plainFold(op ir.Op, term *ir.Expr) *ir.Expr {
	p, value := a.fold(op, term)
	p.define(value, a.book.Fact(op, term.Type, properties.Identity).Value, p.previous())
	return p.read()
}

// count returns the slot that counts the points of some reduction loops, for each row.
func (a allocator) count(rows, folded ir.LoopSet) place {
	t := ir.I32
	if total := a.points(folded); total == 0 || total > math.MaxInt32 {
		t = ir.I64
	}
	one := ir.Number(t, 1)
	p := a.allocate(roleCount, one, a.parallel(rows), folded)
	p.combiners = []*fold.Combiner{{Op: ir.OpAdd, Term: one}}
	p.define(ir.Apply(ir.OpAdd, p.acc(), one), ir.Number(t, 0), p.previous())
	return p
}

// points returns the number of points of some loops, or 0 if it is known only at run time.
func (a allocator) points(loops ir.LoopSet) int {
	n := 1
	for id := range loops.All {
		if !a.stage.Loops[id].Hi.IsFixed() {
			return 0
		}
		n *= a.stage.Loops[id].Hi.Const
	}
	return n
}

// extent returns the number of points of some loops as a value of type t.
func (a allocator) extent(loops ir.LoopSet, t ir.DType) *ir.Expr {
	n := ir.Number(ir.I64, 1)
	for id := range loops.All {
		size := a.stage.Loops[id].Hi
		if size.IsFixed() {
			n = ir.Apply(ir.OpMul, n, ir.Const(ir.I64, uint64(size.Const)))
		} else {
			n = ir.Apply(ir.OpMul, n, ir.IndexValue(size))
		}
	}
	return a.book.Simplify(ir.Cast(ir.OpConvert, t, n))
}

// isSum reports whether t is a running sum of floats, and so grows with the blocks seen.
func (st *state) isSum(t *ir.Tensor) bool {
	return t.Type.IsFloat() && slices.ContainsFunc(st.slots, func(s *slot) bool {
		i := slices.IndexFunc(s.step.Stage.Outputs, func(out ir.Output) bool { return out.Tensor == t })
		return i >= 0 && s.combiners != nil && s.combiners[i].Op == ir.OpAdd
	})
}
