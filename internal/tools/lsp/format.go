package lsp

import (
	"context"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/lawloom/lawloom/grammar"
)

// Formatting leaves a file with syntax errors as it is: the diagnostics say why.
func (s *server) Formatting(_ context.Context, p *protocol.DocumentFormattingParams) ([]protocol.TextEdit, error) {
	doc, err := s.opened(p.TextDocument.URI)
	if err != nil {
		return nil, err
	}
	formatted, err := grammar.Format(doc.path, []byte(doc.text))
	if err != nil {
		return []protocol.TextEdit{}, nil
	}
	text := string(formatted)
	if strings.Contains(doc.text, "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return doc.editsTo(text), nil
}

// editsTo replaces the lines from the first that differs to the last, so that a cursor elsewhere stays.
func (s *source) editsTo(text string) []protocol.TextEdit {
	if text == s.text {
		return []protocol.TextEdit{}
	}
	before, after := slices.Collect(strings.Lines(s.text)), slices.Collect(strings.Lines(text))
	start, end := 0, len(s.text)
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		start, before, after = start+len(before[0]), before[1:], after[1:]
	}
	for len(before) > 0 && len(after) > 0 && before[len(before)-1] == after[len(after)-1] {
		end, before, after = end-len(before[len(before)-1]), before[:len(before)-1], after[:len(after)-1]
	}
	return []protocol.TextEdit{{Range: s.rangeOf(start, end), NewText: strings.Join(after, "")}}
}
