package kernel

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// bodies makes the bodies of a graph's nodes, and remembers them.
type bodies struct {
	Graph  *dataflow.Graph
	isa    ir.ISA
	alone  map[version]*Body
	joined map[joinKey]joinResult
}

// A version is a node, until its stage changes.
type version struct {
	node   *dataflow.Node
	number int
}

// bodyOf returns the body of one node alone.
func (s *bodies) bodyOf(n *dataflow.Node) *Body {
	key := version{n, n.Version}
	if b := s.alone[key]; b != nil {
		return b
	}
	b := &Body{Name: n.Name, StreamLoop: n.Axis, Role: n.Role, merges: true, streamable: true, MaxLanes: 1}
	if s.alone[key] = b; !n.Stage.IsRegular() {
		b.Members, b.Irregular = []*dataflow.Node{n}, true
		for _, t := range n.Inputs {
			b.Touches = append(b.Touches, Access{Tensor: t})
		}
		for _, out := range n.Stage.Outputs {
			b.Touches = append(b.Touches, Access{Tensor: out.Tensor, Write: true})
		}
		return b
	}
	b.Sizes = sizes.OfLoops(n.Stage)
	b.Extents, b.free, b.tileable = sizes.Nominal(b.Sizes), n.Stage.AllLoops(), n.Stage.AllLoops()
	b.source.Span = n.Stage.Span()
	s.absorb(b, n, ir.Vars(len(b.Extents)))
	if n.Role == dataflow.AsWritten && n.Axis >= 0 {
		b.carry()
	}
	s.describe(b)
	return b
}

// absorb adds a node to a body under construction. Its loop i is vars[i] there.
func (s *bodies) absorb(b *Body, n *dataflow.Node, vars []ir.Affine) {
	stage, facts, drift := n.Stage, s.Graph.Facts(n), s.Graph.Contracts.Of(n.Stage)
	if drift.Reorders() && !n.KeepsProducts {
		stage = dataflow.FuseProducts(stage)
	}
	stage = dataflow.Shorten(s.Graph, n, stage)
	free, tileable := s.Graph.Reorderable(n), ir.LoopSet(0)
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
	b.Members, b.streamable = append(slices.Clip(b.Members), n), b.streamable && facts.Streamable != nil
	b.places = append(slices.Clip(b.places), vars)

	code, earlier := &b.source, slices.Concat(b.source.Points, b.source.States, b.source.After)
	firstFold := len(code.Folds)
	// adopt restates an expression in the body's loops and folds, and takes
	// what the body has computed already from its registers.
	adopt := func(e *ir.Expr) *ir.Expr {
		if len(b.Members) == 1 {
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
	b.source.Folds, b.LastOnly = slices.Clone(b.source.Folds), true
	for i, state := range b.source.States {
		fold := &b.source.Folds[i]
		fold.Init = ir.Apply(ir.OpSelect, ir.FirstBlock(), fold.Init, ir.Previous(state.Tensor, state.Index...))
	}
}

// MapBody returns the body that stores value, which is over t's own coordinates, throughout t.
func (s *bodies) MapBody(t *ir.Tensor, value *ir.Expr) *Body {
	extents, _ := t.Sizes()
	b := &Body{Name: t.Name, Extents: extents, Sizes: t.Shape, StreamLoop: -1}
	b.free, b.tileable = b.Parallel(), b.Parallel()
	b.source.Points = []emit.Write{{Tensor: t, Index: ir.Vars(len(extents)), Value: value}}
	s.describe(b)
	return b
}
