package main

// #include "native.h"
import "C"

import (
	"encoding/json"
	"runtime/cgo"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/internal/driver"
)

// A request is a program and its options. Those that the commands share have the keys of [driver.Request].
type request struct {
	driver.Request
	Path       string            `json:"path"` // or else there is a Source
	Source     string            `json:"source"`
	LawFiles   []string          `json:"laws"`
	PolicyOf   string            `json:"policy"`
	PlanFile   string            `json:"plan"`
	Specialize bool              `json:"specialize"`
	MaxShapes  int               `json:"max_shapes"`
	State      map[string]string `json:"state"`
	Names      []string          `json:"weights"` // of the arrays that come with the request
}

// textName stands for the path of a program that came from no file.
const textName = "<text>"

func (r *request) options() (lawloom.Options, error) {
	r.Laws, r.Policy, r.Plan = r.LawFiles, r.PolicyOf, r.PlanFile
	read, err := r.Options()
	options := lawloom.Options{
		Entry: r.Entry, Laws: read.Theory, Drift: r.Drift, Memory: read.Memory, Threads: r.Threads, ISA: r.ISA,
		Policy: read.Policy, Specialize: r.Specialize, MaxShapes: r.MaxShapes, State: r.State, NamedWeights: map[string]*lawloom.Array{},
	}
	if read.Plan != nil {
		options.Plan = *read.Plan
	}
	return options, err
}

func (r *request) module() (*lawloom.Module, error) {
	if r.Path != "" {
		return lawloom.Open(r.Path)
	}
	return lawloom.Parse(textName, []byte(r.Source))
}

// A program is what Python learns of a compiled function.
type program struct {
	Handle  cgo.Handle `json:"handle"`
	Inputs  []port     `json:"inputs"`
	Outputs []port     `json:"outputs"`

	*lawloom.Program `json:"-"`
}

func (p *program) release() { p.Close() }

func open(text string, weights *C.lawloom_arrays) (*program, error) {
	var r request
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return nil, err
	}
	options, err := r.options()
	if err != nil {
		return nil, err
	}
	borrowed, err := borrow(weights)
	if err != nil {
		return nil, err
	}
	for i, name := range r.Names {
		options.NamedWeights[name] = borrowed[i]
	}
	module, err := r.module()
	if err != nil {
		return nil, err
	}
	compiled, err := module.Compile(options)
	if err != nil {
		return nil, err
	}
	p := &program{Inputs: ports(compiled.Inputs()), Outputs: ports(compiled.Outputs()), Program: compiled}
	p.Handle = cgo.NewHandle(p)
	return p, nil
}

type port struct {
	Name    string `json:"name"`
	Element string `json:"element"`
	Shape   []any  `json:"shape"` // a number, a name, or null for a dynamic size without one
}

func ports(list []lawloom.Port) []port {
	spelled := make([]port, len(list))
	for i, p := range list {
		spelled[i] = port{p.Name, p.Type.String(), make([]any, len(p.Shape))}
		if p.Unsigned {
			spelled[i].Element = "u" + spelled[i].Element
		}
		for d, size := range p.Shape {
			if size >= 0 {
				spelled[i].Shape[d] = size
			} else if p.SizeNames[d] != "" {
				spelled[i].Shape[d] = p.SizeNames[d]
			}
		}
	}
	return spelled
}

// lawloom_open compiles a request. The weights must last until the program is closed.
//
//export lawloom_open
func lawloom_open(text *C.char, weights *C.lawloom_arrays) *C.char {
	return reply(guarded(func() (*program, error) { return open(C.GoString(text), weights) }))
}

// lawloom_close leaves the handle valid, since other threads may be about to call it.
//
//export lawloom_close
func lawloom_close(h C.uintptr_t) { cgo.Handle(h).Value().(*program).release() }

// lawloom_read replies with an error unless the reader takes every op of some MLIR. It compiles nothing.
//
//export lawloom_read
func lawloom_read(text *C.char) *C.char {
	return reply(guarded(func() (any, error) {
		module, err := driver.Request{Name: textName, Text: []byte(C.GoString(text))}.Parse()
		if err != nil {
			return nil, err
		}
		function, err := module.Function("")
		if err == nil {
			_, err = function.Graph(nil)
		}
		return nil, err
	}))
}
