package train

// The cost model learns to rank the entries of a contest. For each pair, the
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

	"github.com/lawloom/lawloom/costpolicy/internal/feature"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
	"github.com/lawloom/lawloom/costpolicy/internal/nn"
)

// The epochs, rates and batch sizes here and in the other stages are those that the shipped weights were trained with.
const (
	costEpochs, draftEpochs = 22, 8
	costRate, costDecay     = 1e-3, 0.05
	softness                = 0.12 // the log of the ratio at which one plan wins about three times in four
	anchor                  = 0.2  // the weight of the term in seconds
	shake                   = 0.3  // in standard deviations

	contestsPerStep, fewestSteps = 8, 32 // of an epoch
	validateEvery                = 19    // one program in so many is set aside
)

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
	// A part counts in full if it takes an eighth of its program's time.
	n, worth := float64(len(c.times)), min(math.Sqrt(8*c.share), 1)
	gradients = make([]float64, len(c.times))
	for i := range c.times {
		for j := range i {
			// The first is what every proposal has to beat, and its time is the surest.
			weight := 2 * worth / (n * n)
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
		loss, gradients[i] = loss+worth*anchor*off/n, gradients[i]+worth*anchor*(predicted[i]-c.times[i])/off/n
	}
	return loss, gradients
}

func (r *run) fitDraft(ctx context.Context, m *learned.Model) ([]Curve, error) {
	if _, err := r.embed(ctx, m); err != nil {
		return nil, err
	}
	return r.fitFor(ctx, m, draftEpochs)
}

func (r *run) fitCost(ctx context.Context, m *learned.Model) ([]Curve, error) {
	return r.fitFor(ctx, m, costEpochs)
}

func (r *run) fitFor(ctx context.Context, m *learned.Model, epochs int) ([]Curve, error) {
	records := r.log.sorted(false)
	contests, err := r.contests(ctx, m, records)
	if err != nil {
		return nil, err
	}
	m.Training = summarize(records)
	return r.fit(ctx, m, contests, epochs)
}

func summarize(records []*record) learned.Training {
	t := learned.Training{Programs: len(records)}
	for _, r := range records {
		t.CPUs, t.Measurements = append(t.CPUs, r.Machine.Model), t.Measurements+r.Trials
	}
	t.CPUs = slices.Compact(slices.Sorted(slices.Values(t.CPUs)))
	return t
}

// split sets aside the contests of some programs.
func split(contests []*contest) (training, validation []*contest) {
	programs := 0
	for i, c := range contests {
		if i > 0 && c.Seed != contests[i-1].Seed {
			programs++
		}
		if programs%validateEvery == 1 {
			validation = append(validation, c)
		} else {
			training = append(training, c)
		}
	}
	return training, validation
}

// standardize gives contests the networks' inputs, unless they have them.
func standardize(m *learned.Model, contests []*contest) {
	for _, c := range contests {
		if c.nests == nil {
			c.nests = m.NestScale.Stack(c.vectors...)
		}
	}
}

// fit trains each network of the cost model, and returns the mean of their curves.
func (r *run) fit(ctx context.Context, m *learned.Model, contests []*contest, epochs int) ([]Curve, error) {
	training, validation := split(contests)
	if len(validation) == 0 {
		return nil, errNothingToRank
	}
	var vectors []feature.Vector
	for _, c := range contests {
		vectors, c.nests = append(vectors, c.vectors...), nil
	}
	m.NestScale.Fit(vectors)
	standardize(m, contests)
	var done atomic.Int64
	losses, err := inParallel(ctx, r, "", len(m.Cost), func(member int) (losses [2][]float64, _ error) {
		net, rng := m.Cost[member], source("cost", member)
		if net.Randomize(rng); len(r.priors) > 0 {
			m.Adopt(member, r.priors[member%len(r.priors)], member)
		}
		adam := nn.NewAdam(net.Params, costDecay)
		for epoch := 0; epoch < epochs && ctx.Err() == nil; epoch++ {
			losses[0] = append(losses[0], costEpoch(net, adam, rng, training, cooled(costRate, epoch, epochs)))
			losses[1] = append(losses[1], meanLoss(net, validation))
			r.Progress("fitting the cost model", int(done.Add(1)), epochs*len(m.Cost))
		}
		return losses, ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	curves := []Curve{{"training loss", make([]float64, epochs)}, {"validation loss", make([]float64, epochs)}}
	for _, own := range losses {
		for i := range curves {
			floats.AddScaled(curves[i].Values, 1/float64(len(m.Cost)), own[i])
		}
	}
	return curves, nil
}

// cooled returns a learning rate that falls along a cosine.
func cooled(rate float64, epoch, epochs int) float64 {
	return rate * (1 + math.Cos(math.Pi*(float64(epoch)+0.5)/float64(epochs))) / 2
}

func costEpoch(net *learned.CostNet, adam *nn.Adam, rng *rand.Rand, contests []*contest, rate float64) (mean float64) {
	for batch := range slices.Chunk(rng.Perm(len(contests)), min(max(len(contests)/fewestSteps, 1), contestsPerStep)) {
		for _, i := range batch {
			predicted, backward := contests[i].shaken(rng).predict(&nn.Tape{}, net)
			loss, gradients := contests[i].loss(predicted)
			backward(gradients)
			mean += loss / float64(len(contests))
		}
		adam.Step(rate)
	}
	return mean
}

// shaken returns the contest with each feature moved at random, alike in all its nests. The networks then cannot
// tell one program from its neighbours, and learn what its variants have in common with theirs.
func (c *contest) shaken(rng *rand.Rand) *contest {
	moved, shift := *c, make([]float32, c.nests.Cols)
	for j := range shift {
		shift[j] = float32(shake * rng.NormFloat64())
	}
	moved.nests = &nn.Matrix{Rows: c.nests.Rows, Cols: c.nests.Cols, Data: slices.Clone(c.nests.Data)}
	for i := range moved.nests.Rows {
		for j, row := 0, moved.nests.Row(i); j < len(row); j++ {
			row[j] += shift[j]
		}
	}
	return &moved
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
