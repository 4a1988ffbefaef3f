package eviction

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/lower"
)

// rounds is how many turns an episode's code and the heuristic's are each timed for.
const rounds = 9

// leastBytes is added to each size in a reward, as in those for plans.
const leastBytes = 1024

// An Action answers an eviction. Its Kind is evict, with a Candidate, or stop,
// which leaves the rest of the function's evictions to the heuristic.
type Action struct {
	Kind      string `json:"kind"`
	Candidate *int   `json:"candidate,omitempty"`
}

// An Observation is the eviction in hand. Once the episode is done it is empty.
type Observation struct {
	Kernels  []string        `json:"kernels,omitempty"` // that use the function
	Eviction *lower.Eviction `json:"eviction,omitempty"`
	Traffic  *lower.Traffic  `json:"traffic,omitempty"` // of the function, if the heuristic answers from here on
}

// An Env offers the evictions of a subject, function by function. The last action of
// an episode is rewarded for all of them. A copy of an Env is a fork of it.
type Env struct {
	subject *Subject
	usual   Variant // the heuristic's

	made    Variant // for the functions before the one in hand
	answers []int   // for that one
	Observation
}

// NewEnv returns one at the start of an episode. If nothing is evicted, that is done already.
func NewEnv(s *Subject) *Env {
	e := &Env{subject: s, usual: s.Allocate(nil)}
	e.Reset()
	return e
}

// Reset starts an episode.
func (e *Env) Reset() {
	e.made, e.answers = nil, nil
	e.advance(false)
}

// Done reports whether the episode is over.
func (e *Env) Done() bool { return e.Eviction == nil }

// Mask returns the legal actions.
func (e *Env) Mask() []Action {
	if e.Done() {
		return []Action{}
	}
	actions := []Action{{Kind: "stop"}}
	for i := range e.Eviction.Candidates {
		actions = append(actions, Action{"evict", &i})
	}
	return actions
}

// Step takes an action. After an error, nothing has changed.
func (e *Env) Step(ctx context.Context, a Action) (reward costpolicy.Reward, err error) {
	next := *e
	switch {
	case e.Done():
		return reward, fmt.Errorf("%w: the episode is done", costpolicy.ErrMasked)
	case a.Kind == "stop" && a.Candidate == nil:
	case a.Kind == "evict" && a.Candidate != nil && 0 <= *a.Candidate && *a.Candidate < len(e.Eviction.Candidates):
		next.answers = append(slices.Clip(e.answers), *a.Candidate)
	default:
		return reward, fmt.Errorf("%w: it must be stop, or evict with a candidate from 0 to %d", costpolicy.ErrMasked, len(e.Eviction.Candidates)-1)
	}
	if next.advance(a.Kind == "stop"); next.Done() {
		if reward, err = next.reward(ctx); err != nil {
			return reward, err
		}
	}
	*e = next
	return reward, nil
}

// advance finds the next eviction, by allocating the function in hand again with the answers so far.
func (e *Env) advance(stop bool) {
	for _, f := range e.subject.Functions()[len(e.made):] {
		var open *lower.Eviction
		left := e.answers
		allocation := f.Allocate(func(asked *lower.Eviction) (answer int) {
			if len(left) > 0 {
				answer, left = left[0], left[1:]
				return answer
			}
			open = cmp.Or(open, asked)
			return asked.Heuristic
		})
		if open != nil && !stop {
			e.Observation = Observation{slices.Compact(slices.Clone(f.Kernels)), open, &allocation.Traffic}
			return
		}
		e.made, e.answers, stop = append(slices.Clip(e.made), allocation), nil, false
	}
	e.Observation = Observation{}
}

func (e *Env) reward(ctx context.Context) (reward costpolicy.Reward, _ error) {
	if slices.EqualFunc(e.made, e.usual, func(a, b *lower.Allocation) bool { return bytes.Equal(a.Code(), b.Code()) }) {
		return reward, nil
	}
	if err := e.subject.Check(ctx, e.made); err != nil {
		return reward, err
	}
	times, err := e.subject.Time(ctx, rounds, e.usual, e.made)
	if err != nil {
		return reward, err
	}
	size := func(v Variant) float64 {
		n := leastBytes
		for _, a := range v {
			n += len(a.Code())
		}
		return float64(n)
	}
	reward.Speed, reward.CodeSize = math.Log(times[0].Total()/times[1].Total()), math.Log(size(e.usual)/size(e.made))
	return reward, nil
}
