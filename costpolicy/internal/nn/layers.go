package nn

import (
	"math"
	"math/rand/v2"
)

// Params are the matrices that a network learns, in the order in which they were made.
type Params []*Matrix

func (p *Params) add(rows, cols int) *Matrix {
	*p = append(*p, &Matrix{Rows: rows, Cols: cols, Data: make([]float32, rows*cols)})
	return (*p)[len(*p)-1]
}

// A Dense layer is an affine map.
type Dense struct{ weights, bias *Matrix }

// Dense adds a layer whose parameters are zero.
func (p *Params) Dense(in, out int) Dense { return Dense{p.add(in, out), p.add(1, out)} }

// Apply maps each row.
func (d Dense) Apply(t *Tape, x *Matrix) *Matrix { return t.affine(x, d.weights, d.bias) }

// Randomize draws weights that multiply the spread of the inputs by about a gain.
func (d Dense) Randomize(rng *rand.Rand, gain float64) {
	for i := range d.weights.Data {
		d.weights.Data[i] = float32(rng.NormFloat64() * gain / math.Sqrt(float64(d.weights.Rows)))
	}
}

// An LSTM reads a sequence of matrices.
type LSTM struct{ Dense }

// LSTM adds one whose parameters are zero.
func (p *Params) LSTM(in, hidden int) LSTM { return LSTM{p.Dense(in+hidden, 4*hidden)} }

// Apply returns the hidden state after the last of the sequence.
func (l LSTM) Apply(t *Tape, sequence ...*Matrix) *Matrix {
	rows, width := sequence[0].Rows, l.weights.Cols/4
	hidden, state := t.matrix(rows, width), t.matrix(rows, width)
	for _, x := range sequence {
		hidden, state = t.cell(l.Dense.Apply(t, t.Join(x, hidden)), state)
	}
	return hidden
}
