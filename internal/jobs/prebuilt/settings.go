package prebuilt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/jobs/settings"
)

// table lists what a repository remembers of `modules`.
func (o *Options) table() settings.Table {
	return settings.Table{
		{Flag: "with", Key: settings.Modules + "with", Value: &o.With},
		{Flag: "sign-key", Key: settings.Modules + "sign-key", Value: &o.SignKey, Files: true},
		{Flag: "sign-cert", Key: settings.Modules + "sign-cert", Value: &o.SignCertificate, Files: true, Certificate: true},
		{Flag: "apt-source", Key: settings.Modules + "apt-source", Fallback: "apt-source", Value: &o.Debian.AptSources, Files: true},
		{Flag: "no-contents", Key: settings.Modules + "no-contents", Fallback: "no-contents", Value: &o.Debian.NoContents},
	}
}

// Remembered returns the flags whose values come from the repository, unless Options.Named lists them.
func Remembered() []string { return new(Options).table().Flags() }

// recall fills in what the user left out.
func (o *Options) recall(ctx context.Context) (settings.Chosen, error) {
	named := o.Named
	if slices.Contains(named, "sign-key") || slices.Contains(named, "sign-cert") { // neither is of use without the other
		named = append([]string{"sign-key", "sign-cert"}, named...)
	}
	return settings.Run{Table: o.table(), Suite: o.Debian.Suite, Named: named, Progress: o.Progress}.Recall(ctx, o.Dir)
}

// judgeLoss refuses to give nodes fewer modules than they have, or unsigned ones, unless the user asked for it.
func (j *job) judgeLoss(p plan) error {
	before, lost := j.release.loss(j.suite, p)
	if len(lost) == 0 {
		return nil
	}
	text := before + " was made with " + strings.Join(lost, " and ") + ", which the new modules for " + p.kernel + " would lack"
	for _, words := range lost {
		// The list of an unattended run may be older than what the nodes have.
		flag := strings.TrimPrefix(strings.Fields(words)[0], "--")
		if !j.settings.Given(flag) || flag == "with" && j.Kernel == "" && len(j.With) > 0 {
			return fmt.Errorf("%s; ask for that again, or go without by running mofedeb modules --kernel %s once with --unset %s or another --%[3]s", text, p.kernel, flag)
		}
	}
	j.Progress.Warn("%s", text)
	return nil
}

// remember stores changed settings after a run that had nothing to publish.
func (j *job) remember(ctx context.Context) error {
	if !j.settings.Changed() || j.DryRun {
		return nil
	}
	repository, err := aptrepo.Open(ctx, j.Dir, j.Repository)
	if err != nil {
		return err
	}
	return errors.Join(j.settings.Store(ctx, repository), repository.Close())
}
