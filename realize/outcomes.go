package realize

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
)

// An outcome is what a schedule made of an offer.
type outcome struct {
	dataflow.Offer
	taken   bool
	refusal error
}

// Outcomes says for each op which steps that apply laws to it were taken, and why the others were not.
type Outcomes map[diag.Span][]outcome

// ErrNotTaken is the kind of reason for a step that is legal.
var ErrNotTaken = errors.New("not taken")

// bandShare is the share of skipped blocks beyond which a mask is taken for a band. A triangle skips half.
const bandShare = 0.75

// Outcomes returns those of the steps so far, with the kernels that skip masked blocks.
func (s *Schedule) Outcomes() Outcomes {
	all, steps := Outcomes{}, map[string]bool{}
	add := func(o outcome) {
		for _, stage := range o.Stages {
			all[stage.Span()] = append(all[stage.Span()], o)
		}
	}
	for _, step := range s.rewrites {
		steps[step.String()] = true
	}
	for offer, refusal := range s.space.Program.AllOffers {
		add(outcome{offer, refusal == nil && steps[offer.Step.String()], refusal})
	}
	for _, k := range s.Kernels.InOrder() {
		if k.Skips {
			offer := dataflow.Offer{Step: directive.On("skip", cmp.Or(k.Streamed(), k.Root()).Name), Class: properties.RestrictedSupport}
			for _, n := range k.Nodes() {
				offer.Stages = append(offer.Stages, n.Stage)
			}
			add(outcome{Offer: offer, taken: true})
			if offer.Class = properties.LinearWork; k.SkippedShare() > bandShare {
				add(outcome{Offer: offer, taken: true})
			}
		}
	}
	return all
}

// Find returns a wanted step that was taken at one of some ops, or says why none was.
func (all Outcomes) Find(wanted func(dataflow.Offer) bool, ops ...diag.Span) (directive.Step, error) {
	var open, refused *outcome
	for _, op := range ops {
		for i, o := range all[op] {
			switch {
			case !wanted(o.Offer):
			case o.taken:
				return o.Step, nil
			case o.refusal == nil:
				open = &all[op][i]
			default:
				refused = &all[op][i]
			}
		}
	}
	switch {
	case open != nil:
		return directive.Step{}, all.passedOver(open)
	case refused != nil:
		return directive.Step{}, fmt.Errorf("%q is refused: %w", refused.Step, refused.refusal)
	}
	return directive.Step{}, errors.New("no step of the plan does that, and the laws give no such form")
}

func (all Outcomes) passedOver(open *outcome) error {
	for _, s := range open.Stages {
		for _, o := range all[s.Span()] {
			if o.taken && slices.Contains(o.Stages, s) && o.Step.Verb != "skip" {
				return directive.Refuse(ErrNotTaken, "the plan has %q in place of %q", o.Step, open.Step)
			}
		}
	}
	return directive.Refuse(ErrNotTaken, "the plan does without %q", open.Step)
}
