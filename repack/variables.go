package repack

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/fspath"
)

var (
	// As in prefix=/usr, bin="${prefix}/bin", my $top = '/usr'; and DIR=${DIR:-/usr/sbin}.
	assignment  = regexp.MustCompile(`^\s*(?:(?:export|readonly|local|my|our)\s+)?\$?(\w+) ?= ?(.*)`)
	plainValue  = regexp.MustCompile(`^["']?(\$\{\w+:?[-=]["']?)?(?:\$(\w+)|\$\{(\w+)\})?((?:/[\w.+@-]+)*)/?["']?\}?["']?\s*(?:[;#].*)?$`)
	variableUse = regexp.MustCompile(`\$(?:(\w+)|\{(\w+)\})("?)((?:/[\w.+@-]+)+)`)
)

// A directoryVariable holds /usr, one of Debian's shared directories, or a path that is made from such a variable.
type directoryVariable struct {
	value string
	root  *variableRoot
}

// variableRoot is the assignment that spells the directory out.
type variableRoot struct {
	line, at  int // where the value stands
	old, new  string
	constant  bool // neither the environment nor another line sets it
	ours      bool // a path made from it leads to a file that moved, and would with the new value
	otherwise bool // another one would not
}

// followVariables rewrites the paths that a script puts together from prefix=/usr and its kind. The variable
// takes the new directory if all of them agree. Otherwise each one that moved is spelled out.
func (p *planner) followVariables(lines []string) {
	variables := p.directoryVariables(lines)
	if len(variables) == 0 {
		return
	}
	rewrite := func(edit func(variable directoryVariable, name, moved string) bool) {
		for i, line := range lines {
			lines[i] = variableUse.ReplaceAllStringFunc(line, func(use string) string {
				parts := variableUse.FindStringSubmatch(use)
				variable, known := variables[parts[1]+parts[2]]
				if name := variable.value + parts[4]; known && isCode(line) && edit(variable, name, p.relocated(name)) {
					return p.relocated(name) + parts[3]
				}
				return use
			})
		}
	}
	rewrite(func(variable directoryVariable, name, moved string) bool {
		root := variable.root
		if follows := root.new + name[len(root.old):]; moved != name && moved == follows {
			root.ours = true
		} else if p.relocatedDir(name) != follows {
			root.otherwise = true
		}
		return false
	})
	rewrite(func(variable directoryVariable, name, moved string) bool {
		return variable.root.otherwise && variable.root.constant && moved != name
	})
	for _, variable := range variables {
		if root := variable.root; variable.value == root.old && root.ours && !root.otherwise {
			lines[root.line] = lines[root.line][:root.at] + root.new + lines[root.line][root.at+len(root.old):]
			root.ours = false // a copy, such as exec_prefix, has the same root
		}
	}
}

func (p *planner) directoryVariables(lines []string) map[string]directoryVariable {
	variables, assigned := map[string]directoryVariable{}, map[string]int{}
	for i, line := range lines {
		setting := assignment.FindStringSubmatchIndex(line)
		if setting == nil {
			continue
		}
		name, text := line[setting[2]:setting[3]], line[setting[4]:]
		assigned[name]++
		parts := plainValue.FindStringSubmatch(text)
		if _, known := variables[name]; known || parts == nil {
			continue
		}
		isDefault, source, rest := parts[1] != "", parts[2]+parts[3], parts[4]
		if from, derived := variables[source]; derived {
			variables[name] = directoryVariable{from.value + rest, from.root}
			from.root.constant = from.root.constant && !isDefault
		} else if moved := p.relocatedPrefix(rest); source == "" && moved != "" {
			variables[name] = directoryVariable{rest, &variableRoot{line: i, at: setting[4] + strings.Index(text, rest), old: rest, new: moved, constant: !isDefault}}
		}
	}
	for name, variable := range variables {
		variable.root.constant = variable.root.constant && assigned[name] == 1
	}
	return variables
}

// relocatedPrefix returns what stands for /usr or for one of Debian's shared directories, and "" for any other path.
func (p *planner) relocatedPrefix(dir string) string {
	if dir == "/usr" || dir == "/usr/local" {
		return p.Prefix
	}
	if shared, private := p.sharedDirOf(fspath.Fold(dir)); shared == fspath.Fold(dir) {
		return private
	}
	return ""
}

// assembledName matches a name that follows a variable, or the last word of a shared directory, in a path or a call that joins one.
var assembledName = regexp.MustCompile(`(?:\$\w+|[})]|\b(?:share|lib|lib64|libexec|[\w]+-linux-gnu\w*))["']?(?:/| ?[/,+.] ?["']/?)([\w.+@-]+)`)

// assembledTrees returns the directories that moved as a whole, and that the lines
// name in a path whose start is known only when they run.
func (p *planner) assembledTrees(file *placedFile, lines []string) (trees []string) {
	names := map[string]bool{}
	for _, line := range lines {
		if !isCode(line) {
			continue
		}
		line = spelledPath.ReplaceAllString(line, "$1")
		// Matches overlap, as in $top/share/NAME.
		for at := assembledName.FindStringSubmatchIndex(line); at != nil; at = assembledName.FindStringSubmatchIndex(line) {
			names[line[at[2]:at[3]]], line = true, line[at[2]:]
		}
	}
	if len(names) > 0 {
		names[path.Base(file.folded)] = true // as in share/${0##*/}
	}
	for tree := range p.layout.trees {
		if names[path.Base(tree)] && p.layout.directories[tree] && !isUnusedAtRunTime(tree) {
			trees = append(trees, tree)
		}
	}
	slices.Sort(trees)
	return trees
}

var spelledPath = regexp.MustCompile(`(^|[\s=(]["']?|:-?)/(?:opt|srv|usr|etc|lib|sys|proc|var)/[\w./+@-]+`)
