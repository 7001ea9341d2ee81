package aptrepo

import (
	"path"
	"slices"
)

// A Hint is a command for a node that has the packages.
type Hint struct{ Command, Purpose string }

// Hints says how to check a node and to reach the vendor's programs. names are those of a release's packages,
// and prefix is where its env.sh lies.
func Hints(names []string, prefix string) (hints []Hint) {
	if slices.Contains(names, "mofedeb") {
		hints = append(hints, Hint{"mofedeb doctor", "checks the node, and comes with the package mofedeb"})
	}
	if slices.Contains(names, "mofed-env") {
		hints = append(hints,
			Hint{". " + prefix + "/env.sh", "puts the programs in " + prefix + " first on the PATH of this shell"},
			Hint{"mofed-run COMMAND", "does that for one command, as under sudo or cron"})
	}
	return hints
}

// PrefixIn finds the prefix among the files of mofed-env, and returns "" if they do not show it.
func PrefixIn(files []string) string {
	if i := slices.IndexFunc(files, func(file string) bool { return path.Base(file) == "env.sh" }); i >= 0 {
		return path.Dir(path.Join("/", files[i]))
	}
	return ""
}
