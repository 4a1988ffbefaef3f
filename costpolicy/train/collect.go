package train

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
	"github.com/lawloom/lawloom/costpolicy/internal/search"
	"github.com/lawloom/lawloom/ir"
)

// brood is how many variants the draft model scores for each one that is measured.
const brood = 12

// collect measures what is missing. Half of the programs are searched blindly. A draft of
// the cost model then guides the rest, so that what it wrongly likes gets measured too.
func (r *run) collect(ctx context.Context) error {
	if err := r.measure(ctx, 0, r.blind(), nil); err != nil || len(r.missing(0, r.Programs)) == 0 {
		return err
	}
	var model *learned.Model
	if len(r.log.records) >= fewestPrograms {
		var err error
		if model, _, err = r.resume(ctx, draft, learned.New()); err != nil {
			return err
		}
	}
	return r.measure(ctx, r.blind(), r.Programs, model)
}

// blind is how many programs are searched without a model.
func (r *run) blind() int { return (r.Programs + 1) / 2 }

// missing returns, for each machine that lacks some, the seeds in a range that it has not measured.
func (r *run) missing(first, end int) map[*Machine][]uint64 {
	lacking := map[*Machine][]uint64{}
	for i, m := range r.Machines {
		have := map[uint64]bool{}
		for _, record := range r.log.records {
			have[record.Seed] = have[record.Seed] || record.Machine == machine(narrow(m.Target, record.Seed))
		}
		for seed := uint64(first); seed < uint64(end); seed++ {
			if !have[seed] {
				lacking[&r.Machines[i]] = append(lacking[&r.Machines[i]], seed)
			}
		}
	}
	return lacking
}

func (r *run) measure(ctx context.Context, first, end int, model *learned.Model) error {
	group, ctx := errgroup.WithContext(ctx)
	var done atomic.Int64
	lacking := r.missing(first, end)
	done.Store(int64(end * len(r.Machines)))
	for _, seeds := range lacking {
		done.Add(-int64(len(seeds)))
	}
	for m, seeds := range lacking {
		group.Go(func() error {
			for _, seed := range seeds {
				record, err := r.search(ctx, m, seed, model)
				if err != nil {
					return err
				} else if err := r.log.add(record); err != nil {
					return err
				}
				r.Progress("measuring programs", int(done.Add(1)), r.Programs*len(r.Machines))
			}
			return nil
		})
	}
	return group.Wait()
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

func (r *run) start(seed uint64, target ir.Target) (string, *episode.State, error) {
	program := r.Program(seed)
	space, err := spaceOf(seed, program, target)
	if err != nil {
		return "", nil, err
	}
	start, err := episode.Start(analytic.New(space), false)
	return program, start, err
}

// search measures the plans of one program.
func (r *run) search(ctx context.Context, m *Machine, seed uint64, model *learned.Model) (record, error) {
	target := narrow(m.Target, seed)
	program, start, err := r.start(seed, target)
	if err != nil {
		return record{}, err
	}
	measurer, release, err := m.Open(program, target)
	if err != nil {
		return record{}, err
	}
	defer release()
	baseline := start.Plan()
	done := record{Seed: seed, Program: program, Machine: machine(target), Baseline: baseline.String(), Trials: []trial{}}
	s := search.New(start, source("search", int(seed)), model, brood)
	for len(done.Trials) < r.Trials {
		batch := s.Batch(min(max(m.Batch, 1), r.Trials-len(done.Trials)))
		if len(batch) == 0 {
			break
		}
		plans := search.Plans(batch)
		measurements, err := measurer.Measure(ctx, baseline, plans, 1)
		if err != nil {
			return done, err
		}
		for i, measured := range measurements {
			s.Tell(batch[i], measured.Speedup(), measured.Shares)
			measured.Shares = nil
			done.Trials = append(done.Trials, trial{plans[i].String(), measured})
		}
	}
	return done, nil
}
