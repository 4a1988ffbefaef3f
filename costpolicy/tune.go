package costpolicy

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/search"
	"github.com/lawloom/lawloom/realize"
)

// TuneOptions say how to search. It ends at whichever limit comes first, so at least one must be set.
type TuneOptions struct {
	Trials int
	Time   time.Duration

	// Policy proposes the plans to try. With [Analytic], the search is evolutionary, and needs many more trials.
	Policy *Policy
	// Batch is how many plans to measure at once. The default is 1.
	Batch int
	Seed  uint64
	// Progress, if it is not nil, hears of the best so far after each batch.
	Progress func(Tuned)
}

// Tuned is the best that a search has found. Its plan has been run, and its results checked.
type Tuned struct {
	Plan realize.Plan
	// Speedup is over the analytic plan, and Seconds is of a call, or 0 if nothing has been measured.
	Speedup, Seconds float64
	Trials           int
	// Failures has the reason for each trial that gave a wrong result, crashed or timed out.
	Failures []string
}

const (
	brood = 200
	// The luckiest of many trials looks faster than it is. So a new leader is timed again for
	// some rounds, unless its calls are so slow that one round is steady, and the finalists for more.
	trialRounds, finalRounds, finalists = 3, 9, 6
	slowCall                            = 0.01 // seconds
	// finalShare is the share of the time that is kept for that.
	finalShare = 0.15
)

// Tune searches for a faster plan than the analytic one. If the context ends
// first, it returns the best so far together with the context's error.
func Tune(ctx context.Context, space *realize.Space, measurer Measurer, options TuneOptions) (Tuned, error) {
	if min(options.Trials, options.Batch) < 0 || options.Time < 0 || options.Trials == 0 && options.Time == 0 {
		return Tuned{}, errors.New("a search needs a positive limit on its trials or its time")
	}
	began := time.Now()
	start, err := episode.Start(analytic.New(space), false)
	if err != nil {
		return Tuned{}, err
	}
	model := options.Policy.weights()
	t := &tuner{
		measurer: measurer, baseline: start.Plan(), best: Tuned{Plan: start.Plan(), Speedup: 1},
		search: search.New(start, rand.New(rand.NewPCG(options.Seed, 0)), model, brood),
	}
	// The result is then no slower than what the policy would have chosen without measuring.
	t.search.SuggestChoice()
	left := func(share float64) time.Duration {
		if options.Time == 0 {
			return time.Hour
		}
		return time.Duration(share*float64(options.Time)) - time.Since(began)
	}
	for options.Trials == 0 || t.best.Trials < options.Trials {
		size := max(options.Batch, 1)
		if options.Trials > 0 {
			size = min(size, options.Trials-t.best.Trials)
		}
		batch := t.search.Batch(size)
		if len(batch) == 0 {
			break
		} else if err := t.try(ctx, batch); err != nil {
			return t.best, err
		}
		if options.Progress != nil {
			options.Progress(t.best)
		}
		if left(1-finalShare) <= 0 {
			break
		}
	}
	err = t.settle(ctx, left(1))
	return t.best, err
}

type tuner struct {
	measurer Measurer
	baseline realize.Plan
	search   *search.Search
	best     Tuned
	round    time.Duration // about how long one takes
}

func (t *tuner) measure(ctx context.Context, trials []*search.Trial, rounds int) ([]Measurement, error) {
	start := time.Now()
	measurements, err := t.measurer.Measure(ctx, t.baseline, search.Plans(trials), rounds)
	t.round = time.Since(start) / time.Duration(rounds*len(trials))
	for i, m := range measurements {
		if m.Failure != "" {
			t.best.Failures = append(slices.Clip(t.best.Failures), m.Failure)
		} else if trials[i].Plan.String() == t.baseline.String() {
			measurements[i].Seconds = m.BaselineSeconds // any difference is noise
		}
	}
	return measurements, err
}

func (t *tuner) keep(plan realize.Plan, m Measurement) {
	if m.Speedup() > t.best.Speedup {
		t.best.Plan, t.best.Speedup, t.best.Seconds = plan, m.Speedup(), m.Seconds
	} else if t.best.Seconds == 0 {
		t.best.Seconds = m.BaselineSeconds
	}
}

// try measures some trials briefly, and for longer any that then seems to be the best.
func (t *tuner) try(ctx context.Context, batch []*search.Trial) error {
	measurements, err := t.measure(ctx, batch, 1)
	if err != nil {
		return err
	}
	for i, m := range measurements {
		if m.Speedup() > t.best.Speedup && m.Seconds < slowCall {
			again, err := t.measure(ctx, batch[i:i+1], trialRounds)
			if err != nil {
				return err
			}
			m = again[0]
		}
		t.search.Tell(batch[i], m.Speedup(), m.Shares)
		t.best.Trials++
		t.keep(batch[i].Plan, m)
	}
	return nil
}

// settle times the best few again, in about so long, and keeps the fastest of those and the baseline.
func (t *tuner) settle(ctx context.Context, left time.Duration) error {
	trials := slices.DeleteFunc(t.search.Best(finalists), func(trial *search.Trial) bool { return trial.Speedup <= 1 })
	if combined := t.search.Combined(); combined != nil {
		trials = append(trials, combined)
	}
	if len(trials) == 0 {
		return nil
	}
	affordable := int(left / cmp.Or(t.round, 1) / time.Duration(len(trials)))
	measurements, err := t.measure(ctx, trials, min(max(affordable, trialRounds), finalRounds))
	if err != nil {
		return err
	}
	t.best.Plan, t.best.Speedup, t.best.Seconds = t.baseline, 1, 0
	for i, m := range measurements {
		t.keep(trials[i].Plan, m)
	}
	return nil
}
