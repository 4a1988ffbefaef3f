package driver

import (
	"cmp"
	"slices"
	"sync"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

// toLoops runs the stages up to the loop IR of machine code. A graph with symbols, unless its plan is
// given, gets a variant for each of its regimes that can be planned. The build is then that of the last.
func (b *build) toLoops() error {
	if b.Plan != nil || b.graph.Symbols() == 0 {
		return b.through("loops")
	}
	if err := b.through("normal"); err != nil {
		return err
	}
	regimes := regimesOf(b.normal, b.budget().Memory > 0)
	builds, errs, faults := slices.Repeat([]build{*b}, len(regimes)), make([]error, len(regimes)), make([]any, len(regimes))
	var planners sync.WaitGroup
	for i, r := range regimes {
		planners.Go(func() {
			defer func() { faults[i] = recover() }()
			builds[i].normal = b.normal.WithSymbols(func(id int) ir.Affine { return ir.Typical(id, r.typical[id]) })
			errs[i] = builds[i].through("schedule")
		})
	}
	if planners.Wait(); cmp.Or(faults...) != nil {
		panic(cmp.Or(faults...)) // where the caller can recover
	}
	var variants []realize.Variant
	for i, r := range regimes {
		if errs[i] == nil {
			*b, variants = builds[i], append(variants, realize.Variant{Schedule: builds[i].schedule, Limits: r.limits})
		}
	}
	if len(variants) == 0 {
		return errs[0]
	}
	if b.loops, b.done = realize.Loops(variants), b.done+1; testing.Testing() {
		return b.loops.Verify()
	}
	return nil
}
