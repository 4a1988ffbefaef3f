package costpolicy_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/search"
	"github.com/lawloom/lawloom/costpolicy/train/programs"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

var (
	kernels  = flag.Int("kernels", 0, "how many held-out kernels TestTable measures")
	first    = flag.Uint64("first", 0, "the seed of the first")
	trials   = flag.Int("trials", 500, "the trials of its long search")
	searched = flag.String("searched", "", "a file that keeps the long search's plans, so that another run need not repeat it")
	policies = flag.String("policies", "", "a pattern of other weights to compare")
	isa      = flag.String("isa", "", "the instruction set")
)

const (
	shortSearch = 20
	// Two timings of one plan can differ by a third, with where its buffers and threads land. So the median of some passes counts.
	passes, passRounds = 5, 7
)

// A contest is one kernel, and the plan of each contender.
type contest struct {
	programs.Program
	plans    map[string]realize.Plan
	speedups map[string][]float64 // in each pass
}

// TestTable prints the figures of docs/performance.md. Each plan is found first, and then all are timed afresh beside the analytic one.
func TestTable(t *testing.T) {
	if *kernels == 0 {
		t.Skip("give -kernels")
	}
	f := finder{map[string]*costpolicy.Policy{"learned": costpolicy.Learned()}, map[string]string{}, map[string][]float64{}}
	for _, path := range must(filepath.Glob(*policies)) {
		f.policies[filepath.Base(path)] = must(costpolicy.ParsePolicy(must(os.ReadFile(path))))
	}
	if text, err := os.ReadFile(*searched); err == nil {
		must(0, json.Unmarshal(text, &f.long))
	}
	contests := make([]contest, *kernels)
	for i := range contests {
		t.Run("find", func(t *testing.T) { contests[i] = f.find(t, *first+uint64(i)) })
	}
	for range passes {
		for _, c := range contests {
			t.Run("time", c.time)
		}
	}
	speedups := map[string][]float64{}
	for i, c := range contests {
		line := fmt.Sprintf("%d %s:", *first+uint64(i), c.Family)
		for _, name := range slices.Sorted(maps.Keys(c.speedups)) {
			speedup := median(c.speedups[name])
			speedups[name], line = append(speedups[name], speedup), fmt.Sprintf("%s %s %.2f", line, name, speedup)
		}
		t.Log(line)
	}
	t.Log("\n" + tabulate(speedups, f.milliseconds))
}

type finder struct {
	policies     map[string]*costpolicy.Policy
	long         map[string]string    // the long search's plan of each program
	milliseconds map[string][]float64 // that each contender took to choose
}

func (f finder) find(t *testing.T, seed uint64) contest {
	c := contest{programs.HeldOut(seed), map[string]realize.Plan{}, map[string][]float64{}}
	space, measurer := labOf(t, c.Text, ir.ISA(*isa))
	timed := func(name string, find func() realize.Plan) {
		start := time.Now()
		c.plans[name] = find()
		f.milliseconds[name] = append(f.milliseconds[name], time.Since(start).Seconds()*1e3)
	}
	must(costpolicy.Analytic().Choose(space)) // which derives the properties for all of them
	timed("analytic", func() realize.Plan { return must(costpolicy.Analytic().Choose(space)).Plan })
	for name, policy := range f.policies {
		timed(name, func() realize.Plan { return must(policy.Choose(space)).Plan })
	}
	tune := func(options costpolicy.TuneOptions) realize.Plan {
		tuned := must(costpolicy.Tune(t.Context(), space, measurer, options))
		if len(tuned.Failures) > 0 {
			t.Errorf("kernel %d: %q", seed, tuned.Failures)
		}
		return tuned.Plan
	}
	timed("tune", func() realize.Plan { return tune(costpolicy.TuneOptions{Trials: shortSearch}) })
	timed("random", func() realize.Plan { return randomSearch(t, space, measurer, seed) })
	if f.long[c.Text] == "" && *trials > 0 {
		timed("search", func() realize.Plan {
			return tune(costpolicy.TuneOptions{Trials: *trials, Policy: costpolicy.Analytic()})
		})
		if f.long[c.Text] = c.plans["search"].String(); *searched != "" {
			must(0, os.WriteFile(*searched, must(json.Marshal(f.long)), 0o666))
		}
	}
	c.plans["search"] = must(realize.ParsePlan("", []byte(cmp.Or(f.long[c.Text], c.plans["analytic"].String()))))
	return c
}

// time measures each distinct plan once more, with new buffers and code.
func (c contest) time(t *testing.T) {
	_, measurer := labOf(t, c.Text, ir.ISA(*isa))
	measured := map[string]float64{c.plans["analytic"].String(): 1}
	for name, plan := range c.plans {
		text := plan.String()
		if measured[text] == 0 {
			m := must(measurer.Measure(t.Context(), c.plans["analytic"], []realize.Plan{plan}, passRounds))[0]
			if measured[text] = m.Speedup(); m.Failure != "" {
				t.Fatalf("%s, %s: %s", c.Family, name, m.Failure)
			}
		}
		c.speedups[name] = append(c.speedups[name], measured[text])
	}
}

// median returns 0 for no values.
func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// randomSearch returns the best of some plans near the analytic one, picked as a tuner picks its finalists.
func randomSearch(t *testing.T, space *realize.Space, measurer costpolicy.Measurer, seed uint64) realize.Plan {
	start, rng := must(episode.Start(analytic.New(space), false)), rand.New(rand.NewPCG(seed, 1))
	var plans []realize.Plan
	for range shortSearch {
		plans = append(plans, search.Random(rng, start).Plan())
	}
	for _, cut := range []struct{ rounds, keep int }{{1, 6}, {9, 1}} {
		speedups := map[string]float64{start.Plan().String(): 1}
		for i, m := range must(measurer.Measure(t.Context(), start.Plan(), plans, cut.rounds)) {
			speedups[plans[i].String()] = m.Speedup()
		}
		if cut.keep == 1 {
			plans = append(plans, start.Plan())
		}
		slices.SortFunc(plans, func(a, b realize.Plan) int { return cmp.Compare(speedups[b.String()], speedups[a.String()]) })
		plans = plans[:cut.keep]
	}
	return plans[0]
}

func tabulate(speedups, milliseconds map[string][]float64) string {
	var out strings.Builder
	out.WriteString("| Plan | Speed-up | Time over the search's | Gap closed | Over 15% slower | Worst | Median ms to choose |\n")
	best := stat.GeometricMean(speedups["search"], nil)
	for _, name := range slices.Sorted(maps.Keys(speedups)) {
		own, mean, took := speedups[name], stat.GeometricMean(speedups[name], nil), median(milliseconds[name])
		slower := slices.DeleteFunc(slices.Clone(own), func(speedup float64) bool { return 1/speedup <= 1.15 })
		fmt.Fprintf(&out, "| %s | %.3f | %+.1f%% | %.0f%% | %d | %.2f | %.1f |\n", name, mean, 100*(best/mean-1), 100*(1-1/mean)/(1-1/best), len(slower), slices.Min(own), took)
	}
	return out.String()
}
