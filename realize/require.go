package realize

// What policies require. A planner asks the space which steps and which fusions that
// takes, and [Space.Apply] refuses every plan that does without.

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A Requirement is a realization that every plan must give to some ops.
type Requirement struct {
	Realization properties.Realization
	Policy      *properties.Policy
	Ops         []diag.Span
}

// Lost returns the error for a requirement that is not met at one of its ops.
func (r Requirement) Lost(at diag.Span, reason error) error {
	return diag.Errorf(at, "policy %s requires %s of this %s, but %w", r.Policy.Name, r.Realization, r.Policy.For.Name, reason).
		WithHint("the policy is at %s", r.Policy.Span)
}

// A duty is a requirement in terms of the stages of a program.
type duty struct {
	Requirement
	stages []*ir.Stage
	chains []*algebra.Chain // among them
	heavy  []*ir.Stage      // those that have more points than the stages have data
}

// duties are those of a whole program.
type duties struct {
	all    []*duty
	of     map[*ir.Stage][]*duty
	barred map[*ir.Tensor]*duty // from memory
}

func dutiesOf(p *dataflow.Program, requirements []Requirement) *duties {
	all := &duties{of: map[*ir.Stage][]*duty{}, barred: map[*ir.Tensor]*duty{}}
	if len(requirements) == 0 {
		return all
	}
	at, consumers, g := map[diag.Span][]*ir.Stage{}, p.Source.Consumers(), p.Start()
	for _, s := range p.Source.Stages {
		at[s.Span()] = append(at[s.Span()], s)
	}
	for _, r := range requirements {
		d := &duty{Requirement: r}
		for i, op := range r.Ops {
			if !slices.Contains(r.Ops[:i], op) {
				d.stages = append(d.stages, at[op]...)
			}
		}
		isScan := r.Realization == properties.Scannable || r.Realization == properties.LinearWork
		if len(d.stages) == 0 || isScan && len(d.stages) == 1 && p.Analysis().IsRecurrence(d.stages[0]) {
			continue // nothing needs what the ops compute, or they are so as written
		}
		all.all = append(all.all, d)
		var data []*ir.Tensor
		inner := map[*ir.Tensor]bool{}
		for _, s := range d.stages {
			all.of[s], data = append(all.of[s], d), append(data, s.Inputs()...)
			for _, out := range s.Outputs {
				t := out.Tensor
				if data, inner[t] = append(data, t), !g.IsResult(t) && d.holds(consumers[t]); inner[t] && r.Realization == properties.NothingStored {
					all.barred[t] = d
				}
			}
		}
		if r.Realization == properties.LinearWork {
			d.heavy = heavyAmong(d.stages, slices.DeleteFunc(data, func(t *ir.Tensor) bool { return inner[t] }))
		}
	}
	for _, c := range p.Chains() {
		for _, d := range all.of[c.Folds[0]] {
			if d.holds(c.Folds) {
				d.chains = append(d.chains, c)
			}
		}
	}
	return all
}

func (d *duty) holds(stages []*ir.Stage) bool { return covers(d.stages, stages) }

func covers(all, some []*ir.Stage) bool {
	return !slices.ContainsFunc(some, func(s *ir.Stage) bool { return !slices.Contains(all, s) })
}

// widestWindow is how many times the largest tensor a stage's points may be and still count as linear.
// It covers a small stencil, and the padding of one.
const widestWindow = 32

// heavyAmong returns the stages whose points outgrow every one of some tensors.
func heavyAmong(stages []*ir.Stage, data []*ir.Tensor) []*ir.Stage {
	outgrows := func(loops []ir.Loop) bool {
		symbols, points := volume(&ir.Stage{Loops: loops})
		return !slices.ContainsFunc(data, func(t *ir.Tensor) bool {
			own, elements := volume(&ir.Stage{Loops: ir.Box(t.Shape...)})
			return symbols < own || symbols == own && (symbols > 0 || points <= widestWindow*elements)
		})
	}
	return slices.DeleteFunc(slices.Clone(stages), func(s *ir.Stage) bool {
		return !outgrows(s.Loops) && !slices.ContainsFunc(s.Statements, func(st ir.Statement) bool { return outgrows(st.Loops) })
	})
}

// volume returns how many of a stage's loops have a size that is known only at run time, and the points of the others.
func volume(s *ir.Stage) (symbols int, points float64) {
	points = 1
	for id := range s.Loops {
		if lo, hi, known := s.Bounds(id); known {
			points *= float64(hi - lo + 1)
		} else if !s.Loops[id].Hi.IsFixed() {
			symbols++
		}
	}
	return symbols, points
}

// Requires reports whether an offer serves a requirement, so that a planner is to take it even if it is slower.
func (sp *Space) Requires(o dataflow.Offer) bool {
	return slices.ContainsFunc(o.Stages, func(s *ir.Stage) bool {
		return slices.ContainsFunc(sp.duties.of[s], func(d *duty) bool {
			switch d.Realization {
			case properties.OnePass:
				meets := func(c *algebra.Chain) bool { return slices.Contains(c.Folds, s) }
				exceeds := func(c *algebra.Chain) bool { return meets(c) && !covers(o.Stages, c.Folds) }
				return o.Class == properties.OnePass && slices.ContainsFunc(d.chains, meets) && !slices.ContainsFunc(d.chains, exceeds)
			case properties.LinearWork:
				return savesWork(o) && slices.Contains(d.heavy, s)
			case properties.RestrictedSupport: // a summary's blocks can be skipped
				return o.Class == d.Realization || o.Class == properties.OnePass
			default:
				return o.Class == d.Realization
			}
		})
	})
}

// Hinders reports whether an offer would defeat a requirement: its result must share a kernel with a summary, and no other rewrite can.
func (sp *Space) Hinders(o dataflow.Offer) bool {
	return o.Step.Verb == "replace" && slices.ContainsFunc(o.Stages[0].Outputs, func(out ir.Output) bool {
		d := sp.duties.barred[out.Tensor]
		return d != nil && len(d.chains) > 0
	})
}

func savesWork(o dataflow.Offer) bool {
	return o.Class == properties.LinearWork || o.Class != "" && o.Step.Verb == "replace"
}

// Bars reports whether a requirement keeps an output of a node out of memory, so that it must share a kernel with its readers.
func (sp *Space) Bars(n *dataflow.Node) bool {
	return slices.ContainsFunc(n.Stage.Outputs, func(out ir.Output) bool { return sp.duties.barred[out.Tensor] != nil })
}

// checkRequirements returns the error for the first requirement that a complete schedule does not meet.
func (s *Schedule) checkRequirements() error {
	duties := s.space.duties
	if len(duties.all) == 0 {
		return nil
	}
	outcomes := s.Outcomes()
	for _, d := range duties.all {
		if at, reason := d.unmet(outcomes); reason != nil {
			return d.Lost(at.Span(), reason)
		}
	}
	for _, k := range s.Kernels.InOrder() {
		for _, o := range k.Operands {
			if d := duties.barred[o.Tensor]; d != nil && o.Scope == kernel.Output && o.Intermediate {
				return d.Lost(s.Graph.Producer(o.Tensor).Stage.Span(), fmt.Errorf("the plan stores %s, which the kernel %s hands to another", o.Tensor.Name, k.Label()))
			}
		}
	}
	return nil
}

// unmet returns where and why the steps that were taken do not meet a duty.
func (d *duty) unmet(outcomes Outcomes) (*ir.Stage, error) {
	switch d.Realization {
	case properties.OnePass:
		for _, c := range slices.Backward(d.chains) {
			if c.Summary == nil {
				return c.Obstacle.Fold, fmt.Errorf("%s %s", c.Obstacle.Subterm, c.Obstacle.Reason)
			}
			last := c.Folds[len(c.Folds)-1]
			serves := func(o dataflow.Offer) bool { return o.Class == d.Realization && covers(o.Stages, c.Folds) }
			if _, reason := outcomes.Find(serves, last.Span()); reason != nil {
				return last, reason
			}
		}
	case properties.LinearWork:
		for _, s := range slices.Backward(d.heavy) {
			if _, reason := outcomes.Find(savesWork, s.Span()); reason != nil {
				return s, fmt.Errorf("its work grows faster than its data: %w", reason)
			}
		}
	case properties.NothingStored:
	default:
		_, reason := outcomes.Find(func(o dataflow.Offer) bool { return o.Class == d.Realization }, d.Ops...)
		return d.stages[len(d.stages)-1], reason
	}
	return nil, nil
}
