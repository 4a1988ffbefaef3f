package driver

import (
	"cmp"
	"errors"
	"slices"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
)

// Classify returns the verdicts on some graphs, and says of each region that has a derived form whether a plan takes it.
// It generates no code, so it works on any machine.
func Classify(options Options, graphs ...*ir.Graph) *classify.Report {
	report := classify.Graphs(options.Theory, graphs...)
	Forecast(report, options, graphs...)
	return report
}

// Forecast plans the graphs that hold the report's regions, and notes what the plans take.
// What a graph skips or elides stands for data that come at run time.
func Forecast(report *classify.Report, options Options, graphs ...*ir.Graph) {
	at := map[diag.Span][]*classify.Region{}
	for _, r := range report.Regions {
		if len(r.Realizations()) > 0 {
			last := r.Folds()[len(r.Folds())-1]
			at[last] = append(at[last], r)
		}
	}
	for _, g := range graphs {
		var regions []*classify.Region
		for _, op := range opsOf(g) {
			regions = append(regions, at[op]...)
			delete(at, op)
		}
		if len(regions) == 0 {
			continue
		}
		schedule, err := (&build{Options: options, graph: g}).forecast()
		if err == nil {
			note(regions, schedule, options.Plan != nil)
			continue
		}
		for _, r := range regions {
			r.Plan = &classify.Choice{Reason: "there is no plan: " + err.Error()}
		}
	}
}

// mostPlanned is the most stages of a graph that a forecast plans in full, which takes about a second.
// Of a larger one it only chooses the steps that apply laws, unless it has a plan or a memory budget to meet.
const mostPlanned = 128

func (b *build) forecast() (*realize.Schedule, error) {
	b.normal = normal.Form(stateAsPorts(classify.KeepAlive(b.graph)))
	b.space = realize.NewSpaceOfAny(b.normal, b.Theory, b.Target, b.budget())
	if len(b.normal.Stages) > mostPlanned && b.Plan == nil && b.space.Budget.Memory == 0 {
		return b.Policy.ChooseLaws(b.space)
	}
	if err := b.choose(); err != nil {
		return nil, err
	}
	return b.space.Apply(*b.Plan)
}

// NotePlan says of the regions of a report that a schedule computes whether it takes their derived forms.
func NotePlan(report *classify.Report, schedule *realize.Schedule, options Options) {
	computed := map[diag.Span]bool{}
	for _, s := range schedule.Graph.Source.Stages {
		computed[s.Span()] = true
	}
	note(slices.DeleteFunc(slices.Clone(report.Regions), func(r *classify.Region) bool {
		return len(r.Realizations()) == 0 || !computed[r.Folds()[len(r.Folds())-1]]
	}), schedule, options.Plan != nil)
}

func note(regions []*classify.Region, schedule *realize.Schedule, given bool) {
	outcomes := schedule.Outcomes()
	for _, r := range regions {
		r.Plan = &classify.Choice{}
		for i, realization := range r.Realizations() {
			step, reason := outcomes.Find(func(o dataflow.Offer) bool {
				return o.Class == realization && (realization != properties.OnePass || replacesAll(o, r.Folds()))
			}, r.Folds()...)
			switch {
			case reason == nil:
				r.Plan.Taken, r.Plan.Steps = cmp.Or(r.Plan.Taken, i == 0), append(r.Plan.Steps, step.String())
			case i > 0:
			case errors.Is(reason, realize.ErrNotTaken) && !given:
				r.Plan.Reason = "it is not expected to be faster, so " + reason.Error()
			default:
				r.Plan.Reason, r.Plan.Refused = reason.Error(), errors.Unwrap(reason) != nil && !errors.Is(reason, realize.ErrNotTaken)
			}
		}
	}
}

func replacesAll(o dataflow.Offer, folds []diag.Span) bool {
	return !slices.ContainsFunc(folds, func(op diag.Span) bool {
		return !slices.ContainsFunc(o.Stages, func(s *ir.Stage) bool { return s.Span() == op })
	})
}
