package realize_test

// Spelling must not decide. The tests of each mechanism try its steps on hostile data. This one takes
// their random formulas together, and asks what a user would see of the default plan.

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// A formulaKind writes one random formula in three spellings or more. A scale lengthens its axes, and changes nothing else.
type formulaKind struct {
	name   string
	write  func(r *rand.Rand, scale int) []*ir.Graph
	class  string  // that tells how it is realized
	order  float64 // the work grows with this power of the scale, at most
	long   int     // a scale at which the derived form pays on any machine
	memory int     // a budget for that scale
}

var formulaKinds = []formulaKind{
	{name: "products", write: matrixProducts, class: "factorable", order: 2, long: 16},
	{name: "separated terms", write: separatedTerms, class: "factorable", order: 1, long: 64},
	{name: "moving folds", write: ofTexts(movingFolds), class: "scannable", order: 1, long: 24},
	{name: "causal products", write: ofTexts(causalProducts), class: "scannable", order: 1, long: 24},
	{name: "running loops", write: ofTexts(runningLoops), class: "scannable", order: 1, long: 24},
	{name: "a triangle or a recurrence", write: ofTexts(decayingSums), class: "scannable", order: 1, long: 24},
	{name: "scores or a state", write: ofTexts(statefulProducts), class: "scannable", order: 1, long: 24},
	{name: "merges", write: mergingFolds, class: "online_reducible", order: 1, long: 200},
	{name: "restricted folds", write: restrictedFolds, class: "restricted_support", order: 1, long: 64},
	{name: "masked attention", write: maskedAttention, class: "restricted_support", order: 1, long: 96},
	{name: "recomputing", write: rowsThenColumns, class: "online_reducible", order: 2.2, long: 16, memory: 1 << 20},
}

func ofTexts(write func(*rand.Rand, int) []string) func(*rand.Rand, int) []*ir.Graph {
	return func(r *rand.Rand, scale int) (graphs []*ir.Graph) {
		for _, text := range write(r, scale) {
			graphs = append(graphs, graphOf(text, ""))
		}
		return graphs
	}
}

func inThreeSpellings(write func(spelling int) *ir.Graph) []*ir.Graph {
	return []*ir.Graph{write(0), write(1), write(2)}
}

func withProducts(r *rand.Rand, write func(w *productWriter) []builder.Value) []*ir.Graph {
	seed := r.Uint64()
	return inThreeSpellings(func(spelling int) *ir.Graph { return ofFloats("", "", write).graph(seed, spelling, ir.F32, false) })
}

func matrixProducts(r *rand.Rand, scale int) []*ir.Graph {
	return withProducts(r, func(w *productWriter) []builder.Value {
		return []builder.Value{w.product(w.square(24*scale, w.IntN(4)), w.leaf(24*scale, 2))}
	})
}

func separatedTerms(r *rand.Rand, scale int) []*ir.Graph {
	return withProducts(r, func(w *productWriter) []builder.Value {
		d := w.pairs(scale*(20+w.IntN(9)), 50*scale).With("arith.mulf", pick(w.Rand, 0.5, -1.5))
		if function := pick(w.Rand, "math.sin", "math.cos", "math.exp", ""); function != "" {
			return []builder.Value{d.Apply(function).Mul(w.leaf(50*scale, 2)).Sum(1)}
		}
		return []builder.Value{d.Mul(d).Sum(1)}
	})
}

func rowsThenColumns(r *rand.Rand, scale int) []*ir.Graph {
	return withProducts(r, func(w *productWriter) []builder.Value {
		depth := 4 + w.IntN(20)
		s := w.product(w.leaf(64*scale, depth), w.leaf(depth, scale*(60+w.IntN(20))))
		return []builder.Value{s.Softmax(1).Apply(pick(w.Rand, "math.sqrt", "math.tanh")).Sum(0)}
	})
}

func mergingFolds(r *rand.Rand, scale int) []*ir.Graph {
	kind, k := pick(r, recurrences...), 2+r.IntN(5)
	return inThreeSpellings(func(spelling int) *ir.Graph {
		if kind.exact || kind.name == "correlation" {
			spelling %= 2 // the third is another function, so the first comes again with its states in another order
		}
		return kind.write(newRecurrence(r, ir.F32, 2, 700*scale), spelling, k)
	})
}

func restrictedFolds(r *rand.Rand, scale int) []*ir.Graph {
	fold := restricted{
		form: pick(r, "band", "gather", "scatter"), rows: scale * (90 + r.IntN(30)), terms: scale * (90 + r.IntN(30)),
		low: r.IntN(9) - 6, width: 1 + r.IntN(4), index: pick(r, ir.I32, ir.I64), op: "arith.addf",
	}
	if r.IntN(2) == 0 {
		fold.op, fold.identity = "arith.maximumf", math.Inf(-1)
	}
	return inThreeSpellings(func(spelling int) *ir.Graph { text, _ := fold.program(spelling); return graphOf(text, "") })
}

// maskedAttention takes the patterns whose skipped blocks can be counted without running.
func maskedAttention(r *rand.Rand, scale int) []*ir.Graph {
	seen, width, fill := pick(r, patterns[:3]...), 5+r.IntN(40), pick(r, math.Inf(-1), -math.MaxFloat32, -1e9)
	return inThreeSpellings(func(spelling int) *ir.Graph {
		m := &masking{pattern: seen, width: width, tokens: 64 * scale, source: "indices", f: builder.New("main")}
		scores := m.f.Arg(ir.F32, m.tokens, 32).Matmul(m.f.Arg(ir.F32, 32, m.tokens))
		return graphOf(m.f.Return(maskings[[]string{"select", "add", "scale"}[spelling]](m, scores, fill).Matmul(m.f.Arg(ir.F32, m.tokens, 32))), "")
	})
}

// counted adds a loop over a letter that carries values, as a front end writes it.
func (p *text) counted(letter rune, results, carried, types, body string) string {
	return fmt.Sprintf("%%end%c = arith.constant %d : index;%s = scf.for %%%[1]c = %%c0 to %%end%[1]c step %%c1 iter_args(%[4]s) -> (%s) {;%s;}", letter, p.sizes[letter], results, carried, types, body)
}

const loopConstants = "%%c0 = arith.constant 0 : index;%%c1 = arith.constant 1 : index;%%zero = arith.constant 0.0 : T"

// decayingSums spells y[i] = Σ rate^(i - j) x[j] over j ≤ i as a masked sum, as a product with a matrix, and as a recurrence.
func decayingSums(r *rand.Rand, scale int) (spellings []string) {
	sizes := map[rune]int{'b': pick(r, 1, 3, 16), 'i': scale * (100 + r.IntN(100))}
	sizes['j'] = sizes['i']
	rate := pick(r, "1.0", "0.875", "0.96875")
	weight := between(-sizes['i'], 0) + "%far = arith.subi %i, %j : index;%whole = arith.index_cast %far : index to i32;%real = arith.sitofp %whole : i32 to T;%weight = math.powf %rate, %real : T;"
	if rate == "1.0" {
		weight = between(-sizes['i'], 0) + "%weight = arith.constant 1.0 : T;"
	}
	spell := func(write func(p *text, x operand) operand) {
		p := &text{elem: "f32", sizes: sizes}
		p.add(loopConstants+";%%rate = arith.constant %s : T", rate)
		spellings = append(spellings, p.result(write(p, p.arg("x", "bj"))))
	}
	spell(func(p *text, x operand) operand {
		return p.generic("bi", "j", "0.0", weight+"%term = arith.mulf %weight, %a0 : T;%new = arith.addf %acc, %term : T;%out = arith.select %live, %new, %acc : T", x)
	})
	spell(func(p *text, x operand) operand {
		matrix := p.generic("ij", "", "0.0", weight+"%out = arith.select %live, %weight, %zero : T")
		return p.generic("bi", "j", "0.0", "%term = arith.mulf %a0, %a1 : T;%out = arith.addf %acc, %term : T", matrix, x)
	})
	spell(func(p *text, _ operand) operand {
		all := "tensor<" + p.shape("bi") + ">"
		row := p.counted('i', "%row, %final", "%y = %rows, %last = %zero", all+", f32", "%e = tensor.extract %x[%b, %i] : "+all+
			";%kept = arith.mulf %last, %rate : T;%next = arith.addf %kept, %e : T;%more = tensor.insert %next into %y[%b, %i] : "+all+";scf.yield %more, %next : "+all+", T")
		return operand{p.add("%%none = tensor.empty() : %s;%s", all, p.counted('b', "@", "%rows = %none", all, row+";scf.yield %row : "+all)), "bi"}
	})
	return spellings
}

// statefulProducts spells causal linear attention by masked scores, by a prefix sum of outer products, and by a loop that carries their sum.
func statefulProducts(r *rand.Rand, scale int) (spellings []string) {
	sizes := map[rune]int{'i': scale * pick(r, 64, 96), 'e': pick(r, 8, 16), 'd': pick(r, 16, 24)}
	sizes['j'] = sizes['i']
	const dot = "%term = arith.mulf %a0, %a1 : T;%out = arith.addf %acc, %term : T"
	mask := between(-sizes['i'], 0)
	spell := func(write func(p *text, q, k, v operand) operand) {
		p := &text{elem: "f32", sizes: sizes}
		p.add(loopConstants)
		spellings = append(spellings, p.result(write(p, p.arg("q", "ie"), p.arg("k", "je"), p.arg("v", "jd"))))
	}
	spell(func(p *text, q, k, v operand) operand {
		return p.generic("id", "j", "0.0", dot, p.generic("ij", "", "0.0", mask+"%out = arith.select %live, %a0, %zero : T", p.generic("ij", "e", "0.0", dot, q, k)), v)
	})
	spell(func(p *text, q, k, v operand) operand {
		outer := p.generic("jed", "", "0.0", "%out = arith.mulf %a0, %a1 : T", k, v)
		return p.generic("id", "e", "0.0", dot, q, p.generic("ied", "j", "0.0", mask+"%new = arith.addf %acc, %a0 : T;%out = arith.select %live, %new, %acc : T", outer))
	})
	spell(func(p *text, _, _, _ operand) operand {
		types := map[string]string{}
		for _, dims := range []string{"ie", "id", "ed", "e", "d"} {
			types[dims] = "tensor<" + p.shape(dims) + ">"
		}
		state, y := p.generic("ed", "", "0.0", "%out = arith.constant 0.0 : T"), p.generic("id", "", "0.0", "%out = arith.constant 0.0 : T")
		body := &text{elem: "f32", sizes: sizes, lines: slices.Repeat([]string{""}, 100)} // which keeps its names apart
		row := func(name, letter string) operand {
			return operand{body.add("@ = tensor.extract_slice %%%s[%%t, 0] [1, %d] [1, 1] : %s to %s", name, sizes[rune(letter[0])], types["i"+letter], types[letter]), letter}
		}
		next := body.generic("ed", "", "0.0", "%term = arith.mulf %a0, %a1 : T;%out = arith.addf %a2, %term : T", row("k", "e"), row("v", "d"), operand{"%state", "ed"})
		out := body.generic("d", "e", "0.0", dot, row("q", "e"), next)
		body.add("@ = tensor.insert_slice %s into %%y[%%t, 0] [1, %d] [1, 1] : %s into %s;scf.yield @, %s : %[4]s, %[6]s", out.name, sizes['d'], types["d"], types["id"], next.name, types["ed"])
		sizes['t'] = sizes['i']
		loop := p.counted('t', "@, @state", "%y = "+y.name+", %state = "+state.name, types["id"]+", "+types["ed"], strings.Join(body.lines[100:], "\n"))
		return operand{p.add("%s", loop), "id"}
	})
	return spellings
}

// ordinaryArguments returns normal floats, or gates and decays by their names, and indices within the shortest axis.
func ordinaryArguments(r *rand.Rand, g *ir.Graph) []*ir.Array {
	args, _ := scanArguments(r, g, false)
	for _, a := range args {
		if !a.Type.IsFloat() && len(a.Shape) == 1 {
			*a = *arrays.Generate(a.Type, a.Shape, func() float64 { return float64(r.IntN(90)) })
		}
	}
	return args
}

// derivedClasses returns the classes of the regions that have a cheaper form or are loops, or else of the last op.
func derivedClasses(theory *properties.Theory, g *ir.Graph) []string {
	report, classes := classify.Graphs(theory, g), map[string]bool{}
	for _, r := range report.Regions {
		for _, name := range r.Classes {
			classes[name] = classes[name] || r.Derived != nil || g.Stages[len(g.Stages)-1].IsNest()
		}
	}
	maps.DeleteFunc(classes, func(_ string, derived bool) bool { return !derived })
	if len(classes) > 0 {
		return slices.Sorted(maps.Keys(classes))
	}
	profile := algebra.New(theory).Analyze(g).Stage(g.Stages[len(g.Stages)-1])
	var names []string
	for _, v := range profile.Classes {
		if v.Status == algebra.Yes {
			names = append(names, v.Name)
		}
	}
	return names
}

// workDone counts the operations of a call whose guards hold.
func workDone(s *realize.Schedule) (work float64) {
	for _, k := range s.Kernels.InOrder() {
		for _, n := range k.Nodes() {
			if !n.IsFallback() && !n.IsConstant() {
				work += algebra.CostOf([]*ir.Stage{n.Stage}).Work * (1 - k.SkippedShare())
			}
		}
	}
	return work
}

func TestSpellingDoesNotDecide(t *testing.T) {
	const (
		stretch   = 4   // between the two scales that give the order
		slack     = 0.4 // of the order, for blocks that grow with the axis
		constants = 32  // how many times the work of another spelling one may do
	)
	theory, target := must(properties.LoadText(properties.Prelude(), "angles.laws", []byte(angleLaws))), runnable(t)
	plan := func(t *testing.T, g *ir.Graph, memory int) (*realize.Space, realize.Plan) {
		space := must(realize.NewSpace(normal.Form(g), theory, target, realize.Budget{Memory: memory}))
		choice, err := costpolicy.Analytic().Choose(space)
		if err != nil {
			t.Fatalf("%v\n%s", err, g)
		}
		if _, err := space.Apply(choice.Plan); err != nil {
			t.Fatalf("%v\n%s%s", err, space.Program.Source, choice.Plan)
		}
		return space, choice.Plan
	}
	for number, kind := range formulaKinds {
		for round := range (*rounds + 1) / 2 {
			t.Run(fmt.Sprint(kind.name, " ", round), func(t *testing.T) {
				if testing.Short() && (round > 0 || number%4 != 0) {
					t.Skip("a short run takes one formula of every fourth kind")
				}
				at := func(scale int) []*ir.Graph {
					return kind.write(rand.New(rand.NewPCG(uint64(number), uint64(round))), scale)
				}
				var first []string
				var works []float64
				long, longer := at(kind.long), at(stretch*kind.long)
				for spelling, g := range at(1) {
					space, steps := plan(t, g, 0)
					args := ordinaryArguments(rand.New(rand.NewPCG(1, uint64(round))), g)
					check(t, space, steps, args, interpret(t, g, args), toleranceOf(""))

					classes := derivedClasses(theory, long[spelling])
					if spelling == 0 {
						first = classes
					}
					if !slices.Equal(classes, first) || !slices.Contains(classes, kind.class) {
						t.Errorf("spelling %d has the classes %v, and the first %v; want %s among them", spelling, classes, first, kind.class)
					}

					var work []float64
					for _, large := range []*ir.Graph{long[spelling], longer[spelling]} {
						space, steps = plan(t, large, kind.memory)
						work = append(work, workDone(must(space.Apply(steps))))
					}
					if order := math.Log(work[1]/work[0]) / math.Log(stretch); order > kind.order+slack {
						t.Errorf("the work of spelling %d grows with the power %.2f of the scale\n%s%s", spelling, order, space.Program.Source, steps)
					}
					works = append(works, work[1])
				}
				if len(works) < 3 || slices.Max(works) > constants*slices.Min(works) {
					t.Errorf("the spellings do %.3g operations", works)
				}
			})
		}
	}
}
