package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/lawloom/lawloom/lower"
)

//go:embed policy.json
var stored []byte

// version changes whenever the meaning of a price or a feature does.
const version = 1

// A policy evicts the candidate with the highest weighted sum of features.
type policy struct {
	Version int    `json:"version"`
	CPU     string `json:"cpu"` // on which the prices were measured
	Prices  prices `json:"prices"`
	// The weights by feature, for an instruction and for the head of a loop.
	Body map[string]float64 `json:"body"`
	Head map[string]float64 `json:"head"`
}

var featureNames = [...]string{
	"heuristic", "next_use", "last_use", "age", "uses", "weight", "store", "reload", "folds", "next_folds", "constant", "carry", "resident",
}

func features(e *lower.Eviction, candidate int) [len(featureNames)]float64 {
	c := &e.Candidates[candidate]
	size := func(n int) float64 { return math.Log(float64(1 + n)) }
	truth := func(b bool) float64 {
		if b {
			return 1
		}
		return 0
	}
	return [...]float64{
		truth(candidate == e.Heuristic), size(c.NextUse), size(c.LastUse) / 4, size(c.Age) / 4, size(c.Uses), size(c.Weight), 2 * min(c.Store, 1), math.Log(c.Reload) / 2,
		c.Folds, truth(c.NextFolds), truth(c.Constant), truth(c.Carry), truth(c.Resident),
	}
}

func parsePolicy(text []byte) (*policy, error) {
	p := &policy{}
	if err := json.Unmarshal(text, p); err != nil {
		return nil, err
	} else if p.Version != version {
		return nil, fmt.Errorf("the policy has version %d, and only %d is known", p.Version, version)
	}
	return p, nil
}

// weights returns those of the body, and then those of the head.
func (p *policy) weights() (w []float64) {
	for _, byName := range []map[string]float64{p.Body, p.Head} {
		for _, name := range featureNames {
			w = append(w, byName[name])
		}
	}
	return w
}

func (p *policy) setWeights(w []float64) {
	p.Body, p.Head = map[string]float64{}, map[string]float64{}
	for i, name := range featureNames {
		p.Body[name], p.Head[name] = rounded(w[i]), rounded(w[len(featureNames)+i])
	}
}

func rounded(x float64) float64 { return float64(int(math.Round(x*1000))) / 1000 }

// partOf returns the weights for an eviction's kind.
func partOf(weights []float64, e *lower.Eviction) []float64 {
	if e.Head {
		return weights[len(featureNames):]
	}
	return weights[:len(featureNames)]
}

func scores(weights []float64, e *lower.Eviction) []float64 {
	all := make([]float64, len(e.Candidates))
	for i := range all {
		x := features(e, i)
		all[i] = floats.Dot(partOf(weights, e), x[:])
	}
	return all
}

func chooser(weights []float64) lower.Chooser {
	return func(e *lower.Eviction) int { return floats.MaxIdx(scores(weights, e)) }
}
