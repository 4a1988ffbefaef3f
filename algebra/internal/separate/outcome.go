package separate

import (
	"cmp"
	"errors"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/ring"
)

// An Obstacle is why an expression could not be rewritten as was wanted.
type Obstacle struct {
	Subterm   *ir.Expr
	Reason    string // a predicate of the subterm
	Exhausted bool   // the search was cut short, so there may be a way
}

// Error returns the reason.
func (o *Obstacle) Error() string { return o.Reason }

// Blocked returns the [Obstacle] of a subterm from which no law leads further.
func Blocked(subterm *ir.Expr, reason string) error { return &Obstacle{subterm, reason, false} }

// Exhausted returns the [Obstacle] of a search that was cut short.
func Exhausted(subterm *ir.Expr, reason string) error { return &Obstacle{subterm, reason, true} }

func isExhausted(err error) bool {
	obstacle, ok := errors.AsType[*Obstacle](err)
	return ok && obstacle.Exhausted
}

// ExpansionError turns the ring's refusal to expand e into an [Obstacle].
func ExpansionError(e *ir.Expr, err error) error {
	switch {
	case errors.Is(err, ring.ErrTooLarge):
		return Exhausted(e, "expands to too many terms")
	case errors.Is(err, ring.ErrNotRing):
		return Blocked(e, "divides by a sum of data and an earlier result")
	}
	return err
}

// Caveats are what a derivation that is right over the reals costs in floats.
type Caveats struct {
	Guards    []*ir.Expr // conditions that must be checked at run time
	Unbounded string     // why its error has no bound, if it has none
	Unsafe    bool       // whether it loses accuracy where no guard can see
}

// Require adds guards.
func (c *Caveats) Require(conditions ...*ir.Expr) {
	for _, condition := range conditions {
		if !slices.ContainsFunc(c.Guards, func(old *ir.Expr) bool { return old.Key() == condition.Key() }) {
			c.Guards = append(c.Guards, condition)
		}
	}
}

// ForfeitBound records that the derivation is right over the reals, and no more.
func (c *Caveats) ForfeitBound(why string) { c.Unbounded = cmp.Or(c.Unbounded, why) }

// Distrust records that the derivation loses accuracy unseen.
func (c *Caveats) Distrust(why string) {
	c.ForfeitBound(why)
	c.Unsafe = true
}
