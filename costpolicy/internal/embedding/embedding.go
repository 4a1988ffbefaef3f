// Package embedding turns what a nest computes into a vector, in the manner of IR2Vec.
//
// A [Vocabulary] has a vector for each op and each type, which [Learn] finds from how they occur
// together. A value is its op, its type and a little of each operand, so it carries its data flow.
// A body is the mean of its values, each counted as often as it is computed. Elementary functions are
// taken as their expansions, so a body that was never seen is made of entities that were.
package embedding

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/kernel"
)

// Width is the length of a vector.
const Width = 16

// A Vector stands for an entity, a value or a body.
type Vector [Width]float32

func (v *Vector) add(other *Vector, times float32) {
	for i := range v {
		v[i] += times * other[i]
	}
}

// A Vocabulary has the vector of each op and type, by its name. One that it lacks is zero.
type Vocabulary map[string]*Vector

// The weights of a value's type and of each operand, beside 1 for its op, are IR2Vec's.
const typeWeight, operandWeight = 0.5, 0.2

// Embed returns the vector of a body.
func (vocabulary Vocabulary) Embed(b *kernel.Body) (body Vector) {
	values, total := map[ir.Key]*Vector{}, float32(0)
	ir.Walk(func(e *ir.Expr) {
		value := &Vector{}
		for i, name := range []string{e.Op.String(), e.Type.String()} {
			if entity := vocabulary[name]; entity != nil {
				value.add(entity, []float32{1, typeWeight}[i])
			}
		}
		for _, operand := range e.Args {
			value.add(values[operand.Key()], operandWeight)
		}
		values[e.Key()] = value
		share := float32(1) // of the body's points, at which it is computed
		for l, extent := range b.Extents {
			if !e.Loops().Has(l) && (!e.UsesAcc() || b.Reductions.Has(l)) {
				share /= float32(max(extent, 1))
			}
		}
		body.add(value, share)
		total += share
	}, b.Code.Exprs()...)
	if total > 0 {
		body.add(new(body), 1/total-1)
	}
	return body
}

// Names returns the entities in order.
func (vocabulary Vocabulary) Names() (names []string) {
	for name := range vocabulary {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}
