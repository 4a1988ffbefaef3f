package dataflow

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// RFactor cuts a reduction into pieces that are folded apart, by a new stage in
// which they are a parallel loop, and has the stage itself merge them in order.
func RFactor(g *Graph, step directive.Step) error {
	n, err := g.Find(step.Names[0])
	if err != nil {
		return err
	}
	facts, cut := g.Facts(n), step.Loops[0]
	stage, merge := n.Stage, facts.Mergeable
	if w := facts.Widened; w != nil && w.Merge.Exact { // one that rounds has no bound on its error
		stage, merge = w.Stage, w.Merge
	}
	reductions := stage.Reductions()
	switch {
	case n.Role != Ordinary || merge == nil || !reductions.Has(cut.Loop) || len(stage.Checks) > 0 || len(stage.Loops) == ir.MaxLoops:
		return fmt.Errorf("the stage is not mergeable along d%d", cut.Loop)
	case sizes.AnyDynamic(stage.Loops[cut.Loop].Hi):
		return sizes.ErrDynamic
	case !merge.Exact && !g.Contracts.Of(n.Stage).Reorders():
		return errors.New("merging changes the rounding, which this contract forbids")
	case reductions&(1<<cut.Loop-1) != 0 && reductions&^g.Reorderable(n) != 0:
		return fmt.Errorf("d%d is not the outermost reduction, and is not reorderable under this contract", cut.Loop)
	}
	extent, size := stage.Loops[cut.Loop].Hi.Const, cut.Size
	count := (extent + size - 1) / size
	if extent <= size {
		return errors.New("that leaves one piece")
	}

	// In the new stage the pieces are loop 0, and in the merge they take the place of the reductions.
	pieces := &ir.Stage{Loops: slices.Concat(ir.Box(ir.Fixed(count)), stage.Loops), Sources: stage.Sources}
	pieces.Loops[cut.Loop+1].Hi = ir.Fixed(size)
	shifted := ir.Vars(len(pieces.Loops))[1:]
	position := slices.Clone(shifted)
	position[cut.Loop] = position[cut.Loop].Add(ir.Var(0).Times(size))
	var inRange []ir.Affine
	if extent%size != 0 {
		inRange = []ir.Affine{ir.Fixed(extent - 1).Sub(position[cut.Loop])}
	}
	merged, kept := &ir.Stage{Sources: stage.Sources}, make([]ir.Affine, len(stage.Loops))
	for l := range (stage.AllLoops() &^ reductions).All {
		kept[l], merged.Loops = ir.Var(len(merged.Loops)), append(merged.Loops, stage.Loops[l])
	}
	piece := ir.Var(len(merged.Loops))
	merged.Loops = append(merged.Loops, pieces.Loops[0])

	var partials []*ir.Expr
	for i, out := range stage.Outputs {
		t := &ir.Tensor{Name: g.freshName(out.Tensor.Name + ".pieces"), Type: out.Tensor.Type, Shape: slices.Concat(ir.Shape(count), out.Tensor.Shape)}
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
	// A piece has the fold's own properties, which its guard would hide from the algebra.
	g.add(&Node{Stage: pieces, Axis: -1, KeepsProducts: n.KeepsProducts}).facts = &algebra.Facts{
		Stage: pieces, Mergeable: merge,
		Reorderable:     &properties.Reorderable{Loops: facts.Reorderable.Loops<<1 | 1, Exact: facts.Reorderable.Exact<<1 | 1},
		TileLocalizable: &properties.TileLocalizable{Loops: facts.TileLocalizable.Loops<<1 | 1},
	}
	g.restage(n, merged)
	for _, out := range merged.Outputs {
		g.producer[out.Tensor] = n
	}
	return nil
}
