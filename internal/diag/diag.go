// Package diag is the one diagnostic type of every stage.
//
// A [Diagnostic] is an error with a place in a [File]. Stages return them and
// only the command prints them, through [Render].
package diag

import (
	"errors"
	"fmt"
	"sort"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/go-multierror"
)

// A File is named source text.
type File struct {
	Name string
	Text string
	// Origin is set if the text was made by editing another. It gives the place there that messages show for an offset.
	Origin func(offset int) Span

	once   sync.Once
	starts []int // the offset of each line
}

// Span returns the bytes [start, end) of the file.
func (f *File) Span(start, end int) Span { return Span{f, start, end} }

func (f *File) lineStarts() []int {
	f.once.Do(func() {
		f.starts = []int{0}
		offset := 0
		for line := range strings.Lines(f.Text) {
			offset += len(line)
			if strings.HasSuffix(line, "\n") {
				f.starts = append(f.starts, offset)
			}
		}
	})
	return f.starts
}

// A Span is a range of bytes in a file. The zero Span is no place.
type Span struct {
	File       *File
	Start, End int
}

// shown returns the place that a reader knows the span by.
func (s Span) shown() Span {
	for s.File.Origin != nil {
		s = s.File.Origin(s.Start)
	}
	return s
}

// Line returns the line on which the span starts, from 1, or 0 for no place.
func (s Span) Line() int {
	if s.File == nil {
		return 0
	}
	s = s.shown()
	return sort.SearchInts(s.File.lineStarts(), s.Start+1)
}

// Column returns the character of its line at which the span starts, from 1.
func (s Span) Column() int {
	if s.File == nil {
		return 0
	}
	before, _ := s.split()
	return utf8.RuneCountInString(before) + 1
}

// split returns the span's first line, cut where the span starts.
func (s Span) split() (before, after string) {
	s = s.shown()
	text, start := s.File.Text, min(s.Start, len(s.File.Text))
	after, _, _ = strings.Cut(text[start:], "\n")
	before = text[s.File.lineStarts()[s.Line()-1]:start]
	return strings.TrimPrefix(before, "\ufeff"), strings.TrimSuffix(after, "\r")
}

// String returns file:line:col.
func (s Span) String() string {
	if s.File == nil {
		return "lawloom"
	}
	return fmt.Sprintf("%s:%d:%d", s.File.Name, s.Line(), s.Column())
}

// A Diagnostic is an error at a place, with an optional next step.
type Diagnostic struct {
	Span    Span
	Message string
	Hint    string

	cause error
}

// Errorf returns a diagnostic at the span. It wraps the operand of a %w.
func Errorf(at Span, format string, args ...any) *Diagnostic {
	err := fmt.Errorf(format, args...)
	return &Diagnostic{Span: at, Message: err.Error(), cause: errors.Unwrap(err)}
}

// Unwrap returns the error that the diagnostic gives a place to, or nil.
func (d *Diagnostic) Unwrap() error { return d.cause }

// WithHint sets the next step to offer, and returns d.
func (d *Diagnostic) WithHint(format string, args ...any) *Diagnostic {
	d.Hint = fmt.Sprintf(format, args...)
	return d
}

// Error returns the diagnostic's first line.
func (d *Diagnostic) Error() string { return fmt.Sprintf("%s: error: %s", d.Span, d.Message) }

// Rendered is an error that [Render] has formatted already, in another process.
type Rendered string

func (r Rendered) Error() string { return strings.TrimSuffix(string(r), "\n") }

// Render formats an error for a terminal: each diagnostic in it with its
// source line, a caret and its hint.
func Render(err error) string {
	if rendered, ok := errors.AsType[Rendered](err); ok {
		return string(rendered)
	}
	if many, ok := errors.AsType[*multierror.Error](err); ok {
		var out strings.Builder
		for _, one := range many.Errors {
			out.WriteString(Render(one))
		}
		return out.String()
	}
	d, ok := errors.AsType[*Diagnostic](err)
	if !ok {
		d = &Diagnostic{Message: err.Error()}
	}
	out := d.Error() + "\n"
	if d.Span.File != nil {
		out += excerpt(d.Span)
	}
	if d.Hint != "" {
		out += "hint: " + d.Hint + "\n"
	}
	return out
}

// excerptReach is how many characters are shown on each side of a caret. A
// line of a dump can hold megabytes of weights.
const excerptReach = 120

func excerpt(s Span) string {
	before, after := s.split()
	marked := utf8.RuneCountInString(after[:min(max(s.End-s.Start, 0), len(after))])
	left, right := []rune(before), []rune(after)
	if len(left) > excerptReach {
		left = append([]rune("..."), left[len(left)-excerptReach:]...)
	}
	if len(right) > excerptReach {
		right = append(right[:excerptReach], []rune("...")...)
	}
	printable := func(r rune) rune {
		if r != '\t' && unicode.IsControl(r) {
			return utf8.RuneError
		}
		return r
	}
	blank := func(r rune) rune {
		if r == '\t' {
			return r
		}
		return ' '
	}
	return strings.Map(printable, string(left)+string(right)) + "\n" +
		strings.Map(blank, string(left)) + "^" + strings.Repeat("~", max(min(marked, excerptReach)-1, 0)) + "\n"
}
