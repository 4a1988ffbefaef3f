// Package learned is the cost model and the policy that training gives, and the choice of a plan by them.
package learned

import (
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/internal/embedding"
	"github.com/lawloom/lawloom/costpolicy/internal/feature"
	"github.com/lawloom/lawloom/ir"
)

// nestWidth is the length of a nest's description: its features, and then the embedding of its body.
const nestWidth = feature.NestWidth + embedding.Width

// A Model is the networks, and what they were trained on. Once trained, it is safe for concurrent use.
type Model struct {
	Training
	Vocabulary                          embedding.Vocabulary
	NestScale, LoopScale, DecisionScale Scale
	Cost                                [analytic.Advisers]*CostNet
	Actor                               *Actor
}

// Training says what a model has learned from.
type Training struct {
	CPUs         []string `json:"cpus"` // their models
	Programs     int      `json:"programs"`
	Measurements int      `json:"measurements"`
}

// New returns a model whose weights are zero.
func New() *Model {
	m := &Model{NestScale: newScale(nestWidth), LoopScale: newScale(feature.LoopWidth), DecisionScale: newScale(feature.DecisionWidth)}
	for i := range m.Cost {
		m.Cost[i] = newCostNet()
	}
	m.Actor = newActor(m)
	return m
}

// A Describer gives the networks' view of the nests of one program. It embeds each body once.
type Describer struct {
	vocabulary embedding.Vocabulary
	bodies     map[ir.Key]*embedding.Vector
}

// Describer returns a new one.
func (m *Model) Describer() *Describer {
	return &Describer{m.Vocabulary, map[ir.Key]*embedding.Vector{}}
}

// Describe returns the features of a nest, with the embedding of its body.
func (d *Describer) Describe(features feature.Vector, n *analytic.NestAudit) feature.Vector {
	var key ir.Key
	for _, e := range n.Code.Exprs() {
		for i, b := range e.Key() {
			key[i] += b
		}
	}
	if d.bodies[key] == nil {
		d.bodies[key] = new(d.vocabulary.Embed(n.Body))
	}
	return slices.Concat(features, d.bodies[key][:])
}
