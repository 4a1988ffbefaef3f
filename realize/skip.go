package realize

// Skipping masked blocks. Suppose that a condition on indices has one value
// throughout a block. Then some of the block's values are constants, whatever
// the data: a masked score is -inf. Others are constants if an operand is
// finite: exp(-inf - p) is 0, and so is 0*v. If every fold of the summary is
// thereby given its identity, the block changes nothing. It is then left out,
// and only the operands that were taken to be finite are checked.

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/realize/internal/emit"
)

// A mask is a condition under which a block changes nothing.
type mask struct {
	nest   *Nest
	guard  *ir.Expr // in the nest's loops
	holds  bool     // the value that it must have throughout the block
	finite []operandRead
}

type operandRead struct {
	nest *Nest
	read *ir.Expr
}

// Skip has a kernel leave out the blocks of its summary that are masked throughout.
func (k *Kernel) Skip() error {
	if k.part > 0 || k.findMask() == nil {
		return errors.New("no condition on indices makes a block change nothing, or the blocks are spread")
	}
	k.skips = true
	return nil
}

// SkippedShare estimates the share of its blocks that the kernel skips.
func (k *Kernel) SkippedShare() float64 {
	if !k.skips {
		return 0
	}
	return k.MaskedShare()
}

// MaskedShare estimates the share of its blocks that [Kernel.Skip] would have the kernel skip.
func (k *Kernel) MaskedShare() float64 {
	m := k.findMask()
	if k.part > 0 || m == nil {
		return 0
	}
	const samples = 256
	n, random, masked := m.nest, rand.New(rand.NewPCG(0, 0)), 0.0
	corner, streamed := make([]int, len(n.Extents)), slices.Index(n.Axes, StreamAxis)
	within := func(l int) (lo, hi int, ok bool) { return corner[l], min(corner[l]+n.Tile[l], n.Extents[l]) - 1, true }
	conditions := make([]ir.Affine, len(m.guard.Index))
	for i, c := range m.guard.Index {
		conditions[i] = c.Nominally()
	}
	for range samples {
		for l, extent := range n.Extents {
			corner[l] = random.IntN(max(extent, 1))
			corner[l] -= corner[l] % max(n.Tile[l], 1)
		}
		if corner[streamed] > 0 && decides(conditions, within, m.holds) { // the first block is never skipped
			masked++
		}
	}
	return masked / samples
}

// decides reports whether a guard's conditions, taken together, have one value throughout a block.
func decides(conditions []ir.Affine, block ir.Bounds, holds bool) bool {
	always, never := true, false
	for _, c := range conditions {
		lo, hi, ok := c.Range(block)
		always, never = always && ok && lo >= 0, never || ok && hi < 0
	}
	return holds && always || !holds && never
}

func (k *Kernel) findMask() *mask {
	if k.summary() == nil || k.Streamed() == nil {
		return nil
	}
	var candidates []*mask
	for _, n := range k.Nests {
		ir.Walk(func(e *ir.Expr) {
			loops := ir.LoopsOf(e.Index...)
			if e.Op == ir.OpGuard && n.phase == eachBlock && loops&n.divided == 0 && slices.ContainsFunc(slices.Collect(loops.All), func(l int) bool { return n.Axes[l] == StreamAxis }) {
				candidates = append(candidates, &mask{nest: n, guard: e}, &mask{nest: n, guard: e, holds: true})
			}
		}, n.code.Exprs()...)
	}
	for _, m := range candidates {
		if k.changesNothing(m) {
			return m
		}
	}
	return nil
}

// An outcome is what is known of a value throughout a masked block.
type outcome struct {
	constant *ir.Expr      // its value, if it has one
	read     *operandRead  // otherwise, if it is an operand that can be checked to be finite
	given    []operandRead // the operands that must be finite for it to be that constant
}

// changesNothing reports whether every term of a masked block is its fold's
// identity, and notes the operands that must be finite for that.
func (k *Kernel) changesNothing(m *mask) bool {
	written := map[*ir.Tensor]outcome{}
	for _, n := range k.Nests {
		if n.phase != eachBlock || n.IsCopy() {
			continue
		}
		seen := map[ir.Key]outcome{}
		var eval func(*ir.Expr) outcome
		eval = func(e *ir.Expr) outcome {
			o, known := seen[e.Key()]
			if !known {
				o = m.evaluate(n, e, written, eval)
				seen[e.Key()] = o
			}
			return o
		}
		writes := n.code.Points
		if n.role == ordinary {
			writes = slices.Concat(writes, n.code.States, n.code.After)
		}
		for _, w := range writes {
			o := eval(w.Value)
			written[w.Tensor] = outcome{constant: o.constant, given: o.given}
		}
		for _, fold := range n.code.Folds {
			if n.StreamLoop < 0 {
				break
			}
			term := termOf(fold)
			if term == nil {
				return false
			}
			o := eval(term)
			if o.constant == nil || term.Type.Float(o.constant.Bits) != term.Type.Float(fold.Identity.Bits) {
				return false
			}
			m.finite = append(m.finite, o.given...)
		}
	}
	return true
}

// termOf returns what a fold's step merges into its state, or nil if it is not of that form.
func termOf(f emit.Fold) *ir.Expr {
	switch step := f.Step; {
	case f.Merge == nil:
	case step.Op == ir.OpFMA && f.Merge.Op == ir.OpAdd && step.Args[2].Op == ir.OpAcc:
		return ir.Apply(ir.OpMul, step.Args[0], step.Args[1])
	case step.Op == f.Merge.Op && len(step.Args) == 2 && step.Args[0].Op == ir.OpAcc:
		return step.Args[1]
	case step.Op == f.Merge.Op && len(step.Args) == 2 && step.Args[1].Op == ir.OpAcc && step.Op != ir.OpSub:
		return step.Args[0]
	}
	return nil
}

func (m *mask) evaluate(n *Nest, e *ir.Expr, written map[*ir.Tensor]outcome, eval func(*ir.Expr) outcome) outcome {
	switch {
	case e.Op == ir.OpConst:
		return outcome{constant: e}
	case e.Op == ir.OpGuard && n == m.nest && e.Key() == m.guard.Key() && e.Args[0].Op == ir.OpConst && m.holds:
		return eval(e.Args[0])
	case e.Op == ir.OpGuard && n == m.nest && e.Key() == m.guard.Key() && e.Args[1].Op == ir.OpConst && !m.holds:
		return eval(e.Args[1])
	case e.Op == ir.OpRead:
		if o, ok := written[e.Tensor]; ok || !e.Type.IsFloat() {
			return o
		}
		return outcome{read: &operandRead{n, e}}
	case !e.Op.IsPrimitive():
		return outcome{}
	case e.Op == ir.OpSelect:
		cond := eval(e.Args[0])
		if cond.constant == nil {
			return outcome{}
		}
		o := eval(e.Args[2-cond.constant.Bits])
		return outcome{constant: o.constant, given: slices.Concat(cond.given, o.given)}
	}
	var given []operandRead
	lowest, highest, open := make([]uint64, len(e.Args)), make([]uint64, len(e.Args)), 0
	for i, arg := range e.Args {
		switch o := eval(arg); {
		case o.constant != nil:
			lowest[i], highest[i], given = o.constant.Bits, o.constant.Bits, append(given, o.given...)
		case o.read != nil && open == 0 && (e.Op == ir.OpAdd || e.Op == ir.OpSub || e.Op == ir.OpMul):
			// These are monotonic in each operand, so the ends of the finite numbers decide.
			lowest[i], highest[i] = arg.Type.FromFloat(math.Inf(-1))-1, arg.Type.FromFloat(math.Inf(1))-1
			given, open = append(given, *o.read), 1
		default:
			return outcome{}
		}
	}
	if emit.MayDivideByZero(e) {
		return outcome{}
	}
	low, high := interp.Apply(e.Op, e.Type, e.Args[0].Type, lowest...), interp.Apply(e.Op, e.Type, e.Args[0].Type, highest...)
	// Only an infinity or a zero swallows a finite operand. Other agreements are accidents of rounding.
	value := e.Type.Float(high)
	swallowed := e.Type.Float(low) == value && (math.IsInf(value, 0) && e.Op != ir.OpMul || value == 0 && e.Op == ir.OpMul)
	if open > 0 && !swallowed {
		return outcome{}
	}
	return outcome{constant: ir.Const(e.Type, high), given: compactReads(given)}
}

func compactReads(reads []operandRead) []operandRead {
	var distinct []operandRead
	for _, r := range reads {
		if !slices.ContainsFunc(distinct, func(d operandRead) bool { return d.nest == r.nest && d.read.Key() == r.read.Key() }) {
			distinct = append(distinct, r)
		}
	}
	return distinct
}

// unlessMasked runs a block, or only checks its operands if it is masked throughout.
// The first block always runs, since it sets the state up.
func (t *tileWriter) unlessMasked(block func()) {
	m := t.kernel.findMask()
	if m == nil { // later steps have moved it out of the blocks
		block()
		return
	}
	ranges := make([]emit.Range, len(m.nest.spans))
	for l, s := range m.nest.spans {
		ranges[l] = t.rangeOf(s, m.nest.sizes[l])
	}
	least := func(a ir.Affine) ir.Affine {
		sum := ir.Fixed(a.Const)
		for _, term := range a.Terms {
			if term.Kind != ir.TermVar { // it is made of symbols
				sum = sum.Add(ir.Affine{Terms: []ir.Term{term}})
				continue
			}
			end := ranges[term.ID].Lo
			if term.Coef < 0 {
				end = end.Add(ranges[term.ID].Size).Plus(-1)
			}
			sum = sum.Add(end.Times(term.Coef))
		}
		return sum
	}
	// The margin is >= 0 where all the conditions hold throughout, or where one fails throughout.
	var margin ir.Affine
	for i, c := range m.guard.Index {
		own, combine := least(c), t.Min
		if !m.holds {
			own, combine = least(c.Times(-1).Plus(-1)), t.Max
		}
		if i == 0 {
			margin = own
		}
		margin = combine(margin, own)
	}
	margin = t.Min(margin, t.piece[StreamAxis].Plus(-1))
	t.If([]ir.Affine{margin.Times(-1).Plus(-1)}, block)
	t.If([]ir.Affine{margin}, func() {
		for _, r := range compactReads(m.finite) {
			o := Operand{Tensor: r.read.Tensor, Inner: t.schedule.innerOf(r.read.Tensor)}
			if i := t.kernel.operandOf(o.Tensor); i >= 0 {
				o.Inner = t.kernel.Operands[i].Inner
			}
			for d, size := range o.Tensor.Shape {
				o.spans = append(o.spans, Access{Index: r.read.Index}.spanOf(d, r.nest.spans, reach(size)))
			}
			t.checkFinite(o)
		}
	})
}
