package dataflow

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// RFactor cuts a reduction into pieces that are folded apart, by a new stage in
// which they are a parallel loop, and has the stage itself merge them in order.
// A merge with a guard goes to a stage of its own, and the fold stays behind it as written.
func RFactor(g *Graph, step directive.Step) error {
	n, err := g.Find(step.Names[0])
	if err != nil {
		return err
	}
	facts, cut, reductions := g.Facts(n), step.Loops[0], n.Stage.Reductions()
	w, unbounded := facts.Pieces()
	switch {
	case unbounded != nil:
		return fmt.Errorf("its merge has no bound on the error: %w", unbounded)
	case n.Role != Ordinary || w == nil || !reductions.Has(cut.Loop) || len(n.Stage.Checks) > 0 || len(n.Stage.Loops) == ir.MaxLoops:
		return fmt.Errorf("the stage is not mergeable along d%d", cut.Loop)
	case !w.Merge.Exact && !g.Contracts.Of(n.Stage).Reorders():
		return errors.New("merging changes the rounding, which this contract forbids")
	case reductions&(1<<cut.Loop-1) != 0 && reductions&^g.Reorderable(n) != 0 && (!w.Commutes || facts.Mergeable != nil):
		return fmt.Errorf("d%d is not the outermost reduction, and is not reorderable under this contract", cut.Loop)
	case sizes.Reach(n.Stage.Loops[cut.Loop].Hi) <= cut.Size:
		return errors.New("that leaves one piece")
	}
	var refusal error
	if w.Rounds { // its guard keeps the drift at 0, and each result on its own side of 0
		refusal = g.license(claim{stage: n.Stage, changes: outputsOf(n.Stage), fidelity: properties.KeepsSigns})
	}
	void := overrides(g, step, refusal)
	if refusal != nil && !void {
		return refusal
	}
	pieces, merged := cutUp(g, w, cut)
	// A piece has the fold's own properties, which the test of its range would hide from the algebra.
	order := &properties.Reorderable{Loops: facts.Reorderable.Loops<<1 | 1, Exact: facts.Reorderable.Exact<<1 | 1}
	if w.Commutes {
		order.Loops = pieces.AllLoops()
	}
	g.add(&Node{Stage: pieces, Axis: -1, KeepsProducts: n.KeepsProducts}).facts = &algebra.Facts{
		Stage: pieces, Mergeable: w.Merge, Reorderable: order,
		TileLocalizable: &properties.TileLocalizable{Loops: facts.TileLocalizable.Loops<<1 | 1},
	}
	if w.Spoiled != nil {
		guardMerge(g, n, merged, w).Void = void
		return nil
	}
	g.restage(n, merged)
	for _, out := range merged.Outputs {
		g.producer[out.Tensor] = n
	}
	return nil
}

// guardMerge replaces a fold by the stage that merges its pieces, and a rewrite that tests what that yields.
func guardMerge(g *Graph, n *Node, merged *ir.Stage, w *properties.Widened) *Rewrite {
	source := n.Stage
	r := &Rewrite{Folds: []*ir.Stage{source}, Drift: func(*ir.Stage, int, int) float64 { return 0 }}
	finish := &ir.Stage{Loops: merged.Loops[:len(merged.Loops)-1], Sources: source.Sources}
	var states []*ir.Expr
	for i, out := range merged.Outputs {
		index, t := out.Index, out.Tensor
		merged.Outputs[i].Tensor = &ir.Tensor{Name: g.freshName(t.Name + ".merged"), Type: t.Type, Shape: t.Shape}
		if states = append(states, ir.Read(merged.Outputs[i].Tensor, index...)); source.Defines(t) {
			finish.Outputs = append(finish.Outputs, ir.Output{Tensor: t, Index: index, Value: states[i]})
		}
	}
	spoiled := w.Spoiled.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op == ir.OpAcc {
			return states[e.Bits]
		}
		return e
	})
	verdict := &ir.Tensor{Name: g.freshName(n.Name + ".guard"), Type: ir.F32, Shape: source.Outputs[0].Tensor.Shape}
	finish.Outputs = append(finish.Outputs, ir.Output{
		Tensor: verdict, Index: finish.Outputs[0].Index, Value: ir.Apply(ir.OpSelect, spoiled, ir.Number(ir.F32, math.NaN()), ir.Const(ir.F32, 0)),
	})
	if r.Finite = []*ir.Tensor{verdict}; w.Rounds {
		r.Finite = outputsOf(finish)
	}
	r.Nodes = append([]*Node{{Stage: finish, Role: Finishing, Axis: -1}}, fallbackOf(source, nil)...)
	g.remove(n)
	g.add(&Node{Stage: merged, Axis: -1})
	install(g, r)
	return r
}

// cutUp returns the stage that folds each piece, and the one that merges them.
func cutUp(g *Graph, w *properties.Widened, cut directive.Cut) (pieces, merged *ir.Stage) {
	stage, merge, reductions := w.Stage, w.Merge, w.Stage.Reductions()
	extent, size := stage.Loops[cut.Loop].Hi, cut.Size
	count := extent.Plus(size - 1).FloorDiv(size)

	// In the new stage the pieces are loop 0, and in the merge they take the place of the reductions.
	pieces = &ir.Stage{Loops: slices.Concat(ir.Box(count), stage.Loops), Sources: stage.Sources}
	pieces.Loops[cut.Loop+1].Hi = ir.Fixed(size)
	shifted := ir.Vars(len(pieces.Loops))[1:]
	position := slices.Clone(shifted)
	position[cut.Loop] = position[cut.Loop].Add(ir.Var(0).Times(size))
	var inRange []ir.Affine
	if !extent.Mod(size).Equal(ir.Affine{}) {
		inRange = []ir.Affine{extent.Plus(-1).Sub(position[cut.Loop])}
	}
	merged, kept := &ir.Stage{Sources: stage.Sources}, make([]ir.Affine, len(stage.Loops))
	for l := range (stage.AllLoops() &^ reductions).All {
		kept[l], merged.Loops = ir.Var(len(merged.Loops)), append(merged.Loops, stage.Loops[l])
	}
	piece := ir.Var(len(merged.Loops))
	merged.Loops = append(merged.Loops, pieces.Loops[0])

	var partials []*ir.Expr
	for i, out := range stage.Outputs {
		t := &ir.Tensor{Name: g.freshName(out.Tensor.Name + ".pieces"), Type: out.Tensor.Type, Shape: slices.Concat([]ir.Affine{count}, out.Tensor.Shape)}
		pieces.Outputs = append(pieces.Outputs, ir.Output{
			Tensor: t, Index: slices.Concat([]ir.Affine{ir.Var(0)}, ir.SubstAll(out.Index, shifted)), Init: merge.Identity[i],
			Value: ir.Guard(inRange, out.Value.Subst(position), ir.Acc(t.Type, i)),
		})
		partials = append(partials, ir.Read(t, slices.Concat([]ir.Affine{piece}, ir.SubstAll(out.Index, kept))...))
	}
	for i, out := range stage.Outputs {
		out.Index = ir.SubstAll(out.Index, kept)
		out.Value = merge.Merge[i].Rewrite(func(e *ir.Expr) *ir.Expr {
			if e.Op == ir.OpParam {
				return partials[e.Bits]
			}
			return e
		})
		merged.Outputs = append(merged.Outputs, out)
	}
	return pieces, merged
}
