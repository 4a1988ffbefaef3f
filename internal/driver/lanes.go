package driver

import (
	"cmp"
	"errors"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
)

// laneLaw returns what tells whether a fold may be taken in lanes: by which operator they merge, and from what they start.
func laneLaw(options Options) func(*ir.Stage) (ir.Op, *ir.Expr, error) {
	laws := algebra.New(options.Theory)
	return func(fold *ir.Stage) (ir.Op, *ir.Expr, error) {
		facts := laws.Of(fold)
		if facts.Mergeable == nil {
			return 0, nil, errors.New("no law makes its operator associative, with an identity")
		}
		if facts.Reorderable.Loops != fold.AllLoops() {
			return 0, nil, errors.New("no law makes its operator commutative")
		}
		merge := facts.Mergeable.Merge[0]
		if len(merge.Args) != 2 || merge.Args[0].Op != ir.OpAcc || merge.Args[1].Op != ir.OpParam {
			return 0, nil, errors.New("its pieces do not merge by one operator")
		}
		var classes []string
		for _, class := range laws.Analyze(&ir.Graph{Stages: []*ir.Stage{fold}}).Stage(fold).Classes {
			if class.Status == algebra.Yes {
				classes = append(classes, class.Name)
			}
		}
		if !facts.Mergeable.Exact && !cmp.Or(options.Drift, options.Theory.Settings(classes...).Drift).Reorders() {
			return 0, nil, errors.New("another order would round differently, and the drift is to be exact")
		}
		return merge.Op, facts.Mergeable.Identity[0], nil
	}
}
