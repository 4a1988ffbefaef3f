package analytic

import (
	"cmp"
	"slices"
	"sync"

	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/kernel"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// The plan of a loop nest is searched from the outside in. Each loop is distributed
// as far as it can be. Where a statement is then alone in loops that may be tiled at
// will, its hull is arranged like any kernel, and that is its plan. Any other loop
// either stays as it is around the plans of its children, or first takes one of the
// transformations, whichever the model finds the fastest.

// A nestPlan is a loop nest whose outer loops are settled, with the hulls that are still to be embedded in it.
type nestPlan struct {
	outer     *kernel.Kernel
	parts     []choice
	decisions []Decision
	cycles    float64 // of the statements that have been planned
	saved     float64 // the seconds that advice has
}

// then returns the plan with that of some further statements, which started from its outer loops.
func (a nestPlan) then(b nestPlan) nestPlan {
	return nestPlan{b.outer, slices.Concat(a.parts, b.parts), slices.Concat(a.decisions, b.decisions), a.cycles + b.cycles, a.saved + b.saved}
}

// Embed returns a loop nest with the steps of some of its hulls, or nil if one is refused.
func Embed(outer *kernel.Kernel, hulls ...*kernel.Kernel) *kernel.Kernel {
	k := outer.Clone()
	for _, hull := range hulls {
		for _, step := range hull.Embedding() {
			if realize.Take(k, step) != nil {
				return nil
			}
		}
	}
	return k
}

// A nestPlanner searches one loop nest.
type nestPlanner struct {
	*planner
	*effort
}

func (p *planner) arrangeNest(k *kernel.Kernel) choice {
	n := nestPlanner{p, effortFor(k.Statements)}
	plan := n.children(k, namesOf(k.Statements.Inside(nil, -1)), context{runs: 1, all: 1})
	k = plan.outer
	plan.parts = slices.DeleteFunc(plan.parts, func(part choice) bool {
		next := Embed(k, part.Kernel) // refused only if it would have too many loops
		k = cmp.Or(next, k)
		return next == nil
	})
	return choice{Kernel: k, cost: plan.cycles, nest: &plan}
}

// A loopAt is the loop at a depth around a statement. Steps change the statements, so it refers to one by name.
type loopAt struct {
	*kernel.Kernel
	name  string
	depth int
}

func (at loopAt) statement() *polyhedral.Statement { return at.StatementOf(at.name) }

func (at loopAt) members() []*polyhedral.Statement {
	return at.Statements.Inside(at.statement(), at.depth)
}

func (at loopAt) deeper(by int) loopAt { return loopAt{at.Kernel, at.name, at.depth + by} }

func (at loopAt) isParallel() bool {
	return at.Statements.Carried(at.statement(), at.depth, at.depth) == nil
}

// take takes a step on the statement, and reports whether it was legal.
func (at loopAt) take(verb string, loops ...directive.Cut) bool {
	return realize.Take(at.Kernel, directive.On(verb, at.name, loops...)) == nil
}

func namesOf(statements []*polyhedral.Statement) []string {
	names := make([]string, len(statements))
	for i, s := range statements {
		names[i] = s.Name
	}
	return names
}

// firstOfEach returns one of the statements of each child of a loop, be that a loop or a statement.
func firstOfEach(members []*polyhedral.Statement, depth int) (firsts []*polyhedral.Statement) {
	for _, child := range polyhedral.Children(members, depth) {
		firsts = append(firsts, child[0])
	}
	return firsts
}

// children plans some statements, from the loops that are open in a context.
func (n nestPlanner) children(k *kernel.Kernel, names []string, in context) nestPlan {
	named := map[string]bool{}
	for _, name := range names {
		named[name] = true
	}
	others := func(s *polyhedral.Statement) bool { return !named[s.Name] && !named[s.PieceOf] }
	plan := nestPlan{outer: k}
	for _, s := range firstOfEach(slices.DeleteFunc(k.Statements.Inside(nil, -1), others), in.depth) {
		plan = plan.then(n.loop(loopAt{plan.outer, s.Name, in.depth}, in))
	}
	return plan
}

// loop plans what is in a loop, or a statement that is in no further one.
func (n nestPlanner) loop(at loopAt, in context) nestPlan {
	s := at.statement()
	if at.RepairFlag(s) != nil && len(at.members()) == 1 {
		return nestPlan{outer: at.Kernel}
	}
	if at.depth == s.Depth() {
		return n.hull(at, at.HullOf(s, at.depth, false), in)
	}
	members := at.members()
	if len(members) == 1 {
		n.allowStatement()
	}
	if !n.affords(at, false) {
		return n.children(at.Kernel, namesOf(members), n.enter(at, in))
	}
	if len(members) == 1 && at.depth >= in.tiles {
		if hull := at.HullOf(s, at.depth, !in.shared && n.Threads > 1); hull != nil {
			plan := n.hull(at, hull, in)
			// A running fold walks across rows that could be taken whole.
			if running := s.Running(at.depth); 0 <= running && running < s.Depth()-1 {
				if other := n.transformed(at, in); other.cycles < plan.cycles {
					return other
				}
			}
			return plan
		}
	}
	return n.transformed(at, in)
}

// transformed returns the fastest plan of a loop: as it stands, or after a transformation. A caller's answers come first.
func (n nestPlanner) transformed(at loopAt, in context) nestPlan {
	var decisions []Decision
	var best *nestPlan
	names, taken, saved := namesOf(at.members()), -1, 0.0
	asItStands := sync.OnceValue(func() nestPlan { return n.asItStands(at, in) })
	for t := range n.transformations(at, in) {
		d := Decision{Question: Question{Transform, at.name, t.name}, Stage: at.Nodes()[0].Stage}
		answer, given := n.answers[d.Question]
		forced := answer != 0 || t.always && !given && !n.asWritten
		if !forced && (n.alternatives <= 0 || n.left() <= 0 || !n.asWritten && asItStands().cycles < in.runs*t.leastCycles) {
			continue
		}
		trial := loopAt{at.Clone(), at.name, at.depth}
		next, legal := t.apply(trial, in)
		if !legal {
			continue
		}
		decisions = append(decisions, d)
		if !forced && (given || n.asWritten) {
			continue
		} else if !forced {
			n.alternatives--
		}
		plan := n.children(trial.Kernel, names, next)
		if forced {
			best, taken = &plan, len(decisions)-1
			break
		}
		wins, seconds := n.beats(plan, *cmp.Or(best, new(asItStands())))
		if saved = max(saved, seconds); wins {
			best, taken, saved = &plan, len(decisions)-1, seconds
		}
	}
	if best == nil {
		return nestPlan{decisions: decisions, saved: saved}.then(asItStands())
	}
	decisions[taken].Answer = 1
	decisions = slices.DeleteFunc(decisions, func(d Decision) bool { // the others come up again, if they are still legal
		_, given := n.answers[d.Question]
		return d.Answer == 0 && !given
	})
	return nestPlan{decisions: decisions, saved: saved}.then(*best)
}

// beats is [planner.pays] for one plan of a loop over another.
func (n nestPlanner) beats(plan, other nestPlan) (_ bool, saved float64) {
	return n.pays(other.cycles/plan.cycles, 1/(1-worthwhile), []choice{{cost: plan.cycles, nest: &plan}}, []choice{{cost: other.cycles, nest: &other}})
}

// asItStands plans the children of a loop, which waits for each iteration if the next one needs it.
func (n nestPlanner) asItStands(at loopAt, in context) nestPlan {
	inner := n.enter(at, in)
	plan := n.children(at.Kernel, namesOf(at.members()), inner)
	if s := at.statement(); s.Marks[at.depth].Parallel {
		plan.cycles += in.runs * parallelLaunch
	} else if waiting := inner.runs * recurrence(at.members()); waiting > exposed*plan.cycles && !at.isParallel() {
		plan.cycles = overlap(plan.cycles, waiting)
	}
	return plan
}

// hull plans the loops of a statement that a kernel stands for.
func (n nestPlanner) hull(at loopAt, bare *kernel.Kernel, in context) nestPlan {
	site := n.siteOf(bare, in)
	n.sites[bare.Hull] = site
	if product(bare.Root().Extents, allLoops(bare.Root())) == 1 {
		return nestPlan{outer: at.Kernel, cycles: site.runs * n.cycles(bare)}
	}
	arranged := n.arrange(bare)
	arranged.bare = bare
	return nestPlan{outer: at.Kernel, parts: []choice{arranged}, cycles: site.runs * arranged.cost}
}
