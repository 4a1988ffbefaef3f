// Package costpolicy chooses among legal plans.
//
// A [Policy] picks a plan of a [realize.Space] and measures nothing: [Analytic]
// by a model of the machine, and [Learned] by networks that improve on that model's
// plan. [Tune] searches by measuring, through a [Measurer]. An [Env] lets an agent
// of your own make a plan move by move, and package train learns new weights.
//
// All of them take steps only through package realize, so they can prefer a plan
// but never make one legal.
package costpolicy

import (
	_ "embed" // for the weights
	"fmt"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// A Policy chooses plans. In one build, it gives the same plan whenever the program, the budgets and
// the target are the same. It is safe for concurrent use. Nil and the zero value stand for [Learned].
type Policy struct {
	isAnalytic bool
	model      *learned.Model
}

//go:embed weights/learned.policy
var builtInWeights []byte

var builtIn = sync.OnceValue(func() *learned.Model {
	model, err := learned.Decode(builtInWeights)
	if err != nil {
		panic(err)
	}
	return model
})

// Analytic returns the policy that counts operations and traffic, and has learned nothing.
func Analytic() *Policy { return &Policy{isAnalytic: true} }

// Learned returns the policy whose weights are built in.
func Learned() *Policy { return &Policy{} }

// ParsePolicy returns the policy of a file of weights that training wrote.
func ParsePolicy(data []byte) (*Policy, error) {
	model, err := learned.Decode(data)
	if err != nil {
		return nil, err
	}
	return &Policy{model: model}, nil
}

// weights returns the networks, or nil for the analytic policy.
func (p *Policy) weights() *learned.Model {
	if p != nil && *p != (Policy{}) {
		return p.model
	}
	return builtIn()
}

// A Choice is a plan, and how it was come by.
type Choice struct {
	Plan realize.Plan
	// Schedule is what the space makes of the plan, or nil if that has not been asked.
	Schedule *realize.Schedule
	// Learned is false if the plan is the analytic model's, whichever policy was asked.
	Learned bool
	// Seconds is the predicted time of a call, or 0 if an irregular stage leaves it unknown.
	Seconds float64

	remark string
}

// Account returns a comment for the plan's file, which says who chose it.
func (c Choice) Account() string {
	text := "// chosen by the analytic model"
	if c.Learned {
		text = "// chosen by the learned policy"
	}
	if c.Seconds > 0 {
		text += ", and predicted to take " + formatSeconds(c.Seconds)
	}
	if c.remark != "" {
		text += ": " + c.remark
	}
	return text + "\n"
}

func formatSeconds(seconds float64) string { return humanize.SIWithDigits(seconds, 1, "s") }

// Choose is [Policy.Choose] by the default policy, for the plan alone.
func Choose(space *realize.Space) (realize.Plan, error) {
	choice, err := Learned().Choose(space)
	return choice.Plan, err
}

// agentFor returns the policy's networks at work on a space. If it has none for that, it may say why.
func (p *Policy) agentFor(space *realize.Space) (_ *learned.Agent, remark string) {
	model := p.weights()
	if model == nil {
		return nil, ""
	} else if slices.ContainsFunc(space.Budget.Prefer, func(p properties.Preference) bool { return p != properties.PreferLatency }) {
		return nil, "the learned policy weighs only time, and the laws prefer something else"
	}
	return model.Agent(), ""
}

// ChooseLaws returns the beginning of the policy's schedule: the steps that apply laws.
func (p *Policy) ChooseLaws(space *realize.Space) (*realize.Schedule, error) {
	planner := analytic.New(space)
	if agent, _ := p.agentFor(space); agent != nil {
		return planner.Laws(agent.Advice(planner))
	}
	return planner.Laws(nil)
}

// Choose returns the plan that the policy expects to be fastest within the budgets.
func (p *Policy) Choose(space *realize.Space) (Choice, error) {
	planner := analytic.New(space)
	agent, remark := p.agentFor(space)
	if agent == nil {
		return analyticChoice(planner, remark)
	}
	advice := agent.Advice(planner)
	start, err := episode.StartAdvised(planner, advice)
	if err != nil { // the model's own rewrites may still fit the budget
		return analyticChoice(planner, "")
	}
	known, rest := true, 0.0
	if !start.IsWhollyArranged() { // what the networks do not see is left to the model
		whole := planner.Seconds(start.Outline.Schedule)
		known, rest = whole > 0, max(whole-start.Seconds(), 0)
	}
	best := agent.Refine(start)
	choice := Choice{Plan: best.Plan(), Learned: best != start || advice.Saved > 0}
	seconds, before := agent.Plan(best).Seconds(), agent.Plan(start).Seconds()+advice.Saved
	if known {
		choice.Seconds = seconds + rest
	}
	if !choice.Learned {
		choice.remark = "the learned policy proposed nothing clearly faster"
		return choice, nil
	}
	// Each move kept within the budgets. The check comes last all the same, so that no network has to be trusted.
	if choice.Schedule, err = space.Apply(choice.Plan); err != nil {
		return analyticChoice(planner, "the learned policy's plan was refused")
	}
	if choice.Seconds > 0 {
		choice.remark = fmt.Sprintf("%.2f times as fast as the analytic plan", 1+(before-seconds)/choice.Seconds)
	}
	return choice, nil
}

func analyticChoice(planner *analytic.Planner, remark string) (Choice, error) {
	s, err := planner.Schedule()
	if err != nil {
		return Choice{}, err
	}
	return Choice{Plan: s.Plan(), Seconds: planner.Seconds(s), remark: remark}, nil
}
