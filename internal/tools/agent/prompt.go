package agent

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/lawloom/lawloom/internal/tools/try"
)

var instructions = `You are scheduling a program for a compiler that generates x86 code. You propose a schedule, the
compiler says whether it is legal and how fast it runs, and you use that to propose a better one.

` + try.Language + `
To propose a schedule, give a few words of reasoning and then all of its steps, like this:

<schedule>
step
step
</schedule>

Propose one schedule in each reply. When you have nothing left that is worth trying, reply <done/> instead.`

const (
	askAnalysis = `Propose nothing yet. First analyse the program: what it computes, which loops carry dependences, where data is used
again, and what limits its speed.`
	askFirst   = "Now propose your first schedule."
	askMore    = "There are turns left. Try something of another kind: other tile sizes, another order of loops, or steps that you have not used."
	askForm    = "That reply held no schedule. Put the steps between <schedule> and </schedule>, or reply <done/>."
	askShorter = "\n\nYour reply to this was cut off by the limit on its length. Reply in fewer words."
)

// opening states the task, which starts the first message. Of the default plan's answer it takes only numbers, and the machine.
func opening(signature, loops, plan string, start *try.Answer) string {
	return fmt.Sprintf(`This is the program as written.

<program>
%s
%s</program>

This is the compiler's default plan, which you are to beat. You may start from its steps.

<default>
%s</default>

It takes %s, %s.

`, signature, loops, plan, against(start), start.Notes[0])
}

// recap stands for the turns that were dropped. If no schedule was measured, fastest is 0.
func recap(best string, fastest float64) string {
	text := "Earlier turns are left out. "
	if fastest > 0 {
		text += fmt.Sprintf("Your best schedule had %.2f times the speed of the default plan:\n\n<schedule>\n%s\n</schedule>\n\n", fastest, best)
	}
	return text + "Propose a schedule."
}

func against(a *try.Answer) string {
	return fmt.Sprintf("%s a call, %.2f times the speed of the program as written", humanize.SIWithDigits(a.Seconds, 2, "s"), a.Speedup)
}

// longestListing bounds the loops that follow each answer, as they stay in the context.
const longestListing = 6000

func feedback(a *try.Answer, repeated bool, fastest float64) string {
	var out strings.Builder
	if repeated {
		out.WriteString("You have proposed this before.\n")
	}
	if fmt.Fprintf(&out, "%s: %s\n", a.Verdict, a.Reason); a.Line > 0 {
		fmt.Fprintf(&out, "That is step %d.\n", a.Line)
	}
	if !repeated && a.Schedule != "" && len(a.Schedule) <= longestListing {
		fmt.Fprintf(&out, "\nIts loops are:\n%s\n", a.Schedule)
	}
	if fastest > 0 {
		fmt.Fprintf(&out, "Your best so far has %.2f times the speed of the default plan. ", fastest)
	}
	return out.String() + "Propose another schedule, or reply <done/>."
}

var (
	thinking = regexp.MustCompile(`(?s)^.*</think>`) // which some servers leave in the reply
	schedule = regexp.MustCompile(`(?s)^.*<schedule>(.*?)</schedule>`)
	noSteps  = regexp.MustCompile("//.*|```.*|lawloom plan [12]")
	stop     = regexp.MustCompile(`<done\s*/?>`)
)

// parseReply returns the last schedule of a reply, with one step on each line, or whether the model stops.
func parseReply(reply string) (steps string, proposed, done bool) {
	reply = thinking.ReplaceAllString(reply, "")
	match := schedule.FindStringSubmatch(reply)
	if match == nil {
		return "", false, stop.MatchString(reply)
	}
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(noSteps.ReplaceAllString(match[1], ""), ";", "\n")) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return strings.Join(lines, "\n"), true, false
}
