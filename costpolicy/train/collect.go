package train

import (
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
	"github.com/lawloom/lawloom/costpolicy/internal/search"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

const (
	// brood is how many variants the draft model scores for each one that is measured.
	brood = 24
	// disturbed is how much slower than usual the baseline may have been, for a trial to count.
	disturbed = 1.4
)

// The first programs are searched blindly. A draft of the cost model then guides the search, so
// that what it wrongly likes gets measured too. The last fifth is left to reinforcement.
func (r *run) blind() int    { return max(r.searched()/3, min(r.Programs, fewestPrograms)) }
func (r *run) searched() int { return r.Programs - r.Programs/5 }

// collect measures what is missing of those that are searched.
func (r *run) collect(ctx context.Context) error {
	if err := r.measure(ctx, r.missing(0, r.blind()), nil); err != nil || len(r.missing(0, r.searched())) == 0 {
		return err
	}
	model, _, err := r.resume(ctx, draft, learned.New())
	if err != nil {
		return err
	}
	return r.measure(ctx, r.missing(r.blind(), r.searched()), model)
}

// A job is a record, and if it is still empty the machine that is to measure it.
type job struct {
	*record
	on *Machine
}

// missing returns the jobs for the seeds in a range that a machine has not measured.
func (r *run) missing(first, end int) (jobs []job) {
	for i, m := range r.Machines {
		have := map[uint64]bool{}
		for _, record := range r.log.records {
			have[record.Seed] = have[record.Seed] || record.Machine == machine(narrow(m.Target, record.Seed))
		}
		for seed := uint64(first); seed < uint64(end); seed++ {
			if !have[seed] {
				jobs = append(jobs, job{&record{Seed: seed, Machine: machine(narrow(m.Target, seed))}, &r.Machines[i]})
			}
		}
	}
	return jobs
}

// eachMachine does the jobs of each machine in order, and the machines side by side.
func (r *run) eachMachine(ctx context.Context, jobs []job, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for m := range r.Machines {
		group.Go(func() error {
			for i, j := range jobs {
				if j.on != &r.Machines[m] {
					continue
				}
				p := r.Program(j.Seed)
				j.Family, j.data, j.Sizes = p.Family, p.Data, p.Sizes
				if err := do(ctx, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (r *run) measure(ctx context.Context, jobs []job, model *learned.Model) error {
	var done atomic.Int64
	return r.eachMachine(ctx, jobs, func(ctx context.Context, i int) error {
		start, err := jobs[i].start()
		if err != nil {
			return err
		}
		s := search.New(start, source("search", int(jobs[i].Seed)), model, brood)
		s.SuggestChoice()
		if err := r.try(ctx, jobs[i], start, s, s.Batch); err != nil {
			return err
		}
		r.Progress("measuring programs", int(done.Add(1)), len(jobs))
		return nil
	})
}

// narrow returns the target for a seed: mostly the whole machine, and sometimes AVX2 or fewer threads.
func narrow(target ir.Target, seed uint64) ir.Target {
	rng := source("target", int(seed))
	if rng.IntN(4) == 0 {
		target.ISA = ir.AVX2
	}
	if rng.IntN(4) == 0 {
		target.Threads = 1 + rng.IntN(max(target.Threads/2, 1))
	}
	return target
}

// try measures the trials that a function gives, and adds the job's record to the log.
func (r *run) try(ctx context.Context, j job, start *episode.State, s *search.Search, next func(size int) []*search.Trial) error {
	measurer, release, err := j.on.Open(j.program(), ir.Target(j.Machine))
	if err != nil {
		return err
	}
	defer release()
	t := &timer{Measurer: measurer, search: s, baseline: start.Plan()}
	if len(start.Outline.Kernels) > 1 { // once more than the search would, as every other time is weighed against these
		if err := t.time(ctx, []*search.Trial{s.Mixed(start, slices.Collect(slices.Chunk(start.Kernels, 1)))}); err != nil {
			return err
		}
	}
	for j.Trials < r.Trials {
		batch := next(min(max(j.on.Batch, 1), r.Trials-j.Trials))
		if j.Trials += len(batch); len(batch) == 0 {
			break
		} else if err := t.time(ctx, batch); err != nil {
			return err
		}
	}
	if len(t.baselines) > 0 {
		j.note(s, usual(t.baselines))
	}
	return r.log.add(j.record)
}

// A timer tells a search of the trials that nothing disturbed.
type timer struct {
	costpolicy.Measurer
	search    *search.Search
	baseline  realize.Plan
	baselines []float64 // its seconds beside each trial
}

func (t *timer) time(ctx context.Context, batch []*search.Trial) error {
	rounds := 1
	if t.search.HasControls() {
		rounds = 0
	}
	measurements, err := t.Measure(ctx, t.baseline, search.Plans(batch), rounds)
	for i, m := range measurements {
		if m.Failure == "" {
			t.baselines = append(t.baselines, m.BaselineSeconds)
		}
		if batch[i].Plan.String() == t.baseline.String() {
			m.Seconds = m.BaselineSeconds // any difference is noise
		}
		if rounds == 0 || m.BaselineSeconds <= disturbed*usual(t.baselines) {
			t.search.Tell(batch[i], m.Speedup(), m.Shares)
		}
	}
	return err
}

// usual returns the lower quartile of some times, or 0.
func usual(times []float64) float64 {
	if len(times) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(times))[len(times)/4]
}
