package codegen

// The layers of a model have equal kernels. Only the first of each is written, and the others are its twins.
//
// Two kernels are equal if they are the same data structure, but for names and places in the source, and their
// tensors lie alike in memory. That is found by reflection, so that no field which is added to a kernel can be missed.

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A pattern is a kernel that has been written, as twins of its statements.
type pattern struct {
	twins   loop.Block
	label   string
	tensors map[*loop.Buffer]int // the number of one that lies in each buffer, but for the private ones
}

// writeOnce returns the code of a kernel, which is twins as far as it has been written before.
func (w *writer) writeOnce(k *kernel.Kernel) loop.Block {
	if w.originals == nil || k.Statements != nil {
		return w.originals.Shorten(w.write(k))
	}
	s := &signer{writer: w, numbers: map[any]int{}, exprs: map[ir.Key]int{}}
	sum := s.sign(k)
	if p := w.patterns[sum]; p != nil {
		return w.repeat(p, k, s.tensors)
	}
	code := w.write(k)
	p := &pattern{slices.Clone(code), k.Label(), map[*loop.Buffer]int{}}
	w.originals.Shorten(code)
	for i, t := range s.tensors {
		if v := w.views[t]; v != nil {
			p.tensors[v.Buffer] = i
		}
	}
	if w.originals.Shorten(p.twins); !s.opaque && p.isRepeatable() {
		w.patterns[sum] = p
	}
	return code
}

// isRepeatable reports whether the code tells of no place in the source, and each of its buffers is accounted for.
func (p *pattern) isRepeatable() bool {
	for _, stmt := range p.twins {
		twin := stmt.(*loop.Twin)
		for _, b := range twin.Buffers {
			if _, known := p.tensors[b]; !known && b.Kind != loop.Private {
				return false
			}
		}
		if len(twin.Fails) > 0 || !strings.HasPrefix(twin.Label, p.label) {
			return false
		}
	}
	return true
}

// repeat returns a pattern for another kernel and its tensors. The private buffers are the same.
func (w *writer) repeat(p *pattern, k *kernel.Kernel, tensors []*ir.Tensor) (code loop.Block) {
	used := map[int]bool{}
	for _, stmt := range p.twins {
		for _, b := range stmt.(*loop.Twin).Buffers {
			if b.Kind != loop.Private {
				used[p.tensors[b]] = true
			}
		}
	}
	for _, i := range slices.Sorted(maps.Keys(used)) { // so that buffers are declared in the same order on every run
		w.view(tensors[i])
	}
	for _, stmt := range p.twins {
		first := stmt.(*loop.Twin)
		twin := &loop.Twin{Of: first.Of, Label: k.Label() + first.Label[len(p.label):], Buffers: maps.Clone(first.Buffers)}
		for original, b := range first.Buffers {
			if b.Kind != loop.Private {
				twin.Buffers[original] = w.view(tensors[p.tensors[b]]).Buffer
			}
		}
		code = append(code, twin)
	}
	return code
}

type signature [sha256.Size]byte

// A signer writes a kernel out for its signature, with pointers, names and expressions numbered as they appear.
type signer struct {
	*writer
	text    []byte
	numbers map[any]int
	exprs   map[ir.Key]int
	tensors []*ir.Tensor    // in that order
	keyed   []reflect.Value // maps by expressions, which wait until those have numbers
	opaque  bool            // whether something was met that cannot be compared
}

func (s *signer) sign(k *kernel.Kernel) signature {
	if k.Skips {
		s.add(k.Masks()) // which follow from the stages around the kernel too
	}
	s.add(k)
	for i := 0; i < len(s.keyed); i++ {
		met := map[int]reflect.Value{}
		for key, value := range s.keyed[i].Seq2() {
			var bytes ir.Key
			for j := range bytes {
				bytes[j] = byte(key.Index(j).Uint())
			}
			if n, known := s.exprs[bytes]; known {
				met[n] = value
			}
		}
		s.put(len(met))
		for _, n := range slices.Sorted(maps.Keys(met)) {
			s.put(n)
			s.value(met[n])
		}
	}
	return sha256.Sum256(s.text)
}

func (s *signer) put(numbers ...int) {
	for _, n := range numbers {
		s.text = binary.AppendVarint(s.text, int64(n))
	}
}

func (s *signer) add(values ...any) {
	for _, v := range values {
		s.value(reflect.ValueOf(v))
	}
}

// isNew adds the number of a key, and reports whether it had none.
func isNew[K comparable](s *signer, numbers map[K]int, key K) bool {
	n, known := numbers[key]
	if !known {
		n = len(numbers)
		numbers[key] = n
	}
	s.put(n)
	return !known
}

func (s *signer) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.CanInt():
		s.put(int(v.Int()))
	case v.CanUint():
		s.put(int(v.Uint()))
	case v.CanFloat():
		s.put(int(math.Float64bits(v.Float())))
	case kind == reflect.Bool && v.Bool():
		s.put(1)
	case kind == reflect.Bool:
		s.put(0)
	case kind == reflect.String:
		isNew[any](s, s.numbers, v.String())
	case kind == reflect.Struct:
		for i := 0; v.Type() != reflect.TypeFor[ir.Span]() && i < v.NumField(); i++ {
			s.value(v.Field(i))
		}
	case kind != reflect.Array && v.IsNil():
		s.put(-1)
	case kind == reflect.Array || kind == reflect.Slice:
		s.put(v.Len())
		for i := range v.Len() {
			s.value(v.Index(i))
		}
	case kind == reflect.Pointer:
		s.pointer(reflect.NewAt(v.Type().Elem(), v.UnsafePointer()))
	case kind == reflect.Map && v.Type().Key() == reflect.TypeFor[ir.Key]():
		s.put(0)
		s.keyed = append(s.keyed, v)
	default:
		s.opaque = true
	}
}

func (s *signer) pointer(v reflect.Value) {
	p := v.Interface()
	if e, ok := p.(*ir.Expr); ok {
		s.expr(e)
		return
	} else if a, ok := p.(*ir.Affine); ok {
		s.put(0)
		s.index(*a)
		return
	} else if !isNew(s, s.numbers, p) {
		return
	}
	switch p := p.(type) {
	case *kernel.Set:
	case *ir.Tensor:
		s.tensors = append(s.tensors, p)
		s.add(p.Name, p.Type, p.Shape, p.InPlace, p.Data == nil, s.graph.InnerOf(p), s.views[p])
	case *loop.Buffer:
		s.add(p.Kind, p.Type, p.Len, p.Shape, p.InPlace)
	case *ir.Stage:
		s.add(p.Loops, p.Outputs, p.Checks, p.Statements)
	case *dataflow.Node:
		s.add(p.Stage, p.Role, p.Rewrite, p.Axis, p.Widens, p.Summed, p.IsConstant())
	case *dataflow.Rewrite:
		s.add(p.Online, p.Nodes, p.Finite, p.Void, p.Join)
	default:
		s.value(v.Elem())
	}
}

func (s *signer) expr(e *ir.Expr) {
	if !isNew(s, s.exprs, e.Key()) {
		return
	}
	s.put(int(e.Op), int(e.Type), int(e.Bits), len(e.Args), len(e.Index))
	for _, arg := range e.Args {
		s.expr(arg)
	}
	for _, a := range e.Index {
		s.index(a)
	}
	s.add(e.Tensor)
}

func (s *signer) index(a ir.Affine) {
	s.put(a.Const, len(a.Terms))
	for _, t := range a.Terms {
		if s.put(int(t.Kind), t.Coef, t.ID, t.By); t.Of != nil {
			s.index(*t.Of)
		}
	}
}
