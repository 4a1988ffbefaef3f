package analytic

import (
	"fmt"
	"slices"
	"sync"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A Topic is a kind of decision about a whole graph.
type Topic int

// The topics, in the order in which they come up.
const (
	Law    Topic = iota // whether to take a rewrite
	Inline              // whether to compute a map where it is read
	Split               // into how many pieces to cut a fold
	Fuse                // whether to take a producer into a consumer's kernel
	Topics              // the number of those that the networks are asked about

	Transform = Topics     // whether to take a transformation of a loop in a loop nest
	Layout    = Topics + 1 // whether to lay a stage's tensors out for its second-best lanes
)

// A Question is one such decision.
type Question struct {
	Topic Topic
	Name  string // of the stage
	With  string // the consumer, the step of a law, or the transformation
}

// A Decision is a question and what became of it.
type Decision struct {
	Question
	Stage  *ir.Stage
	Answer int     // 0 for no; and for yes 1, or a number of pieces
	Gain   float64 // the speed-up that the model expects of yes, or 0 if it did not ask
}

// An inquiry is a caller's part in a planner's work. Its zero value is none.
type inquiry struct {
	asWritten bool // whether to take no step unasked
	answers   map[Question]int
	advice    *Advice // or nil
	decisions *[]Decision
	bare      map[*kernel.Kernel][]Kernel // of each committed kernel
}

// decide acts on an answer, which is the caller's if it gave one, and reports whether that changed anything.
func (q inquiry) decide(d Decision, take func(answer int) bool) bool {
	if answer, given := q.answers[d.Question]; given || q.asWritten {
		d.Answer = answer
	}
	if d.Answer != 0 && !take(d.Answer) {
		d.Answer = 0
	}
	if q.decisions != nil {
		*q.decisions = append(*q.decisions, d)
	}
	return d.Answer != 0
}

// An Outline is a schedule, and the decisions that led to it.
type Outline struct {
	Schedule  *realize.Schedule
	Decisions []Decision
	// Kernels are those that a call runs and that have loops to arrange, consumers first.
	Kernels []Kernel
}

// A Kernel is one of an outline's, before and after it was arranged.
type Kernel struct {
	Bare, Arranged *kernel.Kernel
	Arrangement
	// Kind is equal for kernels that look alike to the model, as those of a network's layers do. It is "" for one that is like no other.
	Kind  string
	Outer *kernel.Kernel // if it is a hull, the loop nest in which to embed it
}

// Outline plans with some answers given. The others are the model's, perhaps after advice, or with
// asWritten they are no, and kernels are then left plain. If the model's own
// plan recomputes, or has to be fitted to the memory budget, no decision is left open.
func (p *Planner) Outline(answers map[Question]int, asWritten bool, advice *Advice) (*Outline, error) {
	o, q := &Outline{}, *p.planner
	q.inquiry = inquiry{asWritten, answers, advice, &o.Decisions, map[*kernel.Kernel][]Kernel{}}
	var own []directive.Step
	if !asWritten {
		own = p.rewritesAfter(advice)
	}
	s, _, err := q.plan(p.Space, q.decideRewrites(p.Space, own))
	if first := s; err == nil && !asWritten && len(answers) == 0 {
		q.decisions, q.advice = nil, nil
		if s = p.orRecomputed(&q, s); p.exceedsMemory(s) {
			s, err = q.fit(p.Space, own, s.Workspace())
		}
		if s != first {
			o.Decisions = nil
		}
		if s != first && advice != nil {
			advice.Saved = 0
		}
	}
	if err != nil {
		return nil, err
	}
	o.Schedule = s
	for _, k := range slices.Backward(s.Kernels.InOrder()) {
		o.Kernels = append(o.Kernels, q.bare[k]...)
	}
	return o, nil
}

func (p *Planner) rewritesAfter(advice *Advice) []directive.Step {
	if advice == nil {
		return p.rewrites()
	}
	if _, known := p.advisedRewrites[advice]; !known {
		q := *p.planner
		q.advice = advice
		p.advisedRewrites[advice] = q.chooseRewrites(p.Space)
	}
	return p.advisedRewrites[advice]
}

// record notes what a caller may change of a kernel that is about to be committed.
func (p *planner) record(s *realize.Schedule, c choice) {
	add := func(bare, k, outer *kernel.Kernel, kind string) {
		a := arrangementOf(bare, k)
		a.Hints = !p.asWritten
		if kind != "" {
			kind = fmt.Sprint(kind, a.Key(), k.MaskedShare())
		}
		p.bare[c.Kernel] = append(p.bare[c.Kernel], Kernel{bare, k, a, kind, outer})
	}
	if c.nest != nil && !c.Nodes()[0].IsConstant() {
		for _, part := range c.nest.parts {
			add(part.bare, part.Kernel, c.nest.outer, "")
		}
		if p.decisions != nil {
			*p.decisions = append(*p.decisions, c.nest.decisions...)
		}
	} else if !IsArrangeable(c.Kernel) {
		return
	} else if c.bare != nil {
		add(c.bare, c.Kernel, nil, c.key)
	} else if k, err := s.Kernels.Group(c.Nodes()...); err == nil {
		add(joinNests(k), c.Kernel, nil, "")
	}
}

// IsArrangeable reports whether a call runs a kernel, and its loops are those of regular stages.
func IsArrangeable(k *kernel.Kernel) bool {
	first := k.Nodes()[0]
	return !first.IsConstant() && first.Stage.IsRegular()
}

// decideRewrites returns the rewrites that the caller asks for, and those of the model's that they leave possible.
func (p *planner) decideRewrites(space *realize.Space, own []directive.Step) (steps []directive.Step) {
	question := func(step directive.Step) Question { return Question{Law, step.Names[0], step.String()} }
	all, trial, taken := space.Program.Offers(), sync.OnceValue(space.Start), map[Question]int{}
	take := func(step directive.Step) {
		if len(p.answers) == 0 || trial().Do(step) == nil {
			steps, taken[question(step)] = append(steps, step), 1
		}
	}
	for _, r := range all {
		if p.answers[question(r.Step)] != 0 {
			take(r.Step)
		}
	}
	for _, step := range own {
		if _, given := p.answers[question(step)]; !given {
			take(step)
		}
	}
	for _, r := range all {
		*p.decisions = append(*p.decisions, Decision{question(r.Step), r.Stages[0], taken[question(r.Step)], p.gains[r.Step.String()]})
	}
	return steps
}
