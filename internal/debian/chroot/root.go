package chroot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mofedeb/internal/disk"
)

// leaseFile is locked while its root is in use.
const leaseFile = "lease"

// Root is a throw-away Debian system. Its directory holds "tree", which is the
// system itself or the point where its layers are mounted under "upper".
type Root struct {
	store *Store
	dir   string
	lease *os.File

	mu     sync.Mutex
	layers []string // lowest first; none if tree is a plain copy
}

// newRoot makes an empty root on top of layers.
func (s *Store) newRoot(layers []string) (_ *Root, err error) {
	// Without the lock, a sweep could take the directory before it is leased.
	lock, err := s.lock(context.Background(), "roots")
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	r := &Root{store: s}
	if r.dir, err = os.MkdirTemp(filepath.Join(s.dir, "roots"), ""); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, r.Remove())
		}
	}()
	if r.lease, err = disk.TryLock(filepath.Join(r.dir, leaseFile)); err != nil {
		return nil, err
	}
	for _, name := range []string{"tree", "upper", "work"} {
		if err := r.mkdir(name); err != nil {
			return nil, err
		}
	}
	for _, layer := range layers {
		if err := r.addLayer(layer); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// mkdir disregards the umask, since the directory may become "/".
func (r *Root) mkdir(name string) error {
	dir := filepath.Join(r.dir, name)
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// addLayer names the layer by a short link: mount options are limited in
// length, and cannot hold every path.
func (r *Root) addLayer(dir string) error {
	r.layers = append(r.layers, dir)
	return os.Symlink(dir, filepath.Join(r.dir, strconv.Itoa(len(r.layers)-1)))
}

func (r *Root) overlayOptions() string {
	if len(r.layers) == 0 {
		return ""
	}
	var links []string
	for i := range slices.Backward(r.layers) {
		links = append(links, strconv.Itoa(i))
	}
	// volatile spares us a sync of the whole host file system at each unmount.
	options := "volatile,upperdir=upper,workdir=work,lowerdir=" + strings.Join(links, ":")
	if os.Geteuid() != 0 {
		return options + ",userxattr"
	}
	return options + ",redirect_dir=on,index=off" // dpkg renames directories
}

// content is the directory that takes the root's changes.
func (r *Root) content() string {
	if len(r.layers) == 0 {
		return filepath.Join(r.dir, "tree")
	}
	return filepath.Join(r.dir, "upper")
}

// branch makes a root from layers, or from a copy of the last, which is then a whole system.
func (s *Store) branch(ctx context.Context, layers []string) (*Root, error) {
	if s.overlay {
		return s.newRoot(layers)
	}
	r, err := s.newRoot(nil)
	if err != nil {
		return nil, err
	}
	if err := runPrivileged(ctx, "cp", "-aT", "--reflink=auto", layers[len(layers)-1], r.content()); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot copy a root: %w", err), r.Remove())
	}
	return r, nil
}

// Fork returns an independent root in the state of r. Remove it before r.
func (r *Root) Fork(ctx context.Context) (*Root, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.layers) == 0 {
		return r.store.branch(ctx, []string{r.content()})
	}
	frozen := filepath.Join(r.dir, "frozen"+strconv.Itoa(len(r.layers)))
	if err := os.Rename(r.content(), frozen); err != nil {
		return nil, err
	}
	if err := errors.Join(r.mkdir("upper"), r.addLayer(frozen)); err != nil {
		return nil, err
	}
	return r.store.branch(ctx, r.layers)
}

// Remove deletes the root.
func (r *Root) Remove() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.lease.Close()
	return removeTree(r.dir)
}
