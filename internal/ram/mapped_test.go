package ram

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestMappedBytes(t *testing.T) {
	if !dropsPages {
		t.Skip("no file is borrowed here")
	}
	want, path := bytes.Repeat([]byte("weights"), smallestBorrowed/5), filepath.Join(t.TempDir(), "data")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.Write(want); err != nil {
		t.Fatal(err)
	}
	mapped, _ := Map(file)
	borrowed, _ := Borrow(path)
	for _, data := range [][]byte{mapped, borrowed, bytes.Clone(want)} {
		if Release(data[5000:30000]); !bytes.Equal(data, want) || Unchanged(data) != nil {
			t.Error("releasing changed the bytes")
		}
	}
	kept := Keep(borrowed[100:])
	if &Keep(mapped[100:])[0] != &mapped[100] || &Keep(borrowed[100:])[0] != &kept[0] {
		t.Error("bytes were copied for nothing")
	}
	if err := file.Truncate(10); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(kept, want[100:]) || Unchanged(borrowed) == nil {
		t.Error("bytes that were kept changed with their file, or that went unnoticed")
	}
	last := func(data []byte) (_ byte, err error) {
		defer Guard(&err)()
		return data[len(data)-1], nil
	}
	for _, data := range [][]byte{mapped, borrowed} {
		if _, err := last(data); err == nil || err.Error() != path+" has changed since it was opened" || Unchanged(data) == nil {
			t.Errorf("reading what was cut off gives %v", err)
		}
	}
	defer func() {
		if recover() == nil {
			t.Error("another panic was swallowed")
		}
	}()
	_, _ = last(nil)
}

func TestKeptBytesAreThoseOfTheFileAsItIs(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "data"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var all [][]byte // which the collector may not have freed yet
	for _, want := range []string{"old weights", "new weights"} {
		if _, err := file.WriteAt([]byte(want), 0); err != nil {
			t.Fatal(err)
		}
		mapped, err := Map(file)
		if all = append(all, Keep(mapped)); err != nil || string(all[len(all)-1]) != want {
			t.Errorf("kept %q, want %q: %v", all[len(all)-1], want, err)
		}
	}
}
