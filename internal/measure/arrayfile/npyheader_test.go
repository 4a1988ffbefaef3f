package arrayfile_test

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/ir"
)

func npyFile(header string, data []byte) []byte {
	file := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))
	return append(append(file, header...), data...)
}

// spellings are headers that numpy.load reads as 4x128 floats.
var spellings = []string{
	"{'descr': '<f4', 'fortran_order': False, 'shape': (4, 128), }   \n",
	"{'descr': '<f4', 'fortran_order': False, 'shape': (4, 128)}\n",
	"{'shape':(4,128,),'fortran_order':False,'descr':'<f4'}",
	`{"fortran_order": False, "shape": (4, 128), "descr": "=f4"}` + "\n",
	"{ 'descr' : 'f4' ,\n\t'shape' : ( 4 , 128 ) , 'fortran_order' : False }\r\n",
	"{u'descr': u'<f', u'fortran_order': False, u'shape': (4L, 128L), }\n",
	"{'descr': 'float32', 'fortran_order': False, 'shape': (4, 128)}\n",
}

func TestHeaderSpellings(t *testing.T) {
	want := counted(ir.F32, 4, 128)
	for _, header := range spellings {
		got, err := arrayfile.Decode("a.npy", npyFile(header, want.Data))
		if diff := cmp.Diff(arrayfile.Set{"": want}, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%.300s", header, err, diff)
		}
	}
}

func TestBadHeaders(t *testing.T) {
	const good = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3)}\n"
	for _, c := range []struct{ old, new, want string }{
		{"(2, 3)", "(2, 2)", "needs 16 bytes, and the file has 24"},
		{"(2, 3)", "(2, 4)", "needs 32 bytes, and the file has 24"},
		{"(2, 3)", "()", "needs 4 bytes, and the file has 24"},
		{"(2, 3)", "(2 3)", `at byte 63: expected ")"`},
		{"(2, 3)", "(2.0, 3)", `expected ")"`},
		{"(2, 3)", "(, 6)", "expected a size"},
		{"(2, 3)", "(99999999999999999999,)", "expected a size"},
		{"False", "0", "expected True or False"},
		{"'fortran_order': False,", "", "needs the keys"},
		{"'descr'", "'shape': (6,), 'descr'", `"shape" is unknown or repeated`},
		{"'<f4'", "[('a', '<f4')]", "a simple element type"},
		{"'<f4'", "''", `element type ""`},
		{"'<f4'", "'|O'", `element type "|O"`},
		{"}", "", `expected "}"`},
		{"}", "} 1", "expected its end"},
	} {
		header := strings.Replace(good, c.old, c.new, 1)
		if _, err := arrayfile.Decode("a.npy", npyFile(header, make([]byte, 24))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error with %q", header, err, c.want)
		}
	}
}

func TestNoPartOfAFileIsAFile(t *testing.T) {
	file := npyFile(spellings[0], make([]byte, 4*4*128))
	for n := range len(file) {
		if _, err := arrayfile.Decode("a.npy", file[:n]); err == nil {
			t.Errorf("its first %d bytes are read", n)
		}
	}
}
