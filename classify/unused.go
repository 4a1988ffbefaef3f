package classify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/algebra"
)

// An Unused is a user's law or summary that gains nothing in any function.
type Unused struct {
	Subject string `json:"subject"` // such as "law pairwise"
	File    string `json:"file"`
	Line    int    `json:"line"`
	Reason  string `json:"reason"`
}

// addUses notes what has come of the user's laws in a function. Each function has the same laws, in the same order.
func (r *Report) addUses(uses []*algebra.Use) {
	if r.uses == nil {
		r.uses = uses
	}
	r.Unused = nil
	for i, u := range uses {
		if old := r.uses[i]; old.Why != "" && (u.Why == "" || strings.HasPrefix(old.Why, "never matched: no ")) {
			r.uses[i] = u
		}
		if u = r.uses[i]; u.Why != "" {
			r.Unused = append(r.Unused, &Unused{u.Subject, u.Span.File.Name, u.Span.Line(), u.Why})
		}
	}
	slices.SortStableFunc(r.Unused, func(a, b *Unused) int { return a.Line - b.Line })
}

func (r *Report) writeUnused(out *strings.Builder) {
	for _, u := range r.Unused {
		fmt.Fprintf(out, "\nUnused %s, %s:%d\n  %s\n", u.Subject, u.File, u.Line, u.Reason)
	}
}
