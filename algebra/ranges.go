package algebra

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// NeverPositive reports whether a difference in a regular stage is never positive,
// because it is a term of a maximum less that maximum, or a minimum less one of
// its terms. Extreme is the regular fold that defines that value. If so, it
// returns the loop of the reader that stands for each of the fold's reductions.
func (a *Algebra) NeverPositive(difference *ir.Expr, reader, extreme *ir.Stage) (along []int, ok bool) {
	if difference.Op != ir.OpSub || !difference.Type.IsFloat() {
		return nil, false
	}
	for side, ops := range [][]ir.Op{{ir.OpMin, ir.OpMinNum}, {ir.OpMax, ir.OpMaxNum}} {
		read, term := difference.Args[side], difference.Args[1-side]
		i := slices.IndexFunc(extreme.Outputs, func(out ir.Output) bool { return out.Tensor == read.Tensor })
		along = slices.Collect((term.Loops() &^ read.Loops()).All)
		if read.Op != ir.OpRead || i < 0 || len(along) != extreme.Reductions().Len() {
			continue
		}
		combiner := fold.CombinerOf(a.book, extreme, i)
		if combiner == nil || !slices.Contains(ops, combiner.Op) {
			continue
		}
		vars, covered := fold.LoopsAt(extreme, extreme.Outputs[i], read.Index), true
		for k, l := range slices.Collect(extreme.Reductions().All) {
			vars[l], covered = ir.Var(along[k]), covered && extreme.Loops[l].Hi.Equal(reader.Loops[along[k]].Hi)
		}
		if covered && combiner.Term.Subst(vars).Key() == term.Key() {
			return along, true
		}
	}
	return nil, false
}

// Range returns what the theory says of an expression's value wherever its loop
// variables are within bounds. Of an integer, read as signed, it holds without
// exception; of a float, up to rounding, NaN and poles. Of what is read, only a
// small constant is known.
func (a *Algebra) Range(e *ir.Expr, bounds ir.Bounds) properties.Interval {
	ranges := a.book.Ranges(nil)
	ranges.Bounds = bounds
	found := ranges.Of(e)
	return properties.Interval{Lo: found.Lo, Hi: found.Hi}
}
