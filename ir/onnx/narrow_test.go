package onnx_test

import (
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/testkit/cases"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/properties"
)

func TestNarrowWeightsStayNarrowAndKeepEveryBit(t *testing.T) {
	exact := must(properties.ParseContract("exact"))
	for _, s := range ours() {
		if !strings.Contains(s.name, "narrow") {
			continue
		}
		t.Run(s.name, func(t *testing.T) {
			g, inputs, err := s.graph()
			if err != nil {
				t.Fatal(err)
			}
			want := must(execute(t, g, inputs, driver.Options{Interpret: true}))
			for _, isa := range []ir.ISA{ir.AVX2, ir.AVX512} {
				// So small a cache makes these weights count as large.
				target := ir.Target{ISA: isa, Threads: 2, L1: 32 << 10, L2: 1 << 10, L3: 4 << 20, VNNI: ir.Host().VNNI}
				options := driver.Options{Theory: properties.Prelude(), Target: target}
				options.Drift = exact
				schedule, plan, err := driver.Schedule(g, options)
				if err != nil {
					t.Fatal(err)
				}
				if kept := cases.KeptBytes(schedule.Loops()); 2*kept > 3*len(s.model()) {
					t.Errorf("%s keeps %d bytes of a model of %d\n%s", isa, kept, len(s.model()), plan)
				}
				if !target.Runs() {
					continue
				}
				code := must(driver.Compile(g, options))
				defer code.Close()
				got := code.NewResults()
				if err = code.Call(t.Context(), inputs, got); err == nil {
					err = arrays.Compare(got, want, 0)
				}
				if err != nil {
					t.Errorf("%s: %v\n%s", isa, err, plan)
				}
			}
		})
	}
}
