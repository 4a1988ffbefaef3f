package arrayfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// The header of a .npy file is a Python dictionary, as numpy.lib.format specifies it:
//
//	{'descr': '<f4', 'fortran_order': False, 'shape': (4, 128), }
//
// Writers differ in the order of its keys, in quotes, spaces and commas.

const (
	npyMagic       = "\x93NUMPY"
	maxHeaderBytes = 1 << 20
)

type npyHeader struct {
	descr   string
	fortran bool
	shape   []int
	length  int // of all that comes before the elements
}

func readNPYHeader(r io.Reader) (*npyHeader, error) {
	start := make([]byte, len(npyMagic)+2)
	if _, err := io.ReadFull(r, start); err != nil || !bytes.HasPrefix(start, []byte(npyMagic)) {
		return nil, errors.New("not a .npy file")
	}
	major, minor := start[len(npyMagic)], start[len(npyMagic)+1]
	if major < 1 || major > 3 || minor != 0 {
		return nil, fmt.Errorf("version %d.%d of the .npy format is not 1.0, 2.0 or 3.0", major, minor)
	}
	field, width := make([]byte, 4), 4
	if major == 1 {
		width = 2
	}
	if _, err := io.ReadFull(r, field[:width]); err != nil {
		return nil, fmt.Errorf("malformed header: %w", err)
	}
	length := binary.LittleEndian.Uint32(field)
	if length > maxHeaderBytes {
		return nil, fmt.Errorf("a header of %d bytes is beyond the limit of %d", length, maxHeaderBytes)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return nil, fmt.Errorf("malformed header: %w", err)
	}
	p := &headerParser{rest: string(text), at: len(start) + width}
	h := p.dictionary()
	h.length = len(start) + width + len(text)
	return h, p.err
}

// A headerParser takes tokens off a text. After its first error it finds none.
type headerParser struct {
	rest string
	at   int // the offset of rest in the file
	err  error
}

// Python 2 marks some strings with u, and some integers with L.
var (
	stringToken  = regexp.MustCompile(`^u?(?:'[^']*'|"[^"]*")`)
	integerToken = regexp.MustCompile(`^-?\d+L?`)
)

func (p *headerParser) dictionary() *npyHeader {
	h := &npyHeader{}
	missing := map[string]func(){
		"descr":         func() { h.descr = p.text("a simple element type, such as '<f4'") },
		"fortran_order": func() { h.fortran = p.boolean() },
		"shape":         func() { h.shape = p.sizes() },
	}
	p.list("{", "}", func() {
		key := p.text("a key")
		if p.expect(":"); missing[key] == nil {
			p.fail("the key %q is unknown or repeated", key)
			return
		}
		missing[key]()
		delete(missing, key)
	})
	if len(missing) > 0 {
		p.fail("it needs the keys descr, fortran_order and shape")
	}
	if p.skipSpace(); p.rest != "" {
		p.fail("expected its end")
	}
	return h
}

func (p *headerParser) sizes() (shape []int) {
	p.list("(", ")", func() {
		n, err := strconv.Atoi(strings.TrimSuffix(p.token(integerToken), "L"))
		if shape = append(shape, n); err != nil {
			p.fail("expected a size")
		}
	})
	return shape
}

// list reads items between brackets. The last may have a comma too.
func (p *headerParser) list(opening, closing string, item func()) {
	p.expect(opening)
	for p.err == nil && !p.accept(closing) {
		if item(); !p.accept(",") {
			p.expect(closing)
			return
		}
	}
}

func (p *headerParser) boolean() bool {
	isTrue := p.accept("True")
	if !isTrue && !p.accept("False") {
		p.fail("expected True or False")
	}
	return isTrue
}

func (p *headerParser) text(what string) string {
	quoted := strings.TrimPrefix(p.token(stringToken), "u")
	if quoted == "" {
		p.fail("expected %s", what)
		return ""
	}
	return quoted[1 : len(quoted)-1]
}

func (p *headerParser) token(pattern *regexp.Regexp) string {
	p.skipSpace()
	found := pattern.FindString(p.rest)
	p.advance(len(found))
	return found
}

func (p *headerParser) accept(word string) bool {
	p.skipSpace()
	found := strings.HasPrefix(p.rest, word)
	if found {
		p.advance(len(word))
	}
	return found
}

func (p *headerParser) expect(word string) {
	if !p.accept(word) {
		p.fail("expected %q", word)
	}
}

func (p *headerParser) skipSpace() {
	p.advance(len(p.rest) - len(strings.TrimLeft(p.rest, " \t\r\n\f")))
}

func (p *headerParser) advance(n int) { p.rest, p.at = p.rest[n:], p.at+n }

func (p *headerParser) fail(format string, args ...any) {
	if p.err == nil {
		p.rest, p.err = "", fmt.Errorf("malformed header at byte %d: %s", p.at, fmt.Sprintf(format, args...))
	}
}
