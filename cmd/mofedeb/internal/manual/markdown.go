package manual

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// Markdown returns the command reference.
func Markdown(app *cli.App) string {
	escape := strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace
	var out strings.Builder
	out.WriteString("# Commands\n\n<!-- Written by `make docs` from cmd/mofedeb. -->\n\n")
	out.WriteString("Options may stand before or after a command's arguments, and every command takes `--help`.\n")
	fmt.Fprintf(&out, "The exit status is %s\n", exitStatus)
	for _, p := range describe(app).all() {
		if len(p.path) > 1 {
			fmt.Fprintf(&out, "\n%s %s\n\n%s\n\n    %s\n", strings.Repeat("#", len(p.path)), p.title(), escape(sentence(p.summary)), p.synopsis())
		}
		if p.description != "" {
			fmt.Fprintf(&out, "\n%s\n", p.description)
		}
		if len(p.children) > 0 {
			out.WriteString("\n| Command | Does |\n|---|---|\n")
		}
		for _, child := range p.children {
			fmt.Fprintf(&out, "| [%s](#%s) | %s |\n", child.name(), strings.Join(child.path, "-"), escape(child.summary))
		}
		if len(p.options) > 0 {
			out.WriteString("\n| Option | Meaning |\n|---|---|\n")
		}
		for _, o := range p.options {
			fmt.Fprintf(&out, "| `%s` | %s |\n", strings.ReplaceAll(o.synopsis(), "|", `\|`), escape(o.help()))
		}
	}
	return out.String()
}
