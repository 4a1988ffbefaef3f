package measure

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/lawloom/lawloom/corpus/randomdata"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/normal"
)

// InventWeights gives a graph the weights that [Load] would, and says which were made up, or returns "".
func InventWeights(ctx context.Context, r driver.Request, g *ir.Graph) (string, error) {
	held := &ir.Graph{Name: g.Name, Stages: g.Stages}
	if r.RandomWeights && g.Symbols() > 0 {
		return "", diag.Errorf(diag.Span{}, "random weights are scaled on inputs, whose sizes must be fixed").WithHint("give numbers for them with --shape")
	} else if r.RandomWeights {
		held = g
	}
	if err := FitsMachine(held, r.RandomWeights); err != nil {
		return "", err
	}
	values, err := invent(ctx, r, g, slices.Repeat([]*ir.Array{{}}, len(g.Args)))
	if err != nil {
		return "", err
	}
	return describeRandom(values, r.Seed), nil
}

// invent gives values to the graph's weights, and to the inputs that are nil.
func invent(ctx context.Context, r driver.Request, g *ir.Graph, given []*ir.Array) (*randomdata.Values, error) {
	if !r.RandomWeights {
		if r.RealWeights {
			if err := refuseElided(g); err != nil {
				return nil, err
			}
		}
		return randomdata.Fill(g, given, false, r.Seed), nil
	}
	// The weights are scaled on random inputs, so that they are the same whichever inputs are given.
	values := randomdata.Fill(g, nil, true, r.Seed)
	if err := values.Calibrate(ctx); err != nil {
		return nil, err
	}
	for i, a := range given {
		if a != nil {
			values.Args[i] = a
			values.Inputs--
		}
	}
	return values, nil
}

// refuseElided returns an error if a result depends on a weight whose elements the source leaves out.
func refuseElided(g *ir.Graph) error {
	if firstElided(g) == nil {
		return nil
	}
	return firstElided(normal.Form(g))
}

func firstElided(g *ir.Graph) error {
	for _, s := range g.Stages {
		for _, t := range s.Inputs() {
			if t.Elided {
				return diag.Errorf(s.Span(), "the file leaves out the elements of the weight %s", t).
					WithHint("export the program with its weights, or ask for made-up ones with --random-weights")
			}
		}
	}
	return nil
}

// describeRandom says which values were made up, or returns "".
func describeRandom(invented *randomdata.Values, seed uint64) string {
	var kinds []string
	add := func(count int, noun string) {
		if count > 0 {
			kinds = append(kinds, english.Plural(count, noun, ""))
		}
	}
	add(invented.Inputs, "input")
	add(invented.Elided, "elided weight")
	add(invented.Uniform, "uniform weight")
	if kinds == nil {
		return ""
	}
	return fmt.Sprintf("random values (seed %d) for %s", seed, english.WordSeries(kinds, "and"))
}
