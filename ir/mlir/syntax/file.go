package syntax

import (
	"bytes"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
)

// A File is named text, and some or all of its parts. The public mlir.File is
// defined as this type, so a pointer to either converts to the other.
type File struct {
	name  string
	text  string
	parts []*Part
	ends  lineEnds
}

// lineEnds tells of a text whose lines end in carriage returns alone, which are read as line feeds.
type lineEnds struct{ areCR, lastIsLF bool }

// NewFile parses a text.
func NewFile(name, text string) *File {
	endsInCR := !strings.Contains(strings.TrimSuffix(text, "\n"), "\n") && strings.Contains(strings.TrimSuffix(text, "\r\n"), "\r")
	source := text
	if endsInCR {
		source = strings.ReplaceAll(text, "\r", "\n")
	}
	return &File{name, source, Parse(&diag.File{Name: name, Text: source}), lineEnds{endsInCR, strings.HasSuffix(text, "\n")}}
}

// Name returns the name that messages give the file.
func (f *File) Name() string { return f.name }

// Text returns the whole text, whichever parts the file has.
func (f *File) Text() string { return f.text }

// Parts returns the file's parts, in order.
func (f *File) Parts() []*Part { return f.parts }

// Only returns the file with just one of its parts, counted from 0.
func (f *File) Only(part int) *File { return &File{f.name, f.text, f.parts[part : part+1], f.ends} }

// Edited returns the same parts of a changed text. Origin maps its offsets to those of the old one.
func (f *File) Edited(text string, origin func(offset int) int) *File {
	old := f.parts[0].Span.File
	parts := Parse(&diag.File{Name: f.name, Text: text, Origin: func(offset int) diag.Span { return old.Span(origin(offset), origin(offset)) }})
	return &File{f.name, text, slices.DeleteFunc(parts, func(p *Part) bool {
		return !slices.ContainsFunc(f.parts, func(q *Part) bool { return q.Span.Start == origin(p.Span.Start) })
	}), f.ends}
}

// WithLineEnds returns a changed [File.Text] with the line ends that the file was read with.
func (f *File) WithLineEnds(text []byte) []byte {
	if !f.ends.areCR {
		return text
	}
	text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r"))
	if f.ends.lastIsLF {
		text[len(text)-1] = '\n'
	}
	return text
}
