package lawloom_test

import (
	"flag"
	"fmt"
	"go/constant"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add the type to each line of api.txt that is only a name")

const (
	releasedFolder = "./internal/testkit/released/testdata/"
	apiListing     = releasedFolder + "api.txt"
)

// TestReleasedAPI holds the code to api.txt, whose lines are a name and its type. Only
// what is listed is promised: a type's line says nothing of its fields and methods.
func TestReleasedAPI(t *testing.T) {
	text, err := os.ReadFile(apiListing)
	check(t, err)
	lines := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	var names []string
	for _, line := range lines {
		names = append(names, strings.Fields(line)[0])
	}
	api := loadAPI(t, names)

	for i, name := range names {
		switch current := name + " " + api.describe(name); {
		case *update && lines[i] == name:
			lines[i] = current
		case lines[i] != current:
			t.Errorf("promised: %s\nbut it is: %s", lines[i], current)
		}
	}
	for _, name := range api.rootNames() {
		if !slices.Contains(names, name) {
			t.Errorf("the root package has %s, which api.txt does not list", name)
		}
	}
	if *update && !t.Failed() {
		slices.Sort(lines)
		check(t, os.WriteFile(apiListing, []byte(strings.Join(lines, "\n")+"\n"), 0o666))
	}
}

// TestReleasedExamples runs the Go examples of the released manual, which are kept word for word.
func TestReleasedExamples(t *testing.T) {
	const examples = 14
	out := runIn(t, releasedFolder+"examples", "go", "test", "-v", "./root", "./classify", "./manual")
	if passed := strings.Count(out, "--- PASS: Example"); passed != examples {
		t.Errorf("%d examples ran, want %d:\n%s", passed, examples, out)
	}
}

// An api looks up names as the listing spells them: "lawloom.Parse" or "ir/mlir.File.Graph".
type api struct {
	t        *testing.T
	packages types.Importer
	public   map[*types.TypeName]string // the listed name of each type, which may be that of an alias
}

func loadAPI(t *testing.T, names []string) *api {
	compiled := map[string]string{}
	for line := range strings.Lines(goList(t, "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", ".", "./corpus", "./ir/interp")) {
		path, file, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		compiled[path] = file
	}
	open := func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) }
	a := &api{t, importer.ForCompiler(token.NewFileSet(), "gc", open), map[*types.TypeName]string{}}
	for _, name := range names {
		if strings.Contains(name, "internal/") {
			t.Errorf("%s is internal, and cannot be promised", name)
		}
		if o, ok := a.lookup(name).(*types.TypeName); ok {
			if named, ok := types.Unalias(o.Type()).(*types.Named); ok && a.public[named.Obj()] == "" {
				a.public[named.Obj()] = name
			}
		}
	}
	return a
}

// lookup returns nil for a name that is gone.
func (a *api) lookup(name string) types.Object {
	words := strings.Split(name, ".")
	path := module
	if words[0] != "lawloom" {
		path += "/" + words[0]
	}
	p, err := a.packages.Import(path)
	if err != nil {
		return nil
	}
	o := p.Scope().Lookup(words[1])
	if o != nil && len(words) > 2 {
		o, _, _ = types.LookupFieldOrMethod(o.Type(), true, nil, words[2])
	}
	return o
}

// rootNames returns all that the root package exports, with the fields and methods of its own types.
func (a *api) rootNames() (names []string) {
	root, err := a.packages.Import(module)
	check(a.t, err)
	add := func(prefix string, o types.Object) {
		if o.Exported() {
			names = append(names, prefix+"."+o.Name())
		}
	}
	for _, name := range root.Scope().Names() {
		o := root.Scope().Lookup(name)
		add("lawloom", o)
		named, ok := o.Type().(*types.Named)
		if !ok || named.Obj() != o || !o.Exported() {
			continue
		}
		for method := range types.NewMethodSet(types.NewPointer(named)).Methods() {
			add("lawloom."+name, method.Obj())
		}
		if fields, ok := named.Underlying().(*types.Struct); ok {
			for field := range fields.Fields() {
				add("lawloom."+name, field)
			}
		}
	}
	return names
}

// describe returns what follows a name on its line.
func (a *api) describe(name string) string {
	switch o := a.lookup(name).(type) {
	case *types.Const:
		if o.Val().Kind() == constant.String {
			return "const " + a.spell(o.Type()) + " = " + o.Val().ExactString()
		}
		return "const " + a.spell(o.Type())
	case *types.Var:
		if o.IsField() {
			return "field " + a.spell(o.Type())
		}
		return "var " + a.spell(o.Type())
	case *types.Func:
		return receiver(o) + a.spell(o.Type())
	case *types.TypeName:
		if other := a.spell(o.Type()); other != name {
			return "type = " + other
		}
		switch o.Type().Underlying().(type) {
		case *types.Struct:
			return "type struct"
		case *types.Slice:
			return "type slice"
		}
		return "type " + a.spell(o.Type().Underlying())
	}
	return "gone"
}

func receiver(f *types.Func) string {
	if f.Signature().Recv() == nil {
		return ""
	} else if _, ok := f.Signature().Recv().Type().(*types.Pointer); ok {
		return "pointer method "
	}
	return "method "
}

// spell writes a type without the names of parameters, which may change. A type of ours must itself be listed.
func (a *api) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if name := a.public[t.Obj()]; name != "" {
			return name
		} else if strings.HasPrefix(t.String(), module) {
			a.t.Errorf("a promised name needs the type %s, which api.txt does not list", t)
		}
		return t.String()
	case *types.Pointer:
		return "*" + a.spell(t.Elem())
	case *types.Slice:
		return "[]" + a.spell(t.Elem())
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", a.spell(t.Key()), a.spell(t.Elem()))
	case *types.Signature:
		return a.signature(t)
	case *types.Interface:
		return a.methodsOf(t)
	default:
		return t.String()
	}
}

func (a *api) signature(t *types.Signature) string {
	var generic, params, results []string
	for p := range t.TypeParams().TypeParams() {
		generic = append(generic, p.String()+" "+a.spell(p.Constraint()))
	}
	for v := range t.Params().Variables() {
		params = append(params, a.spell(v.Type()))
	}
	if last := len(params) - 1; t.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	for v := range t.Results().Variables() {
		results = append(results, a.spell(v.Type()))
	}
	return "func" + bracketed("[", generic, "]") + "(" + strings.Join(params, ", ") + ")" + bracketed(" (", results, ")")
}

// methodsOf puts a whole interface on one line, since a further method breaks those who implement it.
func (a *api) methodsOf(t *types.Interface) string {
	if !t.IsMethodSet() {
		return t.String()
	}
	var methods []string
	for m := range t.Methods() {
		methods = append(methods, m.Name()+" "+a.spell(m.Type()))
	}
	return "interface{" + strings.Join(methods, "; ") + "}"
}

// bracketed returns a list between brackets, or nothing if it is empty.
func bracketed(opening string, list []string, closing string) string {
	if len(list) == 0 {
		return ""
	}
	return opening + strings.Join(list, ", ") + closing
}
