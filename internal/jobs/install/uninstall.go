package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/apt"
	"mofedeb/internal/disk"
	"mofedeb/internal/node/migrate"
)

// backupDir gets the edited conffiles of the packages that are purged, each under its own path.
const backupDir = "/var/backups/mofedeb"

// removal is a plan with what it takes to carry it out.
type removal struct {
	shown  Plan
	purge  transaction
	edited []string
	files  []string // in the order of their removal
}

// Uninstall takes away our packages, however they came, with their source and key, and what Install added for them.
// It returns what is left for the user to do.
func Uninstall(ctx context.Context, session Session) (next []string, err error) {
	j, err := session.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer j.close()
	p, err := j.planRemoval(ctx)
	if err != nil {
		return nil, err
	}
	if err := j.approve(p.shown); err != nil {
		return nil, err
	}
	if len(p.purge.packages(func(c apt.Change) bool { return isDriver(c.Package) })) > 0 {
		next = append(next, "Reboot, to return to Debian's kernel driver.")
	}
	return next, j.remove(ctx, p)
}

func (j *job) planRemoval(ctx context.Context) (p removal, err error) {
	reasons := map[string]string{}
	var ours []string
	for _, pkg := range j.node.status {
		if j.node.knows(pkg.Name) && (isOurs(pkg.Name, pkg.Version) || pkg.Name == toolPackage && slices.Contains(j.record.Added, toolPackage)) {
			ours, reasons[pkg.Name] = append(ours, pkg.Name), "made by mofedeb"
		}
	}
	if p.purge, err = j.planPurge(ctx, ours); err != nil {
		return p, err
	}
	for _, c := range p.purge.changes {
		if c.To != "" {
			reasons[c.Package] = "apt needs it for the packages that stay"
		}
	}
	for _, pkg := range j.node.status {
		if slices.Contains(p.purge.removed(), pkg.Name) {
			p.edited = append(p.edited, migrate.EditedConffiles(pkg)...)
		}
	}
	p.shown = Plan{Title: "To uninstall", Steps: describe(p.purge.changes, reasons, "added by mofedeb install, and no longer needed")}
	if len(p.edited) > 0 {
		p.shown.Steps = append(p.shown.Steps, Step{"keep", strings.Join(p.edited, ", "), "edited here, so copied to " + backupDir})
	}
	drop := func(reason string, files ...string) {
		for _, file := range files {
			if _, err := os.Lstat(file); err == nil {
				p.files, p.shown.Steps = append(p.files, file), addStep(p.shown.Steps, Step{"delete", file, reason})
			}
		}
	}
	_, renames := j.node.status.Find("rdma-core")
	if renames = renames && !slices.Contains(p.purge.removed(), "rdma-core"); !renames && migrate.OwnsNamingRule("/") {
		drop("without rdma-core, nothing renames the adapters", migrate.NamingRule)
	}
	drop("apt's source for our packages, with its key and pin", aptrepo.NodeSourcesFile, aptrepo.NodeKeyringFile, aptrepo.PinFile)
	if !isSitesOwn(localRepository) {
		drop("stored by mofedeb install", slices.Concat([]string{localRepository}, localStates(), []string{localKey})...)
	}
	drop("stored by mofedeb install", recordFile)
	return p, nil
}

// planPurge lets apt take for automatic only what Install added, so that its autoremove reaches nothing else.
func (j *job) planPurge(ctx context.Context, ours []string) (t transaction, err error) {
	if len(ours)+len(j.record.Added) == 0 {
		return t, nil
	}
	automatic, err := j.apt.Automatic(ctx)
	if err != nil {
		return t, err
	}
	dispensable := slices.DeleteFunc(append(automatic, j.record.Leaving...), func(name string) bool { return !slices.Contains(j.record.Added, name) })
	var marks strings.Builder
	for _, name := range dispensable {
		fmt.Fprintf(&marks, "Package: %s\nArchitecture: %s\nAuto-Installed: 1\n\n", name, j.node.architecture)
	}
	file := filepath.Join(j.scratch, "extended_states")
	if err := os.WriteFile(file, []byte(marks.String()), 0o644); err != nil {
		return t, err
	}
	// A purge that was killed has left these with only their configuration.
	for _, name := range j.record.Added {
		if _, installed := j.node.status.Find(name); !installed && j.node.knows(name) {
			ours = append(ours, name)
		}
	}
	t.args = append([]string{"purge", "--autoremove", "--purge", "-oDir::State::extended_states=" + file, "-oAPT::AutoRemove::SuggestsImportant=false"}, ours...)
	if err := t.simulate(ctx, j.apt.Client); err != nil {
		return t, err
	}
	if lost := t.removes(func(c apt.Change) bool {
		return slices.Contains(ours, c.Package) || slices.Contains(dispensable, c.Package)
	}); len(lost) > 0 {
		return t, fmt.Errorf("%s cannot do without our packages, so nothing was changed; remove that first", strings.Join(lost, ", "))
	}
	return t, nil
}

// remove deletes the record last, so that a killed run can be finished.
func (j *job) remove(ctx context.Context, p removal) error {
	for _, file := range p.edited {
		data, err := os.ReadFile(file)
		if err == nil {
			err = disk.WriteAtomic(filepath.Join(backupDir, file), data, 0o600)
		}
		if err != nil {
			return fmt.Errorf("cannot keep your edits, so nothing was removed: %w", err)
		}
	}
	j.record.Leaving = p.purge.packages(func(c apt.Change) bool { return c.To == "" && slices.Contains(j.record.Added, c.Package) })
	if len(j.record.Leaving) > 0 {
		if err := j.record.write(); err != nil {
			return err
		}
	}
	if len(p.shown.Steps) > 0 && j.node.interrupted {
		apt.Recover(j.Log)
	}
	if err := j.purge(context.WithoutCancel(ctx), p.purge.removed()); err != nil {
		return err
	}
	for _, file := range append(listsOfOurSource(ctx), p.files...) {
		if err := os.RemoveAll(file); err != nil {
			return err
		}
	}
	if err := os.Remove(stateDir); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) { // it may hold the site's own files
		return err
	}
	return nil
}

// purge needs a second round for a package whose removal was killed, which apt only removes.
func (j *job) purge(ctx context.Context, names []string) error {
	for round := 0; round < 2 && len(names) > 0; round++ {
		if err := apt.Commit(j.Log, append([]string{"purge", "-oDpkg::Options::=--force-remove-reinstreq"}, names...)...); err != nil {
			return fmt.Errorf("apt-get failed (%w); mend what it reports above, and run this command again", err)
		}
		if err := j.reread(ctx); err != nil {
			return err
		}
		names = slices.DeleteFunc(names, func(name string) bool { return !j.node.knows(name) })
	}
	return nil
}

// listsOfOurSource returns apt's copies of the repository's indexes, which apt would keep until its next update.
func listsOfOurSource(ctx context.Context) (files []string) {
	targets, _ := apt.Targets(ctx) // they only cost space
	for _, target := range targets {
		if target.Entry == aptrepo.NodeSourcesFile {
			found, _ := filepath.Glob(strings.TrimSuffix(target.ReleaseFiles()[1], "Release") + "*")
			files = append(files, found...)
		}
	}
	return files
}
