package kernel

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
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/internal/emit"
)

// A Mask is a condition under which a block changes nothing.
type Mask struct {
	Nest   *Nest
	Guard  *ir.Expr // in the nest's loops
	Holds  bool     // the value that it must have throughout the block
	Finite []OperandRead
}

// An OperandRead is a read in the loops of a nest.
type OperandRead struct {
	Nest *Nest
	Read *ir.Expr
}

// Skip has a kernel leave out the blocks of its summary that are masked throughout.
func (k *Kernel) Skip() error {
	if k.part > 0 || FindMask(k) == nil {
		return errors.New("no condition on indices makes a block change nothing, or the blocks are spread")
	}
	k.Skips = true
	return nil
}

// SkippedShare estimates the share of its blocks that the kernel skips.
func (k *Kernel) SkippedShare() float64 {
	if !k.Skips {
		return 0
	}
	return k.MaskedShare()
}

// MaskedShare estimates the share of its blocks that [Kernel.Skip] would have the kernel skip.
func (k *Kernel) MaskedShare() float64 {
	m := FindMask(k)
	if k.part > 0 || m == nil {
		return 0
	}
	const samples = 256
	n, random, masked := m.Nest, rand.New(rand.NewPCG(0, 0)), 0.0
	corner, streamed := make([]int, len(n.Extents)), slices.Index(n.Axes, StreamAxis)
	within := func(l int) (lo, hi int, ok bool) { return corner[l], min(corner[l]+n.Tile[l], n.Extents[l]) - 1, true }
	conditions := make([]ir.Affine, len(m.Guard.Index))
	for i, c := range m.Guard.Index {
		conditions[i] = c.Nominally()
	}
	for range samples {
		for l, extent := range n.Extents {
			corner[l] = random.IntN(max(extent, 1))
			corner[l] -= corner[l] % max(n.Tile[l], 1)
		}
		if corner[streamed] > 0 && decides(conditions, within, m.Holds) { // the first block is never skipped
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

// FindMask returns a condition under which a block of the kernel's summary changes nothing, or nil.
func FindMask(k *Kernel) *Mask {
	if k.Summary() == nil || k.Streamed() == nil {
		return nil
	}
	var candidates []*Mask
	for _, n := range k.Nests {
		ir.Walk(func(e *ir.Expr) {
			loops := ir.LoopsOf(e.Index...)
			if e.Op == ir.OpGuard && n.Phase == EachBlock && loops&n.Divided == 0 && slices.ContainsFunc(slices.Collect(loops.All), func(l int) bool { return n.Axes[l] == StreamAxis }) {
				candidates = append(candidates, &Mask{Nest: n, Guard: e}, &Mask{Nest: n, Guard: e, Holds: true})
			}
		}, n.Code.Exprs()...)
	}
	for _, m := range candidates {
		if changesNothing(k, m) {
			return m
		}
	}
	return nil
}

// An outcome is what is known of a value throughout a masked block.
type outcome struct {
	constant *ir.Expr      // its value, if it has one
	read     *OperandRead  // otherwise, if it is an operand that can be checked to be finite
	given    []OperandRead // the operands that must be finite for it to be that constant
}

// changesNothing reports whether every term of a masked block is its fold's
// identity, and notes the operands that must be finite for that.
func changesNothing(k *Kernel, m *Mask) bool {
	written := map[*ir.Tensor]outcome{}
	for _, n := range k.Nests {
		if n.Phase != EachBlock || n.IsCopy() {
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
		writes := n.Code.Points
		if n.Role == dataflow.Ordinary {
			writes = slices.Concat(writes, n.Code.States, n.Code.After)
		}
		for _, w := range writes {
			o := eval(w.Value)
			written[w.Tensor] = outcome{constant: o.constant, given: o.given}
		}
		for _, fold := range n.Code.Folds {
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
			m.Finite = compactReads(append(m.Finite, o.given...))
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

func (m *Mask) evaluate(n *Nest, e *ir.Expr, written map[*ir.Tensor]outcome, eval func(*ir.Expr) outcome) outcome {
	switch {
	case e.Op == ir.OpConst:
		return outcome{constant: e}
	case e.Op == ir.OpGuard && n == m.Nest && e.Key() == m.Guard.Key() && e.Args[0].Op == ir.OpConst && m.Holds:
		return eval(e.Args[0])
	case e.Op == ir.OpGuard && n == m.Nest && e.Key() == m.Guard.Key() && e.Args[1].Op == ir.OpConst && !m.Holds:
		return eval(e.Args[1])
	case e.Op == ir.OpRead:
		if o, ok := written[e.Tensor]; ok || !e.Type.IsFloat() {
			return o
		}
		return outcome{read: &OperandRead{n, e}}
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
	var given []OperandRead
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

func compactReads(reads []OperandRead) []OperandRead {
	var distinct []OperandRead
	for _, r := range reads {
		if !slices.ContainsFunc(distinct, func(d OperandRead) bool { return d.Nest == r.Nest && d.Read.Key() == r.Read.Key() }) {
			distinct = append(distinct, r)
		}
	}
	return distinct
}
