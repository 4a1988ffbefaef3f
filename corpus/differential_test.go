package corpus_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/corpus/internal/generate"
	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
)

var (
	programs = flag.Uint64("programs", 100, "how many random programs to test")
	first    = flag.Uint64("first", 0, "the seed of the first")
	shrink   = flag.Duration("shrink", 10*time.Second, "how long to shrink each that fails")
	keep     = flag.String("keep", "", "a folder in which to write each that fails, with its inputs")
)

func TestMain(m *testing.M) {
	if flag.Parse(); testing.Short() {
		*programs, *rewrites = *programs/10, *rewrites/5
	}
	m.Run()
}

// TestInterpreterAgreesWithUpstream compiles many programs at once, since
// upstream's tools take longer to start than to compile one.
func TestInterpreterAgreesWithUpstream(t *testing.T) {
	const batch = 100
	upstream.Tool(t, "mlir-opt")
	for start, end := *first, *first+*programs; start < end; start += batch {
		var module strings.Builder
		var calls []upstream.Call
		for seed := start; seed < min(start+batch, end); seed++ {
			p := corpus.Random(seed)
			module.WriteString(p.Text)
			calls = append(calls, upstream.Call{Entry: p.Entry, Args: p.Args})
		}
		for i, results := range upstream.RunAll(t, module.String(), calls) {
			testSeed(t, start+uint64(i), func(t *testing.T, p corpus.Program) error {
				if results == nil { // the program is being shrunk
					results = upstream.Run(t, p.Text, p.Entry, p.Args...)
				}
				defer func() { results = nil }()
				g, want, err := interpret(t.Context(), p)
				if err != nil {
					return err
				}
				return explained(t, g, p.Args, results, want, isElementary)
			})
		}
	}
}

func interpret(ctx context.Context, p corpus.Program) (*ir.Graph, []*ir.Array, error) {
	file, err := mlir.Parse(p.Entry+".mlir", []byte(p.Text))
	if err != nil {
		return nil, nil, err
	}
	shapes := make([][]int, len(p.Args))
	for i, a := range p.Args {
		shapes[i] = a.Shape
	}
	g, err := file.Graph(p.Entry, shapes)
	if err != nil {
		return nil, nil, err
	}
	results, err := interp.Run(ctx, g, p.Args)
	return g, results, err
}

// testSeed checks a random program in a subtest, and shrinks it if it fails.
func testSeed(t *testing.T, seed uint64, check func(*testing.T, corpus.Program) error) {
	t.Run(fmt.Sprint(seed), func(t *testing.T) {
		var failing corpus.Program
		var failure error
		fails := func(r generate.Recipe) (failed bool) {
			p := corpus.Program{Entry: "main"}
			p.Text, p.Args = r.Program(p.Entry)
			defer func() {
				if cause := recover(); cause != nil {
					failing, failure, failed = p, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()), true
				}
			}()
			err := check(t, p)
			if err != nil {
				failing, failure = p, err
			}
			return err != nil
		}
		recipe := generate.NewRecipe(seed)
		if !fails(recipe) {
			return
		}
		deadline := time.Now().Add(*shrink)
		recipe.Shrink(func(r generate.Recipe) bool { return time.Now().Before(deadline) && fails(r) })
		t.Errorf("%v\n%s", failure, failing.Text)
		if *keep != "" {
			save(t, filepath.Join(*keep, fmt.Sprint("random", seed)), failing)
		}
	})
}

func save(t *testing.T, stem string, p corpus.Program) {
	if err := os.WriteFile(stem+".mlir", []byte(p.Text), 0o666); err != nil {
		t.Error(err)
	}
	if err := arrayfile.Write(stem+".npz", arrayfile.Numbered("arg", p.Args)); err != nil {
		t.Error(err)
	}
}

func load(t *testing.T, stem string) corpus.Program {
	text, textErr := os.ReadFile(stem + ".mlir")
	args, argsErr := arrayfile.Read(stem + ".npz")
	if err := errors.Join(textErr, argsErr); err != nil {
		t.Fatal(err)
	}
	return corpus.Program{Entry: "main", Text: string(text), Args: args.List("arg")}
}
