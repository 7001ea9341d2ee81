package trial

import (
	"context"

	"mofedeb/internal/jobs/settings"
)

func (o *Options) table() settings.Table {
	return settings.Table{
		{Flag: "with", Value: &o.With},
		{Flag: "apt-source", Value: &o.Debian.AptSources, Files: true},
		{Flag: "no-contents", Value: &o.Debian.NoContents},
	}
}

// Remembered returns the flags whose values RunPublished takes from the repository, unless Published.Named lists them.
func Remembered() []string { return new(Options).table().Flags() }

// recall fills in what the user left out.
func (p Published) recall(ctx context.Context, o Options) (Options, error) {
	_, err := settings.Run{Table: o.table(), Suite: o.Debian.Suite, Named: p.Named, ReadOnly: true, Progress: o.Progress}.Recall(ctx, p.Dir)
	return o, err
}
