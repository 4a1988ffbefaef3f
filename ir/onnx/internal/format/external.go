package format

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/ram"
)

// external returns the bytes of a tensor that lies in another file, given how many it needs, and whether they will be copied.
func (d *decoder) external(tensor string, place map[string]string, size int, copied bool) []byte {
	offset, offsetErr := strconv.Atoi(cmp.Or(place["offset"], "0"))
	length, lengthErr := strconv.Atoi(cmp.Or(place["length"], strconv.Itoa(size)))
	if offsetErr != nil || lengthErr != nil || offset < 0 || length < 0 {
		d.fail("the offset or length of the external tensor %q is no natural number", tensor)
		return nil
	}
	data, err := d.files.contents(place["location"])
	if err != nil {
		d.err = diag.Errorf(diag.Span{}, "%s: cannot read the external tensor %q: %w", d.name, tensor, err).
			WithHint("external data must be in the model's folder, and no link may lead out of that")
		return nil
	}
	if length > len(data)-offset {
		d.fail("%q is truncated: it has %d bytes, and the tensor %q needs %d from byte %d on", place["location"], len(data), tensor, length, offset)
		return nil
	}
	if copied && length > 0 && !d.files.mayCopy(data, length) {
		d.fail("tensors of booleans or of 4 bits, such as %q, overlap in %q: together they are more than %d times its size", tensor, place["location"], mostCopies)
		return nil
	}
	return data[offset : offset+length : offset+length]
}

// mostCopies lets weights be tied, while a small model cannot claim memory by naming the same bytes again and again.
const mostCopies = 4

// mayCopy counts some bytes of a file as copied, and reports whether that is within the limit.
func (f *files) mayCopy(file []byte, length int) bool {
	if f.copied == nil {
		f.copied = map[*byte]int{}
	}
	f.copied[&file[0]] += length
	return f.copied[&file[0]] <= mostCopies*len(file)
}

// files is those that a model has named so far.
type files struct {
	dir    string
	byName map[string][]byte
	copied map[*byte]int // by the start of the mapping, since a file has many names
}

func (f *files) contents(name string) ([]byte, error) {
	if data, ok := f.byName[name]; ok {
		return data, nil
	}
	if f.dir == "" {
		return nil, errors.New("the model was not opened by its path")
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if info, err := root.Stat(name); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() { // to open a pipe would block
		return nil, fmt.Errorf("%q is not a regular file", name)
	}
	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if f.byName == nil {
		f.byName = map[string][]byte{}
	}
	f.byName[name], err = ram.Map(file)
	return f.byName[name], err
}
