package lower_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower"
)

func revisable(t *testing.T, b *builder, target ir.Target, quantum int) *lower.Executable {
	t.Helper()
	e, err := lower.CompileRevisableWithQuantum(b.Program, target, quantum)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

// In a test, each allocation also passes the verifier.
func TestAnyEvictionGivesRightCode(t *testing.T) {
	onEachISA(t, func(t *testing.T, target ir.Target) {
		asked := map[string]bool{}
		for seed := 0; seed < programCount()/5 && !t.Failed(); seed++ {
			b, rng := generate(seed, target.ISA), seeded(seed)
			e := revisable(t, b, target, oneOf(rng, lower.Quantum, 200))
			for name, choose := range map[string]lower.Chooser{
				"random": func(e *lower.Eviction) int { return rng.IntN(len(e.Candidates)) },
				"soonest": func(e *lower.Eviction) int {
					return slices.Index(e.Candidates, slices.MinFunc(e.Candidates, func(c, d lower.Candidate) int { return c.NextUse - d.NextUse }))
				},
				"carries": func(e *lower.Eviction) int {
					return max(slices.IndexFunc(e.Candidates, func(c lower.Candidate) bool { return c.Carry }), 0)
				},
			} {
				t.Run(fmt.Sprint(seed, name), func(t *testing.T) {
					var allocations []*lower.Allocation
					for _, f := range e.Functions() {
						allocations = append(allocations, f.Allocate(func(e *lower.Eviction) int {
							asked[fmt.Sprint(e.Class, e.Head)] = true
							return choose(e)
						}))
					}
					if err := e.Revise(allocations...); err != nil {
						t.Fatal(err)
					}
					agreeWith(t, e, b, target, seed%2 == 0)
				})
			}
		}
		for _, kind := range []string{"vectortrue", "vectorfalse", "integertrue", "integerfalse"} {
			if !asked[kind] {
				t.Errorf("no eviction was of the kind %s", kind)
			}
		}
	})
}

func TestTheHeuristicsAnswersGiveItsCode(t *testing.T) {
	onEachISA(t, func(t *testing.T, target ir.Target) {
		for seed := range 10 {
			for _, f := range revisable(t, generate(seed, target.ISA), target, lower.Quantum).Functions() {
				echoed := f.Allocate(func(e *lower.Eviction) int {
					if _, err := json.Marshal(e); err != nil { // as it would be for a feature that is not finite
						t.Fatal(err)
					}
					return e.Heuristic
				})
				if !bytes.Equal(echoed.Code(), f.Allocate(nil).Code()) {
					t.Errorf("program %d has other code", seed)
				}
			}
		}
	})
}

func TestTrafficCountsWhatTheLoopsRun(t *testing.T) {
	const steps = 1000
	for _, rows := range []int{6, 10} { // of two vectors, so that 12 sums fit and 20 do not
		b := newBuilder(8)
		b.product(rows, 2, rows, 16, steps, 1)
		counts, text := innermost(t, b, ir.AVX2)
		got := revisable(t, b, targetFor(t, ir.AVX2), lower.Quantum).Functions()[0].Allocate(nil).Traffic
		if each := int(got.Spills+got.Reloads) / steps; each != counts["stack"] || (each == 0) != (rows == 6) {
			t.Errorf("%d rows have %+v, for %d times\n%s", rows, got, steps, text)
		}
	}
}

func TestReviseRefusesAnothersAllocation(t *testing.T) {
	target := targetFor(t, ir.AVX2)
	e, other := revisable(t, generate(0, ir.AVX2), target, lower.Quantum), revisable(t, generate(1, ir.AVX2), target, lower.Quantum)
	if e.Revise(other.Functions()[0].Allocate(nil)) == nil {
		t.Error("it was taken")
	}
	if e.Close(); e.Revise() == nil {
		t.Error("a closed executable was revised")
	}
}
