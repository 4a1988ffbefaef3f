package report

import (
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/lawloom/lawloom/internal/driver"
)

// flags are words of a command line.
type flags []string

func (f flags) String() string { return shellescape.QuoteCommand(f) }

// with adds a flag for each value that is not the default.
func (f flags) with(name string, values ...string) flags {
	for _, value := range values {
		if value != "" {
			f = append(slices.Clip(f), name, value)
		}
	}
	return f
}

func number[T int | uint64](n T) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}

// budgetFlags returns those of a request that the sweep varies.
func budgetFlags(r driver.Request) flags {
	return flags{}.with("--drift", r.Drift).with("--memory", r.Memory).with("--plan", r.Plan)
}

// commonFlags returns the program's name, and the other flags of a request.
func commonFlags(r driver.Request) flags {
	f := flags{r.Name}
	if r.Name == "<stdin>" {
		f = flags{"-"}
	}
	if r.Part != nil {
		f = f.with("--part", fmt.Sprint(*r.Part))
	}
	if f = f.with("--entry", r.Entry).with("--laws", r.Laws...); r.NoPrelude {
		f = append(f, "--no-prelude")
	}
	inputs := 0 // files that are named for no argument go in the order typed
	for i, path := range r.Weights {
		if i < len(r.InputsBefore) {
			f, inputs = f.with("--inputs", r.Inputs[inputs:r.InputsBefore[i]]...), r.InputsBefore[i]
		}
		f = f.with("--weights", path)
	}
	if f = f.with("--inputs", r.Inputs[inputs:]...).with("--shape", r.Shape...); r.RandomWeights {
		f = append(f, "--random-weights")
	}
	return f.with("--seed", number(r.Seed)).with("--threads", number(r.Threads)).with("--isa", string(r.ISA)).with("--policy", r.Policy)
}
