//go:build !unix && !windows

package native

import "errors"

func mapPages(int) (Memory, error) { return nil, errors.ErrUnsupported }

func makeExecutable(Memory) error { return errors.ErrUnsupported }

func unmapPages(Memory) error { return errors.ErrUnsupported }
