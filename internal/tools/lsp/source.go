package lsp

import (
	"sort"
	"sync"
	"unicode/utf16"

	"go.lsp.dev/protocol"
)

// A source is one version of a file's text. It never changes.
type source struct {
	path, text string
	prelude    bool  // it is built in, and its path names no file
	lines      []int // the offset of each
	outline    func() []*declaration
}

func newSource(path, text string) *source {
	s := &source{path: path, text: text, lines: []int{0}}
	for i := range len(text) {
		if text[i] == '\n' || text[i] == '\r' && (i+1 == len(text) || text[i+1] != '\n') {
			s.lines = append(s.lines, i+1)
		}
	}
	s.outline = sync.OnceValue(s.declarations)
	return s
}

// line returns the line that an offset is on, from 0.
func (s *source) line(offset int) int { return sort.SearchInts(s.lines, offset+1) - 1 }

// position counts characters in units of UTF-16, as the protocol does.
func (s *source) position(offset int) protocol.Position {
	offset = min(offset, len(s.text))
	line, units := s.line(offset), 0
	for _, r := range s.text[s.lines[line]:offset] {
		units += utf16.RuneLen(r)
	}
	return protocol.Position{Line: uint32(line), Character: uint32(units)}
}

func (s *source) rangeOf(start, end int) protocol.Range {
	return protocol.Range{Start: s.position(start), End: s.position(end)}
}

// offset is the inverse of position. A position past the end of its line is at that end.
func (s *source) offset(p protocol.Position) int {
	if int(p.Line) >= len(s.lines) {
		return len(s.text)
	}
	start, units := s.lines[p.Line], 0
	for i, r := range s.text[start:] {
		if units += utf16.RuneLen(r); units > int(p.Character) || r == '\r' || r == '\n' {
			return start + i
		}
	}
	return len(s.text)
}
