package episode

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/dataflow"
)

// A program is what all the states of an episode share.
type program struct {
	planner   *analytic.Planner
	asWritten bool
	outlines  map[string]*Outline // by their answers and advice
	families  map[string]*Family  // by their kinds
}

// An Outline is the decisions about the graph. Equal ones are the same pointer.
type Outline struct {
	*analytic.Outline
	// Classes has its kernels, with the equal ones together.
	Classes [][]analytic.Kernel

	answers map[analytic.Question]int
	advice  *analytic.Advice
	start   []*Variant // of each class
	firsts  []int      // for each decision, the first that is like it; nil until that is needed
}

// Start returns the first state of an episode.
func Start(planner *analytic.Planner, asWritten bool) (*State, error) {
	return newProgram(planner, asWritten).start(nil)
}

// StartAdvised returns that of an episode in which the analytic model takes advice.
func StartAdvised(planner *analytic.Planner, advice *analytic.Advice) (*State, error) {
	return newProgram(planner, false).start(advice)
}

// Advised returns the start of the same episode, if the analytic model takes advice.
func (s *State) Advised(advice *analytic.Advice) (*State, error) { return s.start(advice) }

func newProgram(planner *analytic.Planner, asWritten bool) *program {
	return &program{planner, asWritten, map[string]*Outline{}, map[string]*Family{}}
}

func (p *program) start(advice *analytic.Advice) (*State, error) {
	o, err := p.outline(nil, advice)
	if err != nil {
		return nil, err
	}
	return p.enter(o, 0), nil
}

func (p *program) outline(answers map[analytic.Question]int, advice *analytic.Advice) (*Outline, error) {
	key := fmt.Sprintf("%v %p", answers, advice) // which sorts them
	if o := p.outlines[key]; o != nil {
		return o, nil
	}
	planned, err := p.planner.Outline(answers, p.asWritten, advice)
	if err != nil {
		return nil, err
	}
	o, classes := &Outline{Outline: planned, answers: answers, advice: advice}, map[*Family]int{}
	for _, k := range planned.Kernels {
		f := p.familyOf(k)
		if _, known := classes[f]; !known {
			classes[f], o.start, o.Classes = len(o.start), append(o.start, f.first), append(o.Classes, nil)
		}
		o.Classes[classes[f]] = append(o.Classes[classes[f]], k)
	}
	p.outlines[key] = o
	return o, nil
}

// TimedAs returns the name under which a kernel is timed: its own, or that of the loop nest of which it is a hull.
func TimedAs(k analytic.Kernel) string { return cmp.Or(k.Outer, k.Arranged).Root().Name }

// ClassOf returns the class of the kernel that holds a stage or a statement, or -1.
func (o *Outline) ClassOf(name string) int {
	return slices.IndexFunc(o.Classes, func(class []analytic.Kernel) bool {
		return slices.ContainsFunc(class, func(k analytic.Kernel) bool {
			return k.Bare.Root().Name == name || slices.ContainsFunc(k.Bare.Nodes(), func(n *dataflow.Node) bool { return n.Name == name })
		})
	})
}

// likeness is equal for the decisions that come up in the same way in each layer of a network.
func likeness(d *analytic.Decision, nth int) string {
	if d.Topic == analytic.Transform {
		return fmt.Sprint(d.Question)
	}
	text := fmt.Appendf(nil, "%d %d %d %g", d.Topic, nth, d.Answer, d.Gain)
	for l := range d.Stage.Loops {
		text = fmt.Appendf(text, " %d", d.Stage.Length(l))
	}
	ir.Walk(func(e *ir.Expr) { text = fmt.Appendf(text, " %d:%d:%d", e.Op, e.Type, e.Loops()) }, d.Stage.Exprs()...)
	return string(text)
}

// firstLike returns the first decision that is like another.
func (o *Outline) firstLike(decision int) int {
	if o.firsts == nil {
		firsts, asked := map[string]int{}, map[analytic.Question]int{}
		for i := range o.Decisions {
			d := &o.Decisions[i]
			about := analytic.Question{Topic: d.Topic, Name: d.Name}
			key := likeness(d, asked[about])
			if _, known := firsts[key]; !known {
				firsts[key] = i
			}
			o.firsts, asked[about] = append(o.firsts, firsts[key]), asked[about]+1
		}
	}
	return o.firsts[decision]
}

// like returns the decisions that are answered together with one.
func (o *Outline) like(decision int) (all []analytic.Decision) {
	for i, d := range o.Decisions {
		if o.firstLike(i) == o.firstLike(decision) {
			all = append(all, d)
		}
	}
	return all
}

// placeAfter returns the next decision that is like no earlier one, or else their number.
func (o *Outline) placeAfter(decision int) int {
	for decision++; decision < len(o.Decisions) && o.firstLike(decision) != decision; {
		decision++
	}
	return decision
}

// Places returns the decisions that a walk visits.
func (o *Outline) Places() (decisions []int) {
	for i := 0; i < len(o.Decisions); i = o.placeAfter(i) {
		decisions = append(decisions, i)
	}
	return decisions
}
