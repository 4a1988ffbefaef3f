package measure

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure/arrayfile"
)

// shapeEntry admits only numbers that fit an int.
var shapeEntry = regexp.MustCompile(`^(.+)=(\d{1,18}(?:x\d{1,18})*)$`)

// fixShapes follows the entries of [driver.Request.Shape].
func fixShapes(f *driver.Function, entries []string) error {
	sizeNames, own := f.SizeNames(), driver.OwnNames(f.Args)
	for _, entry := range entries {
		match := shapeEntry.FindStringSubmatch(entry)
		if match == nil {
			return fmt.Errorf("shape %q is neither a named size, such as batch=8, nor an argument and its sizes, such as x=8x512", entry)
		}
		var shape []int
		for size := range strings.SplitSeq(match[2], "x") {
			n, _ := strconv.Atoi(size)
			shape = append(shape, n)
		}
		name, err := match[1], error(nil)
		switch position, isArg := arrayfile.Position(name, own); {
		case slices.Contains(sizeNames, name) && len(shape) == 1:
			err = f.FixSize(name, shape[0])
		case isArg:
			err = f.FixShape(position, shape)
		case slices.Contains(sizeNames, name):
			err = fmt.Errorf("shape %q: %s is one size", entry, name)
		case sizeNames == nil:
			err = diag.Errorf(diag.Span{}, "shape %q: no argument is named %s", entry, name).WithHint("%s", arrayfile.ListNames(own))
		default:
			err = diag.Errorf(diag.Span{}, "shape %q: no size or argument is named %s", entry, name).
				WithHint("the named sizes are %s", strings.Join(sizeNames, ", "))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
