package polybench_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/corpus/internal/polybench"
	"github.com/lawloom/lawloom/internal/atomicfile"
	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/ir"
)

var (
	dataset    = flag.String("size", "", "the sizes for TestTable and TestWrite: MINI, SMALL, MEDIUM or LARGE")
	only       = flag.String("kernels", ".*", "a regular expression for the whole names of the kernels")
	contenders = flag.String("contenders", "clang,polly,lawloom", "whom to time; the first is the base of the ratios")
	threads    = flag.Int("threads", 2, "the threads of Polly and lawloom")
	seconds    = flag.Float64("seconds", 1, "how long to repeat each kernel")
	keep       = flag.String("keep", "", "a folder that keeps the C programs' results and times for later runs")
	write      = flag.String("write", "", "the folder for TestWrite")
)

func selected(t *testing.T) []polybench.Kernel {
	if !slices.Contains(polybench.Datasets, *dataset) {
		t.Fatalf("-size is not one of %v", polybench.Datasets)
	}
	names, err := regexp.Compile("^(" + *only + ")$")
	check(t, err)
	return slices.DeleteFunc(polybench.Kernels(), func(k polybench.Kernel) bool { return !names.MatchString(k.Name) })
}

// TestWrite writes each kernel as NAME.mlir and NAME.c, with its inputs as NAME.npz.
func TestWrite(t *testing.T) {
	if *write == "" {
		t.Skip("needs -write and -size")
	}
	check(t, os.MkdirAll(*write, 0o750))
	for _, k := range selected(t) {
		p, stem := k.Standard(*dataset), filepath.Join(*write, k.Name)
		check(t, atomicfile.Write(stem+".mlir", []byte(p.MLIR())))
		check(t, atomicfile.Write(stem+".c", []byte(p.C())))
		check(t, arrayfile.Write(stem+".npz", arrayfile.Numbered("arg", p.Args())))
	}
}

// A contender returns a program's results, and the seconds of each call.
type contender func(*testing.T, *polybench.Program) ([]*ir.Array, []float64)

func contenderOf(t *testing.T, name string) contender {
	switch name {
	case "clang":
		return clang()
	case "polly":
		return clang("-mllvm", "-polly", "-mllvm", "-polly-vectorizer=stripmine",
			"-mllvm", "-polly-parallel", "-mllvm", fmt.Sprint("-polly-num-threads=", *threads), "-lgomp")
	case "lawloom":
		return defaultPlan
	}
	t.Fatalf("there is no contender %q", name)
	return nil
}

func clang(flags ...string) contender {
	flags = append([]string{"-O3", "-march=native"}, flags...)
	return func(t *testing.T, p *polybench.Program) ([]*ir.Array, []float64) {
		if *keep == "" {
			return decode(t, p, runC(t, p, *seconds, flags...))
		}
		path := filepath.Join(*keep, fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, p.C(), flags))))
		output, err := os.ReadFile(path)
		if err != nil {
			output = runC(t, p, *seconds, flags...)
			check(t, os.MkdirAll(*keep, 0o750))
			check(t, atomicfile.Write(path, output))
		}
		return decode(t, p, output)
	}
}

// defaultPlan restores nothing, as a call leaves its inputs alone. Any copy that this needs is timed.
func defaultPlan(t *testing.T, p *polybench.Program) ([]*ir.Array, []float64) {
	module, err := lawloom.Parse("kernel.mlir", []byte(p.MLIR()))
	check(t, err)
	program, err := module.Compile(lawloom.Options{Threads: *threads})
	check(t, err)
	defer func() { check(t, program.Close()) }()
	args, results := p.Args(), p.Results()
	for _, a := range results {
		clear(a.Data) // so that its pages exist, as the C program's do
	}
	var times []float64
	for first := time.Now(); times == nil || time.Since(first).Seconds() < *seconds; {
		start := time.Now()
		check(t, program.CallInto(t.Context(), results, args...))
		times = append(times, time.Since(start).Seconds())
	}
	return results, times
}

// TestTable prints each contender's median milliseconds, and its speed over the first's.
func TestTable(t *testing.T) {
	if *dataset == "" || *write != "" {
		t.Skip("needs -size")
	}
	names := strings.Split(*contenders, ",")
	head := []string{"Kernel"}
	for _, name := range names {
		head = append(head, name+", ms")
	}
	for _, name := range names[1:] {
		head = append(head, name+" over "+names[0])
	}
	printRow(head)
	fmt.Println("|---" + strings.Repeat("|--:", len(head)-1) + "|")

	ratios := make([][]float64, len(names)-1)
	for _, k := range selected(t) {
		t.Run(k.Name, func(t *testing.T) {
			times, row := race(t, k.Standard(*dataset), names), []string{k.Name}
			for _, each := range times {
				row = append(row, fmt.Sprintf("%.3f", 1000*each))
			}
			for i, each := range times[1:] {
				ratios[i] = append(ratios[i], times[0]/each)
				row = append(row, fmt.Sprintf("%.2f", times[0]/each))
			}
			printRow(row)
		})
	}
	foot := append([]string{"Geometric mean"}, make([]string, len(names))...)
	for _, column := range ratios {
		foot = append(foot, fmt.Sprintf("%.2f", stat.GeometricMean(column, nil)))
	}
	printRow(foot)
}

// race returns each contender's median seconds, and checks its results against the first's.
func race(t *testing.T, p *polybench.Program, names []string) []float64 {
	var want []*ir.Array
	var medians []float64
	for _, name := range names {
		got, times := contenderOf(t, name)(t, p)
		checkOrdinary(t, got)
		if want == nil {
			want = got
		} else if err := p.Agree(got, want); err != nil {
			t.Fatalf("%s differs from %s: %v", name, names[0], err)
		}
		slices.Sort(times)
		medians = append(medians, times[(len(times)-1)/2])
	}
	return medians
}

func printRow(cells []string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }
