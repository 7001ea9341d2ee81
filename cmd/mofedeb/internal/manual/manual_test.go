package manual

import (
	"os"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/testkit/testenv"
)

func sampleApp() *cli.App {
	return &cli.App{Name: "mofedeb", Usage: "a tool", Version: "1", Commands: []*cli.Command{
		{Name: "build", Usage: "make Debian's [own]: a|b", ArgsUsage: "BUNDLE", Description: ".mlnx is read\n\n    mofedeb build x", Flags: []cli.Flag{
			&cli.StringFlag{Name: "suite", Value: "bookworm", Usage: "build for `SUITE`"},
			&cli.StringFlag{Name: "out", Aliases: []string{"o"}, Usage: "write to `DIR`"},
			&cli.StringSliceFlag{Name: "exclude", Usage: `skip the vendor's [a|b]: <c> *.d* \ ` + "`GLOB`"},
			&cli.BoolFlag{Name: "secret", Hidden: true},
		}},
		{Name: "repo", Usage: "look after one", Subcommands: []*cli.Command{
			{Name: "list", Usage: "list it", Flags: []cli.Flag{&cli.BoolFlag{Name: "json", Usage: "as JSON"}}},
		}},
		{Name: "buried", Hidden: true},
	}}
}

func scratch(t *testing.T, name, text string) string {
	file := t.TempDir() + "/" + name
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestMarkdown(t *testing.T) {
	text := Markdown(sampleApp())
	testenv.Contains(t, text, "    mofedeb build BUNDLE [OPTION]...\n", "**--suite SUITE**: build for SUITE (default: bookworm)", "may be repeated", "## mofedeb repo list")
	if strings.Contains(text, "secret") || strings.Contains(text, "buried") {
		t.Error("hidden things are shown")
	}
}

func TestManRendersWithoutWarnings(t *testing.T) {
	testenv.Need(t, "groff")
	file := scratch(t, "mofedeb.1", Man(sampleApp()))
	if warnings := testenv.Run(t, "groff", "-man", "-ww", "-z", file); warnings != "" {
		t.Error(warnings)
	}
	testenv.Contains(t, testenv.Run(t, "groff", "-man", "-Tutf8", "-P-cbou", file), "--out DIR, -o", ".mlnx is read", `vendor's [a|b]: <c> *.d* \ GLOB`)
}

// zshDriver types a line and a tab into a real zsh, and prints what it offers.
const zshDriver = `zmodload zsh/zpty
zpty shell zsh -f
zpty -w shell "fpath=(${1:h} \$fpath); autoload compinit; compinit -uD; unsetopt list_ambiguous; LISTMAX=999; finish() { print FINI''SHED }; zle -N finish; bindkey '^X' finish; print REA''DY"
zpty -r shell output '*READY*'
zpty -wn shell "$2"$'\t\C-x'
zpty -r shell output '*FINISHED*'
zpty -d shell
print -r -- $output`

func TestTheShellsComplete(t *testing.T) {
	testenv.Need(t, "bash", "zsh", "fish")
	drivers := map[string][]string{
		"bash": {"bash", "-c", `. "$1"; read -ra COMP_WORDS <<<"$2"; [[ $2 != *' ' ]] || COMP_WORDS+=(''); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _mofedeb; echo "${COMPREPLY[*]}"`, "bash"},
		"zsh":  {"timeout", "120", "zsh", "-fc", zshDriver, "zsh"},
		"fish": {"fish", "--no-config", "-c", `source $argv[1]; complete -C $argv[2]`},
	}
	for shell, driver := range drivers {
		script := Completions(sampleApp())[shell]
		if shell == "bash" {
			testenv.Shellcheck(t, script)
		}
		file := scratch(t, "_mofedeb", script)
		for _, c := range []struct{ line, want, not string }{
			{"mofedeb bu", "ild", "buried"},
			{"mofedeb repo l", "ist", "build"},
			{"mofedeb build x.tgz --", "--exclude", "--json"},
			{"mofedeb repo list --", "--json", "--suite"},
		} {
			if got := testenv.Run(t, driver[0], append(driver[1:], file, c.line)...); !strings.Contains(got, c.want) || strings.Contains(got, c.not) {
				t.Errorf("%s, %q: got %q", shell, c.line, got)
			}
		}
	}
}
