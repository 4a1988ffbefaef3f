package syntax

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir/build"
)

// Parse splits a file into parts and parses each. Parts with no ops and no
// error are left out.
//
// To mlir-opt without --split-input-file a separator is a comment. So it may
// stand inside an op, or between an op and the alias, blob or symbol that it names.
func Parse(file *diag.File) []*Part {
	parts, skipped := parse(file, false)
	if !skipped || slices.ContainsFunc(parts, (*Part).isLogged) {
		return parts
	}
	// What was taken for other output may be IR in an odd layout, or the file may hold no IR at all.
	if strict, _ := parse(file, true); len(parts) == 0 || !slices.ContainsFunc(strict, (*Part).failed) && knownOps(strict) > knownOps(parts) {
		return strict
	}
	return parts
}

func knownOps(parts []*Part) (n int) {
	for _, part := range parts {
		for _, top := range part.Ops {
			for op := range top.Tree {
				if !op.Opaque {
					n++
				}
			}
		}
	}
	return n
}

// parse skips lines of other output unless it is strict, and reports whether it has.
func parse(file *diag.File, strict bool) (parts []*Part, skipped bool) {
	pieces := split(file)
	whole := &Part{Span: file.Span(pieces[0].Span.Start, len(file.Text))}
	parts, skipped = parseEach(pieces, strict)
	if slices.ContainsFunc(parts, (*Part).failed) && !slices.ContainsFunc(pieces, (*Part).isLogged) && len(pieces) > 1 {
		if one, skipped := parseEach([]*Part{whole}, strict); !whole.failed() {
			return one, skipped
		}
	}
	return parts, skipped
}

func (part *Part) failed() bool   { return part.Err != nil }
func (part *Part) isLogged() bool { return part.Title != "" }
func (part *Part) isEmpty() bool  { return !part.failed() && len(part.Ops) == 0 }

func parseEach(pieces []*Part, strict bool) (parts []*Part, skipped bool) {
	aliases, isLog := map[string]Attr{}, slices.ContainsFunc(pieces, (*Part).isLogged)
	var parsers []*parser
	for _, part := range pieces {
		p := &parser{
			scanner: newScanner(part.Span), aliases: aliases, types: map[string]*Type{},
			resources: &resources{own: map[string]diag.Span{}}, isLog: isLog, strict: strict,
		}
		if failure := build.Catch(func() { part.Ops = p.topLevel() }); failure != nil {
			part.Err = failure
		}
		parsers, skipped = append(parsers, p), skipped || p.isLog
	}
	for _, program := range programs(pieces) {
		share(parsers[:len(program)])
		parsers = parsers[len(program):]
		parts = append(parts, joined(slices.DeleteFunc(slices.Clone(program), (*Part).isEmpty))...)
	}
	return parts, skipped
}

// programs groups the pieces that may be one program: all of a log, and
// elsewhere those up to the next that defines one of their symbols again.
func programs(pieces []*Part) (groups [][]*Part) {
	var taken map[string]bool
	for i, part := range pieces {
		names := part.symbols()
		if i == 0 || !part.isLogged() && slices.ContainsFunc(names, func(name string) bool { return taken[name] }) {
			groups, taken = append(groups, nil), map[string]bool{}
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], part)
		for _, name := range names {
			taken[name] = true
		}
	}
	return groups
}

// symbols returns the names of a part's functions, globals and modules, at any depth.
func (part *Part) symbols() (names []string) {
	var visit func(*Op) bool
	visit = func(op *Op) bool {
		if name := op.Attrs.Word("sym_name"); name != "" {
			names = append(names, name)
		}
		if op.Name != "func.func" {
			op.Children(visit)
		}
		return true
	}
	slices.Values(part.Ops)(visit)
	return names
}

// joined makes one part of some, if one of them names a function or a global of another.
func joined(parts []*Part) []*Part {
	if len(parts) < 2 || slices.ContainsFunc(parts, (*Part).failed) || slices.ContainsFunc(parts, (*Part).isLogged) {
		return parts
	}
	one, home := &Part{Span: parts[0].Span}, map[string]*Part{}
	for _, part := range parts {
		one.Ops, one.Span.End = append(one.Ops, part.Ops...), part.Span.End
		for _, op := range part.Ops {
			if name := op.Attrs.Word("sym_name"); name != "" {
				home[name] = part
			}
		}
	}
	for _, part := range parts {
		for _, top := range part.Ops {
			if top.Name != "func.func" { // a module has symbols of its own
				continue
			}
			for op := range top.Tree {
				if slices.ContainsFunc(op.Symbols(), func(name string) bool { return home[name] != nil && home[name] != part }) {
					return []*Part{one}
				}
			}
		}
	}
	return parts
}

// header matches what stands before each dump in a log, and stood there before MLIR 13.
var header = regexp.MustCompile(`^(?:// -----.*?|(?:// )?\*\*\* )(IR Dump.*)`)

// split cuts a file at the separators of split tests and of pass logs.
func split(file *diag.File) []*Part {
	text := strings.TrimPrefix(file.Text, "\ufeff")
	offset := len(file.Text) - len(text)
	parts := []*Part{{Span: file.Span(offset, len(file.Text))}}
	for line := range strings.Lines(text) {
		if line[0] == '/' || line[0] == '*' {
			if found := header.FindStringSubmatch(line); found != nil || strings.TrimSpace(line) == "// -----" {
				next := &Part{Span: file.Span(offset, len(file.Text))}
				if found != nil {
					next.Title = strings.TrimRight(found[1], "/-* \r")
				}
				parts[len(parts)-1].Span.End, parts = offset, append(parts, next)
			}
		}
		offset += len(line)
	}
	return parts
}
