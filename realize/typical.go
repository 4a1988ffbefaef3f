package realize

// A plan for dynamic sizes starts with the values that it was made for, as in "sizes s0=1 s1=128".

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/directive"
)

const sizesVerb = "sizes"

// IsDynamic reports whether the plan says that it is for dynamic sizes.
func (p Plan) IsDynamic() bool { return len(p) > 0 && p[0].Verb == sizesVerb }

// Typical returns the value that a dynamic plan takes for typical of each of a graph's symbols.
func (p Plan) Typical(g *ir.Graph) ([]int, error) {
	values, err := statedSizes(p[0], g)
	if err != nil {
		return nil, diag.Errorf(p[0].Span, "%s: %w", p[0], err)
	}
	return values, nil
}

var sizeWord = regexp.MustCompile(`^s(\d+)=([1-9]\d{0,8})$`)

func statedSizes(step directive.Step, g *ir.Graph) ([]int, error) {
	values := make([]int, len(step.Names))
	for id, word := range step.Names {
		match := sizeWord.FindStringSubmatch(word)
		if match == nil || match[1] != strconv.Itoa(id) {
			return nil, directive.Invalid("%s is not s%d=N, with an N from 1 to 999999999", word, id)
		}
		values[id], _ = strconv.Atoi(match[2])
	}
	switch symbols := g.Symbols(); {
	case symbols == 0:
		return nil, directive.Invalid("the plan is for dynamic sizes, and here all sizes are fixed")
	case symbols != len(values) || len(step.Loops) > 0:
		return nil, directive.Invalid("the program's dynamic sizes are s0 to s%d, and each needs a number", symbols-1)
	}
	return values, nil
}

// checkSizes changes nothing: the typical values are those of the space's graph.
func (s *Schedule) checkSizes(step directive.Step) error {
	if len(s.rewrites) > 0 || !s.Kernels.IsEmpty() {
		return directive.Invalid("out of order: the sizes are the first step")
	}
	_, err := statedSizes(step, s.Graph.Source)
	return err
}

// sizesOf returns the step that states the typical values of a graph's symbols, if they have any.
func sizesOf(g *ir.Graph) Plan {
	words := make([]string, g.Symbols())
	for _, port := range g.Args {
		for _, size := range port.Shape {
			if id, ok := size.AsSymbol(); ok && size.Terms[0].By == 0 {
				return nil
			} else if ok {
				words[id] = fmt.Sprintf("s%d=%d", id, size.Nominal())
			}
		}
	}
	if len(words) == 0 {
		return nil
	}
	return Plan{{Verb: sizesVerb, Names: words}}
}
