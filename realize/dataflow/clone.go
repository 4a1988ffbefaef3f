package dataflow

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// Recomputing. A value with several users is rounded the same way for all of them, so
// a fold that is computed twice takes its terms in the source's order both times.

// Clone gives some readers of a stage a copy of their own, which can then be fused with them.
func Clone(g *Graph, step directive.Step) error {
	n, err := recomputable(g, step.Names[0])
	if err != nil {
		return err
	}
	var readers []*Node
	for _, name := range step.Names[1:] {
		r, err := g.Find(name)
		if err != nil {
			return err
		}
		own := slices.DeleteFunc(g.Readers(n), func(other *Node) bool { return other != r && !other.IsWith(r) })
		if readers = append(readers, own...); len(own) == 0 {
			return directive.Invalid("%s does not read %s", name, n.Name)
		}
	}
	if !g.definesResult(n) && !slices.ContainsFunc(g.Readers(n), func(r *Node) bool { return !slices.Contains(readers, r) }) {
		return errors.New("no reader would be left to the stage itself")
	}
	stage, copies := *n.Stage, map[*ir.Tensor]*ir.Tensor{}
	stage.Outputs = slices.Clone(stage.Outputs)
	for i, out := range stage.Outputs {
		t := &ir.Tensor{Name: g.freshName(out.Tensor.Name + ".copy"), Type: out.Tensor.Type, Shape: out.Tensor.Shape}
		stage.Outputs[i].Tensor, copies[out.Tensor], g.inner[t] = t, t, g.InnerOf(out.Tensor)
	}
	n.keepOrder()
	g.add(&Node{Stage: &stage, Axis: -1, KeepsProducts: n.KeepsProducts, inOrder: true})
	for _, r := range readers {
		g.restage(r, readingOwn(r.Stage, copies))
	}
	return nil
}

// Sample has a stage that gathers from a fold compute the elements that it needs, in stages named FOLD.sample.
func Sample(g *Graph, step directive.Step) error {
	n, err := recomputable(g, step.Names[0])
	if err != nil {
		return err
	}
	r, err := g.Find(step.Names[1])
	if err != nil {
		return err
	}
	fold, extents := n.Stage, sizes.OfLoops(n.Stage)
	if len(fold.Outputs) != 1 || fold.Reductions() == 0 || sizes.Volume(sizes.Nominal(extents)) == 0 ||
		len(fold.Outputs[0].Index)+fold.Reductions().Len() != len(extents) || !checksItself(fold.Outputs[0].Value, extents) {
		return errors.New("only a fold of one value is sampled, whose own reads would check each index")
	}
	var gathers []*ir.Expr
	always := r.IsOrdinary() && r.Stage.IsRegular()
	ir.Walk(func(e *ir.Expr) {
		if always = always && e.Op != ir.OpGuard && e.Op != ir.OpSelect; e.Op == ir.OpGather && fold.Defines(e.Tensor) {
			always, gathers = always && !e.UsesAcc() && e.Loops().Len()+len(fold.Loops) <= ir.MaxLoops, append(gathers, e)
		}
	}, valuesOf(r.Stage)...)
	if !always || len(gathers) != 1 {
		return fmt.Errorf("%s does not gather once from %s at each of its points", r.Name, n.Name)
	}
	place, shape, index := ownDomain(r.Stage, gathers[0], -1)
	t := &ir.Tensor{Name: g.freshName(n.Name + ".sample"), Type: place.Type, Shape: shape}
	g.add(&Node{Stage: sampled(fold, place.Args, t), Axis: -1, KeepsProducts: n.KeepsProducts, inOrder: true})
	g.restage(r, replace(r.Stage, func(e *ir.Expr) *ir.Expr {
		if e.Key() == gathers[0].Key() {
			return ir.Read(t, index...)
		}
		return nil
	}))
	n.keepOrder()
	g.sweep([]*ir.Tensor{fold.Outputs[0].Tensor})
	return nil
}

// sampled returns the stage that stores in each element of a tensor what a fold has at the place computed for it.
func sampled(fold *ir.Stage, place []*ir.Expr, t *ir.Tensor) *ir.Stage {
	out, at := fold.Outputs[0], make([]*ir.Expr, len(fold.Loops))
	stage := &ir.Stage{Loops: ir.Box(t.Shape...), Sources: fold.Sources}
	for d, a := range out.Index {
		if l, plain := a.AsVar(); plain {
			at[l] = place[d]
		}
	}
	for l := range fold.Reductions().All {
		at[l], stage.Loops = ir.IndexValue(ir.Var(len(stage.Loops))), append(stage.Loops, fold.Loops[l])
	}
	stage.Outputs = []ir.Output{{Tensor: t, Index: ir.Vars(len(t.Shape)), Value: gathered(out.Value, at, stage.Bounds)}}
	if out.Init != nil {
		stage.Outputs[0].Init = gathered(out.Init, place, stage.Bounds)
	}
	return stage
}

func recomputable(g *Graph, name string) (*Node, error) {
	n, err := g.Find(name)
	if err == nil && (!n.IsOrdinary() || !n.Stage.IsRegular() || len(n.Stage.Checks) > 0 || len(n.Stage.Outputs) == 0) {
		return nil, errors.New("only a map or a fold that is no part of a rewrite is computed again")
	}
	return n, err
}

func (n *Node) keepOrder() { n.inOrder, n.Version = true, n.Version+1 }

func valuesOf(s *ir.Stage) (values []*ir.Expr) {
	for _, out := range s.Outputs {
		values = append(values, out.Value)
	}
	return values
}
