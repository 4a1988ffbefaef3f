// Package atomicfile writes files so that a failure leaves no half of one.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/google/renameio/v2/maybe"
)

// replacing is held for reading while a temporary file exists.
var replacing sync.RWMutex

// Write replaces a file with the data, or leaves it as it was. A link stays
// one, and its target is replaced. A stream is written as it is.
func Write(path string, data []byte) error {
	target, err := Target(path)
	switch {
	case err != nil:
		return err
	case target == "":
		return os.WriteFile(path, data, 0o666)
	}
	replacing.RLock()
	defer replacing.RUnlock()
	return blame(path, maybe.WriteFile(target, data, 0o666))
}

// folders holds the paths that [TempFolder] has made.
var folders sync.Map

// TempFolder makes a folder that lasts until it is removed, or until [Finish].
func TempFolder(prefix string) (path string, remove func(), err error) {
	replacing.RLock()
	defer replacing.RUnlock()
	if path, err = os.MkdirTemp("", prefix); err != nil {
		return "", nil, err
	}
	folders.Store(path, true)
	return path, func() { _ = os.RemoveAll(path); folders.Delete(path) }, nil
}

// Finish waits until no temporary file exists, and keeps any more from being made.
// It is for a process that is about to end.
func Finish() {
	replacing.Lock()
	for path := range folders.Range {
		_ = os.RemoveAll(path.(string))
	}
}

// maxLinks is how many links Linux follows in one path.
const maxLinks = 40

// Target returns the file that [Write] would make or replace, with all links followed.
// That is "" for a stream: a pipe, a device, or an open descriptor such as /dev/stdout.
func Target(path string) (string, error) {
	target := path
	for range maxLinks {
		// Join and Dir would clean the path, which is wrong for a link to a folder before "..".
		folder, name := filepath.Split(target)
		folder, err := filepath.EvalSymlinks(folder + ".")
		if err != nil {
			return "", blame(path, err)
		}
		target = filepath.Join(folder, name)
		info, err := os.Lstat(target)
		switch {
		case folder == "/dev/fd" || strings.HasPrefix(folder, "/proc/"):
			return "", nil
		case errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular():
			return target, nil
		case err != nil:
			return "", blame(path, err)
		case info.IsDir():
			return "", blame(path, syscall.EISDIR)
		case info.Mode()&fs.ModeSymlink == 0:
			return "", nil
		}
		if target, err = os.Readlink(target); err != nil {
			return "", blame(path, err)
		} else if !filepath.IsAbs(target) {
			target = folder + string(filepath.Separator) + target
		}
	}
	return "", blame(path, syscall.ELOOP)
}

// blame names the path that was asked for, and not a temporary file or a folder.
func blame(path string, err error) error {
	if err == nil {
		return nil
	} else if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return &fs.PathError{Op: "write", Path: path, Err: err}
}
