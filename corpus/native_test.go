package corpus_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/arrays"
	"github.com/lawloom/lawloom/internal/guarded"
	"github.com/lawloom/lawloom/internal/pipeline"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

func TestNativeCodeAgreesWithTheInterpreter(t *testing.T) {
	for seed := *first; seed < *first+*programs; seed++ {
		testSeed(t, seed, checkNative)
	}
}

var prelude = sync.OnceValue(properties.Prelude)

// checkNative runs a program on each instruction set, exactly and with the default drift.
func checkNative(t *testing.T, p corpus.Program) error {
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no native code")
	}
	g, want, err := interpret(t.Context(), p)
	if err != nil {
		return err
	}
	for _, isa := range []ir.ISA{ir.AVX2, ir.AVX512} {
		for _, drift := range []string{"exact", ""} {
			if !isa.Runs() {
				continue
			}
			options := pipeline.Options{Theory: prelude(), Target: ir.Host()}
			options.Target.ISA = isa
			options.Drift, _ = properties.ParseContract(drift)
			got, err := runGuarded(t, g, options, p.Args)
			switch {
			case err != nil:
			case drift == "exact":
				err = arrays.Compare(got, want, 0)
			default:
				err = explained(t.Context(), g, p.Args, got, want, isRounded)
			}
			if err != nil {
				return fmt.Errorf("--isa %s --drift=%s: %w", isa, drift, err)
			}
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
