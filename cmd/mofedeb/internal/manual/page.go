// Package manual writes the command reference, the man page and the shell
// completions from the command line's own definition, so that none can drift.
package manual

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// A page describes the program, or one command.
type page struct {
	path        []string // mofedeb, repo, list
	summary     string
	arguments   string
	description string
	options     []option
	children    []page
}

type option struct {
	names       []string // with their dashes
	placeholder string   // "" for a switch
	usage       string
	repeatable  bool
}

func describe(app *cli.App) page {
	root := page{path: []string{app.Name}, summary: app.Usage}
	root.children = describeCommands(root.path, app.Commands)
	return root
}

func describeCommands(parent []string, commands []*cli.Command) []page {
	var pages []page
	for _, command := range commands {
		// The library adds its help command and flag once the program runs.
		if command.Hidden || command.Name == "help" {
			continue
		}
		p := page{path: append(slices.Clone(parent), command.Name), summary: command.Usage, arguments: command.ArgsUsage, description: command.Description}
		for _, flag := range command.VisibleFlags() {
			if flag != cli.HelpFlag {
				p.options = append(p.options, describeFlag(flag))
			}
		}
		p.children = describeCommands(p.path, command.Subcommands)
		pages = append(pages, p)
	}
	return pages
}

func describeFlag(flag cli.Flag) option {
	var o option
	for _, name := range flag.Names() {
		o.names = append(o.names, strings.Repeat("-", min(len(name), 2))+name)
	}
	documented, ok := flag.(cli.DocGenerationFlag)
	if !ok {
		return o
	}
	o.usage = documented.GetUsage()
	if documented.TakesValue() {
		o.placeholder = "VALUE"
		if parts := strings.SplitN(o.usage, "`", 3); len(parts) == 3 {
			o.placeholder, o.usage = parts[1], strings.Join(parts, "")
		}
		if value := strings.Trim(documented.GetDefaultText(), `"`); !slices.Contains([]string{"", "0", "0s"}, value) {
			o.usage += " (default: " + value + ")"
		}
	}
	if variables := documented.GetEnvVars(); len(variables) > 0 {
		o.usage += " (environment: " + strings.Join(variables, ", ") + ")"
	}
	slice, ok := flag.(cli.DocGenerationSliceFlag)
	o.repeatable = ok && slice.IsSliceFlag()
	return o
}

// all returns the page and every page below it, parents first.
func (p page) all() []page {
	pages := []page{p}
	for _, child := range p.children {
		pages = append(pages, child.all()...)
	}
	return pages
}

func (p page) title() string { return strings.Join(p.path, " ") }
func (p page) name() string  { return p.path[len(p.path)-1] }

func (p page) synopsis() string {
	if len(p.children) > 0 {
		return p.title() + " COMMAND"
	}
	text := strings.TrimSpace(p.title() + " " + p.arguments)
	if len(p.options) > 0 {
		text += " [OPTION]..."
	}
	return text
}

// sentence turns a usage fragment into one.
func sentence(text string) string {
	text = cmp.Or(strings.TrimSuffix(text, "."), " ")
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

func (o option) help() string {
	if o.repeatable && !strings.Contains(o.usage, "repeat") {
		return o.usage + "; may be repeated"
	}
	return o.usage
}

// takesPath tells from the placeholder whether to offer file names for a value.
func (o option) takesPath() bool {
	return slices.ContainsFunc([]string{"FILE", "DIR", "PATH", "BUNDLE"}, func(word string) bool { return strings.Contains(o.placeholder, word) })
}
