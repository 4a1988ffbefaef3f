package arrays

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/ir"
)

// argName also matches what numpy.savez calls its positional arrays.
var argName = regexp.MustCompile(`^(?:arg|arr_)(\d{1,6})$`)

// ReadArgs returns the arrays of some files by position, which their names arg0,
// arg1, ... give. A .npy file goes by its own name, or else to the first position
// that is free, counting those already taken elsewhere.
func ReadArgs(paths []string, taken map[int]*ir.Array) (map[int]*ir.Array, error) {
	args := map[int]*ir.Array{}
	isFree := func(position int) bool { return args[position] == nil && taken[position] == nil }
	for _, path := range paths {
		set, err := Read(path)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(set)) {
			position := 0
			switch match := argName.FindStringSubmatch(cmp.Or(name, strings.TrimSuffix(filepath.Base(path), ".npy"))); {
			case match != nil:
				position, _ = strconv.Atoi(match[1])
			case name != "":
				return nil, fmt.Errorf("%s: array %q is not named for its position, as arg0, arg1, ... are", path, name)
			default:
				for !isFree(position) {
					position++
				}
			}
			if !isFree(position) {
				return nil, fmt.Errorf("%s: arg%d is given twice", path, position)
			}
			args[position] = set[name]
		}
	}
	return args, nil
}
