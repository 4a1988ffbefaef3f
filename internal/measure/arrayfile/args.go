package arrayfile

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
)

// positional also matches what numpy.savez calls its positional arrays.
var positional = regexp.MustCompile(`^(?:arg|arr_)(\d{1,6})$`)

// Position returns which argument a name stands for, given the arguments' own
// names. That is an own name just as it is spelled, or else argN for the one
// at position N, or else an own name without its %.
func Position(name string, own []string) (position int, ok bool) {
	if position = slices.Index(own, name); position >= 0 && name != "" {
		return position, true
	}
	if match := positional.FindStringSubmatch(name); match != nil {
		position, _ = strconv.Atoi(match[1])
		return position, true
	}
	position = slices.Index(own, "%"+name)
	return position, position >= 0
}

// Name returns the plainest name for which [Position] gives a position.
func Name(position int, own []string) string {
	if position < len(own) {
		for _, name := range []string{strings.TrimPrefix(own[position], "%"), own[position]} {
			if found, _ := Position(name, own); found == position {
				return name
			}
		}
	}
	return fmt.Sprint("arg", position)
}

// ReadArgs returns the arrays of each file by the positions of the arguments, whose
// own names are given. An array goes where its name says, and that of a .npy file
// is the file's. The .npy files that name no argument then fill the rest, in order.
func ReadArgs(paths, own []string) ([]map[int]*ir.Array, error) {
	args, from := make([]map[int]*ir.Array, len(paths)), map[int]string{}
	left := make([]*ir.Array, len(paths))
	for i, path := range paths {
		set, err := Read(path)
		if err != nil {
			return nil, err
		}
		args[i] = map[int]*ir.Array{}
		for _, name := range slices.Sorted(maps.Keys(set)) {
			position, ok := Position(name, own)
			if name == "" {
				position, ok = Position(stem(path), own)
			}
			switch {
			case !ok && name == "":
				left[i] = set[name]
			case !ok:
				return nil, diag.Errorf(diag.Span{}, "%s: array %q is not named for an argument", path, name).WithHint("%s", ListNames(own))
			case from[position] != "":
				return nil, fmt.Errorf("%s: %s is given twice: it is in %s too", path, Name(position, own), from[position])
			default:
				args[i][position], from[position] = set[name], path
			}
		}
	}
	position := 0
	for i, a := range left {
		if a == nil {
			continue
		}
		for from[position] != "" {
			position++
		}
		if position >= len(own) {
			return nil, fmt.Errorf("%s: every argument has an array already", paths[i])
		}
		args[i][position], from[position] = a, paths[i]
	}
	return args, nil
}

// stem returns the name of a file without its extension, or "" for a mere
// number: 1.npy and 2.npy are a series, and have nothing to do with %0 and %1.
func stem(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if strings.Trim(name, "0123456789") == "" {
		return ""
	}
	return name
}

// ListNames advises on what the arguments are called.
func ListNames(own []string) string {
	const shown = 8
	if len(own) == 0 {
		return "the function takes none"
	}
	names := strings.ReplaceAll(strings.Join(own[:min(len(own), shown)], ", "), "%", "")
	if len(own) > shown {
		names += ", ..."
	}
	return "use a position, as in arg0, or one of " + names
}
