package train

// The cost model learns to rank the plans of a program. For each pair, the
// measured and the predicted ratio each give a chance that the first is faster,
// and the loss is their cross-entropy. So noise between near equals matters
// little, and so does how slow a hopeless plan is. A small second term ties the
// predictions to seconds.

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/internal/feature"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
	"github.com/lawloom/lawloom/costpolicy/internal/nn"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/kernel"
)

// The epochs, rates and batch sizes here and in the other stages are those that the shipped weights were trained with.
const (
	costEpochs, draftEpochs = 24, 8
	costRate, costDecay     = 3e-3, 0.05
	softness                = 0.08 // the log of the ratio at which one plan wins about three times in four
	anchor                  = 0.1  // the weight of the term in seconds

	// disturbed is how much slower than usual the baseline may have been, for a trial to count.
	disturbed       = 1.2
	programsPerStep = 4
	validateEvery   = 20 // one program in so many is set aside
)

// A contest is the measured plans of one program. The first is the baseline.
type contest struct {
	vectors []feature.Vector // of the nests of all the plans
	nests   *nn.Matrix       // the same, standardized
	terms   []float64        // their analytic seconds
	ends    []int            // of each plan's nests
	times   []float64        // the logarithm of each plan's seconds

	operations, bytes float64
	stages            int
	types             []string
}

// contestOf describes a record's plans. One that this version cannot take or cost is left out.
func contestOf(r *record) (*contest, error) {
	space, err := spaceOf(r.Seed, r.Program, ir.Target(r.Machine))
	if err != nil {
		return nil, err
	}
	c, planner := &contest{stages: len(space.Start().Graph.Nodes()), types: learned.Types(space.Start())}, analytic.New(space)
	c.operations, c.bytes = space.Start().Work()
	trials := slices.DeleteFunc(slices.Clone(r.Trials), func(t trial) bool { return t.Failure != "" || t.Plan == r.Baseline })
	var baselines []float64
	for _, t := range trials {
		baselines = append(baselines, t.BaselineSeconds)
	}
	if slices.Sort(baselines); len(trials) > 0 {
		seconds := stat.Quantile(0.25, stat.Empirical, baselines, nil)
		trials = slices.DeleteFunc(trials, func(t trial) bool { return t.BaselineSeconds > disturbed*seconds })
		if c.add(planner, r.Baseline, seconds) {
			for _, t := range trials {
				c.add(planner, t.Plan, seconds/t.Speedup())
			}
		}
	}
	return c, nil
}

func (c *contest) add(planner *analytic.Planner, text string, seconds float64) bool {
	plan, err := realize.ParsePlan("", []byte(text))
	if err != nil {
		return false
	}
	schedule, err := planner.Space.Apply(plan)
	if err != nil {
		return false
	}
	kernels := slices.DeleteFunc(schedule.Kernels.InOrder(), func(k *kernel.Kernel) bool { return k.Nodes()[0].IsConstant() })
	if len(kernels) == 0 || slices.ContainsFunc(kernels, func(k *kernel.Kernel) bool { return !analytic.IsArrangeable(k) }) {
		return false
	}
	for _, k := range kernels {
		audit := planner.Audit(k)
		for i, term := range learned.Terms(audit) {
			c.vectors, c.terms = append(c.vectors, feature.Nest(planner, audit, &audit.Nests[i])), append(c.terms, term)
		}
	}
	c.ends, c.times = append(c.ends, len(c.terms)), append(c.times, math.Log(seconds))
	return true
}

// predict returns the logarithm of each plan's seconds, and a function that passes their gradients back.
func (c *contest) predict(t *nn.Tape, net *learned.CostNet) (times []float64, backward func(gradients []float64)) {
	corrections, _ := net.Apply(t, c.nests)
	seconds, first := make([]float64, len(c.terms)), 0
	for i, term := range c.terms {
		seconds[i] = term * math.Exp(float64(corrections.Data[i]))
	}
	for _, end := range c.ends {
		times, first = append(times, math.Log(floats.Sum(seconds[first:end]))), end
	}
	return times, func(gradients []float64) {
		first := 0
		for plan, end := range c.ends {
			for ; first < end; first++ {
				corrections.Grad[first] = float32(gradients[plan] * seconds[first] / math.Exp(times[plan]))
			}
		}
		t.Backward()
	}
}

// loss returns that of some predictions, and its gradient.
func (c *contest) loss(predicted []float64) (loss float64, gradients []float64) {
	n := float64(len(c.times))
	gradients = make([]float64, len(c.times))
	for i := range c.times {
		for j := range i {
			// The baseline is measured beside every plan, so its time is the surest.
			weight := 2 / (n * n)
			if j == 0 {
				weight *= 4
			}
			lead := (predicted[j] - predicted[i]) / softness
			measured := nn.Sigmoid((c.times[j] - c.times[i]) / softness)
			loss += weight * (max(lead, 0) + math.Log1p(math.Exp(-math.Abs(lead))) - measured*lead)
			push := weight * (nn.Sigmoid(lead) - measured) / softness
			gradients[j], gradients[i] = gradients[j]+push, gradients[i]-push
		}
		off := math.Hypot(predicted[i]-c.times[i], 0.2)
		loss, gradients[i] = loss+anchor*off/n, gradients[i]+anchor*(predicted[i]-c.times[i])/off/n
	}
	return loss, gradients
}

func (r *run) fitDraft(ctx context.Context, m *learned.Model) ([]Curve, error) {
	return r.fitFor(ctx, m, draftEpochs)
}

func (r *run) fitCost(ctx context.Context, m *learned.Model) ([]Curve, error) {
	return r.fitFor(ctx, m, costEpochs)
}

func (r *run) fitFor(ctx context.Context, m *learned.Model, epochs int) ([]Curve, error) {
	records := r.log.sorted()
	contests, err := inParallel(ctx, r, "reading measurements", len(records), func(i int) (*contest, error) { return contestOf(&records[i]) })
	if err != nil {
		return nil, err
	}
	m.Training = summarize(records, contests)
	return r.fit(ctx, m, contests, epochs)
}

func summarize(records []record, contests []*contest) learned.Training {
	t := learned.Training{Programs: len(records)}
	for i, c := range contests {
		t.CPUs, t.Measurements = append(t.CPUs, records[i].Machine.Model), t.Measurements+len(records[i].Trials)
		t.MostOperations, t.MostBytes, t.MostStages = max(t.MostOperations, c.operations), max(t.MostBytes, c.bytes), max(t.MostStages, c.stages)
		t.Types = append(t.Types, c.types...)
	}
	t.Types = slices.Compact(slices.Sorted(slices.Values(t.Types)))
	t.CPUs = slices.Compact(slices.Sorted(slices.Values(t.CPUs)))
	return t
}

// fit trains each network of the cost model, and returns the mean of their curves.
func (r *run) fit(ctx context.Context, m *learned.Model, contests []*contest, epochs int) ([]Curve, error) {
	var vectors []feature.Vector
	var training, validation []*contest
	for i, c := range slices.DeleteFunc(slices.Clone(contests), func(c *contest) bool { return len(c.times) < 2 }) {
		if vectors = append(vectors, c.vectors...); i%validateEvery == 1 {
			validation = append(validation, c)
		} else {
			training = append(training, c)
		}
	}
	if len(validation) == 0 {
		return nil, errNothingToRank
	}
	m.NestScale.Fit(vectors)
	for _, c := range slices.Concat(training, validation) {
		c.nests = m.NestScale.Stack(c.vectors...)
	}
	var done atomic.Int64
	losses, err := inParallel(ctx, r, "", learned.Members, func(member int) (losses [2][]float64, _ error) {
		net, rng := m.Cost[member], source("cost", member)
		net.Randomize(rng)
		adam := nn.NewAdam(net.Params, costDecay)
		for epoch := 0; epoch < epochs && ctx.Err() == nil; epoch++ {
			losses[0] = append(losses[0], costEpoch(net, adam, rng, training, cooled(costRate, epoch, epochs)))
			losses[1] = append(losses[1], meanLoss(net, validation))
			r.Progress("fitting the cost model", int(done.Add(1)), epochs*learned.Members)
		}
		return losses, ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	curves := []Curve{{"training loss", make([]float64, epochs)}, {"validation loss", make([]float64, epochs)}}
	for _, own := range losses {
		for i := range curves {
			floats.AddScaled(curves[i].Values, 1.0/learned.Members, own[i])
		}
	}
	return curves, nil
}

// cooled returns a learning rate that falls along a cosine.
func cooled(rate float64, epoch, epochs int) float64 {
	return rate * (1 + math.Cos(math.Pi*(float64(epoch)+0.5)/float64(epochs))) / 2
}

func costEpoch(net *learned.CostNet, adam *nn.Adam, rng *rand.Rand, contests []*contest, rate float64) (mean float64) {
	for batch := range slices.Chunk(rng.Perm(len(contests)), programsPerStep) {
		for _, i := range batch {
			predicted, backward := contests[i].predict(&nn.Tape{}, net)
			loss, gradients := contests[i].loss(predicted)
			backward(gradients)
			mean += loss / float64(len(contests))
		}
		adam.Step(rate)
	}
	return mean
}

func meanLoss(net *learned.CostNet, contests []*contest) (mean float64) {
	for _, c := range contests {
		predicted, _ := c.predict(nil, net)
		loss, _ := c.loss(predicted)
		mean += loss / float64(len(contests))
	}
	return mean
}

var errNothingToRank = errors.New("too few programs have two plans that were measured and can be costed")
