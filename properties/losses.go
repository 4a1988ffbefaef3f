package properties

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/accuracy"
)

// losses describes each direction in which a law over the reals loses accuracy, in the first type that shows it.
func (l *Law) losses() (all []string) {
	if l.Exact || l.Right.Key() == isTrue.Key() {
		return nil
	}
	for i, direction := range []string{"from left to right", "from right to left"} {
		for _, t := range []ir.DType{ir.F32, ir.F64, ir.F16, ir.BF16} {
			law := l.For(t)
			if law == nil {
				continue
			}
			sides := []*ir.Expr{law.Left, law.Right}
			if loss := (accuracy.Rewrite{From: sides[i], To: sides[1-i], When: law.When}).Loss(); loss != nil {
				all = append(all, "loses accuracy "+direction+": "+loss.Describe(func(i int) string { return l.Vars[i].Name }))
				break
			}
		}
	}
	return all
}
