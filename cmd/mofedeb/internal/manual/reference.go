package manual

import (
	"strings"

	"github.com/urfave/cli/v2"
)

const introduction = `mofedeb turns a bundle of MLNX_OFED or DOCA-Host into a signed apt repository, whose packages remove, replace and shadow
nothing in Debian's user space. On a node, it replaces the vendor's packages with those, and explains why RDMA is slow or broken.

The exit status is 0 when done, 1 when it failed or found a problem, 2 for wrong usage. Results go to standard output, progress to standard error.

The default signing key is kept in $XDG_CONFIG_HOME/mofedeb, and downloads and Debian's indexes in $XDG_CACHE_HOME/mofedeb.
SOURCE_DATE_EPOCH fixes the time stamps inside repacked packages.

Options may stand before or after a command's arguments, and every command takes --help.`

// Markdown returns the command reference.
func Markdown(app *cli.App) string {
	text, _ := reference(app).ToMarkdown() // only the library's own template could fail
	return "<!-- Written by `make docs` from cmd/mofedeb. -->\n\n" + text
}

// Man returns the man page.
func Man(app *cli.App) string {
	text, _ := reference(app).ToManWithSection(1) // as in Markdown
	return text
}

// reference restates a command line for the library, which prints no command's parent, arguments or description, and escapes nothing.
func reference(app *cli.App) *cli.App {
	escape := strings.NewReplacer(`\`, `\\`, "<", `\<`, "*", `\*`).Replace
	root := describe(app)
	flat := &cli.App{Name: app.Name, Usage: app.Usage, UsageText: root.synopsis() + " [ARGUMENT]... [OPTION]...", Description: introduction}
	for _, p := range root.all()[1:] {
		command := &cli.Command{Name: p.title(), Usage: strings.TrimSpace(escape(sentence(p.summary)) + "\n\n    " + p.synopsis() + "\n\n" + p.description)}
		for _, o := range p.options {
			var names []string
			for _, name := range o.names {
				names = append(names, strings.TrimLeft(name, "-"))
			}
			names[0] += " " + escape(o.placeholder)
			command.Flags = append(command.Flags, namedFlag{&cli.BoolFlag{Usage: escape(o.help())}, names})
		}
		flat.Commands = append(flat.Commands, command)
	}
	return flat
}

// A namedFlag shows its placeholder as part of its name, where the library would print ="".
type namedFlag struct {
	*cli.BoolFlag
	names []string
}

func (f namedFlag) Names() []string { return f.names }
