// Package disk holds the work on files that several jobs share: atomic replacement, locks, hashes, caches and scratch directories.
package disk
