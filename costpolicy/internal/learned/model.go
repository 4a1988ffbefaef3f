// Package learned is the cost model and the policy that training gives, and the choice of a plan by them.
package learned

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/feature"
)

// A Model is the networks, and what they were trained on. Once trained, it is safe for concurrent use.
type Model struct {
	Training
	NestScale, LoopScale, DecisionScale Scale
	Cost                                [Members]*CostNet
	Actor                               *Actor
}

// Training says what a model has learned from.
type Training struct {
	CPUs         []string `json:"cpus"`  // their models
	Types        []string `json:"types"` // of the elements that the programs read
	Programs     int      `json:"programs"`
	Measurements int      `json:"measurements"`
	// These are of the largest programs.
	MostOperations float64 `json:"most_operations"`
	MostBytes      float64 `json:"most_bytes"`
	MostStages     int     `json:"most_stages"`
}

// New returns a model whose weights are zero.
func New() *Model {
	m := &Model{NestScale: newScale(feature.NestWidth), LoopScale: newScale(feature.LoopWidth), DecisionScale: newScale(feature.DecisionWidth)}
	for i := range m.Cost {
		m.Cost[i] = newCostNet()
	}
	m.Actor = newActor(m)
	return m
}

func (m *Model) numbers() [][]float32 {
	lists, params := slices.Concat(m.NestScale.numbers(), m.LoopScale.numbers(), m.DecisionScale.numbers()), slices.Clone(m.Actor.Params)
	for _, net := range m.Cost {
		params = append(params, net.Params...)
	}
	for _, p := range params {
		lists = append(lists, p.Data)
	}
	return lists
}

// fileHeader is the first line of a file, with the version of the format. A line of JSON follows,
// and then every number as a little-endian float32.
const fileHeader = "lawloom policy 1\n"

type description struct {
	Training
	Enumerates bool `json:"enumerates_interchanges,omitempty"`
}

// Encode returns the model as a file.
func (m *Model) Encode() ([]byte, error) {
	line, err := json.Marshal(description{m.Training, m.Actor.Enumerates})
	if err != nil {
		return nil, err
	}
	return binary.Append(slices.Concat([]byte(fileHeader), line, []byte("\n")), binary.LittleEndian, slices.Concat(m.numbers()...))
}

// Decode reads a file.
func Decode(data []byte) (*Model, error) {
	data, ok := bytes.CutPrefix(data, []byte(fileHeader))
	if !ok {
		return nil, fmt.Errorf("not a policy that this version reads: it must begin with %q", fileHeader[:len(fileHeader)-1])
	}
	line, data, _ := bytes.Cut(data, []byte("\n"))
	var d description
	if err := json.Unmarshal(line, &d); err != nil {
		return nil, fmt.Errorf("the second line does not describe a policy: %w", err)
	}
	m := New()
	m.Training, m.Actor.Enumerates = d.Training, d.Enumerates
	for _, list := range m.numbers() {
		n, err := binary.Decode(data, binary.LittleEndian, list)
		if err != nil {
			return nil, errors.New("the weights are cut short")
		} else if slices.ContainsFunc(list, func(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) }) {
			return nil, errors.New("a weight is not a finite number")
		}
		data = data[n:]
	}
	if len(data) > 0 {
		return nil, fmt.Errorf("%d bytes follow the weights", len(data))
	}
	return m, nil
}
