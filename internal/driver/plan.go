package driver

import (
	"cmp"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

// derive finds the legal plans, unless that has been done.
func (b *build) derive() (err error) {
	if b.space == nil {
		b.space, err = realize.NewSpace(b.normal, b.Theory, b.Target, b.budget())
	}
	return err
}

func (b *build) choose() error {
	if err := b.derive(); err != nil || b.Plan != nil {
		return err
	}
	choice, err := b.Policy.Choose(b.space)
	b.choice, b.Plan = &choice, &choice.Plan
	return err
}

func (b *build) apply() (err error) {
	if c := b.choice; c != nil && c.Schedule != nil && c.Schedule.Space() == b.space {
		b.schedule = c.Schedule
		return nil
	}
	b.schedule, err = b.space.Apply(*b.Plan)
	return err
}

func (b *build) writeLoops() error {
	if b.originals != nil {
		b.loops, _ = realize.Loops([]realize.Variant{{Schedule: b.schedule}}, b.originals)
	} else {
		b.loops = b.schedule.Loops()
	}
	return nil
}

// showPlan ends with an account of what the plan comes to, so it applies it.
func (b *build) showPlan() (string, error) {
	if err := b.apply(); err != nil {
		return "", err
	}
	return b.planText(), nil
}

func (b *build) planText() string {
	text := b.Plan.String()
	if b.choice != nil {
		text += b.choice.Account()
	}
	return text + b.schedule.Account() + b.space.Program.Unused(*b.Plan)
}

// Schedule returns the schedule that [Compile] would generate code for, and its plan as a file. It works on any machine.
func Schedule(g *ir.Graph, options Options) (_ *realize.Schedule, plan string, _ error) {
	b := &build{Options: options, graph: g}
	if err := b.through("schedule"); err != nil {
		return nil, "", err
	}
	return b.schedule, b.planText(), nil
}

// Prepared is a graph whose properties have been derived, so that many plans
// can be compiled for it quickly. It is not safe for concurrent use.
type Prepared struct{ build build }

// Prepare does the part of [Compile] that does not depend on the plan. With symbols, plans are made
// for their typical values, and each is compiled alone, for calls at the options' Sizes.
func Prepare(g *ir.Graph, options Options) (*Prepared, error) {
	p := &Prepared{build{Options: options, graph: g}}
	if err := p.build.through("normal"); err != nil {
		return nil, err
	}
	if g.Symbols() > 0 {
		if err := cmp.Or(p.build.lostPolicy(), p.build.lostForm()); err != nil {
			return nil, err
		}
	}
	return p, p.build.derive()
}

// Space returns the legal plans.
func (p *Prepared) Space() *realize.Space { return p.build.space }

// Compile generates the code of a plan.
func (p *Prepared) Compile(plan realize.Plan) (*Executable, error) {
	b := p.build
	b.Plan = &plan
	return b.compile()
}
