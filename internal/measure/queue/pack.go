package queue

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lawloom/lawloom/grammar"
	"github.com/lawloom/lawloom/internal/driver"
)

const (
	// inlineBytes is how much of a program's files each of its jobs may carry.
	inlineBytes = 32 << 10
	// pieceBytes is the most in one object. The client sends an object without
	// waiting for the server, which drops what it cannot write down in time.
	pieceBytes = 8 << 20
	// pieceTime is how long a piece may take on its way.
	pieceTime = 30 * time.Second
)

// A bundle is a program that names no path, and the pieces of its large files by digest.
type bundle struct {
	program
	objects map[string][]byte
	checked time.Time // when they were last found in the bucket
	damaged bool      // whether a worker has failed to fetch one since

	inlined int
	lawIDs  []fs.FileInfo // of each of LawFiles
}

// pack reads all the files that a program needs.
func pack(s *driver.Request) (p *bundle, err error) {
	p = &bundle{objects: map[string][]byte{}, program: program{Request: *s}}
	p.Source = p.add(s.Name, s.Text)
	for _, name := range s.DataFiles() {
		data, err := os.ReadFile(filepath.Join(s.Dir, name))
		if err != nil {
			return nil, err
		}
		p.DataFiles = append(p.DataFiles, p.add(name, data))
	}
	if err := checkImports("<laws>", []byte(s.LawText), 0); err != nil {
		return nil, err
	}
	for _, path := range s.Laws {
		position, err := p.addLaws(path)
		if err != nil {
			return nil, err
		}
		p.LawRoots = append(p.LawRoots, position)
	}
	if p.WeightFiles, err = p.addArrays(s.Weights); err != nil {
		return nil, err
	}
	p.InputFiles, err = p.addArrays(s.Inputs)
	return p, err
}

func (p *bundle) add(name string, data []byte) file {
	if p.inlined+len(data) <= inlineBytes {
		p.inlined += len(data)
		return file{Name: name, Data: data}
	}
	f := file{Name: name}
	for piece := range slices.Chunk(data, pieceBytes) {
		key := digest(piece)
		p.objects[key], f.Pieces = piece, append(f.Pieces, key)
	}
	return f
}

// addArrays keeps the last part of each path, which gives the format and perhaps the position.
func (p *bundle) addArrays(paths []string) (files []file, err error) {
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files = append(files, p.add(filepath.Base(path), data))
	}
	return files, nil
}

// addLaws adds a law file and all that it imports, each once however it is named, and returns its position.
func (p *bundle) addLaws(path string) (int, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	if i := slices.IndexFunc(p.lawIDs, func(old fs.FileInfo) bool { return os.SameFile(old, info) }); i >= 0 {
		return i, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	parsed, err := grammar.Parse(path, text)
	if err != nil {
		return 0, err
	}
	position := len(p.LawFiles)
	p.lawIDs, p.LawFiles = append(p.lawIDs, info), append(p.LawFiles, file{})
	var renamed []byte
	source, done := parsed.Source.Text, 0
	for _, d := range parsed.Decls {
		if d.Import == nil {
			continue
		}
		i, err := p.addLaws(driver.ImportedPath(path, d.Import))
		if err != nil {
			return 0, err
		}
		quoted := parsed.Span(grammar.Word(d.Import.Quoted))
		renamed, done = append(renamed, source[done:quoted.Start]+strconv.Quote(lawName(i))...), quoted.End
	}
	p.LawFiles[position] = p.add("", append(renamed, source[done:]...))
	return position, nil
}

// upload puts a bundle's objects in the bucket, but for those that will be there for a while yet.
func (q *Queue) upload(ctx context.Context, p *bundle) error {
	if len(p.objects) == 0 || time.Since(p.checked) < lifetime/4 {
		return nil
	}
	bucket, err := q.bucket(ctx)
	if err != nil {
		return err
	}
	for key, data := range p.objects {
		info, err := bucket.GetInfo(ctx, key)
		if err != nil && !errors.Is(err, jetstream.ErrObjectNotFound) {
			return err
		} else if err == nil && !p.damaged && time.Since(info.ModTime) < lifetime/2 {
			continue
		}
		limited, cancel := context.WithTimeout(ctx, pieceTime)
		_, err = bucket.Put(limited, jetstream.ObjectMeta{Name: key}, bytes.NewReader(data))
		cancel()
		if err != nil {
			_ = bucket.Delete(ctx, key) // its name may have arrived without its contents
			return fmt.Errorf("cannot store a file of %s: %w", p.Source.Name, err)
		}
	}
	p.checked, p.damaged = time.Now(), false
	return nil
}
