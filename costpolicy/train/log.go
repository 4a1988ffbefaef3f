package train

// Each CPU model has a file of measurements: the header and a line of JSON for each record, compressed by gzip.
// A record is appended as a member of its own when it is finished, so a run that is killed loses no other.

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/lawloom/lawloom/internal/atomicfile"
	"github.com/lawloom/lawloom/internal/diag"
)

const logHeader, logSuffix = "lawloom measurements 2\n", ".measurements.gz"

// A line is a record with its program. A file holds each model once, and later lines only its checksum.
type line struct {
	*record
	Program  string `json:"program,omitempty"`
	Model    []byte `json:"model,omitempty"` // compressed, since gzip does little for base 64
	Checksum string `json:"checksum,omitempty"`
}

// A log is the records of a folder.
type log struct {
	dir     string
	mu      sync.Mutex
	records []*record
	models  map[[2]string][]byte // by their file and checksum
	cut     map[string]int64     // where a file's last member starts, if that was cut short
}

// openLog reads every file of measurements in a folder.
func openLog(dir string) (*log, error) {
	l := &log{dir: dir, models: map[[2]string][]byte{}, cut: map[string]int64{}}
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if path := filepath.Join(dir, file.Name()); err == nil && strings.HasSuffix(path, logSuffix) {
			err = l.read(path)
		} else if err == nil && file.Name() == "measurements" {
			err = l.readVersion1(path)
		}
	}
	return l, err
}

// read adds the records of a file. A last member that was cut short is left out.
func (l *log) read(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var text []byte
	for rest := bytes.NewReader(data); rest.Len() > 0; {
		whole := len(data) - rest.Len()
		member, err := decompress(rest)
		if errors.Is(err, io.ErrUnexpectedEOF) && whole > 0 {
			l.cut[path] = int64(whole)
			break
		} else if err != nil {
			return fmt.Errorf("%s is damaged after byte %d: %w", path, whole, err)
		}
		text = append(text, member...)
	}
	return l.parse(path, text, logHeader, func(text []byte) (_ *record, err error) {
		in := line{record: &record{}}
		if err := json.Unmarshal(text, &in); err != nil {
			return nil, err
		}
		key := [2]string{path, in.Checksum}
		if in.Model != nil {
			l.models[key], err = decompress(bytes.NewReader(in.Model))
		}
		if in.data = l.models[key]; in.data == nil {
			in.data = []byte(in.Program)
		}
		return in.record, err
	})
}

// parse adds a record for each whole line after the header.
func (l *log) parse(path string, text []byte, header string, decode func([]byte) (*record, error)) error {
	at := func(offset int) diag.Span { return (&diag.File{Name: path, Text: string(text)}).Span(offset, offset) }
	if !bytes.HasPrefix(text, []byte(header)) {
		return diag.Errorf(at(0), "not measurements that this version reads: they must begin with %q", strings.TrimSpace(header))
	}
	end := len(header)
	for line := range bytes.Lines(text[end : bytes.LastIndexByte(text, '\n')+1]) {
		r, err := decode(line)
		if err != nil {
			return diag.Errorf(at(end), "%w", err)
		} else if !r.isSound() {
			return diag.Errorf(at(end), "the machine or a time is impossible")
		}
		l.records, end = append(l.records, r), end+len(line)
	}
	return nil
}

// decompress reads one member.
func decompress(from *bytes.Reader) ([]byte, error) {
	member, err := gzip.NewReader(from)
	if err != nil {
		return nil, err
	}
	member.Multistream(false)
	return io.ReadAll(member)
}

func compress(data []byte) []byte {
	var out bytes.Buffer
	member, _ := gzip.NewWriterLevel(&out, gzip.BestCompression)
	_, _ = member.Write(data) // a buffer takes everything
	_ = member.Close()
	return out.Bytes()
}

func (l *log) add(r *record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	path, out := filepath.Join(l.dir, url.PathEscape(cmp.Or(r.Machine.Model, "unknown"))+logSuffix), line{record: r}
	if !r.program().IsModel() {
		out.Program = string(r.data)
	} else if out.Checksum = fmt.Sprintf("%.8x", sha256.Sum256(r.data)); l.models[[2]string{path, out.Checksum}] == nil {
		out.Model, l.models[[2]string{path, out.Checksum}] = compress(r.data), r.data
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(out); err != nil {
		return err
	}
	l.records = append(l.records, r)
	if whole, isCut := l.cut[path]; isCut {
		if err := os.Truncate(path, whole); err != nil {
			return err
		}
		delete(l.cut, path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return atomicfile.Write(path, slices.Concat(compress([]byte(logHeader)), compress(text.Bytes())))
	} else if err != nil {
		return err
	}
	_, err = file.Write(compress(text.Bytes()))
	return errors.Join(err, file.Close())
}

// sorted returns the records that were or were not reinforced, in an order that does not depend on which machine was quicker.
func (l *log) sorted(reinforced bool) []*record {
	records := slices.DeleteFunc(slices.Clone(l.records), func(r *record) bool { return r.Reinforced != reinforced })
	slices.SortStableFunc(records, byProgram)
	return records
}

func byProgram(a, b *record) int {
	if a.Seed != b.Seed {
		return cmp.Compare(a.Seed, b.Seed)
	}
	return cmp.Compare(fmt.Sprint(a.Machine), fmt.Sprint(b.Machine))
}
