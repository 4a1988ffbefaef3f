package driver

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize"
)

// planVariants plans a graph with symbols for each of its regimes, and writes the loops of those that can be planned.
// A given plan is one more variant, the last, so that it reads the constants as the others lay them out.
// The build is then that of the variant which runs at the options' Sizes, or without those that of the last.
func (b *build) planVariants() error {
	if err := b.through("normal"); err != nil {
		return err
	}
	b.budgeted = new(b.budget())
	if err := b.lostForm(); err != nil {
		return err
	}
	regimes, given := regimesOf(b.normal, b.budget().Memory > 0), -1
	if b.Plan != nil {
		sizes, err := b.Plan.Typical(b.graph)
		if err != nil {
			return err
		}
		regimes, given = append(regimes, around(sizes, regimes)), len(regimes)
	}
	builds, errs, faults := slices.Repeat([]build{*b}, len(regimes)), make([]error, len(regimes)), make([]any, len(regimes))
	var planners sync.WaitGroup
	for i, r := range regimes {
		planners.Go(func() {
			defer func() {
				if fault := recover(); fault != nil {
					faults[i] = fmt.Sprintf("%v\n%s", fault, debug.Stack())
				}
			}()
			if i != given {
				builds[i].Plan = nil
			}
			builds[i].normal = b.normal.WithSymbols(func(id int) ir.Affine { return ir.Typical(id, cmp.Or(r.typical[id], ir.NominalSize)) })
			errs[i] = builds[i].through("schedule")
		})
	}
	if planners.Wait(); cmp.Or(faults...) != nil {
		panic(cmp.Or(faults...)) // where the caller can recover
	}
	var variants []realize.Variant
	for i, r := range regimes {
		if i == given && errs[i] != nil {
			return errs[i]
		} else if errs[i] == nil {
			builds[len(variants)], variants = builds[i], append(variants, realize.Variant{Schedule: builds[i].schedule, Limits: r.limits, Overrides: i == given})
		}
	}
	if len(variants) == 0 {
		return errs[0]
	}
	loops, which := realize.Loops(variants, b.originals)
	if b.Sizes == nil {
		*b = builds[len(variants)-1]
	} else if err := b.describeCall(builds, loops, which); err != nil {
		return err
	}
	b.loops, b.done = loops, slices.Index(Stages(), "loops")+1
	return nil
}

// describeCall takes the plan of the variant that runs at the options' Sizes, and a schedule whose counts are that call's.
func (b *build) describeCall(variants []build, loops *loop.Program, which ir.Affine) (err error) {
	values := append(slices.Clone(b.Sizes), make([]int, len(loops.Derived))...)
	if !loops.Derive(values) {
		return errors.New("the code for all sizes cannot keep the memory budget at these")
	}
	runs := variants[which.At(values)]
	b.Plan, b.choice = runs.Plan, runs.choice
	if b.choice != nil && b.Plan.IsDynamic() {
		b.Plan = new((*b.Plan)[1:]) // its regime's sizes may be far from the call's, for which it would then not be taken
	}
	b.normal = b.normal.WithSymbols(func(id int) ir.Affine { return ir.Typical(id, max(b.Sizes[id], 1)) })
	if b.derive() != nil || b.apply() != nil { // a step may count on what is typical
		b.space, b.schedule = runs.space, runs.schedule
	}
	return nil
}

// toLoops runs the stages up to the loop IR of machine code.
func (b *build) toLoops() error {
	if b.graph.Symbols() == 0 || b.space != nil { // which is prepared for one plan at a time
		return b.through("loops")
	} else if err := b.lostPolicy(); err != nil {
		return err
	} else if b.Plan != nil && !b.Plan.IsDynamic() {
		return b.through("loops")
	}
	return b.planVariants()
}
