package train

import (
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/internal/feature"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
)

var (
	folder   = flag.String("folder", "", "the measurements for TestRanking")
	leftOut  = flag.String("without", "", "the CPU model, instruction set or number of threads that it leaves out of training")
	policies = flag.String("policies", "", "a pattern of other weights that it scores on the same measurements")
)

// picks sums up the entries that a model would choose, each contest by its share of a call.
type picks struct{ saved, possible, slower, all float64 }

func (p picks) String() string {
	return fmt.Sprintf("%.1f%% saved of %.1f%%, which is %.0f%% of the gap; %.1f%% of the time is in kernels that got over 5%% slower",
		100*p.saved/p.all, 100*p.possible/p.all, 100*p.saved/p.possible, 100*p.slower/p.all)
}

func pick(m *learned.Model, contests []*contest, caution, margin float64) (p picks) {
	for _, c := range contests {
		c.nests = m.NestScale.Stack(c.vectors...)
		opinions := make([]analytic.Opinions, len(c.times))
		for member, net := range m.Cost {
			times, _ := c.predict(nil, net)
			for i, time := range times {
				opinions[i][member] = math.Exp(time)
			}
		}
		best, most := 0, margin
		for i, o := range opinions {
			if mean, doubt := o.Gain(opinions[0]); mean-caution*doubt > most {
				best, most = i, mean-caution*doubt
			}
		}
		ratio := math.Exp(c.times[best] - c.times[0])
		p.saved, p.possible, p.all = p.saved+c.share*(1-ratio), p.possible+c.share*(1-math.Exp(slices.Min(c.times)-c.times[0])), p.all+c.share
		if ratio > 1.05 {
			p.slower += c.share
		}
	}
	return p
}

// TestRanking fits cost models on a part of some measurements, and prints how well they choose among the variants in the rest.
func TestRanking(t *testing.T) {
	if *folder == "" {
		t.Skip("give -folder")
	}
	r, m := &run{Options: Options{Progress: func(string, int, int) {}}, log: must(openLog(*folder)), read: map[*record][]*contest{}}, learned.New()
	if *leftOut == "" {
		r.priors = must(loadPriors(*folder))
	}
	must(r.embed(t.Context(), m))
	var training, rest []*contest
	for _, c := range must(r.contests(t.Context(), m, slices.SortedFunc(slices.Values(r.log.records), byProgram))) {
		if on := c.Machine; *leftOut == "" && c.Seed%7 == 0 || slices.Contains([]string{on.Model, string(on.ISA), fmt.Sprint(on.Threads)}, *leftOut) {
			rest = append(rest, c)
		} else {
			training = append(training, c)
		}
	}
	report := func(name string, m *learned.Model) {
		t.Logf("%s: %s", name, pick(m, slices.DeleteFunc(slices.Clone(rest), func(c *contest) bool { return c.isOfOutlines }), learned.Caution, learned.Margin))
	}
	for _, path := range must(filepath.Glob(*policies)) {
		report(filepath.Base(path), must(learned.Decode(must(os.ReadFile(path)))))
	}
	must(r.fit(t.Context(), m, training, costEpochs))
	report("with the embedding", m)
	for _, c := range slices.Concat(training, rest) {
		for _, v := range c.vectors {
			clear(v[feature.NestWidth:])
		}
	}
	must(r.fit(t.Context(), m, training, costEpochs))
	report("without it", m)
}
