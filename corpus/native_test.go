package corpus_test

import (
	"fmt"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/arrays"
	"github.com/lawloom/lawloom/internal/guarded"
	"github.com/lawloom/lawloom/internal/pipeline"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

func TestNativeCodeAgreesWithTheInterpreter(t *testing.T) {
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no native code")
	}
	for seed := *first; seed < *first+*programs; seed++ {
		testSeed(t, seed, checkNative)
	}
}

// configurations returns each instruction set that this machine runs, exactly
// and with the default drift, and then a machine so small that small tensors are tiled.
func configurations() (all []pipeline.Options) {
	exact, _ := properties.ParseContract("exact")
	for _, isa := range []ir.ISA{ir.AVX2, ir.AVX512} {
		if target := ir.Host(); isa.Runs() {
			target.ISA = isa
			all = append(all, pipeline.Options{Target: target, Drift: exact}, pipeline.Options{Target: target})
		}
	}
	small := ir.Host()
	small.Threads, small.L1, small.L2, small.L3 = 3, 1<<10, 4<<10, 16<<10
	return append(all, pipeline.Options{Target: small})
}

func checkNative(t *testing.T, p corpus.Program) error {
	g, want, err := interpret(t.Context(), p)
	if err != nil {
		return err
	}
	for _, options := range configurations() {
		options.Theory = properties.Prelude()
		got, err := runGuarded(t, g, options, p.Args)
		switch {
		case err != nil:
		case options.Drift.Reorders():
			err = explained(t, g, p.Args, got, want, isRounded)
		default:
			err = arrays.Compare(got, want, 0)
		}
		if err != nil {
			return fmt.Errorf("%v --drift=%s: %w", options.Target, options.Drift, err)
		}
	}
	return nil
}

// runGuarded calls native code on arrays that end where memory does.
func runGuarded(t *testing.T, g *ir.Graph, options pipeline.Options, args []*ir.Array) ([]*ir.Array, error) {
	code, err := pipeline.Compile(g, options)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	guard := func(list []*ir.Array) (moved []*ir.Array) {
		for _, a := range list {
			moved = append(moved, &ir.Array{Type: a.Type, Shape: a.Shape, Data: guarded.Bytes(t, len(a.Data), true)})
			copy(moved[len(moved)-1].Data, a.Data)
		}
		return moved
	}
	results := code.NewResults()
	for _, a := range results {
		for i := range a.Data {
			a.Data[i] = 0xA5 // so that an element that is never stored shows
		}
	}
	results = guard(results)
	return results, code.Call(t.Context(), guard(args), results)
}
