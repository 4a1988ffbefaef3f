package learned

import (
	"math"
	"math/rand/v2"

	"github.com/lawloom/lawloom/costpolicy/internal/episode"
)

// An Agent is a model at work on one program. It remembers what it has seen.
type Agent struct {
	*Scorer
	menus map[place]*Menu
}

// A place is what the policy's view depends on.
type place struct {
	variant *episode.Variant
	nest    int
	history [episode.Kinds]uint8
}

// A Menu is the moves of a state, what the policy saw there, and its scores.
type Menu struct {
	Moves []episode.Move
	View  *View
	Scores
}

// Agent returns a new one.
func (m *Model) Agent() *Agent { return &Agent{m.Scorer(), map[place]*Menu{}} }

// menu returns that of a state at a nest.
func (a *Agent) menu(s *episode.State) *Menu {
	var at place
	at.variant, at.nest = s.Place()
	for _, m := range s.History {
		at.history[m.Kind]++
	}
	if a.menus[at] == nil {
		view := a.Observe(s)
		a.menus[at] = &Menu{s.Moves(), view, a.model.Actor.Apply(nil, view)[0]}
	}
	return a.menus[at]
}

// Draw returns a move that the policy proposes for a nest, the parts of that choice, and what it was made from.
func (a *Agent) Draw(s *episode.State, rng *rand.Rand) (episode.Move, Choice, *Menu) {
	menu := a.menu(s)
	move, choice := a.model.Actor.Sample(s, menu.Moves, menu.Scores, rng)
	return move, choice, menu
}

// Chance returns the policy's chance of giving another answer to a decision.
func (a *Agent) Chance(at *episode.State, m episode.Move) float64 {
	return math.Exp(a.model.Actor.Apply(nil, a.Observe(at))[0].LogChance(a.model.Actor.Explain(at, at.Moves(), m)))
}
