//go:build unix

package atomicfile_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/atomicfile"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func holds(t *testing.T, file *os.File, want string) {
	t.Helper()
	got, err := io.ReadAll(io.NewSectionReader(file, 0, 1<<10))
	if err != nil || string(got) != want {
		t.Errorf("%s holds %q, want %q: %v", file.Name(), got, want, err)
	}
}

func open(t *testing.T, path string) *os.File {
	t.Helper()
	file, err := os.Open(path)
	check(t, err)
	t.Cleanup(func() { file.Close() })
	return file
}

func TestALinksTargetIsReplacedWhole(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.MkdirAll("store/inner", 0o777), os.WriteFile("store/file", []byte("old"), 0o600),
		os.Symlink("store/inner", "folder"), os.Symlink("../file", "folder/link"), os.Symlink("folder/../inner/link", "first"))
	reader := open(t, "store/file")
	check(t, atomicfile.Write("first", []byte("new")))
	holds(t, reader, "old")
	holds(t, open(t, "store/file"), "new")
	_, first := os.Readlink("first")
	_, second := os.Readlink("folder/link")
	info, err := os.Stat("first")
	if check(t, first, second, err); info.Mode().Perm() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}

	check(t, os.Symlink("store/absent", "dangling"), atomicfile.Write("dangling", []byte("made")))
	holds(t, open(t, "store/absent"), "made")
}

func TestAnOpenDescriptorIsWrittenAsItIs(t *testing.T) {
	file, err := os.Create(t.TempDir() + "/log")
	check(t, err)
	defer file.Close()
	check(t, atomicfile.Write(fmt.Sprint("/dev/fd/", file.Fd()), []byte("text")), atomicfile.Write(os.DevNull, []byte("text")))
	holds(t, file, "text")
}

func TestErrorsNameThePath(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.Symlink("loop", "loop"), os.Mkdir("folder", 0o777), os.WriteFile("file", nil, 0o666))
	for _, path := range []string{"loop", "folder", "folder/", "absent/file", "absent/", "file/", "file/file"} {
		if err := atomicfile.Write(path, nil); err == nil || !strings.HasPrefix(err.Error(), "write "+path+": ") {
			t.Errorf("%s: %v", path, err)
		}
	}
}
