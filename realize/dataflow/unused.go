package dataflow

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/realize/directive"
)

// Unused says of each of the user's laws and summaries that some steps make no use of, why not. It is written as comments of a plan.
func (p *Program) Unused(steps []directive.Step) (text string) {
	for _, u := range p.Algebra.Analyze(p.Source).Uses() {
		if !slices.ContainsFunc(steps, func(step directive.Step) bool { return restsOn(step, u) }) {
			text += fmt.Sprintf("// unused %s, of %s: %s\n", u.Subject, u.Span, p.whyUnused(u))
		}
	}
	return text
}

func restsOn(step directive.Step, u *algebra.Use) bool {
	return slices.ContainsFunc(u.Sites, func(site algebra.Site) bool {
		if site.Form != "" {
			return step.Verb == "replace" && slices.Equal(step.Names, []string{site.Stage.Name(), site.Form})
		}
		return (step.Verb == "online" || step.Verb == "rfactor") && slices.Contains(step.Names, site.Stage.Name())
	})
}

func (p *Program) whyUnused(u *algebra.Use) string {
	if u.Why != "" {
		return u.Why
	}
	why := fmt.Sprintf("not cheaper: it allows a rewrite on line %d, which the plan does without", u.Sites[0].Stage.Span().Line())
	refused := ""
	for offer, refusal := range p.AllOffers {
		if restsOn(offer.Step, u) && refusal == nil {
			return why
		} else if restsOn(offer.Step, u) {
			refused = fmt.Sprintf("refused: on line %d, %v", offer.Stages[0].Span().Line(), refusal)
		}
	}
	if refused != "" {
		return refused
	}
	return why
}
