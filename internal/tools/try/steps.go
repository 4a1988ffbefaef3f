package try

import (
	_ "embed"
	"regexp"
	"strings"
	"unicode"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/realize"
)

// Language describes the steps, for a reader who has seen no other page.
//
//go:embed language.txt
var Language string

// A stepText is steps as somebody wrote them, and as a plan's file with each at the same offset after the header.
type stepText struct {
	given *diag.File
	plan  string
}

const stepsName = "<steps>"

var (
	header    = realize.Plan{}.String()
	comment   = regexp.MustCompile(`//.*`)
	ownHeader = regexp.MustCompile(`^\x{feff}?\s*` + strings.TrimSpace(header) + `\b`)
)

func newStepText(text string) stepText {
	blank := func(s string) string { return strings.Repeat(" ", len(s)) }
	code := ownHeader.ReplaceAllStringFunc(comment.ReplaceAllStringFunc(text, blank), blank)
	return stepText{&diag.File{Text: text}, header + strings.ReplaceAll(code, ";", "\n")}
}

func (s stepText) parse() (realize.Plan, error) { return realize.ParsePlan(stepsName, []byte(s.plan)) }

// place returns where a span of the plan is in the steps as given, or zeros if it is elsewhere.
func (s stepText) place(at diag.Span) (line, column int) {
	if at.File == nil || at.File.Name != stepsName || at.File.Text != s.plan {
		return 0, 0
	}
	given := s.given.Span(at.Start-len(header), at.End-len(header))
	return given.Line(), given.Column()
}

// Printable shortens text from outside to one line that a terminal shows as it is.
func Printable(text string) string {
	const longest = 1000
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}
