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
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/testkit/released"
)

var update = flag.Bool("update", false, "add new exported names to the listing of the released API")

// TestReleasedAPI fails if an exported name that a release had is gone, or has another type.
func TestReleasedAPI(t *testing.T) {
	compiled, public := map[string]string{}, []string{}
	for line := range strings.Lines(goList(t, "-export", "-deps", "-f", "{{.Name}} {{.ImportPath}} {{.Export}}", "./...")) {
		words := strings.SplitN(strings.TrimRight(line, "\r\n"), " ", 3)
		name, path := words[0], words[1]
		if compiled[path] = words[2]; strings.HasPrefix(path, module) && !isInternal(path) && name != "main" {
			public = append(public, path)
		}
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	s := &surface{listed: map[*types.Named]bool{}}
	for _, path := range public {
		p, err := packages.Import(path)
		check(t, err)
		for _, name := range p.Scope().Names() {
			if token.IsExported(name) {
				s.declare(p.Scope().Lookup(name))
			}
		}
	}
	released.Keep(t, "internal/testkit/released/testdata/api.txt", s.lines, *update)
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

// A surface has a line for each name that a program outside the module can use. That
// includes the fields and methods of internal types that an exported name leads to.
type surface struct {
	lines  []string
	listed map[*types.Named]bool
}

func (s *surface) add(words ...string) { s.lines = append(s.lines, strings.Join(words, " ")) }

// nameOf leaves out the folder of an internal package, which may move.
func nameOf(o types.Object) string {
	switch {
	case o.Pkg() == nil:
		return o.Name()
	case isInternal(o.Pkg().Path()):
		return "internal/" + o.Pkg().Name() + "." + o.Name()
	case o.Pkg().Path() == module:
		return "lawloom." + o.Name()
	}
	return strings.TrimPrefix(o.Pkg().Path(), module+"/") + "." + o.Name()
}

func (s *surface) declare(o types.Object) {
	spelled := s.spell(o.Type())
	switch o := o.(type) {
	case *types.Const:
		if o.Val().Kind() == constant.String {
			spelled += " = " + o.Val().ExactString()
		}
		s.add(nameOf(o), "const", spelled)
	case *types.Var:
		s.add(nameOf(o), "var", spelled)
	case *types.Func:
		s.add(nameOf(o), spelled)
	case *types.TypeName:
		if o.IsAlias() {
			s.add(nameOf(o), "type =", spelled)
		}
	}
}

// members lists one of our types, the first time that it is met.
func (s *surface) members(t *types.Named) {
	if s.listed[t] || t.Obj().Pkg() == nil || !strings.HasPrefix(t.Obj().Pkg().Path(), module) {
		return
	}
	s.listed[t] = true
	name := nameOf(t.Obj())
	if fields, ok := t.Underlying().(*types.Struct); ok {
		s.add(name, "type struct")
		for f := range fields.Fields() {
			if f.Exported() && f.Embedded() {
				s.add(name+"."+f.Name(), "embedded", s.spell(f.Type()))
			} else if f.Exported() {
				s.add(name+"."+f.Name(), "field", s.spell(f.Type()))
			}
		}
	} else {
		s.add(name, "type", s.spell(t.Underlying()))
	}
	ofValues := types.NewMethodSet(t)
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if !m.Obj().Exported() {
			continue
		}
		kind := "method"
		if ofValues.Lookup(nil, m.Obj().Name()) == nil {
			kind = "pointer method"
		}
		s.add(name+"."+m.Obj().Name(), kind, s.spell(m.Type()))
	}
}

// spell writes a type without aliases and without the names of parameters, which may change.
func (s *surface) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		s.members(t.Origin())
		var args []string
		for arg := range t.TypeArgs().Types() {
			args = append(args, s.spell(arg))
		}
		return nameOf(t.Obj()) + bracketed("[", args, "]")
	case *types.Pointer:
		return "*" + s.spell(t.Elem())
	case *types.Slice:
		return "[]" + s.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), s.spell(t.Elem()))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", s.spell(t.Key()), s.spell(t.Elem()))
	case *types.Signature:
		return s.signature(t)
	case *types.Interface:
		return s.methodsOf(t)
	default:
		return t.String()
	}
}

func (s *surface) signature(t *types.Signature) string {
	var generic, params, results []string
	for p := range t.TypeParams().TypeParams() {
		generic = append(generic, p.String()+" "+s.spell(p.Constraint()))
	}
	for v := range t.Params().Variables() {
		params = append(params, s.spell(v.Type()))
	}
	if last := len(params) - 1; t.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	for v := range t.Results().Variables() {
		results = append(results, s.spell(v.Type()))
	}
	return "func" + bracketed("[", generic, "]") + "(" + strings.Join(params, ", ") + ")" + bracketed(" (", results, ")")
}

// methodsOf puts a whole interface on one line, since a further method breaks those who implement it.
func (s *surface) methodsOf(t *types.Interface) string {
	if !t.IsMethodSet() {
		return t.String()
	}
	var methods []string
	for m := range t.Methods() {
		if m.Exported() {
			methods = append(methods, m.Name()+" "+s.spell(m.Type()))
		}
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
