package repack

import (
	"path"
	"regexp"
	"slices"
	"strings"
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

// variableRoot is the assignment that gives the directory literally.
type variableRoot struct {
	line, at  int // where the value stands
	old, new  string
	constant  bool // neither the environment nor another line sets it
	ours      bool // some path that is built from it needs the new value
	otherwise bool // some path that is built from it would be wrong with the new value
}

// followVariables rewrites the paths that a script builds from a variable, as in prefix=/usr and $prefix/bin/tool.
// If the new directory suits every such path, the variable gets it. Otherwise each path that moved is written in full.
func followVariables(lines []string, moves *layout) {
	variables := directoryVariables(lines, moves.dirs)
	if len(variables) == 0 {
		return
	}
	rewrite := func(edit func(variable directoryVariable, name, moved string) bool) {
		for i, line := range lines {
			lines[i] = variableUse.ReplaceAllStringFunc(line, func(use string) string {
				parts := variableUse.FindStringSubmatch(use)
				variable, known := variables[parts[1]+parts[2]]
				if name := variable.value + parts[4]; known && isCode(line) && edit(variable, name, moves.relocated(name)) {
					return moves.relocated(name) + parts[3]
				}
				return use
			})
		}
	}
	rewrite(func(variable directoryVariable, name, moved string) bool {
		root := variable.root
		if follows := root.new + name[len(root.old):]; moved != name && moved == follows {
			root.ours = true
		} else if moves.relocatedDir(name) != follows {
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

func directoryVariables(lines []string, dirs prefixDirs) map[string]directoryVariable {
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
		} else if moved := dirs.relocatedPrefix(rest); source == "" && moved != "" {
			variables[name] = directoryVariable{rest, &variableRoot{line: i, at: setting[4] + strings.Index(text, rest), old: rest, new: moved, constant: !isDefault}}
		}
	}
	for name, variable := range variables {
		variable.root.constant = variable.root.constant && assigned[name] == 1
	}
	return variables
}

// assembledName matches a name that follows a variable, or the last word of a shared directory, in a path or a call that joins one.
var assembledName = regexp.MustCompile(`(?:\$\w+|[})]|\b(?:share|lib|lib64|libexec|[\w]+-linux-gnu\w*))["']?(?:/| ?[/,+.] ?["']/?)([\w.+@-]+)`)

// assembledTrees returns the directories that moved as a whole, and that the lines
// name in a path whose start is known only when they run.
func assembledTrees(file *placedFile, lines []string, moves *layout) (trees []string) {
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
	for tree := range moves.trees {
		if names[path.Base(tree)] && moves.directories[tree] && !isUnusedAtRunTime(tree) {
			trees = append(trees, tree)
		}
	}
	slices.Sort(trees)
	return trees
}

var spelledPath = regexp.MustCompile(`(^|[\s=(]["']?|:-?)/(?:opt|srv|usr|etc|lib|sys|proc|var)/[\w./+@-]+`)
