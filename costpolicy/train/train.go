// Package train learns a policy from measurements.
//
// [Run] measures variants of the kernels of many programs, learns a vocabulary for their bodies, fits
// the cost model to rank them, teaches the policy network to imitate a search under that model, and
// improves both by reinforcement in measured time. Everything is kept in one folder, and a run
// that was stopped goes on from there. Given the same measurements and priors, one build learns the same weights.
package train

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
	"github.com/lawloom/lawloom/costpolicy/train/programs"
	"github.com/lawloom/lawloom/internal/atomicfile"
	"github.com/lawloom/lawloom/ir"
)

// Options say what to train on.
type Options struct {
	// Dir is the folder of the run.
	Dir string
	// Program returns one with a number for every size, the same for the same seed.
	Program func(seed uint64) programs.Program
	// Machines measure. With none, the folder's measurements are all there are.
	Machines []Machine
	// Programs is how many each machine is to have measured, and Trials how many plans of each.
	Programs, Trials int
	// ListInterchanges has the policy pick from a list of swaps, in place of pointing at a loop for each level.
	ListInterchanges bool
	// Progress, if it is not nil, hears how far a stage is. It may be called from several goroutines at once.
	Progress func(stage string, done, total int)
}

// A Machine is any number of computers that are alike.
type Machine struct {
	Target ir.Target
	Batch  int // how many plans they measure at once
	// Open returns what measures a program, under the target's instruction set
	// and threads, and a function that is called when the program is done with.
	Open func(program programs.Program, target ir.Target) (costpolicy.Measurer, func(), error)
}

// A Result is a finished run.
type Result struct {
	Policy string // the path of its weights
	Stages []Stage
}

// A Stage is one part of learning, and how it went.
type Stage struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
	Curves  []Curve `json:"curves"`
}

// A Curve is a figure after each epoch or iteration.
type Curve struct {
	Name   string    `json:"name"`
	Values []float64 `json:"values"`
}

// A run is the state of [Run].
type run struct {
	Options
	log       *log
	read      map[*record][]*contest
	priors    []*learned.Model // whose cost networks those of the run start from, in turn
	relearned bool             // whether a stage has been, so that those after it have to be
}

// A stage takes the model so far, or makes a new one, and returns its curves.
type stage struct {
	name  string
	learn func(*run, context.Context, *learned.Model) ([]Curve, error)
	holds func(*run, *learned.Model) bool // whether a model that it saved is still what it would make
}

var (
	draft  = stage{"draft", (*run).fitDraft, func(r *run, m *learned.Model) bool { return m.Programs >= r.blind() }}
	stages = []stage{
		{"embedding", (*run).embed, (*run).sameBodies}, {"cost", (*run).fitCost, (*run).sameData},
		{"imitation", (*run).imitate, (*run).samePolicy}, {"ppo", (*run).reinforce, (*run).sameRewards},
	}
)

func (r *run) sameData(m *learned.Model) bool { return m.Programs == len(r.log.sorted(false)) }

func (r *run) samePolicy(m *learned.Model) bool {
	return r.sameData(m) && m.Actor.Enumerates == r.ListInterchanges
}

func (r *run) sameRewards(m *learned.Model) bool {
	return m.Programs == len(r.log.records) && len(r.missing(0, r.Programs)) == 0
}

// Run trains, or goes on training. If the context ends first, what was measured and each finished stage are kept.
func Run(ctx context.Context, options Options) (*Result, error) {
	if options.Programs < 0 {
		return nil, errors.New("the number of programs is negative")
	} else if options.Programs > 0 && (options.Trials < 1 || options.Program == nil || slices.ContainsFunc(options.Machines, func(m Machine) bool { return m.Open == nil })) {
		return nil, errors.New("measuring needs Program, a positive number of Trials, and each machine's Open")
	}
	r := &run{Options: options, read: map[*record][]*contest{}}
	if r.Progress == nil {
		r.Progress = func(string, int, int) {}
	}
	err := os.MkdirAll(r.Dir, 0o777)
	if err != nil {
		return nil, err
	}
	if r.log, err = openLog(r.Dir); err != nil {
		return nil, err
	}
	if r.priors, err = loadPriors(r.Dir); err != nil {
		return nil, err
	}
	if err := r.collect(ctx); err != nil {
		return nil, err
	} else if len(r.log.records) < fewestPrograms {
		return nil, fmt.Errorf("%s has measurements of %d programs, and training needs %d", r.Dir, len(r.log.records), fewestPrograms)
	}
	r.relearned = false // no later stage starts from the draft
	result, model := &Result{Policy: filepath.Join(r.Dir, "ppo.policy")}, learned.New()
	for _, s := range stages {
		var done Stage
		if model, done, err = r.resume(ctx, s, model); err != nil {
			return nil, err
		}
		result.Stages = append(result.Stages, done)
	}
	return result, nil
}

// fewestPrograms leaves some to learn from, beside those that are set aside to validate.
const fewestPrograms = 4

// resume returns what a stage has learned from these same measurements, which it first does if need be.
func (r *run) resume(ctx context.Context, s stage, model *learned.Model) (*learned.Model, Stage, error) {
	weights, notes := filepath.Join(r.Dir, s.name+".policy"), filepath.Join(r.Dir, s.name+".json")
	done := Stage{Name: s.name}
	saved, err := load(weights)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, done, err
	}
	if text, err := os.ReadFile(notes); err == nil && saved != nil && !r.relearned && s.holds(r, saved) && json.Unmarshal(text, &done) == nil {
		return saved, done, nil
	}
	start := time.Now()
	r.relearned = true
	if done.Curves, err = s.learn(r, ctx, model); err != nil {
		return nil, done, err
	}
	done.Seconds = time.Since(start).Seconds()
	text, textErr := json.Marshal(done)
	data, dataErr := model.Encode()
	if err := cmp.Or(textErr, dataErr); err != nil {
		return nil, done, err
	}
	return model, done, errors.Join(atomicfile.Write(notes, text), atomicfile.Write(weights, data))
}

func load(path string) (*learned.Model, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	model, err := learned.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return model, nil
}

// loadPriors reads the weights that a folder holds as NAME.prior.
func loadPriors(dir string) (priors []*learned.Model, _ error) {
	names, _ := fs.Glob(os.DirFS(dir), "*.prior") // the pattern is sound
	for _, name := range names {
		prior, err := load(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		priors = append(priors, prior)
	}
	return priors, nil
}

// source returns the random numbers of one job of a stage, so that it does not matter which goroutine does it.
func source(stage string, job int) *rand.Rand {
	var seed [32]byte
	copy(seed[:], fmt.Sprint(stage, job))
	return rand.New(rand.NewChaCha8(seed))
}

// inParallel does numbered jobs on all the CPUs, and returns their results in order. Unless the stage is "", it reports progress.
func inParallel[T any](ctx context.Context, r *run, stage string, jobs int, do func(job int) (T, error)) ([]T, error) {
	results, group := make([]T, jobs), errgroup.Group{}
	group.SetLimit(runtime.GOMAXPROCS(0))
	var done atomic.Int64
	for job := range jobs {
		group.Go(func() (err error) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if results[job], err = do(job); stage != "" {
				r.Progress(stage, int(done.Add(1)), jobs)
			}
			return err
		})
	}
	return results, group.Wait()
}
