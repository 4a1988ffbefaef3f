// Package nn is small neural networks, with reverse-mode gradients.
//
// A [Matrix] has a row for each example. Operations go through a [Tape]. Write
// the loss's gradient into the last matrix, call [Tape.Backward], and each
// parameter holds its own. A nil tape computes values alone, and may be shared.
package nn

import (
	"math"
	"slices"
)

// A Matrix is values in row-major order, and their gradient if one is wanted.
type Matrix struct {
	Rows, Cols int
	Data, Grad []float32
}

// Stack returns a matrix of rows of one width, which wants no gradient.
func Stack[Row ~[]float32](width int, rows ...Row) *Matrix {
	return &Matrix{Rows: len(rows), Cols: width, Data: slices.Concat(rows...)}
}

// Row returns the values of a row.
func (m *Matrix) Row(i int) []float32 { return m.Data[i*m.Cols : (i+1)*m.Cols] }

// GradRow returns the gradient of a row.
func (m *Matrix) GradRow(i int) []float32 { return m.Grad[i*m.Cols : (i+1)*m.Cols] }

// A Tape records how to pass gradients back.
type Tape struct{ steps []func() }

// Backward passes gradients from the last operation to the first.
func (t *Tape) Backward() {
	for _, step := range slices.Backward(t.steps) {
		step()
	}
	t.steps = nil
}

func (t *Tape) matrix(rows, cols int) *Matrix {
	m := &Matrix{Rows: rows, Cols: cols, Data: make([]float32, rows*cols)}
	if t != nil {
		m.Grad = make([]float32, rows*cols)
	}
	return m
}

func (t *Tape) record(step func()) {
	if t != nil {
		t.steps = append(t.steps, step)
	}
}

func addTo(sum, terms []float32) {
	for i := range sum {
		sum[i] += terms[i]
	}
}

// affine returns x·w, plus a row of biases.
func (t *Tape) affine(x, w, bias *Matrix) *Matrix {
	y := t.matrix(x.Rows, w.Cols)
	if x.Rows == 0 {
		return y
	}
	for i := range y.Rows {
		copy(y.Row(i), bias.Data)
	}
	addProduct(y.view(y.Data), x.view(x.Data), w.view(w.Data))
	t.record(func() {
		for i := range y.Rows {
			addTo(bias.Grad, y.GradRow(i))
		}
		addProduct(w.view(w.Grad), x.view(x.Data).transposed(), y.view(y.Grad))
		if x.Grad != nil {
			addProduct(x.view(x.Grad), y.view(y.Grad), w.view(w.Data).transposed().dense())
		}
	})
	return y
}

// ReLU replaces negative elements by zero.
func (t *Tape) ReLU(x *Matrix) *Matrix {
	y := t.matrix(x.Rows, x.Cols)
	for i, v := range x.Data {
		y.Data[i] = max(v, 0)
	}
	t.record(func() {
		for i, v := range x.Data {
			if v > 0 {
				x.Grad[i] += y.Grad[i]
			}
		}
	})
	return y
}

// Join puts matrices of one height side by side.
func (t *Tape) Join(parts ...*Matrix) *Matrix {
	width := 0
	for _, part := range parts {
		width += part.Cols
	}
	y := t.matrix(parts[0].Rows, width)
	each := func(visit func(part *Matrix, row, offset int)) {
		for row, offset := 0, 0; row < y.Rows; row++ {
			for _, part := range parts {
				visit(part, row, offset)
				offset += part.Cols
			}
		}
	}
	each(func(part *Matrix, row, offset int) { copy(y.Data[offset:], part.Row(row)) })
	t.record(func() {
		each(func(part *Matrix, row, offset int) {
			if part.Grad != nil {
				addTo(part.GradRow(row), y.Grad[offset:])
			}
		})
	})
	return y
}

// AddRows adds to each row of x the row of another matrix that an index names.
func (t *Tape) AddRows(x, other *Matrix, index []int) *Matrix {
	y := t.matrix(x.Rows, x.Cols)
	copy(y.Data, x.Data)
	for i, row := range index {
		addTo(y.Row(i), other.Row(row))
	}
	t.record(func() {
		addTo(x.Grad, y.Grad)
		for i, row := range index {
			addTo(other.GradRow(row), y.GradRow(i))
		}
	})
	return y
}

// Sigmoid is the logistic function.
func Sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// cell is one step of an LSTM. Each row of gates has the input, forget and output gates and the candidate, side by side.
func (t *Tape) cell(gates, before *Matrix) (hidden, state *Matrix) {
	n := before.Cols
	hidden, state = t.matrix(before.Rows, n), t.matrix(before.Rows, n)
	opened, squashed := make([]float32, len(gates.Data)), make([]float32, len(before.Data))
	for j, x := range gates.Data {
		if j%(4*n) < 3*n {
			opened[j] = float32(Sigmoid(float64(x)))
		} else {
			opened[j] = float32(math.Tanh(float64(x)))
		}
	}
	places := func(j int) (input, forget, output, candidate int) {
		input = j/n*4*n + j%n
		return input, input + n, input + 2*n, input + 3*n
	}
	for j, c := range before.Data {
		i, f, o, g := places(j)
		state.Data[j] = opened[f]*c + opened[i]*opened[g]
		squashed[j] = float32(math.Tanh(float64(state.Data[j])))
		hidden.Data[j] = opened[o] * squashed[j]
	}
	t.record(func() {
		slope := func(gate int) float32 { return opened[gate] * (1 - opened[gate]) }
		for j, c := range before.Data {
			i, f, o, g := places(j)
			d := state.Grad[j] + hidden.Grad[j]*opened[o]*(1-squashed[j]*squashed[j])
			gates.Grad[i] += d * opened[g] * slope(i)
			gates.Grad[f] += d * c * slope(f)
			gates.Grad[o] += hidden.Grad[j] * squashed[j] * slope(o)
			gates.Grad[g] += d * opened[i] * (1 - opened[g]*opened[g])
			before.Grad[j] += d * opened[f]
		}
	})
	return hidden, state
}
