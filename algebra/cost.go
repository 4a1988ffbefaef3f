package algebra

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/lawloom/lawloom/ir"
)

// A Cost is what some stages need if each runs by itself.
type Cost struct {
	Work   float64 // scalar operations, each once for every value of the loops that it varies with
	Memory float64 // bytes that they hand to one another
	// A cost that grows with run-time sizes has a formula in them. Its number then only serves to rank it.
	WorkFormula, MemoryFormula string
}

// WorkText returns the number of operations, or its formula.
func (c Cost) WorkText() string { return cmp.Or(c.WorkFormula, fmt.Sprintf("%.3g", c.Work)) }

// MemoryText returns the size, or its formula, with a unit.
func (c Cost) MemoryText() string {
	if c.MemoryFormula != "" {
		return c.MemoryFormula + " B"
	}
	return humanize.IBytes(uint64(min(c.Memory, 1<<63)))
}

// MarshalJSON writes each number, or else its formula.
func (c Cost) MarshalJSON() ([]byte, error) {
	keys := map[string]any{}
	put := func(key string, number float64, formula string) {
		if formula == "" {
			keys[key] = number
		} else {
			keys[key+"_formula"] = formula
		}
	}
	put("work", c.Work, c.WorkFormula)
	put("memory", c.Memory, c.MemoryFormula)
	return json.Marshal(keys)
}

// An amount is a polynomial in the run-time sizes.
type amount struct {
	nominal float64
	terms   map[string]float64 // the coefficient of each product of sizes, which is written as "*s0*s1"
}

func (a *amount) add(coefficient float64, sizes ...ir.Affine) {
	nominal := coefficient
	var symbols []string
	for _, size := range sizes {
		switch nominal *= float64(max(size.Nominal(), 0)); {
		case size.IsFixed():
			coefficient *= float64(max(size.Const, 0))
		case strings.Contains(size.String(), " "):
			symbols = append(symbols, "*("+size.String()+")")
		default:
			symbols = append(symbols, "*"+size.String())
		}
	}
	if slices.Sort(symbols); a.terms == nil {
		a.terms = map[string]float64{}
	}
	if coefficient != 0 {
		a.terms[strings.Join(symbols, "")] += coefficient
		a.nominal += nominal
	}
}

// formula returns the terms, the longest first, or "" for a number.
func (a *amount) formula() string {
	products := slices.SortedFunc(maps.Keys(a.terms), func(x, y string) int { return cmp.Or(len(y)-len(x), cmp.Compare(x, y)) })
	if len(products) == 0 || products[0] == "" {
		return ""
	}
	for i, product := range products {
		products[i] = strings.TrimPrefix(strconv.FormatFloat(a.terms[product], 'f', -1, 64)+product, "1*")
	}
	return strings.Join(products, " + ")
}

// A tally adds up a cost.
type tally struct{ work, memory amount }

func (t *tally) cost() Cost {
	return Cost{t.work.nominal, t.memory.nominal, t.work.formula(), t.memory.formula()}
}

func (t *tally) store(x *ir.Tensor) { t.memory.add(float64(x.Type.Size()), x.Shape...) }

func (t *tally) run(s *ir.Stage) {
	for _, st := range s.Statements {
		t.evaluate(&ir.Stage{Loops: st.Loops}, func(*ir.Expr) bool { return true }, st.Value)
	}
	var values []*ir.Expr
	for _, out := range s.Outputs {
		values = append(values, out.Value)
	}
	t.evaluate(s, (*ir.Expr).UsesAcc, values...)
}

func (t *tally) evaluate(domain *ir.Stage, everywhere func(*ir.Expr) bool, exprs ...*ir.Expr) {
	operations := map[ir.LoopSet]float64{}
	ir.Walk(func(e *ir.Expr) {
		if len(e.Args) > 0 && everywhere(e) {
			operations[domain.AllLoops()]++
		} else if len(e.Args) > 0 {
			operations[e.Loops()&domain.AllLoops()]++
		}
	}, exprs...)
	for _, loops := range slices.Sorted(maps.Keys(operations)) {
		var sizes []ir.Affine
		for id := range loops.All {
			sizes = append(sizes, longest(domain, id))
		}
		t.work.add(operations[loops], sizes...)
	}
}

// longest returns how many values a loop takes at most, in the sizes alone.
func longest(s *ir.Stage, id int) ir.Affine {
	if lo, hi, known := s.Bounds(id); known {
		return ir.Fixed(hi - lo + 1)
	}
	size, outer := s.Loops[id].Hi.Sub(s.Loops[id].Lo), make([]ir.Affine, len(s.Loops))
	for l := range ir.LoopsOf(size).All {
		if stride, _ := size.Stride(l); stride > 0 {
			outer[l] = longest(s, l)
		}
	}
	return size.Subst(outer)
}

// CostOf returns the cost of some stages.
func CostOf(stages []*ir.Stage) Cost {
	var t tally
	read := map[*ir.Tensor]bool{}
	for _, s := range slices.Backward(stages) {
		t.run(s)
		for _, out := range s.Outputs {
			if read[out.Tensor] {
				t.store(out.Tensor)
			}
		}
		for _, x := range s.Inputs() {
			read[x] = true
		}
	}
	return t.cost()
}

// CostInOnePass returns the cost of some stages once a chain among them is its summary.
// Its memory is the state, since what lies along the axis exists a block at a time.
func (c *Chain) CostInOnePass(stages []*ir.Stage) Cost {
	var t tally
	for _, s := range slices.Concat(stages, c.Summary.Finish) {
		if !slices.Contains(c.Folds, s) && !slices.Contains(c.Between, s) {
			t.run(s)
		}
	}
	for _, step := range c.Summary.Steps {
		t.run(step.Stage)
		for _, out := range step.Stage.Outputs {
			if step.Axis < 0 || step.Stage.Reductions().Has(step.Axis) {
				t.store(out.Tensor)
			}
		}
	}
	return t.cost()
}
