package algebra

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/online"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/properties"
)

// A Chain is reductions along one axis, of which some use the results of others.
// Every stage on a path between two of them is a map or another of them.
type Chain struct {
	Folds   []*ir.Stage // in the graph's order
	Axes    []int       // for each fold, its loop along the axis
	Between []*ir.Stage // the maps on those paths, in the graph's order
	// Summary computes all the folds in one pass. It is nil if there is an Obstacle.
	Summary  *properties.Summary
	Obstacle *Obstacle

	derived *online.Result
}

// An Obstacle is why a chain has no summary.
type Obstacle struct {
	Fold    *ir.Stage
	Subterm string // with r1, r2, … for the results of the chain's folds
	Reason  string // a predicate of the subterm
	// Status is No if no law leads further, and Unknown if the search was cut short.
	Status Status
}

// Chains is [Analysis.Chains] of a graph in normal form.
func (a *Algebra) Chains(g *ir.Graph) []*Chain { return a.Analyze(g).Chains() }

// Chains returns the graph's chains, which overlap: for each reduction, the one
// that leads up to it; then the unions of those that share a fold; and last
// those with the folds that run along the same data beside them.
func (an *Analysis) Chains() []*Chain { return newFinder(an).chains() }

// Siblings returns the groups of folds that run along the same data side by
// side, none using another's result. Such a group needs no law to share a pass.
func (an *Analysis) Siblings() []*Chain { return newFinder(an).siblings() }

func (c *Chain) members() (members []member) {
	for i, s := range c.Folds {
		members = append(members, member{s, c.Axes[i]})
	}
	return members
}

// dependent reports whether some fold of a derived chain uses another's result.
func (c *Chain) dependent() bool {
	return slices.ContainsFunc(c.derived.Folds, func(a online.Account) bool { return a.Dependent })
}

// Fidelity returns what the chain's summary keeps of one of its folds. Pivots round,
// so a sum that is exact as written need not stay so. That is no loss to a fold that is
// only cut into blocks, to an extreme, or to terms that an elementary function rounds anyway.
func (c *Chain) Fidelity(fold *ir.Stage) properties.Fidelity {
	if !c.derived.Folds[slices.Index(c.Folds, fold)].Dependent {
		return properties.KeepsExactness
	}
	late, rounded := map[*ir.Tensor]bool{}, map[*ir.Tensor]bool{}
	for _, s := range c.Folds {
		for _, out := range s.Outputs {
			late[out.Tensor] = true
		}
	}
	for _, s := range append(slices.Clone(c.Between), fold) {
		isLate, isRounded := map[ir.Key]bool{}, false
		ir.Walk(func(e *ir.Expr) {
			isLate[e.Key()] = late[e.Tensor] || slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return isLate[arg.Key()] })
			isRounded = isRounded || rounded[e.Tensor] || isLate[e.Key()] && isTranscendental(e)
		}, s.Exprs()...)
		for _, out := range s.Outputs {
			late[out.Tensor], rounded[out.Tensor] = true, isRounded
		}
	}
	if !slices.ContainsFunc(fold.Outputs, func(out ir.Output) bool { return !rounded[out.Tensor] && !isExtreme(out.Value) }) {
		return properties.KeepsExactness
	}
	return properties.KeepsSigns
}

// isTranscendental reports whether e is an elementary function other than a power.
func isTranscendental(e *ir.Expr) bool {
	return e.Op.IsComposite() && elementary.Ulps(e.Op, ir.F64) > 0 && e.Op != ir.OpPow && e.Op != ir.OpPowI
}

func isExtreme(step *ir.Expr) bool {
	return slices.Contains([]ir.Op{ir.OpMax, ir.OpMin, ir.OpMaxNum, ir.OpMinNum}, step.Op)
}
