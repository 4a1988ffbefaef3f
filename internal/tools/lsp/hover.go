package lsp

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"go.lsp.dev/protocol"

	"github.com/lawloom/lawloom/properties"
)

func (s *server) Hover(_ context.Context, p *protocol.HoverParams) (*protocol.Hover, error) {
	doc, err := s.opened(p.TextDocument.URI)
	if err != nil {
		return nil, err
	}
	d, i := doc.tokenAt(doc.offset(p.Position))
	if d == nil {
		return nil, nil
	}
	paragraphs := slices.DeleteFunc(s.describe(doc, d, i), func(text string) bool { return text == "" })
	if len(paragraphs) == 0 {
		return nil, nil
	}
	return &protocol.Hover{
		Contents: &protocol.MarkupContent{Kind: protocol.MarkupKindMarkdown, Value: strings.Join(paragraphs, "\n\n")},
		Range:    new(doc.rangeOf(d.tokens[i].start, d.tokens[i].end())),
	}, nil
}

// describe returns paragraphs of Markdown about token i of a declaration, of which some may be empty.
func (w *workspace) describe(doc *document, d *declaration, i int) []string {
	switch m := w.meaning(doc, d, i); {
	case m.declaration == d && (d.keyword == "law" || d.keyword == "summary"):
		return append([]string{code(d.quote()), plain(d.comment())}, doc.verdictsOn(d.start(), d.end())...)
	case m.declaration != nil:
		return []string{code(m.declaration.quote()), plain(m.declaration.comment()), m.declaration.origin(doc)}
	case m.variable != nil:
		return describeVariable(d, *m.variable, d.at(i))
	case m.file != nil:
		return []string{plain(m.file.path), m.file.census()}
	case m.function != "":
		return w.describeFunction(doc, m.function)
	case d.keyword == "operator" && i > d.body:
		return append([]string{glossary[m.word]}, doc.verdictsOn(d.tokens[i].start, d.tokens[i].end())...)
	default:
		return []string{glossary[m.word]}
	}
}

func describeVariable(d *declaration, v variable, written string) []string {
	role := "A variable"
	switch {
	case strings.HasPrefix(written, "left."):
		role = "For the earlier piece, a part of the state"
	case strings.HasPrefix(written, "right."):
		role = "For the later piece, a part of the state"
	case v.typ == "index":
		role = "An index or a size"
	case v.state:
		role = "A part of the state"
	case d.keyword == "summary":
		role = "An input"
	}
	return []string{code(strings.TrimSuffix(v.text+": "+v.typ, ": ")), fmt.Sprintf("%s of %s %s.", role, d.keyword, plain(d.name.text))}
}

func (w *workspace) describeFunction(doc *document, function string) []string {
	const mostLaws = 8
	facts, laws := w.about(doc, function)
	var lines []string
	for _, d := range slices.Concat(facts, laws[:min(len(laws), mostLaws)]) {
		lines = append(lines, d.quote())
	}
	paragraphs := []string{strings.TrimSpace(fmt.Sprintf("The function `%s`. %s", function, glossary[function]))}
	if len(lines) > 0 {
		paragraphs = append(paragraphs, code(strings.Join(lines, "\n")))
	}
	if more := len(laws) - mostLaws; more > 0 {
		paragraphs = append(paragraphs, fmt.Sprintf("It is in %s.", english.Plural(more, "more law", "")))
	}
	return paragraphs
}

// verdictsOn words the verdicts so far on the statements in a part of the document.
func (doc *document) verdictsOn(start, end int) (paragraphs []string) {
	found := doc.findings.Load()
	if found == nil {
		return nil
	}
	for _, v := range found.verdicts {
		if v.Span.Start < start || v.Span.Start >= end {
			continue
		}
		text := fmt.Sprintf("%s: **%s** %s", plain(v.Subject), v.Status, plain(v.Detail))
		if v.Status == properties.Refuted {
			text = fmt.Sprintf("**refuted**: %s", plain(v.Subject+" "+v.Detail))
		}
		if paragraphs = append(paragraphs, text); v.Guard != "" {
			paragraphs = append(paragraphs, "It needs a guard, which the compiler adds: "+plain(v.Guard))
		}
		for _, loss := range v.Losses {
			paragraphs = append(paragraphs, "It "+plain(loss))
		}
	}
	return paragraphs
}

func (d *declaration) quote() string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(d.text[d.start():d.end()])
}

// origin names the file of a declaration, unless that is the document.
func (d *declaration) origin(doc *document) string {
	switch {
	case d.source == doc.source:
		return ""
	case d.prelude:
		return "From the prelude."
	}
	return fmt.Sprintf("From %s.", plain(filepath.Base(d.path)))
}

// census counts a file's declarations.
func (s *source) census() string {
	counts := map[string]int{}
	for _, d := range s.outline() {
		counts[d.keyword]++
	}
	var parts []string
	for _, keyword := range keywords {
		if counts[keyword] > 0 && keyword != "version" {
			parts = append(parts, english.Plural(counts[keyword], keyword, ""))
		}
	}
	return english.WordSeries(parts, "and")
}

var (
	backticks = regexp.MustCompile("`+")
	markup    = regexp.MustCompile("[\\\\`*_\\[\\]<>&~#|!]")
)

// code fences text, with more backticks than any run in it.
func code(text string) string {
	fence := "```"
	for _, run := range backticks.FindAllString(text, -1) {
		fence = max(fence, run+"`")
	}
	return fence + "laws\n" + text + "\n" + fence
}

// plain keeps text from being read as Markdown.
func plain(text string) string { return markup.ReplaceAllString(text, `\$0`) }
