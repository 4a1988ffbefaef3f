package embedding

// A vocabulary is learned by TransE: each relation is a vector too, which should
// lead from the head of a fact to its tail, and not to an entity drawn at random.

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A Fact says that an op had a type, or another op as its operand at a place.
type Fact struct {
	head, tail string
	relation   int // 0 for the type, and then the places
}

const relations = 4

// Facts counts in how many bodies each was found.
type Facts map[Fact]int

// Add counts those of a body.
func (facts Facts) Add(b *kernel.Body) {
	own := map[Fact]bool{}
	ir.Walk(func(e *ir.Expr) {
		own[Fact{e.Op.String(), e.Type.String(), 0}] = true
		for i, operand := range e.Args {
			own[Fact{e.Op.String(), operand.Op.String(), min(1+i, relations-1)}] = true
		}
	}, b.Code.Exprs()...)
	for fact := range own {
		facts[fact]++
	}
}

const epochs, rate, margin = 200, 0.02, 1

// Learn returns the vocabulary of some facts, and the mean loss after each epoch.
func Learn(facts Facts, rng *rand.Rand) (vocabulary Vocabulary, losses []float64) {
	vocabulary = Vocabulary{}
	random := func() *Vector {
		v := &Vector{}
		for i := range v {
			v[i] = float32(rng.NormFloat64())
		}
		return v.normalized()
	}
	var examples []Fact
	for _, f := range slices.SortedFunc(maps.Keys(facts), func(a, b Fact) int {
		return cmp.Or(cmp.Compare(a.head, b.head), cmp.Compare(a.tail, b.tail), a.relation-b.relation)
	}) {
		vocabulary[f.head], vocabulary[f.tail] = random(), random()
		// By the logarithm, or sums of products would drown all the rest.
		examples = append(examples, slices.Repeat([]Fact{f}, 1+int(math.Log2(float64(facts[f]))))...)
	}
	names, steps := vocabulary.Names(), [relations]*Vector{random(), random(), random(), random()}
	for epoch := 0; epoch < epochs && len(examples) > 0; epoch++ {
		loss := 0.0
		for _, i := range rng.Perm(len(examples)) {
			fact, wrong := examples[i], examples[i]
			if name := names[rng.IntN(len(names))]; rng.IntN(2) == 0 {
				wrong.head = name
			} else {
				wrong.tail = name
			}
			if facts[wrong] == 0 {
				loss += vocabulary.separate(fact, wrong, steps[fact.relation], rate*(1-float32(epoch)/epochs))
			}
		}
		losses = append(losses, loss/float64(len(examples)))
	}
	return vocabulary, losses
}

// separate moves the vectors so that a fact misses its tail by a margin less than a wrong one does, and returns the loss.
func (vocabulary Vocabulary) separate(fact, wrong Fact, step *Vector, rate float32) float64 {
	miss := func(f Fact) *Vector {
		v := *vocabulary[f.head]
		v.add(step, 1)
		v.add(vocabulary[f.tail], -1)
		return &v
	}
	misses := []*Vector{miss(fact), miss(wrong)}
	loss := margin + misses[0].square() - misses[1].square()
	for i, f := range []Fact{fact, wrong} {
		if sign := float32(2*i - 1); loss > 0 {
			step.add(misses[i], sign*rate)
			vocabulary[f.head].add(misses[i], sign*rate)
			vocabulary[f.tail].add(misses[i], -sign*rate)
			vocabulary[f.head].normalized()
			vocabulary[f.tail].normalized()
		}
	}
	return float64(max(loss, 0))
}

func (v *Vector) square() (sum float32) {
	for _, x := range v {
		sum += x * x
	}
	return sum
}

// normalized scales the vector to length 1, and returns it.
func (v *Vector) normalized() *Vector {
	v.add(new(*v), 1/float32(math.Sqrt(float64(v.square())))-1)
	return v
}
