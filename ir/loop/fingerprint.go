package loop

import (
	"crypto/sha256"
	"encoding/binary"
	"sync"

	"github.com/lawloom/lawloom/ir"
)

// A Fingerprint is equal for code that differs only in the names of its buffers, variables and values, its labels and its messages.
type Fingerprint [sha256.Size]byte

// A Describer writes code out for its fingerprint, with those names numbered as they appear.
type Describer struct {
	text    []byte
	vars    map[int]int
	values  map[*Value]int
	numbers map[*Buffer]int

	// Those that have been met, in order.
	Buffers []*Buffer
	Fails   []*Fail
}

var describers = sync.Pool{New: func() any {
	return &Describer{vars: map[int]int{}, values: map[*Value]int{}, numbers: map[*Buffer]int{}}
}}

// NewDescriber returns one that has seen nothing.
func NewDescriber() *Describer { return describers.Get().(*Describer) }

// Finish returns the fingerprint, and is the last use of the describer.
func (d *Describer) Finish() Fingerprint {
	sum := sha256.Sum256(d.text)
	clear(d.vars)
	clear(d.values)
	clear(d.numbers)
	d.text, d.Buffers, d.Fails = d.text[:0], nil, nil
	describers.Put(d)
	return sum
}

func truth(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Put adds numbers.
func (d *Describer) Put(numbers ...int) {
	text := d.text
	for _, n := range numbers {
		text = binary.AppendVarint(text, int64(n))
	}
	d.text = text
}

// numberOf returns the number of a key, which is the next if it is new.
func numberOf[K comparable](numbers map[K]int, key K) int {
	n, known := numbers[key]
	if !known {
		n = len(numbers)
		numbers[key] = n
	}
	return n
}

// Variable returns the number of one.
func (d *Describer) Variable(id int) int { return numberOf(d.vars, id) }

func (d *Describer) value(v *Value) int {
	if v == nil {
		return -1
	}
	return numberOf(d.values, v)
}

func (d *Describer) buffer(b *Buffer) int {
	if b == nil {
		return -1
	}
	n := numberOf(d.numbers, b)
	if n == len(d.Buffers) {
		d.Buffers = append(d.Buffers, b)
	}
	return n
}

// Indices adds some.
func (d *Describer) Indices(indices ...ir.Affine) {
	d.Put(len(indices))
	for _, a := range indices {
		d.Put(a.Const, len(a.Terms))
		for _, t := range a.Terms {
			switch d.Put(int(t.Kind), t.Coef, t.By); t.Kind {
			case ir.TermVar:
				d.Put(d.Variable(t.ID))
			case ir.TermSymbol:
				d.Put(t.ID)
			default:
				d.Indices(*t.Of)
			}
		}
	}
}

func (d *Describer) access(a *Access) {
	d.Put(d.buffer(a.Buffer), a.Stride, d.value(a.Mask), len(a.Scaled))
	d.Indices(a.Offset)
	for _, s := range a.Scaled {
		d.Put(s.Stride)
		d.Indices(s.Offset)
		d.Indices(s.By...)
	}
}

// Block adds statements, of which none is a [Twin].
func (d *Describer) Block(b Block) {
	d.Put(len(b))
	for _, stmt := range b {
		d.statement(stmt)
	}
}

func (d *Describer) statement(stmt Stmt) {
	switch s := stmt.(type) {
	case *Value:
		d.Put('v', d.value(s), int(s.Kind), int(s.Type.Elem), s.Type.Lanes, int(s.Op), int(s.Bits), truth(s.Adjacent), len(s.Args), len(s.Pick))
		for _, arg := range s.Args {
			d.Put(d.value(arg))
		}
		d.Put(s.Pick...)
		d.access(&s.Access)
	case *Let:
		d.Put('l', d.Variable(s.Var), int(s.Op), d.value(s.From))
		d.Indices(s.Of...)
	case *Store:
		d.Put('s', d.value(s.Value), truth(s.Streaming))
		d.access(&s.Access)
	case *Prefetch:
		d.Put('p', d.buffer(s.Buffer), truth(s.Far))
		d.Indices(s.Offset)
	case *For:
		d.Put('f', d.Variable(s.Var), len(s.Carries), truth(s.Parallel))
		d.Indices(s.Lo, s.Hi)
		for _, c := range s.Carries {
			d.Put(d.value(c.State), d.value(c.Init), d.value(c.Next))
		}
		d.Block(s.Body)
	case *If:
		d.Put('i', d.value(s.Any))
		d.Indices(s.Conds...)
		d.Block(s.Then)
		d.Block(s.Else)
	case *Fail:
		d.Put('x')
		d.Fails = append(d.Fails, s)
	}
}
