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
	"github.com/lawloom/lawloom/internal/syllabus"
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
	tableRounds = 15
)

// TestTable prints the figures of docs/learning.md. Each plan is found first, and then all are timed afresh beside the analytic one.
func TestTable(t *testing.T) {
	if *kernels == 0 {
		t.Skip("give -kernels")
	}
	contenders := map[string]*costpolicy.Policy{"learned": costpolicy.Learned()}
	for _, path := range must(filepath.Glob(*policies)) {
		contenders[filepath.Base(path)] = must(costpolicy.ParsePolicy(must(os.ReadFile(path))))
	}
	long := map[string]string{}
	if text, err := os.ReadFile(*searched); err == nil {
		must(0, json.Unmarshal(text, &long))
	}
	speedups, milliseconds := map[string][]float64{}, map[string][]float64{}
	for seed := *first; seed < *first+uint64(*kernels); seed++ {
		lesson, plans := syllabus.HeldOut(seed), map[string]realize.Plan{}
		space, measurer := labOf(t, lesson.Text, ir.ISA(*isa))
		timed := func(name string, find func() realize.Plan) {
			start := time.Now()
			plans[name] = find()
			milliseconds[name] = append(milliseconds[name], time.Since(start).Seconds()*1e3)
		}
		must(costpolicy.Analytic().Choose(space)) // which derives the properties for all of them
		timed("analytic", func() realize.Plan { return must(costpolicy.Analytic().Choose(space)).Plan })
		for name, policy := range contenders {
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
		if long[lesson.Text] == "" && *trials > 0 {
			timed("search", func() realize.Plan {
				return tune(costpolicy.TuneOptions{Trials: *trials, Policy: costpolicy.Analytic()})
			})
			if long[lesson.Text] = plans["search"].String(); *searched != "" {
				must(0, os.WriteFile(*searched, must(json.Marshal(long)), 0o666))
			}
		}
		plans["search"] = must(realize.ParsePlan("", []byte(cmp.Or(long[lesson.Text], plans["analytic"].String()))))

		line, measured := fmt.Sprintf("%d %s:", seed, lesson.Family), map[string]float64{plans["analytic"].String(): 1}
		for _, name := range slices.Sorted(maps.Keys(plans)) {
			text := plans[name].String()
			if measured[text] == 0 {
				m := must(measurer.Measure(t.Context(), plans["analytic"], []realize.Plan{plans[name]}, tableRounds))[0]
				if measured[text] = m.Speedup(); m.Failure != "" {
					t.Fatalf("kernel %d, %s: %s", seed, name, m.Failure)
				}
			}
			speedups[name], line = append(speedups[name], measured[text]), fmt.Sprintf("%s %s %.2f", line, name, measured[text])
		}
		t.Log(line)
	}
	t.Log("\n" + tabulate(speedups, milliseconds))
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
		own, mean, took := speedups[name], stat.GeometricMean(speedups[name], nil), 0.0
		if times := slices.Sorted(slices.Values(milliseconds[name])); len(times) > 0 {
			took = times[len(times)/2]
		}
		slower := slices.DeleteFunc(slices.Clone(own), func(speedup float64) bool { return 1/speedup <= 1.15 })
		fmt.Fprintf(&out, "| %s | %.3f | %+.1f%% | %.0f%% | %d | %.2f | %.1f |\n", name, mean, 100*(best/mean-1), 100*(1-1/mean)/(1-1/best), len(slower), slices.Min(own), took)
	}
	return out.String()
}
