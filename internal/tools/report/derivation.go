package report

import (
	"regexp"
	"strings"

	"github.com/lawloom/lawloom/classify"
)

// A derivation is what classify --explain prints of one op, region or refusal, as a tree.
type derivation struct {
	Formulas string   `json:",omitempty"` // the state and its merge, or a statement's loops and dependences
	Verdicts []*claim `json:",omitempty"`
}

type claim struct {
	Name, Status string `json:",omitempty"` // if it is a verdict; "yes", "no" or "unknown"
	Text         string
	Where        string   `json:",omitempty"` // the place of a law
	Because      []*claim `json:",omitempty"`
}

var (
	verdictLine = regexp.MustCompile(`^(\S+): (yes|no|unknown)(?:, |$)`)
	placeOfLaw  = regexp.MustCompile(`  \((.*:\d+:\d+)\)$`)
)

// derive explains a report that holds just one thing, which is at the line.
func derive(only *classify.Report, line int) (d derivation) {
	text, _ := only.Explain(line) // it fails only for a line that holds nothing
	_, text, _ = strings.Cut(text, "\n")
	var open []*claim // the latest at each depth
	for line := range strings.Lines(text) {
		line = strings.TrimPrefix(line, "  ")
		c := parseClaim(strings.TrimSpace(line))
		depth := min((len(line)-len(strings.TrimLeft(line, " ")))/2, len(open))
		switch {
		case c.Status == "" && len(open) == 0:
			d.Formulas += line
		case c.Status != "" && depth == 0:
			d.Verdicts, open = append(d.Verdicts, c), []*claim{c}
		default:
			depth = max(depth, 1)
			open[depth-1].Because, open = append(open[depth-1].Because, c), append(open[:depth], c)
		}
	}
	return d
}

func parseClaim(text string) *claim {
	c := &claim{Text: text}
	if m := verdictLine.FindStringSubmatch(c.Text); m != nil {
		c.Name, c.Status, c.Text = m[1], m[2], c.Text[len(m[0]):]
	}
	if m := placeOfLaw.FindStringSubmatch(c.Text); m != nil {
		c.Where, c.Text = m[1], strings.TrimSuffix(c.Text, m[0])
	}
	return c
}
