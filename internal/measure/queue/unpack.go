package queue

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/grammar"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/ram"
)

// cachedPrograms is enough for several coordinators that take turns.
const cachedPrograms = 8

// errNoFile marks what the coordinator can mend by storing its files again.
var errNoFile = errors.New("cannot fetch a file")

// A cache turns programs into requests, whose paths are all in its folder and of its own choosing.
type cache struct {
	queue   *Queue
	folder  string
	entries []entry // the latest last
}

type entry struct {
	folder  string
	request *driver.Request
}

// open returns the same pointer for the same program, so that the measuring process keeps it loaded.
func (c *cache) open(ctx context.Context, p program) (entry, error) {
	e := entry{folder: filepath.Join(c.folder, digest(encode(p)))}
	if i := slices.IndexFunc(c.entries, func(old entry) bool { return old.folder == e.folder }); i >= 0 {
		e = c.entries[i]
		c.entries = append(slices.Delete(c.entries, i, i+1), e)
		return e, nil
	}
	if len(c.entries) == cachedPrograms {
		_ = os.RemoveAll(c.entries[0].folder) // what stays goes with the whole folder
		c.entries = slices.Delete(c.entries, 0, 1)
	}
	var err error
	if e.request, err = c.unpack(ctx, p, e.folder); err != nil {
		_ = os.RemoveAll(e.folder)
		return e, err
	}
	c.entries = append(c.entries, e)
	return e, nil
}

// relative takes the entry's folder out of a message.
func (e entry) relative(message string) string {
	return strings.ReplaceAll(message, e.folder+string(filepath.Separator), "")
}

func (c *cache) unpack(ctx context.Context, p program, folder string) (s *driver.Request, err error) {
	s = new(p.Request)
	s.Name = p.Source.Name
	if s.Text, err = c.fetch(ctx, p.Source); err != nil {
		return nil, err
	}
	if len(p.DataFiles) > 0 {
		s.Dir = filepath.Join(folder, "data")
	}
	if err := c.unpackData(ctx, p.DataFiles, s.Dir); err != nil {
		return nil, err
	}
	if s.Laws, err = c.unpackLaws(ctx, p, folder); err != nil {
		return nil, err
	}
	if s.Weights, err = c.unpackArrays(ctx, p.WeightFiles, filepath.Join(folder, "weights")); err != nil {
		return nil, err
	}
	s.Inputs, err = c.unpackArrays(ctx, p.InputFiles, filepath.Join(folder, "inputs"))
	return s, err
}

func (c *cache) unpackData(ctx context.Context, files []file, folder string) error {
	for _, f := range files {
		if !filepath.IsLocal(f.Name) {
			return fmt.Errorf("%q is not a path inside the model's folder", f.Name)
		}
		data, err := c.fetch(ctx, f)
		if err != nil {
			return err
		}
		if err := write(filepath.Join(folder, f.Name), data); err != nil {
			return err
		}
	}
	return nil
}

func (c *cache) unpackLaws(ctx context.Context, p program, folder string) (paths []string, err error) {
	if err := checkImports("<laws>", []byte(p.LawText), 0); err != nil {
		return nil, err
	}
	for i, f := range p.LawFiles {
		text, err := c.fetch(ctx, f)
		if err != nil {
			return nil, err
		}
		if err := checkImports(lawName(i), text, len(p.LawFiles)); err != nil {
			return nil, err
		}
		if err := write(filepath.Join(folder, lawName(i)), text); err != nil {
			return nil, err
		}
	}
	for _, i := range p.LawRoots {
		if i < 0 || i >= len(p.LawFiles) {
			return nil, fmt.Errorf("the job has no law file %d", i)
		}
		paths = append(paths, filepath.Join(folder, lawName(i)))
	}
	return paths, nil
}

// checkImports makes sure that laws import nothing but the first so many law files of their job.
func checkImports(name string, text []byte, files int) error {
	parsed, err := grammar.Parse(name, text)
	if err != nil {
		return err
	}
	for _, d := range parsed.Decls {
		if d.Import == nil {
			continue
		}
		path := d.Import.Path()
		if i, err := strconv.Atoi(strings.TrimSuffix(path, ".laws")); err != nil || i < 0 || i >= files || path != lawName(i) {
			return diag.Errorf(parsed.Span(grammar.Word(d.Import.Quoted)), "%q is not a file of the job", path)
		}
	}
	return nil
}

func (c *cache) unpackArrays(ctx context.Context, files []file, folder string) (paths []string, err error) {
	for i, f := range files {
		if !filepath.IsLocal(f.Name) || f.Name != filepath.Base(f.Name) || f.Name == "." {
			return nil, fmt.Errorf("%q is not the bare name of a file", f.Name)
		}
		data, err := c.fetch(ctx, f)
		if err != nil {
			return nil, err
		}
		paths = append(paths, filepath.Join(folder, strconv.Itoa(i), f.Name))
		if err := write(paths[i], data); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

func (c *cache) fetch(ctx context.Context, f file) ([]byte, error) {
	if len(f.Pieces) == 0 {
		return f.Data, nil
	}
	if err := ram.Check(fmt.Sprintf("the pieces of %q", f.Name), uint64(len(f.Pieces))*pieceBytes); err != nil {
		return nil, err
	}
	bucket, err := c.queue.bucket(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoFile, err)
	}
	var pieces [][]byte
	for _, key := range f.Pieces {
		limited, cancel := context.WithTimeout(ctx, pieceTime)
		piece, err := bucket.GetBytes(limited, key)
		cancel()
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errNoFile, err)
		} else if digest(piece) != key {
			return nil, fmt.Errorf("%w: its contents do not match its digest", errNoFile)
		}
		pieces = append(pieces, piece)
	}
	return slices.Concat(pieces...), nil
}
