package splice

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/mlir/translate"
)

// An Editor collects changes to a file.
type Editor struct {
	*index
	text  string
	parts []*syntax.Part
	edits []edit

	removed  map[*syntax.Op]bool
	followed map[*syntax.Op]bool
	used     map[*syntax.Value]bool // by new code
}

// An edit puts text in place of the bytes [start, end).
type edit struct {
	start, end int
	text       string
}

// NewEditor returns an editor for some parts of a text.
func NewEditor(text string, parts []*syntax.Part) *Editor {
	return &Editor{
		index: newIndex(parts), text: text, parts: parts,
		removed: map[*syntax.Op]bool{}, followed: map[*syntax.Op]bool{}, used: map[*syntax.Value]bool{},
	}
}

// IsIn reports whether op is inside a function of a name. Any op is inside "".
func (e *Editor) IsIn(op *syntax.Op, function string) bool {
	return function == "" || e.enclosing(op, func(op *syntax.Op) bool { return translate.Name(op) == function }) != nil
}

// Regions divides the Linalg ops inside a function, or inside any if that is "",
// among regions. They are in the order of the text.
func (e *Editor) Regions(function string) []*Region {
	c := &cutter{index: e.index, member: map[*syntax.Op]*group{}, epoch: map[*syntax.Op]int{}, readable: map[*syntax.Op]bool{}}
	for _, part := range e.parts {
		c.scope = translate.NewScope(part.Ops)
		c.cut(part.Ops, func(op *syntax.Op) bool { return e.IsIn(op, function) })
	}
	slices.SortStableFunc(c.regions, func(a, b *Region) int { return cmp.Compare(a.Ops[0].Span.Start, b.Ops[0].Span.Start) })
	return c.regions
}

// Replace puts lines of code in place of a region. Those of setup and cleanup
// go around the serial loops that it is in.
func (e *Editor) Replace(r *Region, setup, body, cleanup string) {
	last := r.Ops[len(r.Ops)-1]
	if loop := e.outermostLoop(last); loop == last {
		body = setup + body + cleanup
	} else if setup != "" {
		e.edits = append(e.edits, e.around(loop, setup, cleanup)...)
	}
	for _, op := range r.Ops[:len(r.Ops)-1] {
		e.remove(op)
	}
	text, _ := e.indented(last, body)
	e.put(last, last.Span.Start, last.Span.End, text)
	for _, op := range r.Followed {
		e.followed[op] = true
	}
	for _, v := range r.Args {
		e.used[v] = true
	}
}

// around returns the edits that put lines before and after an op.
func (e *Editor) around(op *syntax.Op, before, after string) []edit {
	before, next := e.indented(op, before)
	after, _ = e.indented(op, after)
	return []edit{{op.Span.Start, op.Span.Start, before + next}, {op.Span.End, op.Span.End, next + after}}
}

// indented joins lines with what it also returns: a line end as op's, and op's indentation.
func (e *Editor) indented(op *syntax.Op, lines string) (text, next string) {
	line := e.text[strings.LastIndexByte(e.text[:op.Span.Start], '\n')+1:]
	next = "\n" + line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	if line, _, _ = strings.Cut(line, "\n"); strings.HasSuffix(line, "\r") {
		next = "\r" + next
	}
	return strings.ReplaceAll(strings.TrimSuffix(lines, "\n"), "\n", next), next
}

func (e *Editor) put(op *syntax.Op, start, end int, text string) {
	e.edits = append(e.edits, edit{start, end, text})
	for inner := range op.Tree {
		e.removed[inner] = true
	}
}

// remove deletes an op, with its lines if it has them to itself.
func (e *Editor) remove(op *syntax.Op) {
	start, end := op.Span.Start, op.Span.End
	before, after := strings.TrimRight(e.text[:start], " \t"), strings.TrimLeft(e.text[end:], " \t\r")
	if strings.HasSuffix(before, "\n") && strings.HasPrefix(after, "\n") {
		start, end = len(before), len(e.text)-len(after)+1
	}
	e.put(op, start, end, "")
}

// sweep deletes the definitions that regions took in, unless something else needs them.
func (e *Editor) sweep() {
	for _, op := range slices.SortedFunc(maps.Keys(e.followed), func(a, b *syntax.Op) int { return cmp.Compare(b.Span.Start, a.Span.Start) }) {
		var remaining []*syntax.Op
		needed := false
		for _, v := range op.Results {
			needed = needed || e.used[v]
			for _, user := range e.users[v] {
				if !e.removed[user] {
					remaining, needed = append(remaining, user), needed || !isAlloc(op) || user.Name != "memref.dealloc"
				}
			}
		}
		if !needed {
			for _, dead := range append(remaining, op) {
				e.remove(dead)
			}
		}
	}
}

// ours matches an attribute that [Editor.Annotate] has written: a list, in which there may be lists.
var ours = regexp.MustCompile(`\s*lawloom\.\w+ = \[(?:[^\[\]]|\[[^\[\]]*\])*\]\s*,?`)

// Annotate gives an op attributes, in place of any lists that it has in lawloom's
// namespace. It reports whether the op's form is known.
func (e *Editor) Annotate(op *syntax.Op, attributes string) bool {
	site, ok := op.AttributeSite()
	if !ok {
		return false
	}
	rest := ours.ReplaceAllString(textOf(site.Span), "")
	if rest != textOf(site.Span) {
		rest = strings.TrimSuffix(strings.TrimPrefix(rest, " "), ",")
	}
	if strings.TrimSpace(rest) != "" {
		attributes += ", "
	}
	e.edits = append(e.edits, edit{site.Span.Start, site.Span.End, site.Open + attributes + rest + site.Close})
	return true
}

// Text returns the file with all the changes.
func (e *Editor) Text() []byte {
	e.sweep()
	slices.SortStableFunc(e.edits, func(a, b edit) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end)) })
	text, copied := make([]byte, 0, len(e.text)), 0
	all := e.edits
	e.edits = nil
	for _, change := range all {
		if change.start >= copied { // else it is inside an op that went
			text, copied = append(append(text, e.text[copied:change.start]...), change.text...), change.end
			e.edits = append(e.edits, change)
		}
	}
	return append(text, e.text[copied:]...)
}

func textOf(s diag.Span) string { return s.File.Text[s.Start:s.End] }

// Origin returns what maps an offset in the result of [Editor.Text] to one in the text before. New code maps to where it was put.
func (e *Editor) Origin() func(offset int) int {
	edits := e.edits
	return func(offset int) int {
		for _, change := range edits {
			if offset < change.start {
				break
			}
			if offset < change.start+len(change.text) {
				return change.start
			}
			offset += change.end - change.start - len(change.text)
		}
		return offset
	}
}
