// Package driver takes a function through every stage of the compiler.
//
// [Open] picks a function of a file, [Function.Graph] gives its stage graph, and
// [Compile] makes that callable. [Print] stops at any stage and shows it.
package driver

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/lower"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// A build holds what the stages so far have made.
type build struct {
	Options
	graph, normal *ir.Graph
	space         *realize.Space
	choice        *costpolicy.Choice // or nil, if the plan was given
	schedule      *realize.Schedule
	loops         *loop.Program
}

type stage struct {
	name string
	run  func(*build) error
	show func(*build) (string, error)
}

var stages = []stage{
	{"graph", nil, func(b *build) (string, error) { return b.graph.String(), nil }},
	{"normal", (*build).simplify, func(b *build) (string, error) { return b.normal.String(), nil }},
	{"plan", (*build).choose, (*build).showPlan},
	{"schedule", nil, func(b *build) (string, error) { return b.schedule.String(), nil }},
	{"loops", (*build).emit, func(b *build) (string, error) { return b.loops.String(), nil }},
	{"asm", nil, func(b *build) (string, error) { return lower.Listing(b.loops, b.Target) }},
}

// Stages returns the names that [Print] takes, in order.
func Stages() []string {
	var names []string
	for _, s := range stages {
		names = append(names, s.name)
	}
	return names
}

// Print returns the text of the named stage.
func Print(g *ir.Graph, options Options, name string) (string, error) {
	last := slices.Index(Stages(), name)
	if last < 0 {
		return "", fmt.Errorf("there is no stage %q", name)
	}
	b := &build{Options: options, graph: g}
	if err := b.run(stages[:last+1]); err != nil {
		return "", err
	}
	return stages[last].show(b)
}

func (b *build) run(stages []stage) error {
	for _, s := range stages {
		if s.run == nil {
			continue
		}
		if err := s.run(b); err != nil {
			return err
		}
	}
	return nil
}

func (b *build) simplify() error {
	if b.space == nil {
		b.normal = normal.Form(stateAsPorts(b.graph))
	}
	return nil
}

func (b *build) derive() (err error) {
	if b.space == nil {
		b.space, err = realize.NewSpace(b.normal, b.Theory, b.Target, b.budget())
	}
	return err
}

func (b *build) choose() (err error) {
	if err := b.derive(); err != nil {
		return err
	}
	if b.Plan == nil {
		choice, err := b.Policy.Choose(b.space)
		if err != nil {
			return err
		}
		b.choice, b.Plan = &choice, &choice.Plan
	}
	b.schedule, err = b.space.Apply(*b.Plan)
	return err
}

func (b *build) showPlan() (string, error) {
	text := b.Plan.String()
	if b.choice != nil {
		text += b.choice.Account()
	}
	return text + b.schedule.Account(), nil
}

// budget takes from the policies what the options leave open. Where they give
// ops different contracts, its Drift is the loosest.
func (b *build) budget() realize.Budget {
	report := &classify.Report{}
	if slices.ContainsFunc(b.Theory.Policies, func(p *properties.Policy) bool { return p.For != nil }) {
		report = classify.Graphs(b.Theory, b.graph)
	}
	settings := b.Theory.Settings(report.Classes()...)
	budget := realize.Budget{Drift: cmp.Or(b.Drift, settings.Drift), Memory: cmp.Or(b.Memory, settings.Memory), Prefer: settings.Prefer}
	if b.Drift == (properties.Contract{}) && settings.Drift != b.Drift {
		budget.DriftAt = map[diag.Span]properties.Contract{}
		for _, s := range b.normal.Stages {
			own := b.Theory.Settings(report.ClassesOf(s)...).Drift
			budget.Drift, budget.DriftAt[s.Span()] = budget.Drift.Looser(own), own
			for _, st := range s.Statements {
				budget.DriftAt[st.Source.Span] = own
			}
		}
	}
	return budget
}

func (b *build) emit() error {
	b.loops = b.schedule.Loops()
	return nil
}
