// Package whole writes files so that a failure leaves no half of one.
package whole

import (
	"errors"
	"io/fs"
	"os"

	"github.com/google/renameio/v2/maybe"
)

// Write replaces a file with the data, or leaves it as it was.
func Write(path string, data []byte) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o666) // a link, pipe or device is not ours to replace
	}
	err := maybe.WriteFile(path, data, 0o666)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Path = path // and not the temporary file's
	}
	return err
}
