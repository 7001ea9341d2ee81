package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/pgp/signing"
)

const (
	// localRepository is a link to a directory beside it, so that a new state arrives all at once.
	localRepository = stateDir + "/repository"
	localKey        = stateDir + "/signing-key.asc"
)

// A draft is a copy of the node's own repository, with the bundle built into it.
type draft struct {
	dir, key string
	result   *pipeline.Result
}

func (j *job) build(ctx context.Context, options pipeline.Options) (origin, error) {
	d, err := j.copyLocal()
	if errors.Is(err, fs.ErrPermission) {
		return origin{}, fmt.Errorf("%w; run the command again with sudo", err)
	} else if err != nil {
		return origin{}, err
	}
	keys, err := aptrepo.LoadKeys(ctx, aptrepo.KeyOptions{Files: []string{d.key}})
	if err != nil {
		return origin{}, err
	}
	options.Out, options.Debian.Suite, options.Debian.Architecture = d.dir, j.node.suite, j.node.architecture
	options.Repository = aptrepo.Options{Keys: keys, URL: aptrepo.DirectoryURL(localRepository), Keep: 1}
	options.Tool = pipeline.Tool{} // the node has it
	j.update(ctx, j.apt.Client)
	if err := j.borrowPatchelf(ctx); err != nil {
		return origin{}, err
	}
	if d.result, err = pipeline.Build(ctx, options); errors.Is(err, chroot.ErrNoBootstrap) {
		if err = j.installBootstrap(ctx); err == nil {
			d.result, err = pipeline.Build(ctx, options)
		}
	}
	if err != nil {
		return origin{}, err
	}
	if err := d.keepOnlyTheBuild(ctx, options.Repository); err != nil {
		return origin{}, err
	}
	subscription, err := aptrepo.Subscribe(ctx, aptrepo.DirectoryURL(d.dir), j.node.suite, j.node.architecture, aptrepo.Trust{Keys: keys.Trusted()})
	return origin{subscription, d}, err
}

func (j *job) copyLocal() (*draft, error) {
	d := &draft{dir: filepath.Join(j.scratch, "repository"), key: filepath.Join(j.scratch, "signing-key.asc")}
	if isSitesOwn(localRepository) {
		return nil, fmt.Errorf("%s was not made by mofedeb install, which needs that name; move it elsewhere", localRepository)
	}
	if _, err := os.Stat(localKey); errors.Is(err, fs.ErrNotExist) {
		_, err := signing.CreateOnce(d.key)
		if _, absent := os.Stat(localRepository); absent == nil {
			err = fmt.Errorf("%s has lost its key, %s; restore that, or run mofedeb uninstall and install again", localRepository, localKey)
		}
		return d, err
	}
	key, err := os.ReadFile(localKey)
	if err == nil {
		err = os.WriteFile(d.key, key, 0o600)
	}
	if _, absent := os.Stat(localRepository); err == nil && absent == nil {
		err = os.CopyFS(d.dir, os.DirFS(localRepository))
	}
	return d, err
}

// keepOnlyTheBuild saves space, and keeps apt from upgrading a node that went back to an older bundle.
// The records of the other builds stay, and are all that a later build needs.
func (d *draft) keepOnlyTheBuild(ctx context.Context, options aptrepo.Options) error {
	repository, err := aptrepo.Open(ctx, d.dir, options)
	if err != nil {
		return err
	}
	defer repository.Close()
	var others []aptrepo.Build
	for _, release := range repository.Releases() {
		if release.State != aptrepo.Pruned && (release.Suite != d.result.Suite || release.Revision != d.result.Revision) {
			others = append(others, release.Build)
		}
	}
	if len(others) > 0 {
		_, err = repository.Prune(ctx, others...)
	}
	return err
}

func (d *draft) isNew() bool {
	catalog, err := os.ReadFile(filepath.Join(d.dir, "catalog.asc"))
	return err != nil || !holds(filepath.Join(localRepository, "catalog.asc"), catalog)
}

// adopt makes the draft the node's repository.
func (d *draft) adopt() error {
	key, err := os.ReadFile(d.key)
	if err == nil {
		err = put(localKey, key, 0o600)
	}
	if err == nil && d.isNew() {
		err = d.switchTo()
	}
	current, _ := os.Readlink(localRepository)
	for _, dir := range slices.DeleteFunc(localStates(), func(dir string) bool { return filepath.Base(dir) == current }) {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	return err
}

func (d *draft) switchTo() error {
	dir, err := os.MkdirTemp(stateDir, filepath.Base(localRepository)+".")
	if err != nil {
		return err
	}
	opened, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer opened.Close()
	if err := errors.Join(os.Chmod(dir, 0o755), os.CopyFS(dir, os.DirFS(d.dir)), unix.Syncfs(int(opened.Fd()))); err != nil {
		return fmt.Errorf("cannot store the repository in %s: %w", stateDir, err)
	}
	return renameio.Symlink(filepath.Base(dir), localRepository)
}

// isSitesOwn is true of anything but the link that adopt makes.
func isSitesOwn(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.Mode()&fs.ModeSymlink == 0
}

// localStates returns the directory behind localRepository, and any that a killed run has left.
func localStates() []string {
	dirs, _ := filepath.Glob(localRepository + ".[0-9]*")
	return dirs
}
