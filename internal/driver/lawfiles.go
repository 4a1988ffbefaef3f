package driver

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/lawloom/lawloom/grammar"
)

// lawFiles returns the paths of some law files and of all that they import, without
// checking any law. It leaves out pipes, which can be read only once, and what loading will report.
func lawFiles(paths []string) (all []string) {
	var seen []fs.FileInfo
	for queue := slices.Clone(paths); len(queue) > 0; queue = queue[1:] {
		path := queue[0]
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || info.Size() > grammar.MaxFileBytes ||
			slices.ContainsFunc(seen, func(old fs.FileInfo) bool { return os.SameFile(old, info) }) {
			continue
		}
		all, seen = append(all, path), append(seen, info)
		text, _ := os.ReadFile(path)
		parsed, _ := grammar.Parse(path, text)
		var imports []string
		for _, d := range parsed.Decls {
			if d.Import != nil {
				imports = append(imports, ImportedPath(path, d.Import))
			}
		}
		queue = slices.Insert(queue, 1, imports...) // in the order of loading, which decides by what name a file is first met
	}
	return all
}

// ImportedPath returns the file that an import in another names.
func ImportedPath(importer string, i *grammar.Import) string {
	path := filepath.FromSlash(i.Path())
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(importer), path)
}
