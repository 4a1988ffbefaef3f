package corpus_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/corpus/randomdata"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
)

var (
	rewrites    = flag.Uint64("rewrites", 10, "how many random programs to rewrite as MLIR")
	timed       = flag.String("timed", "", "a pattern of the files that BenchmarkRewritten times")
	everySample = flag.Bool("every-sample", false, "rewrite every sample as MLIR, and not a third of them")
)

var leftToLibm = regexp.MustCompile(`(math\.|numf).*: (tensor|b?f\d)`)

// rewriteOptions varies with a seed: the lanes, the size of the caches, and whether every bit must stay.
func rewriteOptions(seed uint64) driver.Options {
	options := driver.Options{Theory: properties.Prelude(), Target: ir.Target{ISA: ir.AVX2, Threads: 3, L1: 1 << 10, L2: 4 << 10, L3: 16 << 10}}
	if seed%2 == 0 {
		options.Drift, _ = properties.ParseContract("exact")
	}
	if seed%5 == 0 {
		options.Target = ir.Target{ISA: ir.AVX512, Threads: 2, L1: 32 << 10, L2: 1 << 20, L3: 8 << 20}
	}
	return options
}

func rewritten(t testing.TB, text string, options driver.Options, form string) (string, []mlir.Remark) {
	t.Helper()
	file, err := mlir.Parse("program.mlir", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	out, remarks, err := driver.Rewrite(file, "", options, form)
	if err != nil {
		t.Fatal(err)
	}
	return string(out), remarks
}

// checkRewritten has upstream run the programs' new texts, all at once, and holds the results to the interpreter's.
func checkRewritten(t *testing.T, programs []corpus.Program, texts []string, exact func(i int) bool) {
	calls := make([]upstream.Call, len(programs))
	for i, p := range programs {
		calls[i] = upstream.Call{Entry: p.Entry, Args: p.Args}
	}
	for i, got := range upstream.RunAll(t, strings.Join(texts, ""), calls) {
		p := programs[i]
		g, want, err := interpret(t.Context(), p)
		switch {
		case err != nil:
		case exact(i):
			err = arrays.Compare(got, want, 0)
		default:
			err = explained(t, g, p.Args, got, want, isRounded)
		}
		if err != nil {
			t.Errorf("%s on %s: %v", p.Entry, arrays.Describe(p.Args[0]), err)
		}
	}
}

func TestRewrittenRandomProgramsAgreeWithTheInterpreter(t *testing.T) {
	const batch = 20
	upstream.Tool(t, "mlir-opt")
	for start, end := *first, *first+*rewrites; start < end; start += batch {
		t.Run(fmt.Sprint(start), func(t *testing.T) {
			var programs []corpus.Program
			var texts []string
			for seed := start; seed < min(start+batch, end); seed++ {
				p := corpus.Random(seed)
				text, remarks := rewritten(t, p.Text, rewriteOptions(seed), driver.ToLoops)
				if len(remarks) > 0 || strings.Contains(text, "linalg.") {
					t.Errorf("seed %d is not all loops: %v", seed, remarks)
				}
				programs, texts = append(programs, p), append(texts, text)
			}
			// What is left for upstream, such as a math op on a tensor, calls libm.
			checkRewritten(t, programs, texts, func(i int) bool {
				return !rewriteOptions(start+uint64(i)).Drift.Reorders() && !leftToLibm.MatchString(texts[i])
			})
		})
	}
}

func TestRewrittenSamplesAgreeWithTheInterpreter(t *testing.T) {
	upstream.SkipIfShort(t)
	upstream.Tool(t, "mlir-opt")
	for _, form := range []string{driver.ToLoops, driver.ToLinalg} {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			var programs []corpus.Program
			var texts []string
			rng := rand.New(rand.NewPCG(*first, 1))
			for i, sample := range corpus.Samples() {
				if !*everySample && i%3 != 0 {
					continue
				}
				p := sample.At(sample.RandomSizes(rng)...)
				p.Entry = fmt.Sprint("sample", i)
				p.Text = strings.Replace(p.Text, "@main", "@"+p.Entry, 1)
				text, _ := rewritten(t, p.Text, rewriteOptions(1), form)
				programs, texts = append(programs, p), append(texts, text)
			}
			checkRewritten(t, programs, texts, func(int) bool { return false })
		})
	}
}

// TestRewrittenDumpsAgreeWithTheInterpreter rewrites what upstream's passes make of
// random programs, where Linalg stands among views, copies and deallocations.
func TestRewrittenDumpsAgreeWithTheInterpreter(t *testing.T) {
	upstream.SkipIfShort(t)
	const bufferize = "--one-shot-bufferize=bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map"
	passes := [][]string{
		{bufferize, "--canonicalize"},
		{bufferize, "--buffer-deallocation-pipeline", "--mlir-print-op-generic"},
		{"--linalg-generalize-named-ops", "--cse", "--mlir-print-debuginfo"},
	}
	inModule := regexp.MustCompile(`(?s)^\s*(?:module \{|"builtin.module"\(\) \(\{)(.*)\}`)
	var programs []corpus.Program
	var texts []string
	for seed := *first; seed < *first+(*rewrites+1)/2; seed++ {
		p := corpus.Random(seed)
		dump, err := upstream.Opt(t, p.Text, append(passes[seed%3], "--mlir-print-local-scope")...)
		if err != nil {
			t.Fatal(err)
		}
		dump = strings.ReplaceAll(inModule.FindStringSubmatch(dump)[1], "__constant", p.Entry)
		text, remarks := rewritten(t, dump, rewriteOptions(seed), driver.ToLoops)
		if again, _ := rewritten(t, text, rewriteOptions(seed), driver.ToLoops); again != text {
			t.Errorf("seed %d: a second pass changes the text", seed)
		}
		t.Log(seed, remarks)
		programs, texts = append(programs, p), append(texts, text)
	}
	checkRewritten(t, programs, texts, func(int) bool { return false })
}

// BenchmarkRewritten times our MLIR as LLVM compiles it, in turns with our own code, on one thread.
func BenchmarkRewritten(b *testing.B) {
	const turns, turn = 7, 200 * time.Millisecond
	paths, _ := filepath.Glob(*timed)
	for _, path := range paths {
		b.Run(filepath.Base(path), func(b *testing.B) {
			check := func(err error) {
				if err != nil {
					b.Fatal(err)
				}
			}
			text, err := os.ReadFile(path)
			check(err)
			file, err := mlir.Parse(path, text)
			check(err)
			g, err := file.Graph("main", nil)
			check(err)
			options := driver.Options{Theory: properties.Prelude(), Target: ir.Host()}
			options.Target.Threads = 1
			args := randomdata.Fill(g, make([]*ir.Array, len(g.Args)), false, 0).Args
			code, err := driver.Compile(g, options)
			check(err)
			defer code.Close()
			loops, _ := rewritten(b, string(text), options, driver.ToLoops)
			timeUpstream := upstream.Timer(b, loops, "main", args...)
			var ours, theirs []time.Duration
			for range turns {
				timing, err := measure.Time(b.Context(), code, args, turn)
				check(err)
				ours, theirs = append(ours, timing.Median), append(theirs, timeUpstream(turn))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(slices.Min(ours).Seconds()*1e3, "ms-ours")
			b.ReportMetric(slices.Min(theirs).Seconds()*1e3, "ms-llvm")
		})
	}
}
