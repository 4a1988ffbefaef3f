package corpus_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/testkit/guarded"
	"github.com/lawloom/lawloom/internal/testkit/randomnest"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/properties"
)

var (
	saved   = flag.String("saved", "testdata/*.mlir", "the programs, written by -keep, to run again")
	isolate = flag.Bool("isolate", false, "run native code in child processes, so that a crash can be shrunk")
)

func TestNativeCodeAgreesWithTheInterpreter(t *testing.T) {
	check := checkNative
	if *isolate {
		check = checkInChild
	}
	for seed := *first; seed < *first+*programs; seed++ {
		testSeed(t, seed, check)
	}
}

func TestLoopNestsAgreeWithTheInterpreter(t *testing.T) {
	seeds := []uint64{60} // an initial value whose first loop cannot be cut
	for i := range *programs / 4 {
		seeds = append(seeds, *first+i)
	}
	for _, seed := range seeds {
		p := randomnest.New(seed)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			if err := checkNative(t, corpus.Program{Entry: p.Entry, Text: p.Text, Args: p.Args}); err != nil {
				t.Errorf("%v\n%s", err, p.Text)
			}
		})
	}
}

// TestSavedPrograms runs the programs that once showed a fault.
func TestSavedPrograms(t *testing.T) {
	paths, err := filepath.Glob(*saved)
	if len(paths) == 0 {
		t.Fatal("no program matches", *saved, err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			if err := checkNative(t, load(t, strings.TrimSuffix(path, ".mlir"))); err != nil {
				t.Error(err)
			}
		})
	}
}

func checkInChild(t *testing.T, p corpus.Program) error {
	stem := filepath.Join(t.TempDir(), "program")
	save(t, stem, p)
	out, err := exec.CommandContext(t.Context(), os.Args[0], "-test.run=TestSavedPrograms", "-saved", stem+".mlir").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %.500s", err, out)
	}
	return nil
}

// configurations returns each instruction set that this machine runs, exactly
// and with the default drift, and then a machine so small that small tensors are tiled.
func configurations() (all []driver.Options) {
	exact, _ := properties.ParseContract("exact")
	for _, isa := range []ir.ISA{ir.AVX2, ir.AVX512} {
		if target := ir.Host(); isa.Runs() {
			target.ISA = isa
			all = append(all, driver.Options{Target: target, Drift: exact}, driver.Options{Target: target})
		}
	}
	small := ir.Host()
	small.Threads, small.L1, small.L2, small.L3 = 3, 1<<10, 4<<10, 16<<10
	return append(all, driver.Options{Target: small})
}

func checkNative(t *testing.T, p corpus.Program) error {
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no native code")
	}
	g, want, err := interpret(t.Context(), p)
	if err != nil {
		return err
	}
	for _, options := range configurations() {
		options.Theory = properties.Prelude()
		got, err := runGuarded(t, g, options, p.Args)
		if err == nil {
			err = agrees(t, options, g, p.Args, got, want)
		}
		if err != nil {
			return fmt.Errorf("%v --drift=%s: %w", options.Target, options.Drift, err)
		}
	}
	return nil
}

func agrees(t *testing.T, options driver.Options, g *ir.Graph, args, got, want []*ir.Array) error {
	if options.Drift.Reorders() {
		return explained(t, g, args, got, want, isRounded)
	}
	return arrays.Compare(got, want, 0)
}

func runGuarded(t *testing.T, g *ir.Graph, options driver.Options, args []*ir.Array) ([]*ir.Array, error) {
	code, err := driver.Compile(g, options)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	return callGuarded(t, code, args)
}

// callGuarded calls native code twice, on arrays that begin and then end where
// memory does. Both calls must give the same bits.
func callGuarded(t *testing.T, code *driver.Executable, args []*ir.Array) ([]*ir.Array, error) {
	blank := code.NewResults(args...)
	for _, a := range blank {
		for i := range a.Data {
			a.Data[i] = 0xA5 // so that an element that is never stored shows
		}
	}
	first, second := guard(t, blank, false), guard(t, blank, true)
	if err := code.Call(t.Context(), guard(t, args, false), first); err != nil {
		return nil, err
	}
	if err := code.Call(t.Context(), guard(t, args, true), second); err != nil {
		return nil, err
	}
	if err := arrays.Compare(second, first, 0); err != nil {
		return nil, fmt.Errorf("a second call differs: %w", err)
	}
	return first, nil
}

func guard(t *testing.T, list []*ir.Array, atEnd bool) []*ir.Array {
	copies := make([]*ir.Array, len(list))
	for i, a := range list {
		copies[i] = &ir.Array{Type: a.Type, Shape: a.Shape, Data: guarded.Bytes(t, len(a.Data), atEnd)}
		copy(copies[i].Data, a.Data)
	}
	return copies
}
