package manual

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// roff escapes a line of text. Hyphens stay ASCII, so that options can be copied.
func roff(text string) string {
	text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "`", `\(ga`, "'", `\(aq`, "~", `\(ti`, "…", "...").Replace(text)
	if strings.HasPrefix(text, ".") {
		return `\&` + text
	}
	return text
}

// Man returns the man page. It has no date, so that it depends on nothing else.
func Man(app *cli.App) string {
	root := describe(app)
	var out strings.Builder
	fmt.Fprintf(&out, ".TH %s 1 \"\" \"%s %s\" \"User Commands\"\n.nh\n.ad l\n", strings.ToUpper(app.Name), app.Name, app.Version)
	fmt.Fprintf(&out, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n.B %s\n[ARGUMENT]... [OPTION]...\n", app.Name, roff(root.summary), root.synopsis())
	out.WriteString(".SH DESCRIPTION\n" + roff("mofedeb turns a bundle of MLNX_OFED or DOCA-Host into a signed apt repository, "+
		"whose packages remove, replace and shadow nothing in Debian's user space. "+
		"On a node, it replaces the vendor's packages with those, and explains why RDMA is slow or broken.") + "\n")
	out.WriteString(".SH COMMANDS\n")
	for _, p := range root.all()[1:] {
		fmt.Fprintf(&out, ".SS \"%s\"\n%s\n", roff(p.synopsis()), roff(sentence(p.summary)))
		for line := range strings.Lines(p.description) {
			switch line = roff(strings.TrimRight(line, "\n")); {
			case line == "":
				out.WriteString(".PP\n")
			case line[0] == ' ': // an example
				out.WriteString(".nf\n" + line + "\n.fi\n")
			default:
				out.WriteString(line + "\n")
			}
		}
		for _, o := range p.options {
			fmt.Fprintf(&out, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(strings.Join(o.names, ", ")), roff(o.placeholder), roff(o.help()))
		}
	}
	out.WriteString(".SH ENVIRONMENT\n")
	for _, variable := range [][2]string{
		{"XDG_CONFIG_HOME", "The default signing key is kept in its subdirectory mofedeb (default: ~/.config)."},
		{"XDG_CACHE_HOME", "Downloads and Debian's indexes are kept in its subdirectory mofedeb (default: ~/.cache)."},
		{"SOURCE_DATE_EPOCH", "Fixes the time stamps inside repacked packages."},
	} {
		fmt.Fprintf(&out, ".TP\n.B %s\n%s\n", variable[0], roff(variable[1]))
	}
	fmt.Fprintf(&out, ".SH \"EXIT STATUS\"\n%s\n.SH \"SEE ALSO\"\n.BR apt (8),\n.BR sources.list (5),\n.BR dkms (8)\n", exitStatus)
	return out.String()
}
