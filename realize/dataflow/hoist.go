package dataflow

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// fewestRepeats is how often a value has to be computed over again before it gets a stage of its own.
const fewestRepeats = 2

// Hoist is the inverse of inline: it gives a stage of its own to each largest
// subexpression that the stage's loops would compute many times over. That is
// how the factor of a product's term that has no column, or the padded input of
// a window, comes to be computed once.
func Hoist(g *Graph, step directive.Step) error {
	n, err := g.Find(step.Names[0])
	if err != nil {
		return err
	}
	if n.Role == Finishing || n.Role == AsWritten || !n.Stage.IsRegular() {
		return errors.New("nothing can be hoisted out of this stage")
	}
	g.Nodes()
	var found []*ir.Expr
	seen, traits := map[ir.Key]bool{}, traitsOf(g, n.Stage)
	var search func(*ir.Expr)
	search = func(e *ir.Expr) {
		if seen[e.Key()] {
			return
		}
		if seen[e.Key()] = true; isRepeated(n, e, traits[e.Key()]) {
			found = append(found, e)
		} else if e.Op != ir.OpGuard { // under a guard, a part may not exist on its own
			for _, arg := range e.Args {
				search(arg)
			}
		}
	}
	for _, out := range n.Stage.Outputs {
		search(out.Value)
	}
	if len(found) == 0 {
		return errors.New("the stage repeats no work")
	}
	for _, e := range found {
		extract(g, n, e)
	}
	return nil
}

// traits say what an expression has among its parts.
type traits struct{ reads, readsLate, fails bool }

func traitsOf(g *Graph, stage *ir.Stage) map[ir.Key]traits {
	all := map[ir.Key]traits{}
	ir.Walk(func(e *ir.Expr) {
		own := traits{e.Tensor != nil, e.Tensor != nil && !g.IsKnown(e.Tensor), e.Op == ir.OpGather || emit.MayDivideByZero(e)}
		for _, arg := range e.Args {
			part := all[arg.Key()]
			own = traits{own.reads || part.reads, own.readsLate || part.readsLate, own.fails || part.fails}
		}
		all[e.Key()] = own
	}, stage.Exprs()...)
	return all
}

// isRepeated reports whether e is work that n would do several times, and
// that the code generator cannot just lift out of the inner loops.
func isRepeated(n *Node, e *ir.Expr, has traits) bool {
	if e.UsesAcc() || len(e.Args) == 0 || e.Loops() == 0 {
		return false
	}
	if !has.reads || has.fails || e.Loops()&n.Stage.Reductions() == 0 && (has.readsLate || n.constant) {
		return false
	}
	_, shape, _ := ownDomain(n.Stage, e, n.Axis)
	return sizes.Volume(sizes.Nominal(shape))*fewestRepeats <= sizes.Volume(sizes.Nominal(sizes.OfLoops(n.Stage)))
}

// ownDomain restates e over the fewest variables. It returns e in them, their
// extents, and their values in the stage's loops. Loops that only occur
// together, as the position and the window do in 2*y + k, become one variable.
// The loop keep is merged with no other.
func ownDomain(s *ir.Stage, e *ir.Expr, keep int) (value *ir.Expr, shape, index []ir.Affine) {
	var indices []ir.Affine
	ir.Walk(func(e *ir.Expr) { indices = append(indices, e.Index...) }, e)
	extents, combined, loops := sizes.OfLoops(s), ir.Vars(len(s.Loops)), e.Loops()
	for outer := range e.Loops().All {
		for inner := range loops.All {
			if ratio := ratioOf(indices, outer, inner); inner != outer && outer != keep && inner != keep && 0 < ratio && ratio <= extents[inner].Const && !sizes.AnyDynamic(extents[inner], extents[outer]) {
				combined[inner] = combined[inner].Add(combined[outer].Times(ratio))
				extents[inner] = extents[inner].Plus(ratio * (extents[outer].Const - 1))
				loops &^= 1 << outer
				break
			}
		}
	}
	vars := make([]ir.Affine, len(s.Loops))
	for l := range loops.All {
		vars[l] = ir.Var(len(shape))
		shape, index = append(shape, extents[l]), append(index, combined[l])
	}
	return e.Subst(vars), shape, index
}

// ratioOf returns r if every index moves r times as far with one loop as with another, or else 0.
func ratioOf(indices []ir.Affine, outer, inner int) int {
	ratio := 0
	for _, a := range indices {
		far, farLinear := a.Stride(outer)
		near, nearLinear := a.Stride(inner)
		if ratio == 0 && near != 0 {
			if ratio = far / near; ratio == 0 {
				return 0
			}
		}
		if !farLinear || !nearLinear || far != ratio*near {
			return 0
		}
	}
	return ratio
}

// extract makes a stage of e, and has n read it. So do the other steps of n's
// summary, where they compute the same.
func extract(g *Graph, n *Node, e *ir.Expr) {
	value, shape, index := ownDomain(n.Stage, e, n.Axis)
	t := &ir.Tensor{Name: g.freshName(n.Name + ".term"), Type: e.Type, Shape: shape}
	part := &Node{Stage: ir.NewMap(t, value, n.Stage.Sources...), Axis: -1}
	inStream := func(t *ir.Tensor) bool { return g.producer[t] != nil && g.producer[t].Rewrite == n.Rewrite }
	if n.Role == Blockwise && slices.ContainsFunc(part.Stage.Inputs(), inStream) {
		part.Role, part.Rewrite = Blockwise, n.Rewrite
		part.Axis = slices.IndexFunc(index, func(a ir.Affine) bool { return n.Axis >= 0 && a.Equal(ir.Var(n.Axis)) })
	}
	g.restage(n, replace(n.Stage, func(x *ir.Expr) *ir.Expr {
		if x.Key() == e.Key() {
			return ir.Read(t, index...)
		}
		return nil
	}))
	g.add(part)
	if n.Role != Blockwise {
		return
	}
	for _, other := range n.Rewrite.Nodes {
		if other.Role == Blockwise && other != n {
			g.restage(other, replace(other.Stage, func(x *ir.Expr) *ir.Expr { return readIfSame(x, other, part) }))
		}
	}
	if part.Role == Blockwise {
		first := slices.IndexFunc(n.Rewrite.Nodes, func(r *Node) bool { return slices.Contains(r.Inputs, t) })
		n.Rewrite.Nodes = slices.Insert(n.Rewrite.Nodes, first, part)
	}
}

// replace returns the stage with the largest subexpressions of its values that
// swap has an answer for replaced by that answer.
func replace(s *ir.Stage, swap func(*ir.Expr) *ir.Expr) *ir.Stage {
	done := map[ir.Key]*ir.Expr{}
	var visit func(*ir.Expr) *ir.Expr
	visit = func(e *ir.Expr) *ir.Expr {
		if done[e.Key()] == nil {
			if done[e.Key()] = swap(e); done[e.Key()] == nil {
				args := make([]*ir.Expr, len(e.Args))
				for i, arg := range e.Args {
					args[i] = visit(arg)
				}
				done[e.Key()] = e.WithArgs(args...)
			}
		}
		return done[e.Key()]
	}
	next := *s
	next.Outputs = slices.Clone(s.Outputs)
	for i, out := range s.Outputs {
		next.Outputs[i].Value = visit(out.Value)
	}
	return &next
}

// readIfSame returns a read of a map's output if x, in the reader, is that
// map's value with its loops renamed.
func readIfSame(x *ir.Expr, reader, source *Node) *ir.Expr {
	out := source.Stage.Outputs[0]
	if x.Op != out.Value.Op || x.UsesAcc() || x.Loops().Len() != len(out.Index) {
		return nil
	}
	mine, theirs := loopsByAppearance(out.Value), loopsByAppearance(x)
	index := make([]ir.Affine, len(mine))
	for i, l := range mine {
		if !reader.Stage.Loops[theirs[i]].Hi.Equal(out.Tensor.Shape[l]) || source.Role == Blockwise && (l == source.Axis) != (theirs[i] == reader.Axis) {
			return nil
		}
		index[l] = ir.Var(theirs[i])
	}
	if out.Value.Subst(index).Key() != x.Key() {
		return nil
	}
	return ir.Read(out.Tensor, index...)
}

func loopsByAppearance(e *ir.Expr) []int {
	var loops []int
	ir.Walk(func(e *ir.Expr) {
		for _, a := range e.Index {
			a.EachVar(func(l int) {
				if !slices.Contains(loops, l) {
					loops = append(loops, l)
				}
			})
		}
	}, e)
	return loops
}
