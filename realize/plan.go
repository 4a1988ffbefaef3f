package realize

import (
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/hashicorp/go-multierror"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/realize/directive"
)

// A Plan is a list of steps. It prints as text that [ParsePlan] reads.
type Plan []directive.Step

// planHeader is the first line of a plan, with the version of the format.
const planHeader = "lawloom plan 2"

// migrations has, for the first line of each version of the format, what makes today's step of one of its own.
var migrations = map[string]func(*directive.Step){
	"lawloom plan 1": fromVersion1,
	planHeader:       func(*directive.Step) {},
}

// fromVersion1 renames the steps of version 1, in which split and fuse meant one thing for stages and another for statements.
func fromVersion1(step *directive.Step) {
	switch onLoop := len(step.Loops) > 0; {
	case step.Verb == "spread":
		step.Verb = "splitk"
	case step.Verb == "bypass":
		step.Verb = "nontemporal"
	case step.Verb == "split" && onLoop && step.Loops[0].Size == 0:
		step.Verb = "partition"
	case step.Verb == "split":
		step.Verb = "rfactor"
	case step.Verb == "fuse" && onLoop:
		step.Verb = "join"
	}
}

// String returns the plan as a file, with the steps within a kernel indented.
func (p Plan) String() string {
	var out strings.Builder
	out.WriteString(planHeader + "\n")
	for _, s := range p {
		if v, err := verbOf(s); err == nil && (v.onNest != nil || v.onStatement != nil) {
			out.WriteString("  ")
		}
		out.WriteString(s.String() + "\n")
	}
	return out.String()
}

// ParsePlan reads the text of a plan. The name is for errors.
func ParsePlan(name string, text []byte) (Plan, error) {
	return parse(&diag.File{Name: name, Text: string(text)}, false)
}

// ParseSteps reads steps as somebody types them: on lines or between semicolons,
// and perhaps after the first line of a plan. Without that, they may be of any version.
func ParseSteps(name, text string) (Plan, error) {
	return parse(&diag.File{Name: name, Text: text}, true)
}

func parse(file *diag.File, typed bool) (plan Plan, _ error) {
	var errs *multierror.Error
	var migrate func(*directive.Step)
	for code, at := range phrases(file, typed) {
		switch {
		case migrate == nil && migrations[code] != nil:
			migrate = migrations[code]
			continue
		case migrate == nil && !typed:
			return nil, diag.Errorf(at, "not a plan that this version reads: it must begin with %q", planHeader)
		case migrate == nil:
			migrate = fromVersion1 // which leaves later names alone
		}
		step := parseStep(strings.Fields(code), at)
		migrate(&step)
		if _, err := verbOf(step); err != nil {
			errs = multierror.Append(errs, diag.Errorf(at, "%w", err))
		}
		plan = append(plan, step)
	}
	if migrate == nil && !typed {
		return nil, diag.Errorf(file.Span(0, 0), "the plan is empty: it must begin with %q", planHeader)
	}
	return plan, errs.ErrorOrNil()
}

// phrases yields each line of a file that is more than a comment, or each part of it between semicolons.
func phrases(file *diag.File, semicolons bool) iter.Seq2[string, diag.Span] {
	return func(yield func(string, diag.Span) bool) {
		offset := 0
		for line := range strings.Lines(file.Text) {
			code, _, _ := strings.Cut(line, "//")
			parts, start := []string{code}, offset
			if offset += len(line); semicolons {
				parts = strings.Split(code, ";")
			}
			for _, part := range parts {
				phrase := strings.TrimSpace(strings.TrimPrefix(part, "\ufeff"))
				at := start + strings.Index(part, phrase)
				if start += len(part) + 1; phrase != "" && !yield(phrase, file.Span(at, at+len(phrase))) {
					return
				}
			}
		}
	}
}

var loopWord = regexp.MustCompile(`^d(\d{1,2})(?:=([1-9]\d{0,14}))?$`)

func parseStep(words []string, at diag.Span) directive.Step {
	step := directive.Step{Verb: words[0], Span: at}
	for _, word := range words[1:] {
		if m := loopWord.FindStringSubmatch(word); m != nil {
			loop, _ := strconv.Atoi(m[1])
			size, _ := strconv.Atoi(m[2]) // 0 if it is absent
			step.Loops = append(step.Loops, directive.Cut{Loop: loop, Size: size})
		} else {
			step.Names = append(step.Names, word)
		}
	}
	return step
}
