package ram

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestMappedBytes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be removed")
	}
	want := bytes.Repeat([]byte("weights"), 5000)
	file, err := os.Create(filepath.Join(t.TempDir(), "data"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.Write(want); err != nil {
		t.Fatal(err)
	}
	mapped, _ := Map(file)
	borrowed, _ := Borrow(file)
	for _, data := range [][]byte{mapped, borrowed, bytes.Clone(want)} {
		if Release(data[5000:30000]); !bytes.Equal(data, want) {
			t.Error("releasing changed the bytes")
		}
	}
	if &Keep(mapped[100:])[0] != &mapped[100] {
		t.Error("bytes that stay were copied")
	}
	kept := Keep(borrowed[100:])
	if _, err := file.WriteAt(make([]byte, len(want)), 0); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(kept, want[100:]) {
		t.Error("bytes that were kept changed with their file")
	}
}
