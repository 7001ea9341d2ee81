package mirror

import (
	"context"
	"os"
	"path"

	"mofedeb/internal/debian/apt"
)

// IgnoresExpiry reports whether this machine's apt takes a suite of an archive past its Valid-Until, as it must
// for a snapshot. As in apt, an option of the source outranks the configuration. A suite that apt does not
// follow goes by another of the same archive.
func IgnoresExpiry(ctx context.Context, uri, suite string) (bool, error) {
	targets, err := apt.Targets(ctx)
	if err != nil {
		return false, err
	}
	var entry source
	for _, t := range targets {
		if t.URI == uri && (entry.uri == "" || t.Suite == suite) {
			entry = entryOf(t)
		}
	}
	for name, option := range map[string]string{"Acquire::Check-Date": entry.checkDate, "Acquire::Check-Valid-Until": entry.checkValidUntil} {
		off := isNo(option)
		if option == "" {
			off, err = apt.IsOff(ctx, name)
		}
		if off || err != nil {
			return off, err
		}
	}
	return false, nil
}

// entryOf returns what the sources file says of a target.
func entryOf(t apt.Target) source {
	text, _ := os.ReadFile(t.Entry) // apt has just read it
	for _, s := range parseSources(path.Ext(t.Entry), string(text)) {
		if s.uri == t.URI && s.suite == t.Suite {
			return s
		}
	}
	return source{}
}
