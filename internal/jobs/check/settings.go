package check

import (
	"slices"

	"mofedeb/aptrepo"
	"mofedeb/internal/jobs/settings"
)

// table leaves out --no-contents: a check makes the whole proof unless it is told not to.
func (o *Options) table(ofModules *[]string) settings.Table {
	return settings.Table{
		{Flag: "with", Value: &o.With},
		{Flag: "apt-source", Value: &o.Source.AptSources, Files: true},
		{Flag: "apt-source", Key: settings.Modules + "apt-source", Value: ofModules, Files: true},
	}
}

// Remembered returns the flags whose values come from the repository, unless Options.Named lists them.
func Remembered() []string { return new(Options).table(nil).Flags() }

// forSuite fills in what the user left out. Nodes have the sources of both `build` and `modules`.
func (o Options) forSuite(repository *aptrepo.Repository, build aptrepo.Build) (Options, error) {
	ofModules := o.Source.AptSources
	_, err := settings.Run{Table: o.table(&ofModules), Suite: build.Suite, Named: o.Named, ReadOnly: true, Progress: o.Progress}.RecallFrom(repository)
	for _, file := range ofModules {
		if !slices.Contains(o.Source.AptSources, file) {
			o.Source.AptSources = append(o.Source.AptSources, file)
		}
	}
	o.Source.Suite, o.Source.Architecture = build.Suite, build.Architecture
	return o, err
}
