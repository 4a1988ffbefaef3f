package costpolicy_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/costpolicy/train/programs"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

var (
	kernels  = flag.Int("kernels", 0, "how many small held-out programs TestTable measures")
	models   = flag.Int("models", 0, "how many held-out models")
	exports  = flag.String("exports", "", "a pattern of folders that each have a model.onnx and its inputs.npz, as models.py --keep leaves them")
	trials   = flag.Int("trials", 0, "the trials of a long search without a model")
	tuned    = flag.Int("tuned", 0, "the trials of a search with one")
	searched = flag.String("searched", "", "a file that keeps the long search's plans, so that another run need not repeat it")
	policies = flag.String("policies", "", "a pattern of other weights to compare")
	isa      = flag.String("isa", "", "the instruction set")
	threads  = flag.Int("threads", 0, "the number of threads")
	// Two timings of one plan can differ by a third, with where its buffers and threads land. So the median of some passes counts.
	passes = flag.Int("passes", 5, "how often each plan is compiled and timed")
)

const passRounds = 5

// A contest is one program, and the plan of each contender.
type contest struct {
	name     string
	request  driver.Request
	plans    map[string]realize.Plan
	speedups map[string][]float64 // in each pass
}

func heldOutContests() (contests []*contest) {
	for seed, left := uint64(0), map[bool]int{false: *kernels, true: *models}; left[false]+left[true] > 0; seed++ {
		if p := programs.HeldOut(seed); left[p.IsModel()] > 0 {
			c := &contest{name: fmt.Sprint(seed, " ", p.Family, " ", p.Shape()), request: driver.Request{Name: p.Family, Text: p.Data, Shape: p.Shape()}}
			contests, left[p.IsModel()] = append(contests, c), left[p.IsModel()]-1
		}
	}
	for _, dir := range must(filepath.Glob(*exports)) {
		path := filepath.Join(dir, "model.onnx")
		contests = append(contests, &contest{name: filepath.Base(dir), request: driver.Request{Name: path, Text: must(os.ReadFile(path)), Dir: dir, Inputs: []string{filepath.Join(dir, "inputs.npz")}}})
	}
	return contests
}

// TestTable prints the figures of docs/performance.md. Each plan is found first, and then timed afresh beside the analytic one.
func TestTable(t *testing.T) {
	contests := heldOutContests()
	if len(contests) == 0 {
		t.Skip("give -kernels, -models or -exports")
	}
	f := finder{map[string]*costpolicy.Policy{"learned": costpolicy.Learned()}, map[string]string{}, map[string][]float64{}}
	for _, path := range must(filepath.Glob(*policies)) {
		f.policies[filepath.Base(path)] = must(costpolicy.ParsePolicy(must(os.ReadFile(path))))
	}
	if text, err := os.ReadFile(*searched); err == nil {
		must(0, json.Unmarshal(text, &f.long))
	}
	speedups := map[string][]float64{}
	for _, c := range contests {
		c.request.ISA, c.request.Threads, c.plans, c.speedups = ir.ISA(*isa), *threads, map[string]realize.Plan{}, map[string][]float64{}
		loaded := must(measure.Load(t.Context(), c.request, false))
		prepared := must(driver.Prepare(loaded.Graph, must(c.request.Options())))
		for pass := range 1 + *passes {
			measurer := measure.NewComparer(prepared, loaded.Inputs)
			if pass == 0 {
				f.find(t, c, prepared.Space(), measurer)
			} else {
				c.time(t, measurer)
			}
			measurer.Close()
		}
		line := c.name + ":"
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

func (f finder) find(t *testing.T, c *contest, space *realize.Space, measurer costpolicy.Measurer) {
	timed := func(name string, find func() realize.Plan) {
		start := time.Now()
		c.plans[name] = find()
		f.milliseconds[name] = append(f.milliseconds[name], time.Since(start).Seconds()*1e3)
	}
	must(costpolicy.Analytic().Choose(space)) // which derives the properties for all of them
	timed("analytic", func() realize.Plan {
		plan := must(costpolicy.Analytic().Choose(space)).Plan
		must(space.Apply(plan)) // as the learned policy does for its caller
		return plan
	})
	for name, policy := range f.policies {
		timed(name, func() realize.Plan { return must(policy.Choose(space)).Plan })
	}
	tune := func(options costpolicy.TuneOptions) realize.Plan {
		best := must(costpolicy.Tune(t.Context(), space, measurer, options))
		if len(best.Failures) > 0 {
			t.Errorf("%s: %q", c.name, best.Failures)
		}
		return best.Plan
	}
	if *tuned > 0 {
		timed("tune", func() realize.Plan { return tune(costpolicy.TuneOptions{Trials: *tuned}) })
	}
	if f.long[c.name] == "" && *trials > 0 {
		timed("search", func() realize.Plan {
			return tune(costpolicy.TuneOptions{Trials: *trials, Policy: costpolicy.Analytic()})
		})
		if f.long[c.name] = c.plans["search"].String(); *searched != "" {
			must(0, os.WriteFile(*searched, must(json.Marshal(f.long)), 0o666))
		}
	}
	if text := f.long[c.name]; text != "" {
		c.plans["search"] = must(realize.ParsePlan("", []byte(text)))
	}
}

// time measures each distinct plan once more, with new buffers and code.
func (c *contest) time(t *testing.T, measurer costpolicy.Measurer) {
	measured := map[string]float64{c.plans["analytic"].String(): 1}
	for name, plan := range c.plans {
		text := plan.String()
		if measured[text] == 0 {
			m := must(measurer.Measure(t.Context(), c.plans["analytic"], []realize.Plan{plan}, passRounds))[0]
			if measured[text] = m.Speedup(); m.Failure != "" {
				t.Fatalf("%s, %s: %s", c.name, name, m.Failure)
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

func tabulate(speedups, milliseconds map[string][]float64) string {
	var out strings.Builder
	out.WriteString("| Plan | Speed-up | Over 3% slower | Worst | Median ms to choose |\n")
	for _, name := range slices.Sorted(maps.Keys(speedups)) {
		own := speedups[name]
		slower := slices.DeleteFunc(slices.Clone(own), func(speedup float64) bool { return 1/speedup <= 1.03 })
		fmt.Fprintf(&out, "| %s | %.3f | %d | %.2f | %.1f |\n", name, stat.GeometricMean(own, nil), len(slower), slices.Min(own), median(milliseconds[name]))
	}
	return out.String()
}
