// Package buildinfo holds the program's version and commit.
package buildinfo

import "runtime/debug"

// Version is the version of mofedeb.
const Version = "1.1.0"

// Maintainer is the Maintainer field of generated packages, unless the user names another.
const Maintainer = "mofedeb <mofedeb@example.org>"

// Commit returns the git commit that the program was built from, followed by
// "-dirty" if the tree had other changes. It is "" for a build from a tarball.
func Commit() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	return commitIn(info.Settings)
}

func commitIn(settings []debug.BuildSetting) string {
	var commit, suffix string
	for _, setting := range settings {
		switch {
		case setting.Key == "vcs.revision":
			commit = setting.Value
		case setting.Key == "vcs.modified" && setting.Value == "true":
			suffix = "-dirty"
		}
	}
	if commit == "" {
		return ""
	}
	return commit + suffix
}

// String returns the version, and the commit if it is known.
func String() string {
	if commit := Commit(); commit != "" {
		return Version + " (commit " + commit + ")"
	}
	return Version
}
