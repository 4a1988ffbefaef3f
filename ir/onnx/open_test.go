package onnx_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/testkit/opensizes"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/normal"
)

var nativeEvery = flag.Int("native-every", 8, "of the cases with open sizes, one in so many runs as machine code")

var hasNest = regexp.MustCompile("RNN|GRU|LSTM|TopK|CumSum|Scatter")

func mainOf(data []byte) ir.Function { return must(must(read(data)).Function("")) }

func nearly(got, want *ir.Array) string { return differ(got, want, 1e-5) }

// checkOpen opens some sizes of the sample's inputs, and returns in how many calls the graph gave results.
func (s sample) checkOpen(t *testing.T, r *rand.Rand, native bool, opens func(dim, size int) bool) (calls int) {
	t.Helper()
	f := mainOf(s.model())
	var bindings []ir.Binding
	var given []*ir.Array
	for _, arg := range f.Signature().Args {
		a, weight := s.arrays["input "+arg.Name], s.arrays["weight "+arg.Name]
		if weight != nil {
			a = weight
		}
		b := ir.Binding{Shape: slices.Clone(a.Shape)}
		for d, size := range a.Shape {
			if weight == nil && !arg.Bounds && opens(d, size) {
				b.Shape[d] = -1
			}
		}
		if weight != nil || arg.Bounds {
			b.Value = a
		}
		bindings, given = append(bindings, b), append(given, a)
	}
	trial, err := opensizes.New(t, f, bindings)
	if err != nil {
		return 0
	}
	compare := nearly
	if native {
		trial.Compile(t)
		compare = func(got, want *ir.Array) string { return differ(got, want, 1e-3) }
	}
	repeat := func(arg int, a *ir.Array) {
		for i := 0; i < a.Len() && given[arg].Len() > 0; i++ {
			a.SetBits(i, given[arg].Bits(i%given[arg].Len()))
		}
	}
	sizes := make([]int, trial.Open.Symbols())
	trial.Open.ReadSizes(sizes, func(i int) []int { return given[i].Shape })
	for range 6 {
		if trial.Check(t, sizes, repeat, compare) {
			calls++
		}
		for i, n := range trial.Sizes(r) {
			if r.IntN(3) > 0 {
				sizes[i] = n
			}
		}
	}
	return calls
}

func TestOpenSizesMeanWhatFixedOnesDo(t *testing.T) {
	all, served := ours(), 0
	if *standard != "" {
		all = slices.DeleteFunc(samples(*standard), func(s sample) bool { _, _, err := s.graph(); return err != nil })
	}
	for i, s := range all {
		t.Run(s.name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(i), 1))
			calls := s.checkOpen(t, r, false, func(dim, _ int) bool { return dim == 0 }) + s.checkOpen(t, r, false, func(int, int) bool { return true })
			if !testing.Short() {
				calls += s.checkOpen(t, r, i%*nativeEvery == 0 || hasNest.MatchString(s.name), func(_, size int) bool { return size > 1 })
				calls += s.checkOpen(t, r, false, func(dim, _ int) bool { return dim > 1 })
				calls += s.checkOpen(t, r, false, func(int, int) bool { return r.IntN(2) == 0 })
			}
			served += min(calls, 1)
		})
	}
	if served < len(all)*9/10 {
		t.Errorf("only %d of %d cases ran with open sizes", served, len(all))
	}
}

// A drafter writes a random model that moves one tensor about, by sizes that it reads off its shapes.
type drafter struct {
	*rand.Rand
	fields [][]byte
	count  int
}

func (d *drafter) name() string { d.count++; return fmt.Sprint("v", d.count) }

func (d *drafter) node(words string, attributes ...[]byte) string {
	name := d.name()
	d.fields = append(d.fields, node(name+" "+words, attributes...))
	return name
}

func (d *drafter) ints(list ...int) string {
	name := d.name()
	d.fields = append(d.fields, sizes(name, list...))
	return name
}

func axisOf(n int) []byte { return attribute("axis", integer(3, n)) }

func (d *drafter) dims(x string, from, to int) string {
	return d.node("Shape "+x, attribute("start", integer(3, from)), attribute("end", integer(3, to)))
}

func (d *drafter) list(parts ...string) string {
	return d.node("Concat "+strings.Join(parts, " "), axisOf(0))
}

// place returns an integer that follows from a size of x.
func (d *drafter) place(x string) string {
	axis := d.IntN(3)
	n, c := d.dims(x, axis, axis+1), d.ints(1+d.IntN(3))
	cast := func(x string, t int) string { return d.node("Cast "+x, attribute("to", integer(3, t))) }
	switch d.IntN(6) {
	case 0:
		return d.ints(d.IntN(9) - 4)
	case 1:
		return d.node("Neg " + n)
	case 2:
		return cast(d.node([]string{"Floor ", "Ceil "}[d.IntN(2)]+d.node("Div "+cast(n, float)+" "+cast(c, float))), int64s)
	case 3:
		return d.node("Where " + d.node([]string{"Less ", "Equal "}[d.IntN(2)]+n+" "+c) + " " + c + " " + n)
	}
	return d.node([]string{"Add ", "Sub ", "Div ", "Mod ", "Min ", "Max "}[d.IntN(6)] + n + " " + c)
}

// step returns a function of x, which has rank 3 as x does.
func (d *drafter) step(x string) string {
	axis, whole := d.IntN(3), d.dims(x, 0, 3)
	switch d.IntN(9) {
	case 0:
		perm := d.Perm(3)
		return d.node("Transpose "+x, attribute("perm", slices.Concat(integer(8, perm[0]), integer(8, perm[1]), integer(8, perm[2]))))
	case 1:
		return d.node(fmt.Sprint("Slice ", x, " ", d.place(x), " ", d.place(x), " ", d.ints(axis), " ", d.ints([]int{1, 1, 2, -1}[d.IntN(4)])))
	case 2:
		return d.node(fmt.Sprint("Concat ", x, " ", d.node("Neg "+x)), axisOf(axis))
	case 3:
		return d.node("Tile " + x + " " + d.ints(1+d.IntN(2), 1+d.IntN(2), 1))
	case 4:
		return d.node("Reshape " + d.node("Softmax "+d.node("Flatten "+x, axisOf(1+d.IntN(2))), axisOf(d.IntN(2))) + " " + whole)
	case 5:
		flat := d.node("Reshape " + x + " " + d.list(d.ints(-1), d.dims(x, 2, 3)))
		return d.node("Reshape " + d.node("Tanh "+flat) + " " + d.list(d.dims(x, 1, 2), d.dims(x, 0, 1), d.ints(-1)))
	case 6:
		flat := d.node("Reshape " + x + " " + d.ints(-1))
		places := d.node(fmt.Sprint("Range ", d.ints(0), " ", d.node("Size "+x), " ", d.ints(1)))
		return d.node("Reshape " + d.node("Add "+flat+" "+d.node("CastLike "+places+" "+x)) + " " + whole)
	case 7:
		return d.node("Pad " + x + " " + d.list(d.ints(0, 0), d.place(x), d.ints(1, 0, 0)))
	}
	return d.node("Sub " + x + " " + d.node("ReduceMean "+x+" "+d.ints(axis, (axis+1)%3)))
}

func counting(_ int, a *ir.Array) {
	for i := range a.Len() {
		a.SetFloat(i, float64(i*7%11)/4)
	}
}

func TestRandomModelsWithOpenSizes(t *testing.T) {
	const models = 300
	calls := 0
	for seed := range uint64(models) {
		d := &drafter{Rand: rand.New(rand.NewPCG(seed, 2))}
		x := "x"
		for range 1 + d.IntN(4) {
			x = d.step(x)
		}
		shape := []int{-1, -1, []int{-1, 4}[d.IntN(2)]}
		data := model(input("x", float, "a", "b", "c"), slices.Concat(d.fields...), output(x, float))
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			trial, err := opensizes.New(t, mainOf(data), []ir.Binding{{Shape: shape}})
			for i := 0; err == nil && i < 6; i++ {
				if trial.Check(t, trial.Sizes(d.Rand), counting, nearly) {
					calls++
				}
			}
		})
	}
	if calls < 2*models {
		t.Errorf("only %d calls gave results", calls)
	}
}

func TestWhatOpenGraphsAssume(t *testing.T) {
	x, y := input("x", float, "batch", "length", 4), output("y", float)
	lengthOf := func(name string) []byte {
		return node("n Shape "+name, attribute("start", integer(3, 1)), attribute("end", integer(3, 2)))
	}
	var caches []byte
	for i := range 4 {
		caches = slices.Concat(caches, input(fmt.Sprint("k", i), float, "past"), output(fmt.Sprint("k", i), float))
	}
	for want, data := range map[string][]byte{
		"[s0 s1 4] [s0 s1 4] -> [s0 s1 4] if []":      model(x, input("z", float, "b", "n", 4), node("y Add x z"), y),
		"[s0 s1 4] [s0 s2 4] -> [s0 s1 + s2 4] if []": model(x, input("z", float, "batch", "length", 4), node("y Concat x z", axisOf(1)), y),
		"[s0 s1 4] [s0 s1 + s2 1] [s0 s2 4] -> [s0 s1 + s2 4] if []": model(x, input("mask", float, "batch", "past + length", 1), input("past", float, "batch", "past", 4),
			node("all Concat past x", axisOf(1)), node("y Mul all mask"), y),
		"[s0] [s0] [s0] [s0] -> [s0] if []":      model(caches),
		"[s0 s1 4] -> [s1] if [-s1 + 3]":         model(x, sizes("table", 5, 6, 7), sizes("zero", 0), lengthOf("x"), node("y Slice table zero n"), output("y", int64s)),
		"[s0 s1 4] -> [s0 s1 - 1 4] if [s1 - 1]": model(x, sizes("one", 1), sizes("end", 1<<62), node("y Slice x one end one"), y),
		"needs them to be known":                 model(x, sizes("flat", -1), node("y Reshape x flat"), y),
	} {
		g, err := mainOf(data).Graph(nil)
		got := fmt.Sprint(err)
		if err == nil {
			got = ""
			for _, port := range g.Args {
				got += fmt.Sprint(port.Shape, " ")
			}
			got += fmt.Sprint("-> ", g.Results[0].Shape, " if ", g.Assumes)
		}
		if !strings.HasSuffix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestFlattenedBatchesStaySeparateLoops(t *testing.T) {
	f := mainOf(model(input("x", float, "b", "s", 4), input("w", float, 4, 4), sizes("rows", -1, 4), node("shape Shape x"),
		node("flat Reshape x rows"), node("p Gemm flat w"), node("q Reshape p shape"), node("y Add q x"), output("y", float)))
	fixed := normal.Form(must(f.Graph([]ir.Binding{{Shape: []int{3, 5, 4}}, {Shape: []int{4, 4}}})))
	if open := normal.Form(must(f.Graph(nil))).At([]int{3, 5}); open.String() != fixed.String() {
		t.Errorf("got\n%s\nwant\n%s", open, fixed)
	}
}

func TestAFlattenedMaskIsReadInPlace(t *testing.T) {
	d := &drafter{}
	length := d.dims("x", 1, 2)
	count := func(n string) string { return d.node(fmt.Sprint("Range ", d.ints(0), " ", n, " ", d.ints(1))) }
	starts := d.node("Mul " + d.node("Unsqueeze "+count(d.dims("x", 0, 1))+" "+d.ints(1)) + " " + length)
	y := d.node("Gather " + d.node("Reshape x "+d.ints(-1)) + " " + d.node("Add "+count(length)+" "+starts))
	g := normal.Form(must(mainOf(model(input("x", float, "b", "s"), slices.Concat(d.fields...), output(y, float))).Graph(nil)))
	if !strings.HasSuffix(g.String(), "[d0, d1] = %x[d0, d1]\n") {
		t.Errorf("got\n%s", g)
	}
}

func TestAFusedDecoderTakesAnEmptyCacheAndOneToken(t *testing.T) {
	const int32s = 6
	narrow := attribute("to", integer(3, int32s))
	data := model(input("x", float, "batch", "length", 8), input("mask", int64s, "batch", "total"), input("past", float, "batch", 2, "past", 4),
		sizes("one", 1), node("count ReduceSum mask one"), node("last Sub count one"), node("ends Cast last", narrow),
		node("shape Shape mask"), node("wide Gather shape one"), node("total Cast wide", narrow),
		node("y GroupQueryAttention x x x past past ends total", text(7, "com.microsoft"), text(2, "present"),
			attribute("num_heads", integer(3, 2)), attribute("kv_num_heads", integer(3, 2))),
		output("y", float), output("present", float))
	f := mainOf(slices.Concat(data, message(8, text(1, "com.microsoft"), integer(2, 1))))
	trial := must(opensizes.New(t, f, opensizes.Declared(f)))
	trial.Compile(t)
	fill := func(arg int, a *ir.Array) {
		if counting(arg, a); arg == 1 {
			copy(a.Data, arrays.Generate(a.Type, a.Shape, func() float64 { return 1 }).Data)
		}
	}
	for _, c := range []struct{ batch, length, past int }{{1, 1, 0}, {1, 5, 0}, {1, 1, 5}, {2, 3, 4}} {
		if !trial.Check(t, []int{c.batch, c.length, c.past + c.length, c.past}, fill, nearly) {
			t.Errorf("%v is outside %v", c, trial.Open.Assumes)
		}
	}
}
