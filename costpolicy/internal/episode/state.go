// Package episode is a plan in the making, as a walk of moves.
//
// The walk visits places: first each decision about the graph, and then the
// nests of each kernel, consumers first and within a kernel the slowest first.
// Equal decisions and equal kernels, as the layers of a network have, are one place.
// It starts from the analytic plan or from the program as written, and to stop
// at every place is to keep that. A [State] never changes, so any can be kept
// and stepped again. States of one episode share caches, and are not safe for concurrent use.
package episode

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/kernel"
)

const (
	// Patience is how many moves one nest is given.
	Patience = 8
	// slight is the share of the analytic plan's time below which a nest is passed over.
	slight = 0.03
)

// A State is a plan, and a place in the walk.
type State struct {
	*program
	Outline *Outline
	Kernels []*Variant // one for each of the outline's classes
	// History is the moves made at this place.
	History []Move

	decision int
	kernel   int
	last     int      // the kernel after which the walk ends
	visited  []string // of the kernel's nests; the last is the place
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
	if class := s.Outline.ClassOf(d.Name); class >= 0 {
		return s.Kernels[class], max(s.Kernels[class].find(d.Name), 0)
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
	yes = [...]Kind{analytic.Layout: Apply, analytic.Transform: Apply, analytic.Law: Apply, analytic.Inline: Inline, analytic.Split: Split, analytic.Fuse: Fuse}
	no  = [...]Kind{analytic.Layout: Undo, analytic.Transform: Undo, analytic.Law: Undo, analytic.Inline: Store, analytic.Split: Undo, analytic.Fuse: Store}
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
	if next := s.StepFreely(m); next != nil && (m.Kind == Stop || next.Fits(s)) {
		return next
	}
	return nil
}

// StepFreely is [State.Step] whatever the memory budget.
func (s *State) StepFreely(m Move) *State {
	switch {
	case m.Kind == Stop && s.Decision() != nil:
		return s.enter(s.Outline, s.Outline.placeAfter(s.decision))
	case m.Kind == Stop:
		next := new(*s)
		next.nextNest()
		return next
	case s.Decision() != nil:
		return s.answer(m.Size)
	}
	return s.edit(m)
}

// Fits reports whether the plan keeps the memory budget. One that starts over the budget may do anything but grow.
func (s *State) Fits(earlier *State) bool {
	budget := s.planner.Space.Budget.Memory
	return budget == 0 || s.Workspace() <= budget || s.Workspace() <= earlier.Workspace()
}

func (s *State) answer(answer int) *State {
	question := s.Decision().Question
	answers := map[analytic.Question]int{}
	maps.Copy(answers, s.Outline.answers)
	for _, d := range s.Outline.like(s.decision) {
		answers[d.Question] = answer
	}
	o, err := s.outline(answers, s.Outline.advice)
	if err != nil {
		return nil
	}
	i := slices.IndexFunc(o.Decisions, func(d analytic.Decision) bool { return d.Question == question })
	if i < 0 || o.Decisions[i].Answer != answer {
		return nil
	}
	return s.enter(o, o.placeAfter(i))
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

// Runs returns how often a call runs the kernels of a class.
func (s *State) Runs(class int) float64 {
	return float64(len(s.Outline.Classes[class])) * s.Kernels[class].Runs
}

// Seconds returns the analytic model's time for the state's kernels.
func (s *State) Seconds() (seconds float64) {
	for class := range s.Kernels {
		seconds += s.SecondsOf(class)
	}
	return seconds
}

// SecondsOf returns that for one class of them.
func (s *State) SecondsOf(class int) float64 {
	return s.Runs(class) * s.Kernels[class].Cycles * analytic.SecondsPerCycle
}

// Reconsider returns the state at a decision of the outline, with its kernels as they started.
func (s *State) Reconsider(decision int) *State { return s.enter(s.Outline, decision) }

// Schedule returns the state's plan, in which each kernel of a class is the variant that a function gives. It holds until the next is asked for.
func (s *State) Schedule(variant func(class, member int) *Variant) *realize.Schedule {
	hulls := map[*kernel.Kernel][]*kernel.Kernel{}
	for class, members := range s.Outline.Classes {
		for member, k := range members {
			if own := variant(class, member).On(k); k.Outer != nil {
				hulls[k.Outer] = append(hulls[k.Outer], own)
			} else {
				s.Outline.Schedule.Kernels.Commit(own)
			}
		}
	}
	for outer, own := range hulls { // each is legal alone, and they share no loop
		s.Outline.Schedule.Kernels.Commit(analytic.Embed(outer, own...))
	}
	return s.Outline.Schedule
}

func (s *State) schedule() *realize.Schedule {
	return s.Schedule(func(class, _ int) *Variant { return s.Kernels[class] })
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
	return !s.HasHulls() && len(s.Outline.Kernels) == len(slices.DeleteFunc(s.Outline.Schedule.Kernels.InOrder(), func(k *kernel.Kernel) bool { return k.Nodes()[0].IsConstant() }))
}
