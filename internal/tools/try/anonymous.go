package try

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

// aliases holds the source's name for each numbered tensor.
type aliases map[string]string

// anonymize takes the source's own words out of a graph. Whatever is derived
// from the graph afterwards, names and refusals too, then cannot hold them.
func anonymize(g *ir.Graph) aliases {
	names, renamed := aliases{}, map[*ir.Tensor]bool{}
	rename := func(t *ir.Tensor) {
		if !renamed[t] {
			alias := fmt.Sprintf("%%t%d", len(names))
			names[alias], t.Name, renamed[t] = t.Name, alias, true
		}
	}
	g.Name = "main"
	for _, arg := range g.Args {
		rename(arg.Tensor)
	}
	for _, s := range g.Stages {
		for _, t := range s.Inputs() {
			rename(t)
		}
		for _, out := range s.Outputs {
			rename(out.Tensor)
		}
		for i := range s.Checks {
			s.Checks[i].Message = "a check failed"
		}
	}
	// An expression's key comes from its tensors' names, so each is made anew.
	for i, s := range g.Stages {
		g.Stages[i] = s.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr {
			return e.Rewrite(func(e *ir.Expr) *ir.Expr { return e.WithIndex(e.Index) })
		})
	}
	return names
}

// hide rewrites a plan for the source's names as one for the numbers.
func (names aliases) hide(plan realize.Plan) {
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Or(len(names[b])-len(names[a]), cmp.Compare(a, b)) }
	for _, alias := range slices.SortedFunc(maps.Keys(names), longestFirst) {
		if names[alias] != "" {
			pairs = append(pairs, names[alias], alias)
		}
	}
	replacer := strings.NewReplacer(pairs...)
	for _, step := range plan {
		for i, name := range step.Names {
			step.Names[i] = replacer.Replace(name)
		}
	}
}

var alias = regexp.MustCompile(`%t\d+`)

// restore puts the source's names back, in those made from them too.
func (names aliases) restore(text string) string {
	return alias.ReplaceAllStringFunc(text, func(name string) string { return cmp.Or(names[name], name) })
}
