// Package directive is what every part of the scheduler shares: a step of a plan, and the kinds of refusal.
package directive

import (
	"fmt"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
)

// A Step is a verb, the stages or tensors that it applies to, and some loops.
type Step struct {
	Verb  string
	Names []string
	Loops []Cut

	Span diag.Span // in the plan's file, if it was read from one
}

// A Cut is a loop, and the size of its pieces if the verb takes one.
type Cut struct{ Loop, Size int }

// String returns the step's line in a plan.
func (s Step) String() string {
	words := append([]string{s.Verb}, s.Names...)
	for _, c := range s.Loops {
		if word := fmt.Sprintf("d%d", c.Loop); c.Size == 0 {
			words = append(words, word)
		} else {
			words = append(words, fmt.Sprintf("%s=%d", word, c.Size))
		}
	}
	return strings.Join(words, " ")
}

// On returns a step on one stage, statement or tensor.
func On(verb, name string, loops ...Cut) Step {
	return Step{Verb: verb, Names: []string{name}, Loops: loops}
}

// Loops returns cuts without sizes.
func Loops(loops ...int) []Cut {
	cuts := make([]Cut, len(loops))
	for i, l := range loops {
		cuts[i].Loop = l
	}
	return cuts
}
