package main

import (
	"io"
	"regexp"
	"strings"
	"testing"
)

var (
	exampleCall = regexp.MustCompile(`lawloom ((?:'[^']*'|[^'|>)#\n])*)`)
	shellWord   = regexp.MustCompile(`'[^']*'|\S+`)
)

func TestEveryCommandsHelpHasAnExampleThatParses(t *testing.T) {
	quiet := &console{out: io.Discard, err: io.Discard}
	for _, command := range newParser(quiet).Model.Children {
		if command.Hidden {
			continue
		}
		var help strings.Builder
		parser := newParser(&console{out: &help})
		parser.Exit = func(int) {}
		_, _ = parser.Parse([]string{command.Name, "--help"}) // it goes on to miss the arguments
		_, examples, _ := strings.Cut(command.Detail, "Example")
		shown := false
		for _, call := range exampleCall.FindAllStringSubmatch(examples, -1) {
			words := shellWord.FindAllString(call[1], -1)
			for i := range words {
				words[i] = strings.Trim(words[i], "'")
			}
			if _, err := newParser(quiet).Parse(words); err != nil {
				t.Errorf("%s: %v", call[0], err)
			}
			shown = shown || words[0] == command.Name && strings.Contains(help.String(), call[0])
		}
		if !shown {
			t.Errorf("the help of %s has no example of it:\n%s", command.Name, &help)
		}
	}
}
