package algebra

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/ir"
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
		form := fold.FormOf(a.book, extreme, i)
		if form == nil || !slices.Contains(ops, form.Op) {
			continue
		}
		vars, covered := make([]ir.Affine, len(extreme.Loops)), true
		for d, index := range extreme.Outputs[i].Index {
			if l, plain := index.AsVar(); plain {
				vars[l] = read.Index[d]
			}
		}
		for k, l := range slices.Collect(extreme.Reductions().All) {
			vars[l], covered = ir.Var(along[k]), covered && extreme.Loops[l].Hi.Equal(reader.Loops[along[k]].Hi)
		}
		if covered && form.Term.Subst(vars).Key() == term.Key() {
			return along, true
		}
	}
	return nil, false
}
