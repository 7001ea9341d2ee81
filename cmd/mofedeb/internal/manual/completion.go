package manual

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// Completions returns the completion scripts, by the name of their shell.
func Completions(app *cli.App) map[string]string {
	root := describe(app)
	return map[string]string{"bash": bash(root), "zsh": zsh(root), "fish": fish(root)}
}

func (p page) optionsAndHelp() []option {
	return append(p.options[:len(p.options):len(p.options)], option{names: []string{"--help"}, usage: "show help"})
}

const bashScript = `# shellcheck shell=bash
_%[1]s() {
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
	local line="%[1]s ${COMP_WORDS[*]:1:COMP_CWORD-1} " commands='' options='' values='' paths=''
	case $line in
%[2]s	esac
	COMPREPLY=()
	if [[ " $values " == *" $previous "* ]]; then
		[[ " $paths " == *" $previous "* ]] || compopt +o default 2>/dev/null
	elif [[ $current == -* ]]; then
		mapfile -t COMPREPLY < <(compgen -W "$options" -- "$current")
	else
		mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$current")
	fi
}
complete -o default -F _%[1]s %[1]s
`

func bash(root page) string {
	cases := ""
	for _, p := range root.all() {
		var commands, options, values, paths []string
		for _, child := range p.children {
			commands = append(commands, child.name())
		}
		for _, o := range p.optionsAndHelp() {
			options = append(options, o.names...)
			if o.placeholder != "" {
				values = append(values, o.names...)
			}
			if o.takesPath() {
				paths = append(paths, o.names...)
			}
		}
		// Each case goes before its parent's, which would match too.
		cases = fmt.Sprintf("\t'%s '*) commands='%s' options='%s' values='%s' paths='%s' ;;\n", p.title(),
			strings.Join(commands, " "), strings.Join(options, " "), strings.Join(values, " "), strings.Join(paths, " ")) + cases
	}
	return fmt.Sprintf(bashScript, root.name(), cases)
}

func zsh(root page) string {
	quote := strings.NewReplacer("'", `'\''`).Replace
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`).Replace
	function := func(p page) string { return "_" + strings.Join(p.path, "_") }
	var out strings.Builder
	fmt.Fprintf(&out, "#compdef %s\n", root.name())
	for _, p := range root.all() {
		fmt.Fprintf(&out, "\n%s() {\n", function(p))
		if len(p.children) > 0 {
			out.WriteString("\tlocal -a subcommands=(\n")
			for _, child := range p.children {
				fmt.Fprintf(&out, "\t\t'%s:%s'\n", child.name(), quote(child.summary))
			}
			fmt.Fprintf(&out, "\t)\n\tif (( CURRENT == 2 )); then\n\t\t_describe command subcommands\n\telif (( $+functions[%[1]s_$words[2]] )); then\n"+
				"\t\tshift words\n\t\t(( CURRENT-- ))\n\t\t%[1]s_$words[1]\n\tfi\n}\n", function(p))
			continue
		}
		out.WriteString("\t_arguments \\\n")
		for _, o := range p.optionsAndHelp() {
			for _, name := range o.names {
				spec := name + "[" + escape(o.usage) + "]"
				if o.repeatable {
					spec = "*" + spec
				}
				if o.takesPath() {
					spec += ":" + escape(o.placeholder) + ":_files"
				} else if o.placeholder != "" {
					spec += ":" + escape(o.placeholder) + ": "
				}
				fmt.Fprintf(&out, "\t\t'%s' \\\n", quote(spec))
			}
		}
		out.WriteString("\t\t'*:argument:_files'\n}\n")
	}
	fmt.Fprintf(&out, "\nif [[ $funcstack[1] == %[1]s ]]; then\n\t%[1]s \"$@\"\nelse\n\tcompdef %[1]s %[2]s\nfi\n", function(root), root.name())
	return out.String()
}

const fishHelper = `function __%[1]s_line --description 'Test the words typed after the program'
	set -l words (commandline -opc)
	string match -q -- $argv[1] "%[1]s $words[2..] "
end
`

func fish(root page) string {
	quote := strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace
	var out strings.Builder
	fmt.Fprintf(&out, fishHelper, root.name())
	for _, p := range root.all() {
		// The second space is what an empty list of words leaves.
		exactly := p.title() + " "
		if len(p.path) == 1 {
			exactly += " "
		}
		for _, child := range p.children {
			fmt.Fprintf(&out, "complete -c %s -n '__%[1]s_line \"%s\"' -f -a %s -d '%s'\n", root.name(), exactly, child.name(), quote(child.summary))
		}
		for _, o := range p.optionsAndHelp() {
			fmt.Fprintf(&out, "complete -c %s -n '__%[1]s_line \"%s *\"'", root.name(), p.title())
			for _, name := range o.names {
				if long, ok := strings.CutPrefix(name, "--"); ok {
					out.WriteString(" -l " + long)
				} else {
					out.WriteString(" -s " + name[1:])
				}
			}
			if o.takesPath() {
				out.WriteString(" -r")
			} else if o.placeholder != "" {
				out.WriteString(" -x")
			}
			fmt.Fprintf(&out, " -d '%s'\n", quote(o.usage))
		}
	}
	return out.String()
}
