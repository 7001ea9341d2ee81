package pipeline

import (
	"cmp"
	"context"
	"slices"

	"mofedeb/internal/jobs/settings"
	"mofedeb/internal/jobs/trial"
)

// table lists what a repository remembers of a build. A flag that is to be remembered needs one line here.
func (o *Options) table(tried *bool, scope *trial.Scope) settings.Table {
	return settings.Table{
		{Flag: "prefix", Value: &o.Repack.Prefix},
		{Flag: "compression", Value: &o.Repack.Compression},
		{Flag: "maintainer", Value: &o.Repack.Maintainer},
		{Flag: "recipes", Value: &o.RecipeDirs, Files: true},
		{Flag: "tool", Value: &o.Tool.Executable, Files: true},
		{Flag: "exclude", Value: &o.Input.Exclude},
		{Flag: "redistributable-only", Value: &o.RedistributableOnly},
		{Flag: "sources", Value: &o.Sources},
		{Flag: "cuda", Value: &o.Compile.CUDA},
		{Flag: "only", Value: &o.Compile.Only},
		{Flag: "build-dep", Value: &o.Compile.BuildDepends},
		{Flag: "build-env", Value: &o.Compile.Env},
		{Flag: "with", Value: &o.With},
		{Flag: "apt-source", Value: &o.Debian.AptSources, Files: true},
		{Flag: "no-contents", Value: &o.Debian.NoContents},
		{Flag: "strict", Value: &o.Strict},
		{Flag: "trial", Value: tried},
		{Flag: "trial-kernel", Value: &scope.Kernel},
		{Flag: "trial-boot", Value: &scope.Boot},
		{Flag: "trial-traffic", Value: &scope.Traffic},
	}
}

// Remembered returns the flags whose values a build takes from the repository, unless Options.Named lists them.
func Remembered() []string {
	return append(new(Options).table(nil, new(trial.Scope)).Flags(), "release")
}

// withSettings fills in what the user left out.
func (o Options) withSettings(ctx context.Context) (_ Options, err error) {
	tried, scope := o.Trial != nil, *cmp.Or(o.Trial, &trial.Scope{})
	if !tried && slices.Contains(o.Named, "trial") {
		o.Named = append([]string{"trial-kernel", "trial-boot", "trial-traffic"}, o.Named...)
	}
	run := settings.Run{Table: o.table(&tried, &scope), Suite: o.Debian.Suite, Named: o.Named, Progress: o.Progress}
	if o.settings, err = run.Recall(ctx, o.Out); tried {
		o.Trial = &scope
	}
	o.Tool.remembered = !o.settings.Given("tool")
	return o, err
}
