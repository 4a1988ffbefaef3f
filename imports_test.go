package lawloom_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/lawloom/lawloom"

// mayImport lists the layers that each layer builds on. It may also use what
// they may use. A package is in the layer of its nearest listed folder.
var mayImport = map[string][]string{
	"internal/diag":     {},
	"internal/progress": {},
	"ir":                {"internal/diag", "internal/progress"},
	"grammar":           {"internal/diag"},
	"properties":        {"ir", "grammar"},
	"algebra":           {"properties"},
	"classify":          {"algebra"},
	"realize":           {"classify"},
	"costpolicy":        {"realize"},
	"lower":             {"ir"},

	"internal":          {"ir"},
	"internal/pipeline": {"costpolicy", "lower", "internal"},
	"internal/measure":  {"internal/pipeline"},
	"internal/work":     {"internal/measure"},
	"internal/tryout":   {"internal/work"},
	"costpolicy/train":  {"costpolicy", "internal"},
	"internal/curves":   {"costpolicy/train"},
	"internal/gym":      {"costpolicy"},
	"internal/syllabus": {"corpus"},
	"internal/trial":    {"internal/work"},
	"internal/queue":    {"internal/trial"},
	"internal/agent":    {"internal/tryout"},
	"internal/tools":    {"internal/tryout"},
	"internal/report":   {"internal/work"},
	"internal/lsp":      {"properties", "internal"},
	".":                 {"internal/measure"},
	"corpus":            {"internal"},
	"cmd":               {".", "internal/curves", "internal/gym", "internal/syllabus", "internal/agent", "internal/lsp", "internal/report", "internal/tools", "internal/trial", "internal/queue"},
}

// partsOfIR belong to the layer of ir. Later layers share them, and embedders do not.
var partsOfIR = []string{"internal/accuracy", "internal/elementary", "internal/interval", "internal/mlir", "internal/nests", "internal/poly", "internal/scalar"}

func layerOf(path string) string {
	folders := strings.Split(strings.TrimPrefix(path, module), "/")[1:]
	switch {
	case len(folders) == 0:
		return "."
	case len(folders) > 1 && slices.Contains(partsOfIR, folders[0]+"/"+folders[1]):
		return "ir"
	case len(folders) > 1 && mayImport[folders[0]+"/"+folders[1]] != nil:
		return folders[0] + "/" + folders[1]
	}
	return folders[0]
}

func reaches(from, to string) bool {
	return from == to || slices.ContainsFunc(mayImport[from], func(next string) bool { return reaches(next, to) })
}

func goList(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestImportsPointOneWay(t *testing.T) {
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		paths := strings.Fields(line)
		layer := layerOf(paths[0])
		if _, known := mayImport[layer]; !known {
			t.Errorf("%s is in no layer: give it a row of mayImport", paths[0])
			continue
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && !reaches(layer, layerOf(imported)) {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}

func TestEmbeddersGetNoNetworkOrPlots(t *testing.T) {
	for path := range strings.FieldsSeq(goList(t, "-deps", ".")) {
		if path == "net" || strings.HasPrefix(path, "gonum.org/v1/plot") {
			t.Errorf("the root package depends on %s", path)
		}
	}
}

func TestOnlyTestsHaveANATSServer(t *testing.T) {
	if strings.Contains(goList(t, "-deps", "./cmd/lawloom"), "nats-io/nats-server") {
		t.Error("the command links nats-server")
	}
}
