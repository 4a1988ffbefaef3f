package realize

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/hashicorp/go-multierror"

	"github.com/lawloom/lawloom/internal/diag"
)

// A Plan is a list of steps. It prints as text that [ParsePlan] reads.
type Plan []Step

// A Step is a verb, the stages or tensors that it applies to, and some loops.
type Step struct {
	Verb  string
	Names []string
	Loops []Cut

	span diag.Span
}

// A Cut is a loop, and the size of its pieces if the verb takes one.
type Cut struct{ Loop, Size int }

// planHeader is the first line of a plan, with the version of the format.
const planHeader = "lawloom plan 1"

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

// String returns the plan as a file, with the steps within a kernel indented.
func (p Plan) String() string {
	var out strings.Builder
	out.WriteString(planHeader + "\n")
	for _, s := range p {
		if verbs[s.Verb].onKernel != nil || s.fitsNest() {
			out.WriteString("  ")
		}
		out.WriteString(s.String() + "\n")
	}
	return out.String()
}

var loopWord = regexp.MustCompile(`^d(\d{1,2})(?:=([1-9]\d{0,14}))?$`)

// ParsePlan reads the text of a plan. The name is for errors.
func ParsePlan(name string, text []byte) (Plan, error) {
	file := &diag.File{Name: name, Text: string(text)}
	var plan Plan
	var errs *multierror.Error
	offset, opened := 0, false
	for line := range strings.Lines(file.Text) {
		code, _, _ := strings.Cut(strings.TrimPrefix(line, "\ufeff"), "//")
		code = strings.TrimSpace(code)
		start := offset + strings.Index(line, code)
		offset += len(line)
		switch at := file.Span(start, start+len(code)); {
		case code == "":
		case opened:
			step, err := parseStep(strings.Fields(code), at)
			plan, errs = append(plan, step), multierror.Append(errs, err)
		case code != planHeader:
			return nil, diag.Errorf(at, "not a plan that this version reads: it must begin with %q", planHeader)
		default:
			opened = true
		}
	}
	if !opened {
		return nil, diag.Errorf(file.Span(0, 0), "the plan is empty: it must begin with %q", planHeader)
	}
	return plan, errs.ErrorOrNil()
}

func parseStep(words []string, at diag.Span) (Step, error) {
	step := Step{Verb: words[0], span: at}
	for _, word := range words[1:] {
		if m := loopWord.FindStringSubmatch(word); m != nil {
			loop, _ := strconv.Atoi(m[1])
			size, _ := strconv.Atoi(m[2]) // 0 if it is absent
			step.Loops = append(step.Loops, Cut{loop, size})
		} else {
			step.Names = append(step.Names, word)
		}
	}
	if err := step.checkForm(); err != nil && !step.fitsNest() {
		return step, diag.Errorf(at, "%w", err)
	}
	return step, nil
}
