package syntax

import (
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
)

// Parse splits a file into parts and parses each. Parts with no ops and no
// error are left out.
func Parse(file *diag.File) []*Part {
	pieces := split(file)
	whole := &Part{Span: file.Span(pieces[0].Span.Start, len(file.Text))}
	parts := parseEach(pieces)
	// To mlir-opt without --split-input-file a separator is a comment, which may stand inside an op.
	if slices.ContainsFunc(parts, (*Part).failed) && !slices.ContainsFunc(pieces, (*Part).isLogged) && len(pieces) > 1 {
		if one := parseEach([]*Part{whole}); !whole.failed() {
			return one
		}
	}
	return parts
}

func (part *Part) failed() bool   { return part.Err != nil }
func (part *Part) isLogged() bool { return part.Title != "" }

func parseEach(pieces []*Part) (parts []*Part) {
	aliases := map[string]Attr{} // shared, since a separator may be a mere comment
	resources := map[string]diag.Span{}
	for _, part := range pieces {
		if !part.isLogged() { // the parts of a log share theirs, since the dump of a function has none
			resources = map[string]diag.Span{}
		}
		p := &parser{scanner: newScanner(part.Span), aliases: aliases, types: map[string]*Type{}, resources: resources}
		if failure := Catch(func() { part.Ops = p.topLevel() }); failure != nil {
			part.Err = failure
		}
		if part.failed() || len(part.Ops) > 0 {
			parts = append(parts, part)
		}
	}
	return parts
}

// split cuts a file at the separators of split tests and of pass logs.
func split(file *diag.File) []*Part {
	text := strings.TrimPrefix(file.Text, "\ufeff")
	offset := len(file.Text) - len(text)
	parts := []*Part{{Span: file.Span(offset, len(file.Text))}}
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, "// -----"); ok && (strings.TrimSpace(rest) == "" || strings.Contains(rest, "IR Dump")) {
			parts[len(parts)-1].Span.End = offset
			parts = append(parts, &Part{Span: file.Span(offset, len(file.Text)), Title: strings.Trim(rest, "/- \r\n")})
		}
		offset += len(line)
	}
	return parts
}
