package driver

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// budget takes from the policies what the options leave open. Where they give
// ops different contracts, its Drift is the loosest.
func (b *build) budget() realize.Budget {
	if b.budgeted != nil {
		return *b.budgeted
	}
	report := &classify.Report{}
	if slices.ContainsFunc(b.Theory.Policies, func(p *properties.Policy) bool { return p.For != nil }) {
		report = classify.Graphs(b.Theory, b.graph)
	}
	settings := b.Theory.Settings(report.Classes()...)
	budget := realize.Budget{Drift: cmp.Or(b.Drift, settings.Drift), Memory: cmp.Or(b.Memory, settings.Memory), Prefer: settings.Prefer}
	budget.Require = slices.DeleteFunc(requirements(b.Theory, report), func(r realize.Requirement) bool {
		return b.rewritten && r.Realization != properties.NothingStored
	})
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
