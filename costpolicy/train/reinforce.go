package train

// Reinforcement is paid in measured time. For each new program the policy walks through every kind of kernel
// several times, the ends of those walks are timed in the whole program, and a walk's return is its log speed-up.
// The cost model only divides that among the moves. After each round it is refitted to what was measured.
// The times are kept like any others, and a run that finds them there asks no machine again. A
// walk that ends elsewhere than it did then is paid by the cost model.

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
	"github.com/lawloom/lawloom/costpolicy/internal/nn"
	"github.com/lawloom/lawloom/costpolicy/internal/search"
)

const (
	programsPerRound = 20
	walksEach        = 12 // of each kind of kernel
	// rewardScale brings a usual return to about 1, and worstReturn is the least that one counts as.
	rewardScale, worstReturn = 5, -0.3
	movePrice                = 0.002 // so that of two walks with one result the shorter wins
	// rehearsed is how many earlier contests the cost model sees again for each new one, at refitRate.
	rehearsed, refitRate = 2, 1e-4
)

// A walk is the policy's moves in one kernel.
type walk struct {
	steps []step
	end   *episode.Variant
	gain  float64 // as predicted
}

// play walks through a class. A move that is refused is drawn again.
func play(agent *learned.Agent, start *episode.State, class int, rng *rand.Rand) walk {
	first, s := agent.Kernel(start.Kernels[class]), start.Revisit(class)
	var w walk
	for tries := 0; !s.Done(); tries++ {
		move, choice, menu := agent.Draw(s, rng)
		if tries >= episode.Patience {
			move, choice = episode.Move{}, nil
		}
		next := s.Step(move)
		if next == nil {
			continue
		}
		before := w.gain
		if s, tries, w.gain = next, 0, max(agent.Kernel(next.Kernels[class]).Gain(first, 0), worstReturn); choice != nil {
			reward := rewardScale * (w.gain - before - movePrice*float64(min(move.Kind, 1)))
			w.steps = append(w.steps, step{view: menu.View, choice: choice, logChance: menu.LogChance(choice), value: menu.Value(), reward: reward})
		}
	}
	w.end = s.Kernels[class]
	return w
}

type experience struct {
	steps   []step
	returns []float64
}

// experience plays in a job's program, and has the ends measured unless its record holds them.
func (r *run) experience(ctx context.Context, m *learned.Model, j job) (e experience, _ error) {
	start, err := j.start()
	if err != nil {
		return e, err
	}
	agent, rng := m.Agent(), source("play", int(j.Seed))
	walks, ends := make([][]walk, len(start.Kernels)), make([][]*episode.Variant, len(start.Kernels))
	for class, first := range start.Kernels {
		ends[class] = []*episode.Variant{first}
		for len(walks[class]) < walksEach && start.SecondsOf(class) >= leastShare*start.Seconds() {
			w := play(agent, start, class, rng)
			if walks[class] = append(walks[class], w); !slices.Contains(ends[class], w.end) {
				ends[class] = append(ends[class], w.end)
			}
		}
	}
	if j.on != nil {
		if err := r.tryEnds(ctx, j, start, ends, agent.Refine(start)); err != nil {
			return e, err
		}
	}
	gains := j.gains()
	for class := range walks {
		for _, w := range slices.DeleteFunc(walks[class], func(w walk) bool { return len(w.steps) == 0 }) {
			gain, measured := gains[stepsOf(w.end.On(start.Outline.Classes[class][0]))]
			if gain = max(gain, worstReturn); measured {
				w.steps[len(w.steps)-1].reward += rewardScale * (gain - w.gain)
				e.returns = append(e.returns, gain)
			}
			estimateAdvantages(w.steps)
			e.steps = append(e.steps, w.steps...)
		}
	}
	return e, nil
}

// tryEnds measures some variants of each class, and the plan that the model would choose.
func (r *run) tryEnds(ctx context.Context, j job, start *episode.State, ends [][]*episode.Variant, chosen *episode.State) error {
	s, rng := search.New(start, nil, nil, 0), source("controls", int(j.Seed))
	trials := slices.DeleteFunc([]*search.Trial{s.Uniform(start), s.Uniform(chosen)}, func(t *search.Trial) bool { return t == nil })
	for slices.ContainsFunc(ends, func(own []*episode.Variant) bool { return len(own) > 1 }) {
		variants := make([][]*episode.Variant, len(ends))
		for class := range ends {
			for range start.Outline.Classes[class] {
				v := ends[class][0]
				if last := len(ends[class]) - 1; last > 0 && (len(ends) == 1 || rng.IntN(3) > 0) { // the others are controls
					v, ends[class] = ends[class][last], ends[class][:last]
				}
				variants[class] = append(variants[class], v)
			}
		}
		trials = append(trials, s.Mixed(start, variants))
	}
	return r.try(ctx, j, start, s, func(size int) (batch []*search.Trial) {
		size = min(size, len(trials))
		batch, trials = trials[:size], trials[size:]
		return batch
	})
}

// gains returns the measured log speed-up of each entry, by its steps.
func (r *record) gains() map[string]float64 {
	gains := map[string]float64{}
	for _, h := range r.Contests {
		for _, e := range h.Entries {
			gains[e.Steps] = math.Log(h.Entries[0].Seconds / e.Seconds)
		}
	}
	return gains
}

// round returns the experience of some jobs. Nothing else runs while a machine measures.
func (r *run) round(ctx context.Context, m *learned.Model, jobs []job) (all experience, _ error) {
	each, err := inParallel(ctx, r, "", len(jobs), func(i int) (e experience, err error) {
		if jobs[i].on == nil {
			e, err = r.experience(ctx, m, jobs[i])
		}
		return e, err
	})
	if err == nil {
		err = r.eachMachine(ctx, jobs, func(ctx context.Context, i int) (err error) {
			jobs[i].Reinforced = true
			each[i], err = r.experience(ctx, m, jobs[i])
			return err
		})
	}
	for _, e := range each {
		all.steps, all.returns = append(all.steps, e.steps...), append(all.returns, e.returns...)
	}
	return all, err
}

func (r *run) reinforce(ctx context.Context, m *learned.Model) ([]Curve, error) {
	jobs := r.missing(r.searched(), r.Programs)
	for _, record := range r.log.sorted(true) {
		jobs = append(jobs, job{record: record})
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return byProgram(a.record, b.record) })
	earlier, err := r.contests(ctx, m, r.log.sorted(false))
	if err != nil {
		return nil, err
	}
	rng, adam, curves := source("ppo", 0), nn.NewAdam(m.Actor.Params, 0), []Curve{{Name: "measured log speed-up"}, {Name: "entropy"}}
	refitter, rounds := newRefitter(m, earlier), slices.Collect(slices.Chunk(jobs, programsPerRound))
	for round, jobs := range rounds {
		e, err := r.round(ctx, m, jobs)
		if err != nil {
			return nil, err
		}
		if len(e.steps) > 1 && len(e.returns) > 0 {
			entropy := update(m.Actor, adam, rng, e.steps, cooled(ppoRate, round, len(rounds)))
			curves[0].Values, curves[1].Values = append(curves[0].Values, stat.Mean(e.returns, nil)), append(curves[1].Values, entropy)
		}
		records := make([]*record, len(jobs))
		for i, j := range jobs {
			records[i] = j.record
		}
		fresh, err := r.contests(ctx, m, records)
		if err != nil {
			return nil, err
		}
		refitter.refit(fresh, rng)
		r.Progress("reinforcing", round+1, len(rounds))
	}
	m.Training = summarize(r.log.records)
	return curves, ctx.Err()
}

// A refitter goes on fitting the cost model.
type refitter struct {
	model   *learned.Model
	adams   []*nn.Adam
	earlier []*contest
}

func newRefitter(m *learned.Model, earlier []*contest) *refitter {
	f := &refitter{model: m}
	f.earlier, _ = split(earlier)
	for _, net := range m.Cost {
		f.adams = append(f.adams, nn.NewAdam(net.Params, costDecay))
	}
	return f
}

func (f *refitter) refit(fresh []*contest, rng *rand.Rand) {
	f.earlier = append(f.earlier, fresh...)
	for member, net := range f.model.Cost {
		contests := slices.Clone(fresh)
		for range rehearsed * len(fresh) {
			contests = append(contests, f.earlier[rng.IntN(len(f.earlier))])
		}
		standardize(f.model, contests)
		costEpoch(net, f.adams[member], rng, contests, refitRate)
	}
}
