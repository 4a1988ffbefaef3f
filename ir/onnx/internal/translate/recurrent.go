package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

// A cell is what differs between RNN, GRU and LSTM.
type cell struct {
	gates, states int
	activations   []string // the defaults
	// step describes one step of time, with [run.recur] and [run.advance].
	step func(r *run)
}

// A run is one direction of a recurrent op: one product for the inputs of all steps, and a nest over time.
type run struct {
	*node
	nest      tensor.Nest
	time      size
	activate  []func(*value) *value
	projected *value // by time, batch, gate and unit
	weights   *value // by gate, unit of the state, and unit
	bias      *value // by gate and unit
	peepholes *value // likewise, or nil
	lengths   *value // for each row of the batch, or nil

	states  []*tensor.Variable // by batch and unit; the first is the hidden state
	sums    *tensor.Variable   // by batch, gate and unit
	scratch *tensor.Variable   // by batch and unit
	history *tensor.Variable   // by time, batch and unit
}

func recurrent(c cell) op {
	return func(n *node) *value {
		x, batchFirst := n.input(0).OfRank(3), n.flag("layout")
		if n.ignore("hidden_size"); batchFirst {
			x = x.Move(0, 1)
		}
		backwards := map[string][]bool{"forward": {false}, "reverse": {true}, "bidirectional": {false, true}}[n.choice("direction", "forward", "reverse", "bidirectional")]
		functions := n.activations(slices.Repeat(c.activations, len(backwards)))
		results := make([][]*value, 1+c.states)
		for d, backward := range backwards {
			r := n.newRun(c, x, d, len(backwards))
			r.activate = functions[d*len(c.activations):]
			n.Nest(func(nest tensor.Nest) {
				nest.For(x.Shape()[:1], func(at []size) {
					if r.nest, r.time = nest, at[0]; backward {
						r.time = x.Size(0).Sub(at[0]).Plus(-1)
					}
					c.step(r)
				})
			})
			for i, m := range append([]*tensor.Variable{r.history}, r.states...) {
				results[i] = append(results[i], m.Value())
			}
		}
		for i, directions := range results {
			y := tensor.Stack(-3, directions...)
			if batchFirst {
				y = y.Move(-2, 0)
			}
			n.set(i, y)
		}
		return nil
	}
}

// activations returns the node's functions, each of which clips its operand if the node says so.
func (n *node) activations(defaults []string) []func(*value) *value {
	names, limit := n.attribute("activations").Strings, n.float("clip", infinity)
	if len(names) == 0 {
		names = defaults
	}
	n.Require(len(names) >= len(defaults), "it needs %d activations", len(defaults))
	given := [][]float64{n.attribute("activation_alpha").Floats, n.attribute("activation_beta").Floats}
	return tensor.Each(names, func(name string) func(*value) *value {
		f, ok := activations[name]
		n.Require(ok, "the activation %q is not supported", name)
		var parameters [2]float64
		for i, otherwise := range f.defaults {
			if parameters[i] = otherwise; len(given[i]) > 0 {
				parameters[i], given[i] = given[i][0], given[i][1:]
			}
		}
		return func(x *value) *value {
			if limit < infinity {
				x = x.Max(-limit).Min(limit)
			}
			return f.of(x, parameters[0], parameters[1])
		}
	})
}

// newRun prepares direction number d. All that the nest reads gets its stage here.
func (n *node) newRun(c cell, x *value, d, directions int) *run {
	steps, batch, gates, units := x.Size(0), x.Size(1), ir.Fixed(c.gates), n.input(2).Size(2)
	operand := func(i int, shape ...size) *value {
		if !n.has(i) {
			return x.Like(0).Expand(shape)
		}
		all := x.Like(n.input(i))
		if i >= 5 && i <= 6 && n.flag("layout") {
			all = all.Move(0, 1)
		}
		return all.OfShape(slices.Concat(ir.Shape(directions), shape)...).Pick(0, ir.Fixed(d))
	}
	rows := units.Times(c.gates)
	biases := operand(3, rows.Times(2)).Reshape(ir.Fixed(2), gates, units)
	r := &run{
		node:      n,
		projected: product(x, operand(1, rows, x.Size(2)).Move(0, 1)).Reshape(steps, batch, gates, units).Add(biases.Pick(0, size{})),
		weights:   operand(2, rows, units).Reshape(gates, units, units).Move(1, 2),
		bias:      biases.Pick(0, one),
		sums:      x.Like(0).Expand([]size{batch, gates, units}).Variable(),
		scratch:   x.Like(0).Expand([]size{batch, units}).Variable(),
		history:   x.Like(0).Expand([]size{steps, batch, units}).Variable(),
	}
	for i := range c.states {
		r.states = append(r.states, operand(5+i, batch, units).Variable())
	}
	if n.has(4) {
		r.lengths = n.input(4).OfShape(batch).Cast(format.Int64)
	}
	if c.states == 2 && n.has(7) {
		r.peepholes = operand(7, units.Times(3)).Reshape(ir.Fixed(3), units)
	}
	for _, v := range []*value{r.projected, r.weights, r.bias, r.lengths, r.peepholes} {
		if v != nil {
			v.Tensor()
		}
	}
	return r
}

func element(x *value, index ...size) *value { return x.Like(x.At(index...)) }

// units calls body for each row of the batch and each unit.
func (r *run) units(body func(row, unit size)) {
	r.nest.For([]size{r.projected.Size(1), r.projected.Size(3)}, func(at []size) { body(at[0], at[1]) })
}

// recur sets the sums of some gates to their bias plus the product of a state and their weights.
func (r *run) recur(state *tensor.Variable, first, count int) {
	batch, gates, units := r.projected.Size(1), ir.Fixed(count), r.projected.Size(3)
	r.nest.For([]size{batch, gates, units}, func(at []size) {
		gate := at[1].Plus(first)
		r.nest.Store(r.sums, []size{at[0], gate, at[2]}, element(r.bias, gate, at[2]))
	})
	r.nest.For([]size{batch, gates, units, units}, func(at []size) {
		sum := []size{at[0], at[1].Plus(first), at[3]}
		r.nest.Store(r.sums, sum, r.nest.Load(r.sums, sum...).Add(r.nest.Load(state, at[0], at[2]).Mul(element(r.weights, sum[1], at[2], at[3]))))
	})
}

// terms returns what the input and what the state give to a gate.
func (r *run) terms(row size, gate int, unit size) (fromInput, fromState *value) {
	return element(r.projected, r.time, row, ir.Fixed(gate), unit), r.nest.Load(r.sums, row, ir.Fixed(gate), unit)
}

func (r *run) gate(row size, gate int, unit size) *value {
	fromInput, fromState := r.terms(row, gate, unit)
	return fromInput.Add(fromState)
}

// advance stores the next states of a unit, unless its row has ended.
func (r *run) advance(row, unit size, next ...*value) {
	active := r.Number(format.Bool, 1)
	if r.lengths != nil {
		active = element(r.lengths, row).Greater(r.time)
	}
	r.nest.Store(r.history, []size{r.time, row, unit}, active.Select(next[0], 0))
	next[0] = r.nest.Load(r.history, r.time, row, unit)
	for i, state := range r.states {
		r.nest.Store(state, []size{row, unit}, active.Select(next[i], r.nest.Load(state, row, unit)))
	}
}

var simpleCell = cell{1, 1, []string{"Tanh"}, func(r *run) {
	r.recur(r.states[0], 0, 1)
	r.units(func(row, unit size) { r.advance(row, unit, r.activate[0](r.gate(row, 0, unit))) })
}}

// The gates of a GRU are update, reset and candidate.
var gruCell = cell{3, 1, []string{"Sigmoid", "Tanh"}, func(r *run) {
	hidden, resetsLast := r.states[0], r.flag("linear_before_reset")
	reset := func(row, unit size) *value { return r.activate[0](r.gate(row, 1, unit)) }
	if resetsLast {
		r.recur(hidden, 0, 3)
	} else {
		r.recur(hidden, 0, 2)
		r.units(func(row, unit size) {
			r.nest.Store(r.scratch, []size{row, unit}, reset(row, unit).Mul(r.nest.Load(hidden, row, unit)))
		})
		r.recur(r.scratch, 2, 1)
	}
	r.units(func(row, unit size) {
		fromInput, fromState := r.terms(row, 2, unit)
		if resetsLast {
			fromState = fromState.Mul(reset(row, unit))
		}
		update, candidate := r.activate[0](r.gate(row, 0, unit)), r.activate[1](fromInput.Add(fromState))
		r.advance(row, unit, update.Neg().Add(1).Mul(candidate).Add(update.Mul(r.nest.Load(hidden, row, unit))))
	})
}}

// The gates of an LSTM are input, output, forget and candidate.
var lstmCell = cell{4, 2, []string{"Sigmoid", "Tanh", "Tanh"}, func(r *run) {
	r.recur(r.states[0], 0, 4)
	r.units(func(row, unit size) {
		gate := func(i int, memory *value) *value {
			sum := r.gate(row, i, unit)
			if r.peepholes != nil {
				sum = sum.Add(element(r.peepholes, ir.Fixed(i), unit).Mul(memory))
			}
			return r.activate[0](sum)
		}
		memory := r.nest.Load(r.states[1], row, unit)
		input, forget := gate(0, memory), gate(2, memory)
		if r.flag("input_forget") {
			forget = input.Neg().Add(1)
		}
		r.nest.Store(r.scratch, []size{row, unit}, forget.Mul(memory).Add(input.Mul(r.activate[1](r.gate(row, 3, unit)))))
		memory = r.nest.Load(r.scratch, row, unit)
		r.advance(row, unit, gate(1, memory).Mul(r.activate[2](memory)), memory)
	})
}}
