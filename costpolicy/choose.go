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
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
	"github.com/lawloom/lawloom/realize"
)

// A Policy chooses plans. In one build, it gives the same plan whenever the program, the budgets and
// the target are the same. It is safe for concurrent use. Nil and the zero value stand for [Learned].
type Policy struct {
	isAnalytic bool
	model      *learned.Model
}

// What is learned on one vendor's CPU says little of the other's, so each has weights of its own.
var (
	//go:embed weights/amd.policy
	amdWeights []byte
	//go:embed weights/intel.policy
	intelWeights []byte

	amdModel, intelModel = builtIn(amdWeights), builtIn(intelWeights)
)

func builtIn(weights []byte) func() *learned.Model {
	return sync.OnceValue(func() *learned.Model {
		model, err := learned.Decode(weights)
		if err != nil {
			panic(err)
		}
		return model
	})
}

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

// weights returns the networks for a CPU model, or nil for the analytic policy.
func (p *Policy) weights(cpu string) *learned.Model {
	switch {
	case p != nil && *p != (Policy{}):
		return p.model
	case strings.HasPrefix(cpu, "Intel-"):
		return intelModel()
	}
	return amdModel()
}

// A Choice is a plan, and how it was come by.
type Choice struct {
	Plan realize.Plan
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

// ChooseLaws returns the beginning of the analytic policy's schedule: the steps that apply laws.
func ChooseLaws(space *realize.Space) (*realize.Schedule, error) { return analytic.New(space).Laws() }

// Choose returns the plan that the policy expects to be fastest within the budgets.
func (p *Policy) Choose(space *realize.Space) (Choice, error) {
	const far = "the program or the machine is far from the learned policy's training data"
	planner, model := analytic.New(space), p.weights(space.Target.Model)
	if model == nil {
		return analyticChoice(planner, "")
	} else if !model.Suits(space) {
		return analyticChoice(planner, far)
	}
	start, err := episode.Start(planner, false)
	if err != nil {
		return Choice{}, err
	}
	best, seconds, startSeconds := model.Choose(start)
	switch {
	case seconds == 0:
		return Choice{start.Plan(), false, planner.Seconds(start.Outline.Schedule), far}, nil
	case best == start:
		return Choice{start.Plan(), false, seconds, "the learned policy proposed nothing clearly faster"}, nil
	}
	// Each move kept within the budgets. The check comes last all the same, so that no network has to be trusted.
	plan := best.Plan()
	if _, err := space.Apply(plan); err != nil {
		return Choice{start.Plan(), false, startSeconds, "the learned policy's plan was refused"}, nil //nolint:nilerr // the analytic plan stands in
	}
	return Choice{plan, true, seconds, fmt.Sprintf("%.2f times as fast as the analytic plan", startSeconds/seconds)}, nil
}

func analyticChoice(planner *analytic.Planner, remark string) (Choice, error) {
	s, err := planner.Schedule()
	if err != nil {
		return Choice{}, err
	}
	return Choice{s.Plan(), false, planner.Seconds(s), remark}, nil
}
