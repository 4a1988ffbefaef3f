// Package falsify tests equations on points, and shrinks the ones that refute them.
//
// An exact equation is run by the interpreter, on every point if there are few or
// if a few stand for all. Any other is evaluated over the reals. Sampled points
// come from corners, from the equation's own constants, from ties among variables
// and from every scale; over the reals they are also moved onto the places
// where a comparison turns or a divisor vanishes. Intervals then find the domain
// that the conditions or a subterm of few values leave (domain.go), and the extremes and narrow
// branches (hunt.go). The seed is fixed, so an equation always gets the same answer.
//
// The odds and sample values in the generators are a mixture, and none is sharp: each
// way of drawing only has to come up many times within an [Effort]. What they must
// find is listed in false.laws and narrow.txt, in the test data of package properties.
package falsify

import (
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/lawloom/lawloom/properties/internal/equation"
)

// An Outcome is what a point shows. Each says more than those before it.
type Outcome uint8

// The outcomes.
const (
	Excluded       Outcome = iota // a condition is not true
	LeftUndefined                 // the equation says nothing there
	Undecided                     // the precision did not suffice
	Agrees                        // the equation holds there
	RightUndefined                // it is refuted, since only the left side is defined
	Differs                       // it is refuted, since the sides differ
)

// Refutes reports whether the outcome contradicts the equation.
func (o Outcome) Refutes() bool { return o > Agrees }

// A Result is what the trial of an equation showed.
type Result struct {
	Outcome  Outcome // the most that any point showed
	Agreed   int     // at how many points
	Coverage Coverage
	Example  // of a refutation
}

// Coverage says which points were tried.
type Coverage uint8

// The coverages. All but Sampled leave no doubt.
const (
	Sampled    Coverage = iota
	Exhaustive          // every point
	Cases               // points that stand for all
)

// An Example is a point that refutes an equation, written out.
type Example struct {
	Values      []string // of the variables
	Part        int      // the pair of sides that fails
	Left, Right string
}

// An Effort is about how many points of a small equation to try over the reals.
// Exact equations are cheaper, and get more.
type Effort int

// Thorough is the effort for an equation that is not proved. At this effort, an
// exact equation over at most 16 bits is tried on every point.
const Thorough Effort = 1500

// fewer is by how much the effort is divided for the trial with more bits, whose points cost about that much more.
const fewer = 12

// Run tests an equation.
func Run(c equation.Equation, effort Effort) Result {
	rng := rand.New(rand.NewPCG(1, 2))
	if c.Exact {
		return newExactModel(c).try(rng, effort)
	}
	m := newRealModel(c.Core())
	result := search(m, m.points(rng, effort))
	result.extend(func() Result { return search(m, m.hunted(rand.New(rand.NewPCG(3, 4)), c, effort)) })
	if !result.Outcome.Refutes() {
		if example, found := m.pole(rng, effort); found {
			result.Outcome, result.Example = RightUndefined, example
		}
	}
	// A function that saturates differs from its limit by less than the usual bits show.
	if m.fine = true; result.Outcome == Agrees && effort > fewer {
		if closer := search(m, m.points(rng, effort/fewer)); closer.Outcome.Refutes() {
			return closer
		}
	}
	return result
}

// extend adds what a further search shows, unless the equation is refuted already.
// Its points are counted only if they are the first to bear the equation out.
func (r *Result) extend(further func() Result) {
	if r.Outcome.Refutes() {
		return
	}
	if next := further(); next.Outcome > r.Outcome {
		*r = next
	}
}

// A model is one meaning of an equation, whose variables have values of type V.
type model[V any] interface {
	judge(points [][]V) []Outcome
	// simpler returns values of a variable that are easier to read than v, the easiest first.
	simpler(variable int, v V) []V
	// alike returns to, or its negation, if other is from or its negation.
	alike(variable int, other, from, to V) V
	example(point []V) Example
	sameType(a, b int) bool
}

func search[V any](m model[V], points iter.Seq[[][]V]) Result {
	var result Result
	for some := range points {
		for i, outcome := range m.judge(some) {
			result.Outcome = max(result.Outcome, outcome)
			if outcome == Agrees {
				result.Agreed++
			}
			if outcome.Refutes() {
				result.Example = m.example(shrink(m, some[i], outcome))
				return result
			}
		}
	}
	return result
}

// batches yields the first points, and then drawn ones until there are count in
// all. None is drawn before it is needed, since most false equations fail early.
func batches[V any](size int, first [][]V, count int, draw func(n int) []V) iter.Seq[[][]V] {
	return func(yield func([][]V) bool) {
		for some := range slices.Chunk(first, size) {
			if !yield(some) {
				return
			}
		}
		for n, rest := 0, count-len(first); n < rest; {
			some := make([][]V, min(size, rest-n))
			for i := range some {
				some[i] = draw(n + i)
			}
			if n += len(some); !yield(some) {
				return
			}
		}
	}
}

// shrink simplifies one variable at a time, alone or with those tied to it,
// for as long as the outcome stays.
func shrink[V any](m model[V], point []V, outcome Outcome) []V {
	const mostRounds = 4 // a point that is still changing by then is only less plain than it could be
	for round, changed := 0, true; changed && round < mostRounds; round++ {
		changed = false
		for i := range point {
			var candidates [][]V
			for _, v := range m.simpler(i, point[i]) {
				alone, together := slices.Clone(point), slices.Clone(point)
				for j := range point {
					if m.sameType(i, j) {
						together[j] = m.alike(j, point[j], point[i], v)
					}
				}
				alone[i] = v
				candidates = append(candidates, alone, together)
			}
			for some := range slices.Chunk(candidates, 16) {
				if k := slices.Index(m.judge(some), outcome); k >= 0 {
					point, changed = some[k], true
					break
				}
			}
		}
	}
	return point
}

// grid returns every combination of the values of each variable, or nil if there are more than most.
func grid[V any](values [][]V, most int) [][]V {
	count := 1
	for _, choices := range values {
		if count *= len(choices); count > most {
			return nil
		}
	}
	points, cells := make([][]V, count), make([]V, count*len(values))
	for n := range points {
		points[n], cells = cells[:len(values):len(values)], cells[len(values):]
		for i, rest := len(values)-1, n; i >= 0; i-- {
			points[n][i], rest = values[i][rest%len(values[i])], rest/len(values[i])
		}
	}
	return points
}

// widestGrid returns the grid over as many of the first values of each variable as fit.
func widestGrid[V any](values [][]V, most int) [][]V {
	lengths, count := slices.Repeat([]int{1}, len(values)), 1
	for grown := true; grown; {
		grown = false
		for i, n := range lengths {
			if n < len(values[i]) && count/n*(n+1) <= most {
				lengths[i], count, grown = n+1, count/n*(n+1), true
			}
		}
	}
	first := make([][]V, len(values))
	for i, n := range lengths {
		first[i] = values[i][:n]
	}
	return grid(first, most)
}

func pick[V any](rng *rand.Rand, among []V) V { return among[rng.IntN(len(among))] }
