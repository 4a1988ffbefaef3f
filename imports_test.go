package lawloom_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/lawloom/lawloom"

// layout lists the folders in the order of the pipeline. A package may import
// its own folder and earlier ones. Only tests import internal/testkit.
var layout = []string{
	"internal/diag", "internal/progress", "internal/ram", "internal/atomicfile",
	"ir", "corpus", "grammar", "properties", "algebra", "classify", "realize", "costpolicy", "lower",
	"internal/driver", "internal/measure", ".", "internal/tools", "cmd", "python", "internal/testkit",
}

// rank returns a package's place in the layout, or -1.
func rank(path string) int {
	return slices.IndexFunc(layout, func(folder string) bool {
		return folder == "." && path == module || strings.HasPrefix(path+"/", module+"/"+folder+"/")
	})
}

func goList(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestImportsFollowThePipeline(t *testing.T) {
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		paths := strings.Fields(line)
		if rank(paths[0]) < 0 {
			t.Errorf("%s is in no folder of the layout", paths[0])
		}
		for _, imported := range paths[1:] {
			if rank(imported) > rank(paths[0]) {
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

// The tests that need those run the real program, or are in the module internal/testkit/integration.
func TestEmbeddersGetNoServerOrBrowser(t *testing.T) {
	text, err := os.ReadFile("go.mod")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"nats-server", "nats-io/jwt", "chromedp"} {
		if strings.Contains(string(text), name) {
			t.Errorf("go.mod requires %s", name)
		}
	}
}
