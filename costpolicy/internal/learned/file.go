package learned

// A file has a line with the version of its format, a line of JSON, and then every number as a little-endian float32.

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/embedding"
	"github.com/lawloom/lawloom/costpolicy/internal/nn"
)

const fileHeader = "lawloom policy 2"

// nestWidths has how many numbers describe a nest in each version. A later one only adds some at the end.
var nestWidths = map[string]int{"lawloom policy 1": 122, fileHeader: nestWidth}

type description struct {
	Training
	Enumerates bool     `json:"enumerates_interchanges,omitempty"`
	Vocabulary []string `json:"vocabulary,omitempty"`
}

// numbers returns those that a file holds, if it describes a nest by so many. The rest count for nothing while they are zero.
func (m *Model) numbers(width int) (lists [][]float32) {
	for _, list := range m.NestScale.numbers() {
		lists = append(lists, list[:width])
	}
	lists = slices.Concat(lists, m.LoopScale.numbers(), m.DecisionScale.numbers())
	networks := []nn.Params{m.Actor.Params}
	for _, net := range m.Cost {
		networks = append(networks, net.Params)
	}
	for _, params := range networks {
		lists = append(lists, params[0].Data[:width*params[0].Cols]) // which takes a nest
		for _, p := range params[1:] {
			lists = append(lists, p.Data)
		}
	}
	for _, name := range m.Vocabulary.Names() {
		lists = append(lists, m.Vocabulary[name][:])
	}
	return lists
}

// Encode returns the model as a file.
func (m *Model) Encode() ([]byte, error) {
	line, err := json.Marshal(description{m.Training, m.Actor.Enumerates, m.Vocabulary.Names()})
	if err != nil {
		return nil, err
	}
	return binary.Append(fmt.Appendf(nil, "%s\n%s\n", fileHeader, line), binary.LittleEndian, slices.Concat(m.numbers(nestWidth)...))
}

// Decode reads a file.
func Decode(data []byte) (*Model, error) {
	header, data, _ := bytes.Cut(data, []byte("\n"))
	width := nestWidths[string(header)]
	if width == 0 {
		return nil, fmt.Errorf("not a policy that this version reads: it must begin with %q", fileHeader)
	}
	line, data, _ := bytes.Cut(data, []byte("\n"))
	var d description
	if err := json.Unmarshal(line, &d); err != nil {
		return nil, fmt.Errorf("the second line does not describe a policy: %w", err)
	}
	m := New()
	m.Training, m.Actor.Enumerates, m.Vocabulary = d.Training, d.Enumerates, embedding.Vocabulary{}
	for _, name := range d.Vocabulary {
		m.Vocabulary[name] = &embedding.Vector{}
	}
	for _, list := range m.numbers(width) {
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
