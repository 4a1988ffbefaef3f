// Package episode is a plan in the making, as a walk of moves.
//
// The walk visits places: first each decision about the graph, and then the
// nests of each kernel, consumers first and within a kernel the slowest first.
// It starts from the analytic plan or from the program as written, and to stop
// at every place is to keep that. A [State] never changes, so any can be kept
// and stepped again. States of one episode share caches, and are not safe for concurrent use.
package episode

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/kernel"
)

const (
	// Patience is how many moves one nest is given.
	Patience = 8
	// slight is the share of the analytic plan's time below which a nest is passed over.
	slight = 0.03
)

// A program is what all the states of an episode share.
type program struct {
	planner   *analytic.Planner
	asWritten bool
	outlines  map[string]*Outline // by their answers; nil for those that are not legal
}

// An Outline is the decisions about the graph. Equal ones are the same pointer.
type Outline struct {
	*analytic.Outline
	answers map[analytic.Question]int
	start   []*Variant
}

// A State is a plan, and a place in the walk.
type State struct {
	*program
	Outline *Outline
	Kernels []*Variant
	// History is the moves made at this place.
	History []Move

	decision int
	kernel   int
	last     int      // the kernel after which the walk ends
	visited  []string // of the kernel's nests; the last is the place
}

// Start returns the first state of an episode.
func Start(planner *analytic.Planner, asWritten bool) (*State, error) {
	p := &program{planner, asWritten, map[string]*Outline{}}
	o, err := p.outline(nil)
	if err != nil {
		return nil, err
	}
	return p.enter(o, 0), nil
}

func (p *program) outline(answers map[analytic.Question]int) (*Outline, error) {
	key := fmt.Sprint(answers) // which sorts them
	if o := p.outlines[key]; o != nil {
		return o, nil
	}
	planned, err := p.planner.Outline(answers, p.asWritten)
	if err != nil {
		return nil, err
	}
	o := &Outline{Outline: planned, answers: answers}
	for _, k := range planned.Kernels {
		f := &family{p, k.Bare, k.Outer, map[string]*Variant{}, map[int]analytic.Arrangement{}}
		if v := f.variant(k.Arrangement); v != nil {
			o.start = append(o.start, v)
		}
	}
	p.outlines[key] = o
	return o, nil
}

// enter returns the state at a decision of an outline.
func (p *program) enter(o *Outline, decision int) *State {
	s := &State{program: p, Outline: o, Kernels: o.start, decision: decision, last: len(o.start) - 1}
	if s.Decision() == nil {
		s.nextNest()
	}
	return s
}

// nextNest moves a new state to the slowest nest that it has not visited.
func (s *State) nextNest() {
	for s.History = nil; !s.Done(); s.kernel, s.visited = s.kernel+1, nil {
		for _, n := range s.Kernels[s.kernel].Nests {
			if !slices.Contains(s.visited, n.Name) && len(n.Extents) > 0 && (s.asWritten || n.Share >= slight) {
				s.visited = append(slices.Clip(s.visited), n.Name)
				return
			}
		}
	}
}

// Planner returns the analytic model of the program.
func (s *State) Planner() *analytic.Planner { return s.planner }

// Done reports whether the walk has ended.
func (s *State) Done() bool { return s.Decision() == nil && s.kernel > s.last }

// Decision returns the place if it is a decision, or nil.
func (s *State) Decision() *analytic.Decision {
	if s.decision < len(s.Outline.Decisions) {
		return &s.Outline.Decisions[s.decision]
	}
	return nil
}

// Place returns a kernel, and a nest in its audit. At a decision, that is the nest
// that it is about, or else the slowest; and nil if there are no kernels.
func (s *State) Place() (v *Variant, nest int) {
	d := s.Decision()
	if d == nil {
		return s.Kernels[s.kernel], s.Kernels[s.kernel].find(s.visited[len(s.visited)-1])
	} else if len(s.Kernels) == 0 {
		return nil, 0
	}
	for _, v := range s.Kernels {
		if slices.ContainsFunc(v.Kernel.Nodes(), func(n *dataflow.Node) bool { return n.Name == d.Name }) || v.Kernel.Root().Name == d.Name {
			return v, max(v.find(d.Name), 0)
		}
	}
	return slices.MaxFunc(s.Kernels, func(a, b *Variant) int { return cmp.Compare(a.Cycles, b.Cycles) }), 0
}

// Groups returns the sets of loops within which an interchange may permute.
func (s *State) Groups() [][]int {
	if s.Decision() != nil || len(s.History) >= Patience {
		return nil
	}
	v, nest := s.Place()
	return groups(v.Nests[nest].Nest)
}

// Moves returns what may be legal here, Stop first. Of the interchanges, it lists those of two loops.
func (s *State) Moves() []Move {
	moves := []Move{{Kind: Stop}}
	if d := s.Decision(); d != nil {
		return append(moves, alternatives(d)...)
	} else if len(s.History) >= Patience {
		return moves
	}
	v, nest := s.Place()
	return slices.Concat(moves, v.offer(nest), swaps(v.Nests[nest].Nest))
}

// yes and no give the kind of move that answers each topic so.
var (
	yes = [...]Kind{analytic.Transform: Apply, analytic.Law: Apply, analytic.Inline: Inline, analytic.Split: Split, analytic.Fuse: Fuse}
	no  = [...]Kind{analytic.Transform: Undo, analytic.Law: Undo, analytic.Inline: Store, analytic.Split: Undo, analytic.Fuse: Store}
)

// alternatives returns the other answers of a decision, as sizes.
func alternatives(d *analytic.Decision) (moves []Move) {
	if d.Answer != 0 {
		moves = append(moves, Move{Kind: no[d.Topic]})
	}
	if d.Topic != analytic.Split {
		return appendSized(moves, yes[d.Topic], 0, []int{1}, d.Answer)
	}
	longest := 0
	for l := range d.Stage.Reductions().All {
		longest = max(longest, d.Stage.Length(l))
	}
	const shortestPiece = 16
	return appendSized(moves, Split, 0, slices.DeleteFunc([]int{2, 4, 16, 32}, func(pieces int) bool { return pieces*shortestPiece > longest }), d.Answer)
}

// Step returns the state after one of the moves or any interchange, or nil if that is not legal or is over the budget.
func (s *State) Step(m Move) *State {
	var next *State
	switch {
	case m.Kind == Stop && s.Decision() != nil:
		return s.enter(s.Outline, s.decision+1)
	case m.Kind == Stop:
		next = new(*s)
		next.nextNest()
		return next
	case s.Decision() != nil:
		next = s.answer(m.Size)
	default:
		next = s.edit(m)
	}
	// A plan that starts over the budget may do anything but grow.
	if budget := s.planner.Space.Budget.Memory; next != nil && budget > 0 && next.Workspace() > max(budget, s.Workspace()) {
		return nil
	}
	return next
}

func (s *State) answer(answer int) *State {
	question := s.Decision().Question
	answers := map[analytic.Question]int{}
	maps.Copy(answers, s.Outline.answers)
	answers[question] = answer
	o, err := s.outline(answers)
	if err != nil {
		return nil
	}
	i := slices.IndexFunc(o.Decisions, func(d analytic.Decision) bool { return d.Question == question })
	if i < 0 || o.Decisions[i].Answer != answer {
		return nil
	}
	return s.enter(o, i+1)
}

func (s *State) edit(m Move) *State {
	v, nest := s.Place()
	if v = v.edit(nest, m); v == nil {
		return nil
	}
	next := s.With(s.kernel, v)
	if next.History = append(slices.Clip(s.History), m); v.find(s.visited[len(s.visited)-1]) < 0 {
		next.nextNest()
	}
	return next
}

// With returns the state with another variant of one kernel. It is to be read or revisited, and not stepped.
func (s *State) With(kernel int, v *Variant) *State {
	next := *s
	next.Kernels = slices.Clone(s.Kernels)
	next.Kernels[kernel] = v
	return &next
}

// Revisit returns the same plan at the start of a walk through one kernel alone.
func (s *State) Revisit(kernel int) *State {
	next := &State{program: s.program, Outline: s.Outline, Kernels: s.Kernels, decision: len(s.Outline.Decisions), kernel: kernel, last: kernel}
	next.nextNest()
	return next
}

// Reconsider returns the state at a decision of the outline, with its kernels as they started.
func (s *State) Reconsider(decision int) *State { return s.enter(s.Outline, decision) }

func (s *State) schedule() *realize.Schedule {
	hulls := map[*kernel.Kernel][]*kernel.Kernel{}
	for _, v := range s.Kernels {
		if outer := v.family.outer; outer != nil {
			hulls[outer] = append(hulls[outer], v.Kernel)
		} else {
			s.Outline.Schedule.Kernels.Commit(v.Kernel)
		}
	}
	for outer, own := range hulls { // each is legal alone, and they share no loop
		s.Outline.Schedule.Kernels.Commit(analytic.Embed(outer, own...))
	}
	return s.Outline.Schedule
}

// Plan returns the steps of the state's plan.
func (s *State) Plan() realize.Plan { return s.schedule().Plan() }

// Workspace returns the memory that the plan needs.
func (s *State) Workspace() int { return s.schedule().Workspace() }

// HasHulls reports whether some of the state's kernels stand for the statements of loop nests.
func (s *State) HasHulls() bool {
	return slices.ContainsFunc(s.Kernels, func(v *Variant) bool { return v.family.outer != nil })
}

// IsWhollyArranged reports whether the state's kernels are all that a call runs, so that their times add up to its own.
func (s *State) IsWhollyArranged() bool {
	return !s.HasHulls() && len(s.Kernels) == len(slices.DeleteFunc(s.Outline.Schedule.Kernels.InOrder(), func(k *kernel.Kernel) bool { return k.Nodes()[0].IsConstant() }))
}
