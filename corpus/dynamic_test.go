package corpus_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/testkit/opensizes"
	"github.com/lawloom/lawloom/internal/testkit/randomnest"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
)

var (
	tensorType  = regexp.MustCompile(`tensor<[\dx]+`)
	digits      = regexp.MustCompile(`\d+`)
	emptyTensor = regexp.MustCompile(`tensor\.empty\(\) : tensor<[\dx]+`)
	outputShape = regexp.MustCompile(`output_shape \[[^\]]*\]`)
)

// staticOnly matches up to a size on a line whose op cannot take a ? there.
const staticOnly = `(?m)^.*(slice|dense<|reshape|splat|generate|from_elements|pack).*[<x]`

// loosen makes a ? of each size that is a key of the map, and is a size of an argument.
func loosen(p corpus.Program, sizes map[int]int) string {
	names, start := map[string]string{}, ""
	for i, a := range p.Args {
		for d, size := range a.Shape {
			if _, chosen := sizes[size]; chosen && names[strconv.Itoa(size)] == "" {
				name := "%size" + strconv.Itoa(size)
				names[strconv.Itoa(size)] = name
				start += fmt.Sprintf("  %s_at = arith.constant %d : index\n  %[1]s = tensor.dim %%arg%[3]d, %[1]s_at : %[4]s\n", name, d, i, arrays.Describe(a))
			}
		}
	}
	each := func(pattern *regexp.Regexp, text string, change func(size string) string) string {
		return pattern.ReplaceAllStringFunc(text, func(match string) string {
			return digits.ReplaceAllStringFunc(match, func(size string) string {
				if names[size] == "" {
					return size
				}
				return change(size)
			})
		})
	}
	text := emptyTensor.ReplaceAllStringFunc(strings.Replace(p.Text, "{\n", "{\n"+start, 1), func(match string) string {
		var operands []string
		each(tensorType, match, func(size string) string { operands = append(operands, names[size]); return "" })
		return strings.Replace(match, "()", "("+strings.Join(operands, ", ")+")", 1)
	})
	return each(tensorType, each(outputShape, text, func(size string) string { return names[size] }), func(string) string { return "?" })
}

// resized returns new arguments, with the sizes that the map gives in place of its keys.
func resized(rng *rand.Rand, args []*ir.Array, sizes map[int]int) (others []*ir.Array) {
	for _, a := range args {
		var shape []int
		for _, size := range a.Shape {
			if other, changes := sizes[size]; changes {
				size = other
			}
			shape = append(shape, size)
		}
		others = append(others, arrays.Random(rng, a.Type, shape...))
	}
	return others
}

// looseSample returns a sample with some of its sizes left open, and arguments at sizes from 0 to beyond the nominal one.
func looseSample(rng *rand.Rand, sample corpus.Sample) (p corpus.Program, calls [][]*ir.Array) {
	written, open := []int{5, 7, 11, 13, 3, 1, 19}[:len(sample.Sizes)], map[int]int{}
	for d, size := range sample.Sizes {
		if d < 2 && size.Name != "heads" || len(written) < 5 && size.Name != "heads" && rng.IntN(4) > 0 {
			open[written[d]] = 0
		}
	}
	p = sample.At(written...)
	p.Text = loosen(p, open)
	for trial := range 6 {
		for d, size := range sample.RandomSizes(rng) {
			if _, isOpen := open[written[d]]; isOpen {
				if open[written[d]] = size; trial == 0 && sample.Sizes[d].Limit > 200 {
					open[written[d]] = 1031
				} else if trial == d+1 {
					open[written[d]] = 0
				}
			}
		}
		calls = append(calls, resized(rng, p.Args, open))
	}
	return p, calls
}

// looseRandom returns a random program, its text with every size left open that can be, and those sizes.
func looseRandom(seed uint64) (p corpus.Program, loose string, open map[int]int) {
	p, open = corpus.Random(seed), map[int]int{}
	// Each size gets an argument of its own, so that the reader has to learn how they are related.
	for _, word := range digits.FindAllString(strings.Join(tensorType.FindAllString(p.Text, -1), " "), -1) {
		size, _ := strconv.Atoi(word)
		if size > 1 && open[size] == 0 && !regexp.MustCompile(staticOnly+word+"x").MatchString(p.Text) {
			p.Text = strings.Replace(p.Text, ") -> (", fmt.Sprintf(", %%arg%d: tensor<%dxi8>) -> (", len(p.Args), size), 1)
			p.Args, open[size] = append(p.Args, ir.NewArray(ir.I8, size)), size
		}
	}
	return p, loosen(p, open), open
}

// checkAnySize compiles a function once for each configuration, and compares its calls with the interpreter's of the graph for their shapes.
func checkAnySize(t *testing.T, g *ir.Graph, p corpus.Program, calls [][]*ir.Array, all []driver.Options) {
	for _, options := range all {
		options.Theory = properties.Prelude()
		code, err := driver.Compile(g, options)
		if err != nil {
			t.Fatal(err)
		}
		defer code.Close()
		for _, p.Args = range calls {
			fixed, want, err := interpret(t.Context(), p)
			if err != nil || !code.Takes(p.Args) {
				t.Fatalf("the code does not take %s: %v", shapesOf(p.Args), err)
			}
			got, err := callGuarded(t, code, p.Args)
			if err == nil {
				err = agrees(t, options, fixed, p.Args, got, want)
			}
			if err != nil {
				t.Fatalf("%v --drift=%s at %s: %v\n%s", options.Target, options.Drift, shapesOf(p.Args), err, p.Text)
			}
		}
	}
}

func shapesOf(args []*ir.Array) (text string) {
	for _, a := range args {
		text += fmt.Sprint(a.Shape)
	}
	return text
}

func generalGraph(p corpus.Program) (*ir.Graph, error) {
	module, err := driver.Request{Name: "loose.mlir", Text: []byte(p.Text)}.Parse()
	if err != nil {
		return nil, err
	}
	function, err := driver.Open(module, p.Entry, nil)
	if err != nil {
		return nil, err
	}
	return function.GeneralGraph()
}

func TestNativeSamplesTakeAnySize(t *testing.T) {
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no native code")
	}
	for i, sample := range corpus.Samples() {
		t.Run(sample.Name, func(t *testing.T) {
			t.Parallel()
			all := configurations()
			if !*everySample {
				all = all[(i+int(*first))%len(all):][:1]
			}
			p, calls := looseSample(rand.New(rand.NewPCG(*first, uint64(i))), sample)
			g, err := generalGraph(p)
			if err != nil {
				t.Fatal(err)
			}
			checkAnySize(t, g, p, calls, all)
		})
	}
}

func TestNativeRandomProgramsTakeAnySize(t *testing.T) {
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no native code")
	}
	tested := 0
	for seed := *first; seed < *first+*programs; seed++ {
		p, loose, _ := looseRandom(seed)
		if p.Text = loose; strings.Contains(loose, "?") {
			if g, err := generalGraph(p); err == nil {
				all := configurations()
				t.Run(fmt.Sprint(seed), func(t *testing.T) { checkAnySize(t, g, p, [][]*ir.Array{p.Args}, all[int(seed)%len(all):][:1]) })
				tested++
			}
		}
	}
	if tested < int(*programs)/3 {
		t.Errorf("only %d of %d programs have code for all sizes", tested, *programs)
	}
}

// TestDynamicSamplesAgreeWithTheInterpreter rewrites each loose sample once.
func TestDynamicSamplesAgreeWithTheInterpreter(t *testing.T) {
	upstream.SkipIfShort(t)
	upstream.Tool(t, "mlir-opt")
	rng := rand.New(rand.NewPCG(*first, 2))
	for _, form := range []string{driver.ToLoops, driver.ToLinalg} {
		var programs []corpus.Program
		var texts []string
		for i, sample := range corpus.Samples() {
			if form == driver.ToLinalg && i > 2 || !*everySample && i%3 != 1 {
				continue
			}
			p, calls := looseSample(rng, sample)
			p.Entry = fmt.Sprint("sample", i)
			p.Text = strings.Replace(p.Text, "@main", "@"+p.Entry, 1)
			text, remarks := rewritten(t, p.Text, rewriteOptions(1+*first), form)
			if form == driver.ToLoops && (len(remarks) > 0 || !strings.Contains(text, "vector<")) {
				t.Errorf("%s is not all vectorized loops: %v", sample.Name, remarks)
			}
			texts = append(texts, text)
			for _, args := range calls {
				programs = append(programs, corpus.Program{Entry: p.Entry, Text: p.Text, Args: args})
			}
		}
		checkRewritten(t, programs, texts, func(int) bool { return false })
	}
}

// TestDynamicRandomProgramsAgreeWithTheInterpreter leaves open what sizes upstream lets it.
func TestDynamicRandomProgramsAgreeWithTheInterpreter(t *testing.T) {
	upstream.SkipIfShort(t)
	const batch = 20
	upstream.Tool(t, "mlir-opt")
	for start, end := *first, *first+*rewrites; start < end; start += batch {
		t.Run(fmt.Sprint(start), func(t *testing.T) {
			var programs []corpus.Program
			var texts []string
			for seed := start; seed < min(start+batch, end); seed++ {
				p, loose, open := looseRandom(seed)
				if _, err := upstream.Opt(t, loose); err != nil || len(open) == 0 {
					continue
				}
				text, remarks := rewritten(t, loose, rewriteOptions(seed), driver.ToLoops)
				if len(remarks) > 0 {
					t.Errorf("seed %d: %v", seed, remarks)
				}
				programs, texts = append(programs, p), append(texts, text)
			}
			t.Log(len(programs), "programs have dynamic sizes")
			checkRewritten(t, programs, texts, func(int) bool { return false })
		})
	}
}

func TestRandomProgramsWithOpenSizes(t *testing.T) {
	const programs = 100
	served := 0
	for seed := *first; seed < *first+programs; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p, loose, _ := looseRandom(seed)
			if module, err := mlir.Parse("loose.mlir", []byte(loose)); err == nil {
				f, _ := module.Function(p.Entry)
				served += min(opensizes.Sweep(t, f, rand.New(rand.NewPCG(seed, 3))), 1)
			}
		})
	}
	if served < programs/2 {
		t.Errorf("only %d programs ran with open sizes", served)
	}
}

func TestSamplesKeepTheirStagesWithOpenSizes(t *testing.T) {
	for _, sample := range corpus.Samples() {
		t.Run(sample.Name, func(t *testing.T) {
			written := []int{5, 7, 11, 13, 3, 1, 19}[:len(sample.Sizes)]
			open := map[int]int{}
			for d, size := range sample.Sizes[:min(len(written), 2)] {
				if size.Name != "heads" {
					open[written[d]] = 0
				}
			}
			p := sample.At(written...)
			module, _ := mlir.Parse("loose.mlir", []byte(loosen(p, open)))
			f, _ := module.Function("")
			var fixed []ir.Binding
			for _, a := range p.Args {
				fixed = append(fixed, ir.Binding{Shape: a.Shape})
			}
			g, _ := f.Graph(fixed)
			trial, err := opensizes.New(t, f, opensizes.Declared(f))
			if err != nil {
				t.Fatal(err)
			}
			if want := normal.Form(g); len(trial.Open.Stages) != len(want.Stages) {
				t.Errorf("got\n%s\nwant the stages of\n%s", trial.Open, want)
			}
			if opensizes.Sweep(t, f, rand.New(rand.NewPCG(1, 3))) == 0 {
				t.Errorf("no call is inside %v", trial.Open.Assumes)
			}
		})
	}
}

// looseNest returns a random loop nest whose arrays have dynamic sizes, as have the loops that end with them.
func looseNest(seed uint64) corpus.Program {
	p := randomnest.New(seed)
	n := strconv.Itoa(p.Args[0].Shape[0])
	text := regexp.MustCompile(`memref<(`+n+`x)+`).ReplaceAllStringFunc(p.Text, func(t string) string { return strings.ReplaceAll(t, n, "?") })
	text = regexp.MustCompile(`\(\) : memref<(\?x)+`).ReplaceAllStringFunc(text, func(t string) string {
		return "(%length" + strings.Repeat(", %length", strings.Count(t, "?")-1) + t[1:]
	})
	text = strings.Replace(strings.ReplaceAll(text, " to "+n+" ", " to %length "), "{\n",
		"{\n  %first = arith.constant 0 : index\n  %length = memref.dim %table, %first : memref<?xi32>\n", 1)
	return corpus.Program{Entry: p.Entry, Text: text, Args: p.Args}
}

func TestNativeLoopNestsTakeDynamicSizes(t *testing.T) {
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no native code")
	}
	tested, all := 0, configurations()
	for seed := *first; seed < *first+*programs/4; seed++ {
		p := looseNest(seed)
		if g, err := generalGraph(p); err == nil && g.ReadSizes(make([]int, g.Symbols()), func(i int) []int { return p.Args[i].Shape }) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) { checkAnySize(t, g, p, [][]*ir.Array{p.Args}, all[int(seed)%len(all):][:1]) })
			tested++
		}
	}
	if tested < int(*programs)/20 {
		t.Errorf("only %d of %d nests have code for all sizes", tested, *programs/4)
	}
}
