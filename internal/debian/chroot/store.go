// Package chroot runs commands in throw-away Debian systems, made from cached images.
//
// It keeps accidents off the host: mounts, processes and files end with the
// root. It does not confine a hostile program that runs as root.
package chroot

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"mofedeb/internal/debian/apt"
	"mofedeb/internal/debian/mirror"
	"mofedeb/internal/disk"
)

// imageLife bounds how far an image lags behind the mirror.
const imageLife = 7 * 24 * time.Hour

// Store is a directory of images and roots, which many processes may share.
type Store struct {
	dir     string
	mirrors mirror.Mirrors
	network apt.Network
	overlay bool
}

// Spec describes an image.
type Spec struct {
	Suite string
	Arch  string // the host's if empty
	// Packages are installed, without Recommends, on top of the Essential packages and apt.
	Packages []string
	// Then lists packages to install after Packages. They go in a second image, so that other specs can share the first.
	Then []string
}

// ErrNoBootstrap says that the machine lacks mmdebstrap.
var ErrNoBootstrap = errors.New("a clean Debian root needs mmdebstrap: apt-get install mmdebstrap uidmap")

// Open prepares the store in a cache directory, and deletes what is stale there. Its roots get
// their packages from mirrorURL, or from the host's mirror if that is "", and from the apt source files.
func Open(ctx context.Context, cacheDir, mirrorURL string, aptSources ...string) (*Store, error) {
	mirrors, err := mirror.Choose(mirrorURL, aptSources...)
	if err != nil {
		return nil, err
	}
	if _, err := exec.LookPath("mmdebstrap"); err != nil {
		return nil, ErrNoBootstrap
	}
	if err := runPrivileged(ctx, "--mount", "--pid", "--net", "--fork", "--mount-proc", "true"); err != nil {
		return nil, fmt.Errorf("cannot create namespaces for a clean Debian root; run as root (in a container, a privileged one), "+
			"or install uidmap and give this user a range in /etc/subuid and /etc/subgid: %w", err)
	}
	dir, err := filepath.Abs(filepath.Join(cacheDir, "chroot"))
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, mirrors: mirrors}
	for _, name := range []string{"images", "roots", "locks", "downloads"} {
		// Images hold setuid programs, which other users must not reach.
		if err := os.MkdirAll(filepath.Join(dir, name), 0o700); err != nil {
			return nil, err
		}
	}
	if err := s.sweep(ctx); err != nil {
		return nil, err
	}
	if s.network, err = apt.AskNetwork(ctx, mirrors.URIs()); err != nil {
		return nil, fmt.Errorf("cannot read apt's configuration: %w", err)
	}
	s.overlay, err = s.canOverlay(ctx)
	return s, err
}

// canOverlay is false where the store itself lies on an overlay or on NFS.
func (s *Store) canOverlay(ctx context.Context) (bool, error) {
	r, err := s.newRoot(nil)
	if err != nil {
		return false, err
	}
	if err := errors.Join(r.mkdir("empty"), r.addLayer("empty")); err != nil {
		return false, errors.Join(err, r.Remove())
	}
	probe := privileged(ctx, "--mount", "mount", "-n", "-t", "overlay", "-o", r.overlayOptions(), "overlay", "tree")
	probe.Dir = r.dir
	works := probe.Run() == nil
	return works, r.Remove()
}

// New returns a fresh root, after making its image if the store lacks it.
func (s *Store) New(ctx context.Context, spec Spec) (*Root, error) {
	if spec.Arch == runtime.GOARCH {
		spec.Arch = "" // one image for both spellings
	}
	name := imageName(spec.Suite, spec.Arch, struct{ debian, security string }{s.mirrors.Debian, s.mirrors.Security}, s.overlay, period(), bootstrapScript)
	base, err := s.image(ctx, name, func() (*Root, error) { return s.bootstrap(ctx, spec) })
	if err != nil {
		return nil, err
	}
	layers := []string{base}
	if len(s.mirrors.Further) > 0 {
		return s.withFurther(ctx, layers, slices.Concat(spec.Packages, spec.Then))
	}
	for _, packages := range [][]string{spec.Packages, spec.Then} {
		if packages = slices.Compact(slices.Sorted(slices.Values(packages))); len(packages) == 0 {
			continue
		}
		name = imageName(spec.Suite, name, packages)
		top, err := s.image(ctx, name, func() (*Root, error) {
			r, err := s.branch(ctx, layers)
			if err != nil {
				return nil, err
			}
			return r, r.Install(ctx, packages...)
		})
		if err != nil {
			return nil, err
		}
		layers = append(layers, top)
	}
	return s.branch(ctx, layers)
}

// period changes once in imageLife.
func period() string {
	return strconv.FormatInt(time.Now().Unix()/int64(imageLife.Seconds()), 10)
}

func (s *Store) lock(ctx context.Context, name string) (*os.File, error) {
	return disk.LockExclusive(ctx, filepath.Join(s.dir, "locks", name))
}

func imageName(suite string, inputs ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, inputs...))
	return fmt.Sprintf("%s-%x", strings.ReplaceAll(suite, "/", "_"), sum[:8])
}

// image returns the directory of an image. One process makes it while the others
// wait, and it appears whole or not at all.
func (s *Store) image(ctx context.Context, name string, create func() (*Root, error)) (string, error) {
	dir := filepath.Join(s.dir, "images", name)
	lock, err := s.lock(ctx, name)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	r, err := create()
	if r == nil {
		return "", err
	}
	if err == nil {
		now := time.Now()
		err = errors.Join(os.Chtimes(r.content(), now, now), os.Rename(r.content(), dir))
	}
	return dir, errors.Join(err, r.Remove())
}

// sweep removes the roots of dead processes, and images and downloads long out of use.
func (s *Store) sweep(ctx context.Context) error {
	lock, err := s.lock(ctx, "roots")
	if err != nil {
		return err
	}
	defer lock.Close()
	trim := func(kind string, age time.Duration) error {
		return disk.TrimCache(filepath.Join(s.dir, kind), disk.CachePolicy{Age: age, LockName: leaseFile, Remove: removeTree})
	}
	return errors.Join(trim("roots", 0), trim("images", 3*imageLife), trim("downloads", 3*imageLife))
}
