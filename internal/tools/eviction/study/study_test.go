package main

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower"
)

// At an instruction it pays to evict what is needed last, and at a head what is used least.
func TestFitFindsARuleForEachKind(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	draw := func() trial {
		t := trial{Eviction: &lower.Eviction{Head: rng.IntN(2) == 0}}
		weights := rng.Perm(4)
		for i, next := range rng.Perm(4) {
			t.Candidates = append(t.Candidates, lower.Candidate{NextUse: 4 << next, Weight: 4 << weights[i], Reload: 1})
			if t.regrets = append(t.regrets, float64(3-next)); t.Head {
				t.regrets[i] = float64(weights[i])
			}
		}
		return t
	}
	trials := make([]trial, 300)
	for i := range trials {
		trials[i] = draw()
	}
	weights, err := fit(trials[:200])
	if err != nil {
		t.Fatal(err)
	}
	for _, unseen := range trials[200:] {
		if got := chooser(weights)(unseen.Eviction); got != slices.Index(unseen.regrets, 0) {
			t.Fatalf("it evicts %d of %+v", got, unseen.Eviction)
		}
	}
}

func TestTheStoredPolicyHasEveryWeight(t *testing.T) {
	p, err := parsePolicy(stored)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range featureNames {
		_, inBody := p.Body[name]
		if _, inHead := p.Head[name]; !inBody || !inHead {
			t.Errorf("%s has no weight", name)
		}
	}
	if _, err := parsePolicy([]byte(`{"version": 2}`)); err == nil {
		t.Error("a later version was taken")
	}
}

func TestTrainingRepeatsAndItsPolicyRuns(t *testing.T) {
	if testing.Short() || !ir.AVX2.Runs() {
		t.Skip("it compiles and runs programs")
	}
	run := func(step string) string {
		var out bytes.Buffer
		s := &study{Step: step, Files: []string{"testdata/softmax.mlir"}, Rounds: 1, Passes: 1, out: &out}
		if err := s.run(t.Context()); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	if first, second := run("train"), run("train"); first != second || !strings.Contains(first, `"next_use"`) {
		t.Errorf("got %s and then %s", first, second)
	}
	if table := run("compare"); !strings.Contains(table, "softmax.mlir") || strings.Contains(table, "NaN") {
		t.Error(table)
	}
}
