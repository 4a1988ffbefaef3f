package realize

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/internal/emit"
)

// A Body is what one loop nest computes: a stage, or several that share their
// loops and hand values over in registers. It does not change.
type Body struct {
	Name       string
	Extents    []int // nominal, where a size is dynamic
	Reductions ir.LoopSet
	MaxLanes   int    // how many values of its widest type fit a register
	Work       []Work // its arithmetic
	Folds      int    // how many values it carries through the reductions
	Chain      int    // the most operations between one state of a fold and the next

	// Selectors are short loops whose value chooses among formulas. Unrolled
	// whole, they choose at compile time, and the formulas share their operands.
	Selectors ir.LoopSet

	// StreamLoop is the loop that runs one block at a time, or -1.
	StreamLoop int

	sizes      []ir.Affine // of the loops
	members    []*Node
	role       role
	irregular  bool       // a stage that runs as written, with no loops to arrange
	free       ir.LoopSet // the loops that the contract lets run in any order
	tileable   ir.LoopSet
	divided    ir.LoopSet // the loops that an index divides
	merges     bool       // every fold has an identity and a merge
	streamable bool
	lastOnly   bool // what follows the folds waits for the last block

	source   emit.Body // with composite ops, and with every output written
	code     emit.Body // primitives, and only the writes that something needs
	accesses []Access
}

// Work is how many operations of one kind vary with a set of loops.
type Work struct {
	Loops ir.LoopSet
	Op    ir.Op
	Type  ir.DType
	Count int
}

// An Access is a read or a write of a nest.
type Access struct {
	Operand int         // its place in the kernel's Operands
	Index   []ir.Affine // nil for a gather, which may touch anything
	Loops   ir.LoopSet  // the loops that it varies with
	Write   bool
	Guarded bool

	tensor   *ir.Tensor
	previous bool
}

// bodyOf returns the body of one node alone.
func (s *Schedule) bodyOf(n *Node) *Body {
	if n.body != nil {
		return n.body
	}
	b := &Body{Name: n.Name, StreamLoop: n.axis, role: n.role, merges: true, streamable: true, MaxLanes: 1}
	if n.body = b; !n.Stage.IsRegular() {
		b.members, b.irregular = []*Node{n}, true
		for _, t := range n.inputs {
			b.accesses = append(b.accesses, Access{tensor: t})
		}
		for _, out := range n.Stage.Outputs {
			b.accesses = append(b.accesses, Access{tensor: out.Tensor, Write: true})
		}
		return b
	}
	b.sizes = sizesOf(n.Stage)
	b.Extents, b.free, b.tileable = nominal(b.sizes), n.Stage.AllLoops(), n.Stage.AllLoops()
	b.source.Span = n.Stage.Span()
	s.absorb(b, n, ir.Vars(len(b.Extents)))
	if n.role == asWritten && n.axis >= 0 {
		b.carry()
	}
	s.describe(b)
	return b
}

// absorb adds a node to a body under construction. Its loop i is vars[i] there.
func (s *Schedule) absorb(b *Body, n *Node, vars []ir.Affine) {
	stage, facts, drift := n.Stage, s.factsOf(n), s.space.Budget.contractOf(n.Stage)
	if drift.Reorders() && !n.keepsProducts {
		stage = contract(stage)
	}
	stage = s.shorten(n, stage)
	var free, tileable ir.LoopSet
	if r := facts.Reorderable; r != nil && drift.Reorders() {
		free = r.Loops
	} else if r != nil {
		free = r.Exact
	}
	if t := facts.TileLocalizable; t != nil {
		tileable = t.Loops
	}
	for l, v := range vars {
		if !free.Has(l) {
			b.free &^= ir.LoopsOf(v)
		}
		if !tileable.Has(l) {
			b.tileable &^= ir.LoopsOf(v)
		}
	}
	b.members, b.streamable = append(slices.Clip(b.members), n), b.streamable && facts.Streamable != nil

	code, earlier := &b.source, slices.Concat(b.source.Points, b.source.States, b.source.After)
	firstFold := len(code.Folds)
	// adopt restates an expression in the body's loops and folds, and takes
	// what the body has computed already from its registers.
	adopt := func(e *ir.Expr) *ir.Expr {
		if len(b.members) == 1 {
			return e
		}
		return e.Subst(vars).Rewrite(func(e *ir.Expr) *ir.Expr {
			switch i := slices.IndexFunc(earlier, func(w emit.Write) bool { return w.Tensor == e.Tensor }); {
			case e.Op == ir.OpAcc:
				return ir.Acc(e.Type, firstFold+int(e.Bits))
			case e.Op == ir.OpParam:
				return ir.Param(e.Type, firstFold+int(e.Bits))
			case e.Op == ir.OpRead && i >= 0:
				return earlier[i].Value
			}
			return e
		})
	}
	for _, check := range stage.Checks {
		code.Checks = append(code.Checks, ir.Check{Cond: adopt(check.Cond), Message: check.Message})
	}
	isMap := stage.IsMap()
	for i, out := range stage.Outputs {
		write := emit.Write{Tensor: out.Tensor, Index: ir.SubstAll(out.Index, vars), Value: adopt(out.Value)}
		switch {
		case isMap && len(vars) == len(b.Extents) && !write.Value.UsesAcc():
			code.Points = append(slices.Clip(code.Points), write)
		case isMap:
			code.After = append(slices.Clip(code.After), write)
		default:
			fold := emit.Fold{Init: ir.Const(out.Tensor.Type, 0), Step: write.Value}
			if out.Init != nil {
				fold.Init = adopt(out.Init.Subst(out.Index))
			}
			if m := facts.Mergeable; m != nil {
				fold.Identity, fold.Merge = m.Identity[i], adopt(m.Merge[i])
			}
			write.Value = ir.Acc(out.Tensor.Type, firstFold+i)
			code.Folds, code.States = append(slices.Clip(code.Folds), fold), append(slices.Clip(code.States), write)
			b.merges = b.merges && fold.Merge != nil
			b.Reductions = (1<<len(b.Extents) - 1) &^ ir.LoopsOf(write.Index...)
		}
	}
	code.Reductions = b.Reductions
}

// carry makes each fold start from what it left in the previous block.
func (b *Body) carry() {
	b.source.Folds, b.lastOnly = slices.Clone(b.source.Folds), true
	for i, state := range b.source.States {
		fold := &b.source.Folds[i]
		fold.Init = ir.Apply(ir.OpSelect, ir.FirstBlock(), fold.Init, ir.Previous(state.Tensor, state.Index...))
	}
}

// IsFallback reports whether the body runs only when a rewrite's guard fails.
func (b *Body) IsFallback() bool { return b.role == asWritten }

// Licenses returns the loops that the contract lets run in any order, and
// whether the folds are mergeable and streamable.
func (b *Body) Licenses() (reorderable ir.LoopSet, mergeable, streamable bool) {
	return b.free, b.Folds > 0 && b.merges, b.Folds > 0 && b.streamable
}

// IsCopy reports whether the body packs an operand for another.
func (b *Body) IsCopy() bool { return len(b.members) == 0 }

// parallel returns the loops that are not reductions.
func (b *Body) parallel() ir.LoopSet { return (1<<len(b.Extents) - 1) &^ b.Reductions }
