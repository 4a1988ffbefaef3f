// Study measures what spills cost, learns what to evict, and times that beside the register allocator's heuristic.
//
//	go run ./internal/tools/eviction/study calibrate > prices.json
//	go run ./internal/tools/eviction/study train --policy prices.json --programs 300 > policy.json
//	go run ./internal/tools/eviction/study compare --policy policy.json [FILE...]
//
// Without --policy it uses the policy.json beside this file. Everything runs on one thread, under the analytic plan.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/alecthomas/kong"

	"github.com/lawloom/lawloom/costpolicy/train/programs"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/tools/eviction"
	"github.com/lawloom/lawloom/ir"
)

type study struct {
	Step     string   `arg:"" enum:"calibrate,train,compare" help:"${enum}."`
	Files    []string `arg:"" optional:"" help:"Programs to use in place of drawn ones. A model takes any inputs.npz beside it."`
	Policy   string   `placeholder:"FILE" help:"The prices and weights to start from."`
	Programs int      `default:"600" help:"How many programs to draw, of which the models are left out."`
	Rounds   int      `default:"9" help:"How many turns each allocation is timed for."`
	Passes   int      `default:"3" help:"How many times to improve the policy."`

	policy *policy
	out    io.Writer
}

var (
	isas              = []ir.ISA{ir.AVX2, ir.AVX512}
	training, heldOut = programs.Training, programs.HeldOut
)

func main() {
	s := &study{out: os.Stdout}
	k := kong.Parse(s)
	k.FatalIfErrorf(s.run(context.Background()))
}

func (s *study) run(ctx context.Context) (err error) {
	text := stored
	if s.Rounds < 1 || s.Passes < 1 {
		return errors.New("--rounds and --passes must be positive")
	} else if s.Policy != "" {
		if text, err = os.ReadFile(s.Policy); err != nil {
			return err
		}
	}
	if s.policy, err = parsePolicy(text); err != nil {
		return fmt.Errorf("%s: %w", s.Policy, err)
	}
	return map[string]func(context.Context) error{"calibrate": s.calibrate, "train": s.train, "compare": s.compare}[s.Step](ctx)
}

func (s *study) writePolicy() error {
	e := json.NewEncoder(s.out)
	e.SetIndent("", "\t")
	return e.Encode(s.policy)
}

// each visits the files, or else drawn programs, on those of some instruction sets that this machine runs.
func (s *study) each(ctx context.Context, draw func(seed uint64) programs.Program, isas []ir.ISA, visit func(name string, _ *eviction.Subject) error) error {
	var requests []driver.Request
	for _, path := range s.Files {
		text, err := driver.ReadFile(path)
		if err != nil {
			return err
		}
		r := driver.Request{Name: path, Text: text, Dir: filepath.Dir(path)}
		if inputs := filepath.Join(r.Dir, "inputs.npz"); filepath.Ext(path) == ".onnx" {
			r.Inputs, _ = filepath.Glob(inputs)
		}
		requests = append(requests, r)
	}
	for seed := 0; seed < s.Programs && len(s.Files) == 0; seed++ {
		if p := draw(uint64(seed)); !p.IsModel() { // a call of one is too long to time so often
			requests = append(requests, driver.Request{Name: fmt.Sprint(p.Family, " ", seed), Text: p.Data})
		}
	}
	for _, r := range requests {
		for _, isa := range isas {
			if r.ISA, r.Threads, r.Policy = isa, 1, "analytic"; !isa.Runs() {
				continue
			}
			if err := visitOne(ctx, r, visit); err != nil {
				return fmt.Errorf("%s on %s: %w", r.Name, isa, err)
			}
		}
	}
	return nil
}

func visitOne(ctx context.Context, r driver.Request, visit func(string, *eviction.Subject) error) error {
	options, err := r.Options()
	if err != nil {
		return err
	}
	program, err := measure.Load(ctx, r, false)
	if err != nil {
		return err
	}
	subject, err := eviction.Compile(program, options)
	if err != nil {
		return err
	}
	defer subject.Close()
	return visit(r.Name, subject)
}
