package main

import (
	"fmt"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

func (*completionCommand) Help() string {
	return "It changes no file. Put one of these lines in ~/.bashrc, in ~/.zshrc after compinit, or in config.fish.\n\n" +
		"Example:\n\n\teval \"$(lawloom completion bash)\"\n\teval \"$(lawloom completion zsh)\"\n\tlawloom completion fish | source"
}

// completionScripts make a shell run lawloom with COMP_LINE set, and leave the names of files to the shell.
// The library's own are for the login shell only, and offer no files.
var completionScripts = map[string]string{
	"bash": "complete -o default -C lawloom lawloom",
	"zsh":  "autoload -Uz bashcompinit\nbashcompinit\ncomplete -o default -C lawloom lawloom",
	"fish": `complete --command lawloom --arguments '(COMP_LINE=(commandline --current-process --cut-at-cursor) lawloom)'`,
}

func (cmd *completionCommand) Run(c *console) error {
	_, err := fmt.Fprintln(c.out, completionScripts[cmd.Shell])
	return err
}

// answerShell prints completions and exits, if a shell is asking for them.
func answerShell(parser *kong.Kong) {
	kongplete.Complete(parser,
		kongplete.WithPredictor("isa", complete.PredictSet("avx2", "avx512")),
		kongplete.WithPredictor("policy", complete.PredictOr(complete.PredictSet("learned", "analytic"), complete.PredictFiles("*.policy"))),
		kongplete.WithPredictor("drift", complete.PredictSet("exact", "reorder")))
}
