// Package buildinfo says which mofedeb this is.
package buildinfo

// Version is the version of the tool.
const Version = "1.0.0"

// Maintainer signs generated packages unless the user names another.
const Maintainer = "mofedeb <mofedeb@example.org>"
