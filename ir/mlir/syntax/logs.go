package syntax

import (
	"regexp"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
)

// IR is often saved with whatever else its tools printed: a command line, warnings,
// timings, a stack trace. Such a line is skipped where a module or a function could
// start, and nowhere else, so a mistake inside one stays an error. So does
// one in a function's first line, since its last lines are never skipped. The text does
// not change, and so neither do the positions in messages.

var (
	// definition matches the start of an alias, of resources, of a module or of an op
	// that has a symbol. The last case is such an op whose name is misspelt.
	definition = regexp.MustCompile(`^(?:[#!][\w$.-]+\s*=|\{-#` +
		`|(?:builtin\.)?module\s*(?:$|[{@]|attributes\b|//)|"builtin\.module"\(|"[\w.$]+"\(\).*\bsym_name\b|"func\.func"\(` +
		`|func\.func(?:\s+(?:public|private|nested))?\s*(?:$|//|@)|(?:func|\w+\.[\w.$]+)\s+(?:"?\w+"?\s+)*@[\w"]|[^@%]*\s@[\w"].*\{\s*$)`)
	// anyOp matches the start of an op that has values or a region.
	anyOp = regexp.MustCompile(`^(?:%|"[\w.$]+"\(|\w+\.[\w.$]+(?:\s.*)?(?:%[\w$.-]|\{))`)
	// functionEnd matches a return, and the brace after it on its own line or on the next.
	functionEnd = regexp.MustCompile(`(?:^|[\s{])(?:"\w+\.return"\(.*|(?:\w+\.)?return(?:[ \t]+(?:%|loc\(|//).*)?)\s*\}`)
	// caret matches the line under the source that a diagnostic quotes, in colour or not.
	caret = regexp.MustCompile(`^(?:\s|\x1b\[[\d;]*m)*\^(?:[~\s]|\x1b\[[\d;]*m)*$`)
)

// longestHead bounds how much of a line is looked at, since it may hold weights or a whole module.
const longestHead = 4 << 10

// skipOutput moves past the next line if that is not IR, and reports whether it has.
func (p *parser) skipOutput() bool {
	if before := strings.TrimRight(p.text[:p.pos], " \t"); before != "" && before != "\ufeff" && !strings.ContainsAny(before[len(before)-1:], "\r\n") {
		return false
	}
	line, rest := cutLine(p.text[p.pos:])
	next, _ := cutLine(rest)
	head := line[:min(len(line), longestHead)]
	// In a log only definitions count: any other op is one that a pass has printed.
	if !caret.MatchString(next) && (definition.MatchString(head) || !p.isLog && anyOp.MatchString(head) && p.startsOp()) {
		p.suspect = nil
		return false
	}
	if _, op, ok := strings.Cut(line, "see current operation:"); ok {
		rest = afterOp(op, rest)
	} else if endsFunction(line, rest) && !caret.MatchString(next) {
		p.refuseEnd(p.file.Span(p.pos, p.pos+len(line)))
	} else if strings.HasPrefix(line, "func.func") && !caret.MatchString(next) {
		p.suspect = new(p.scanner)
	}
	p.isLog = true
	p.advance(len(p.text) - len(rest) - p.pos)
	return true
}

// refuseEnd fails, for a function has been skipped up to its last line.
func (p *parser) refuseEnd(last diag.Span) {
	if p.isLog = true; p.suspect != nil {
		p.scanner = *p.suspect
		p.op() // which says what is wrong with its first line
	}
	panic(diag.Errorf(last, "a function ends here, but its beginning cannot be read").
		WithHint("its first line may be damaged or cut off, or a brace may close it too early"))
}

// endsFunction reports whether a line is the last of a function's body, given the text after it.
func endsFunction(line, rest string) bool {
	tail := line[max(len(line)-longestHead, 0):]
	if !strings.Contains(tail, "return") {
		return false
	}
	if strings.HasPrefix(strings.TrimSpace(rest[:min(len(rest), longestHead)]), "}") {
		tail += "\n}"
	}
	return functionEnd.MatchString(tail)
}

// afterOp returns what follows the op that a note shows. That starts on the note's
// own line or on the next, and its regions end with a brace that is not indented.
func afterOp(line, rest string) string {
	if strings.Trim(line, " \x1b[0m") == "" {
		line, rest = cutLine(rest)
	}
	for strings.HasSuffix(line, "{") && rest != "" {
		for line, rest = cutLine(rest); !strings.HasPrefix(line, "}") && rest != ""; {
			line, rest = cutLine(rest)
		}
	}
	return rest
}

// cutLine takes a carriage return for a line end too, as a progress bar does.
func cutLine(text string) (line, rest string) {
	i := strings.IndexAny(text, "\r\n")
	if i < 0 {
		return text, ""
	}
	return text[:i], strings.TrimPrefix(strings.TrimPrefix(text[i:], "\r"), "\n")
}
