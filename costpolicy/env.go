package costpolicy

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/realize"
)

// EnvOptions say where episodes start, and when they are rewarded.
type EnvOptions struct {
	// AsWritten starts from the empty plan, and not from the analytic one. The
	// analytic model then does not adjust the choices that depend on an action.
	AsWritten bool
	// EveryStep measures after each action that changes the plan, and not only after the last.
	EveryStep bool
}

// An Env is an episode in which an agent makes a plan. It visits each decision about
// the graph, and then each nest of each kernel, consumers first. To stop at every
// place is to keep the plan that it started from. An Env and its forks are not safe for concurrent use.
type Env struct {
	*arena
	state    *episode.State
	rewarded *episode.State // as of the last reward
	history  []Action
}

// An arena is what an environment shares with its forks.
type arena struct {
	EnvOptions
	measurer Measurer
	start    *episode.State
	baseline realize.Plan
	measured map[string]Measurement // by the text of a plan
}

// NewEnv returns an environment at the start of an episode.
func NewEnv(space *realize.Space, measurer Measurer, options EnvOptions) (*Env, error) {
	planner := analytic.New(space)
	baseline, err := planner.Schedule()
	if err != nil {
		return nil, err
	}
	start, err := episode.Start(planner, options.AsWritten)
	if err != nil {
		return nil, err
	}
	e := &Env{arena: &arena{options, measurer, start, baseline.Plan(), map[string]Measurement{}}}
	e.Reset()
	return e, nil
}

// Reset goes back to the start.
func (e *Env) Reset() { e.state, e.rewarded, e.history = e.start, e.start, nil }

// Fork returns an environment that goes on from here by itself.
func (e *Env) Fork() *Env { return new(*e) }

// Done reports whether the episode has ended.
func (e *Env) Done() bool { return e.state.Done() }

// Plan returns the plan as it stands.
func (e *Env) Plan() realize.Plan { return e.state.Plan() }

// An Action is one of a [Mask].
type Action struct {
	// Kind is stop, parallelize, tile, vectorize, unroll, interchange, pack,
	// reverse, hint, law, transform, layout, inline, fuse, split, store or undo.
	Kind string `json:"kind"`
	Loop int    `json:"loop"` // for parallelize, tile, vectorize and unroll
	// Size is the iterations of a tile, the copies of unroll, or the pieces of split.
	Size   int    `json:"size"`
	Tensor string `json:"tensor,omitempty"` // for pack
	Order  []int  `json:"order,omitempty"`  // for interchange: every loop, from the outside in
}

var kindNames = [episode.Kinds]string{
	episode.Stop: "stop", episode.Parallelize: "parallelize", episode.Tile: "tile", episode.Vectorize: "vectorize", episode.Unroll: "unroll",
	episode.Interchange: "interchange", episode.Pack: "pack", episode.Reverse: "reverse", episode.Hint: "hint",
	episode.Inline: "inline", episode.Fuse: "fuse", episode.Split: "split", episode.Store: "store", episode.Undo: "undo",
}

func (e *Env) actionOf(m episode.Move) Action {
	a := Action{Kind: kindNames[m.Kind]}
	switch m.Kind {
	case episode.Apply:
		a.Kind = topicNames[e.state.Decision().Topic]
	case episode.Pack:
		v, nest := e.state.Place()
		a.Tensor = v.Nests[nest].Moves[m.Target].Tensor.Name
	case episode.Interchange:
		a.Order = m.Order
	case episode.Parallelize, episode.Tile, episode.Vectorize, episode.Unroll, episode.Split:
		a.Loop, a.Size = m.Target, m.Size
	default:
	}
	return a
}

// A Mask is the actions that are legal, within the budgets, and change the plan or the place.
type Mask struct {
	// Actions has stop first. Of the interchanges, it lists those that swap two loops at most three levels apart.
	Actions []Action `json:"actions"`
	// Groups are sets of loops. An interchange may also put each set in any other order, in the levels that it holds.
	Groups [][]int `json:"groups"`
}

// Mask returns what may be done next, which is nothing once the episode is done.
func (e *Env) Mask() Mask {
	mask := Mask{[]Action{}, [][]int{}}
	if e.Done() {
		return mask
	}
	for _, m := range e.state.Moves() {
		if e.state.Step(m) != nil {
			mask.Actions = append(mask.Actions, e.actionOf(m))
		}
	}
	mask.Groups = append(mask.Groups, e.state.Groups()...)
	return mask
}

// next returns the state after an action, or nil if it is masked.
func (e *Env) next(a Action) *episode.State {
	for _, m := range e.state.Moves() {
		own := e.actionOf(m)
		if own.Kind != a.Kind || own.Loop != a.Loop || own.Size != a.Size || own.Tensor != a.Tensor {
			continue
		} else if m.Kind != episode.Interchange {
			return e.state.Step(m)
		}
		groups := e.state.Groups()
		for _, group := range groups {
			slices.SortFunc(group, func(x, y int) int { return slices.Index(a.Order, x) - slices.Index(a.Order, y) })
		}
		if m = episode.Reorder(m.Order, groups); slices.Equal(m.Order, a.Order) {
			return e.state.Step(m)
		}
	}
	return nil
}

// A Reward is how the plan has improved since the last one. Each figure is the logarithm
// of a ratio, so those of an episode add up, and more is better.
type Reward struct {
	Speed     float64 `json:"speed"`
	Workspace float64 `json:"workspace"`
	CodeSize  float64 `json:"code_size"`
	// Failure says why the plan could not be timed. It then counts as a thousand times as slow as the analytic plan.
	Failure string `json:"failure,omitempty"`
}

// ErrMasked is what [Env.Step] returns, wrapped, for an action that is not in the mask.
var ErrMasked = errors.New("the action is masked")

// Step takes an action. After an error, nothing has changed.
func (e *Env) Step(ctx context.Context, a Action) (Reward, error) {
	if e.Done() {
		return Reward{}, fmt.Errorf("%w: the episode is done", ErrMasked)
	}
	next := e.next(a)
	if next == nil {
		return Reward{}, fmt.Errorf("%w: %q with these arguments is not legal here, is over a budget, or changes nothing", ErrMasked, a.Kind)
	}
	var reward Reward
	if e.EveryStep || next.Done() {
		var err error
		if reward, err = e.reward(ctx, e.rewarded, next); err != nil {
			return Reward{}, err
		}
		e.rewarded = next
	}
	e.state, e.history = next, append(slices.Clip(e.history), a)
	return reward, nil
}

const (
	failedSpeedup = 1e-3
	// leastBytes is added to each size, which may be 0.
	leastBytes = 1024
)

func (a *arena) reward(ctx context.Context, from, to *episode.State) (Reward, error) {
	plans := []realize.Plan{from.Plan(), to.Plan()}
	texts := []string{plans[0].String(), plans[1].String()}
	if texts[0] == texts[1] {
		return Reward{}, nil
	}
	for i, text := range texts {
		if _, known := a.measured[text]; !known {
			measurements, err := a.measurer.Measure(ctx, a.baseline, plans[i:i+1], trialRounds)
			if err != nil {
				return Reward{}, err
			}
			a.measured[text] = measurements[0]
		}
	}
	before, after := a.measured[texts[0]], a.measured[texts[1]]
	speed := func(m Measurement) float64 {
		if m.Failure != "" {
			return math.Log(failedSpeedup)
		}
		return math.Log(m.Speedup())
	}
	shrinkage := func(before, after int) float64 {
		return math.Log(float64(before+leastBytes) / float64(after+leastBytes))
	}
	reward := Reward{Speed: speed(after) - speed(before), Workspace: shrinkage(from.Workspace(), to.Workspace()), Failure: after.Failure}
	if before.Failure == "" && after.Failure == "" {
		reward.CodeSize = shrinkage(before.CodeBytes, after.CodeBytes)
	}
	return reward, nil
}
