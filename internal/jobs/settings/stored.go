package settings

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mofedeb/aptrepo"
)

// format is the newest version of stored that this program reads, and the one that it writes.
const format = 1

// Modules starts the keys of the settings of `modules`, some of whose flags `build` has too.
const Modules = "modules "

// values holds settings by key. Those that a later mofedeb added pass through unread.
type values map[string]json.RawMessage

// stored lies in the repository's catalog.
type stored struct {
	Format int               `json:"format"`
	Suites map[string]values `json:"suites"`
}

func parse(data json.RawMessage) (all stored, err error) {
	if data != nil {
		err = json.Unmarshal(data, &all)
	}
	switch {
	case all.Format > format:
		return all, fmt.Errorf("the repository's settings have format %d, and this mofedeb reads up to format %d; upgrade mofedeb", all.Format, format)
	case err != nil:
		return all, fmt.Errorf("the repository's settings are damaged (%w); run `mofedeb repo verify`", err)
	case all.Suites == nil:
		all.Suites = map[string]values{}
	}
	return all, nil
}

// read returns a suite's settings: the stored ones, or else those that its builds show.
// A new suite starts with those of the suite that was built last.
func read(repository *aptrepo.Repository, suite string) (values, error) {
	all, err := parse(repository.Remembered())
	if err != nil {
		return nil, err
	}
	if known := all.Suites[suite]; known != nil {
		maps.DeleteFunc(known, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
		return known, nil
	}
	builds := repository.Releases()
	slices.SortStableFunc(builds, func(a, b aptrepo.Release) int { return b.Published.Compare(a.Published) })
	own := slices.DeleteFunc(slices.Clone(builds), func(r aptrepo.Release) bool { return r.Suite != suite })
	if len(own) > 0 || len(builds) == 0 {
		return infer(repository, own)
	}
	known, err := read(repository, builds[0].Suite)
	maps.DeleteFunc(known, func(key string, _ json.RawMessage) bool { return namesDebian(key) })
	return known, err
}

// namesDebian is true of the settings that name one suite's packages, sources or kernels.
func namesDebian(key string) bool {
	return slices.Contains([]string{"with", "apt-source", "no-contents", "trial-kernel"}, strings.TrimPrefix(key, Modules))
}
