package poly

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// An Analysis finds the dependences of a nest as they are asked for. The accesses
// of a long body mostly differ by constants, and those that differ by the same
// constants are compared once. It is not safe for concurrent use.
type Analysis struct {
	Meter
	statements []ir.Statement
	sites      [][]site // of each statement
	parts      map[string][]Dependence
	count      int // of the parts
	key        []byte
}

// A site is an access in its statement.
type site struct {
	Access
	// In a tensor that is scattered to, a gather or a scatter has an index too, but for its computed dimensions.
	index    []ir.Affine
	computed ir.LoopSet
	points   Set
	form     int // the same for those that differ only in the constants of their indices
	updates  bool
}

// Analyze returns the analysis of some statements.
func Analyze(statements []ir.Statement) *Analysis {
	a := &Analysis{statements: statements, sites: make([][]site, len(statements)), parts: map[string][]Dependence{}}
	type form struct {
		points, linear ir.Key
		computed       ir.LoopSet
	}
	forms, scattered := map[form]int{}, map[*ir.Tensor]bool{}
	for _, s := range statements {
		scattered[s.Tensor] = scattered[s.Tensor] || s.Scatter != nil
	}
	for i := range statements {
		domain := statements[i].Domain()
		for _, access := range Accesses(&statements[i]) {
			s := site{Access: access, index: access.Index, points: access.Where.And(domain...), updates: access.updates(&statements[i])}
			if access.Gather != nil && scattered[access.Tensor] {
				s.index, s.computed = AffineParts(access.Gather)
			}
			linear := slices.Clone(s.index)
			for d := range linear {
				linear[d].Const = 0
			}
			f := form{KeyOf(s.points), KeyOf(linear), s.computed}
			if _, known := forms[f]; !known {
				forms[f] = len(forms)
			}
			s.form = forms[f]
			a.sites[i] = append(a.sites[i], s)
		}
	}
	return a
}

// KeyOf returns a value that is equal for equal lists of expressions.
func KeyOf(list []ir.Affine) ir.Key { return ir.IndexValue(ir.Affine{}).WithIndex(list).Key() }

// stepsEachConflict is what it costs to look a conflict up.
const stepsEachConflict = 32

// A conflict is two accesses to one tensor, of which one is a write.
type conflict struct {
	from, to *site
	shared   int
	inOrder  bool
}

// conflicts yields those from one statement to another, each with a key that is equal where their pairs are.
func (a *Analysis) conflicts(i, j int, yield func(conflict, []byte) bool) {
	from, to := a.statements[i].Place, a.statements[j].Place
	c := conflict{shared: Shared(from, to), inOrder: slices.Compare(from, to) < 0}
	if c.shared == 0 && !c.inOrder {
		return
	}
	for x := range a.sites[i] {
		for y := range a.sites[j] {
			if c.from, c.to = &a.sites[i][x], &a.sites[j][y]; x > 0 && y > 0 {
				break // only the first is a write
			} else if c.from.Tensor != c.to.Tensor {
				continue
			}
			a.key, a.Steps = a.key[:0], a.Steps+stepsEachConflict
			if c.inOrder {
				a.key = append(a.key, 1)
			} else {
				a.key = append(a.key, 0)
			}
			for _, n := range []int{c.shared, c.from.form, c.to.form} {
				a.key = binary.AppendVarint(a.key, int64(n))
			}
			for dim := range min(len(c.from.index), len(c.to.index)) {
				a.key = binary.AppendVarint(a.key, int64(c.from.index[dim].Const-c.to.index[dim].Const))
			}
			if !yield(c, a.key) {
				return
			}
		}
	}
}

// Between yields the dependences from the points of one statement to later ones of another.
func (a *Analysis) Between(i, j int) iter.Seq[Dependence] {
	return func(yield func(Dependence) bool) {
		a.conflicts(i, j, func(c conflict, key []byte) bool {
			parts, known := a.parts[string(key)]
			if !known {
				parts = a.byCarrier(c)
				for k := range parts {
					parts[k].Like, a.count = a.count, a.count+1
				}
				a.parts[string(key)] = parts
			}
			for _, d := range parts {
				d.From, d.To, d.Tensor, d.ToIndex = i, j, c.from.Tensor, c.to.Index
				d.FromWrite, d.ToWrite, d.Updates = c.from.Write, c.to.Write, c.from.updates && c.to.updates
				if !yield(d) {
					return false
				}
			}
			return true
		})
	}
}

// Conflicts counts the pairs of accesses among some statements that have to be
// compared, and how many of those pairs differ. It asks nothing of their sets.
func (a *Analysis) Conflicts(statements []int) (all, distinct int) {
	seen := map[string]bool{}
	for _, i := range statements {
		for _, j := range statements {
			a.conflicts(i, j, func(_ conflict, key []byte) bool {
				all++
				seen[string(key)] = true
				return true
			})
		}
	}
	return all, len(seen)
}

// byCarrier divides the pairs that touch the same element by the loop that orders them.
func (a *Analysis) byCarrier(c conflict) (parts []Dependence) {
	domains := Both(c.from.points, c.to.points)
	pairs := domains
	for dim := range min(len(c.from.index), len(c.to.index)) {
		if !(c.from.computed | c.to.computed).Has(dim) {
			pairs = pairs.Equal(c.from.index[dim], AtLater(c.to.index[dim]))
		}
	}
	add := func(carrier int, pairs Set) {
		parts = append(parts, Dependence{Carrier: carrier, Pairs: pairs, Conflict: pairs[len(domains):]})
	}
	for carrier := 0; !a.IsEmpty(pairs); carrier++ {
		if carrier == c.shared {
			if c.inOrder {
				add(-1, pairs)
			}
			break
		}
		if carried := pairs.And(Step(carrier).Plus(-1)); !a.IsEmpty(carried) {
			add(carrier, carried)
		}
		pairs = pairs.Equal(Step(carrier), ir.Affine{})
	}
	return parts
}
