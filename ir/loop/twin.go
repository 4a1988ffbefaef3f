package loop

// A Twin is a kernel that is written as an earlier one, with other buffers of the same kinds and sizes. The
// layers of a model would otherwise take hundreds of megabytes to write out. Only machine code is made of one.
type Twin struct {
	Of      Stmt
	Label   string
	Buffers map[*Buffer]*Buffer // for each of the other's, its own
	Fails   map[*Fail]*Fail
}

func (*Twin) stmt() {}

// Label returns the first label in a kernel, or "".
func Label(kernel Stmt) string {
	for stmt := range (Block{kernel}).All {
		if f, ok := stmt.(*For); ok && f.Label != "" {
			return f.Label
		} else if twin, ok := stmt.(*Twin); ok {
			return twin.Label
		}
	}
	return ""
}

// Originals are the kernels that have been written out. The zero value keeps none, and makes no twins.
type Originals map[Fingerprint]original

type original struct {
	Stmt
	buffers []*Buffer
	fails   []*Fail
}

// Shorten replaces each kernel of a block by a twin, if there is one like it, and otherwise keeps it.
func (o Originals) Shorten(kernels Block) Block {
	for i := 0; o != nil && i < len(kernels); i++ {
		d := NewDescriber()
		d.Block(kernels[i : i+1])
		for _, b := range d.Buffers {
			d.Put(int(b.Kind), int(b.Type), b.Len)
			if d.Indices(b.Shape...); b.Kind == Private {
				d.Put(b.Place)
				d.Indices(b.Start)
			}
		}
		own := original{kernels[i], d.Buffers, d.Fails}
		key := d.Finish()
		if first, found := o[key]; found {
			kernels[i] = &Twin{first.Stmt, Label(own.Stmt), pairs(first.buffers, own.buffers), pairs(first.fails, own.fails)}
		} else {
			o[key] = own
		}
	}
	return kernels
}

func pairs[T comparable](keys, values []T) map[T]T {
	m := make(map[T]T, len(keys))
	for i, key := range keys {
		m[key] = values[i]
	}
	return m
}
