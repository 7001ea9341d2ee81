package chroot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"mofedeb/internal/debian/apt"
	"mofedeb/internal/debian/mirror"
	"mofedeb/internal/fetch/download"
)

// bootstrapScript finishes a new base image, from inside.
const bootstrapScript = `
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d
echo 'man-db man-db/auto-update boolean false' | debconf-set-selections
rm -f /var/cache/apt/archives/*.deb
apt-cache gencaches
`

func (s *Store) bootstrap(ctx context.Context, spec Spec) (*Root, error) {
	r, err := s.newRoot(nil)
	if err != nil {
		return nil, err
	}
	config, err := r.writeAptConfig("/")
	if err != nil {
		return r, err
	}
	sources, err := s.sourceLines(ctx, spec.Suite)
	if err != nil {
		return r, err
	}
	args := []string{
		"--mount", "--pid", "--fork", "--kill-child", "--mount-proc",
		"env", "HOST_CONFIG=" + config, "mmdebstrap", "--mode=unshare", "--variant=apt", "--format=directory", "--skip=cleanup/apt",
		`--setup-hook=cp "$HOST_CONFIG" "$1"` + hostConfig, `--customize-hook=: >"$1"` + hostConfig,
		"--dpkgopt=force-unsafe-io", `--aptopt=Acquire::Languages "none"`, `--aptopt=Acquire::Retries "3"`,
		`--aptopt=APT::Install-Recommends "false"`, `--aptopt=Dpkg::Use-Pty "false"`,
		// _apt could not reach the store, nor a directory bound from the host.
		`--aptopt=APT::Sandbox::User "root"`,
	}
	if spec.Arch != "" {
		args = append(args, "--architectures="+spec.Arch)
	}
	if spec.Suite == "bookworm" { // earlier suites need no merged /usr, and later ones bring it along
		args = append(args, "--hook-dir=/usr/share/mmdebstrap/hooks/merged-usr")
	}
	if strings.HasPrefix(s.mirrors.Debian, "file:") || strings.HasPrefix(s.mirrors.Security, "file:") {
		args = append(args, "--hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount")
	}
	args = append(append(args, "--", spec.Suite, r.content()), sources...)
	if err = runPrivileged(ctx, args...); err == nil {
		_, err = r.Output(ctx, Command{Args: Shell(bootstrapScript)})
	}
	if err != nil {
		return r, fmt.Errorf("cannot bootstrap %s from %s: %w", spec.Suite, download.Redact(s.mirrors.Debian), err)
	}
	return r, nil
}

// sourceLines names what the proof reads: the suite, and those of its updates that the mirrors have.
func (s *Store) sourceLines(ctx context.Context, suite string) (lines []string, err error) {
	components := "main contrib non-free non-free-firmware"
	if suite == "bullseye" {
		components = "main contrib non-free"
	}
	for _, pocket := range s.mirrors.Pockets(suite) {
		for _, url := range pocket.Mirrors {
			if pocket.Suite != suite {
				_, err := download.Bytes(ctx, url+"/dists/"+pocket.Suite+"/InRelease", download.Options{Courier: apt.Courier()})
				if errors.Is(err, download.ErrNotFound) {
					continue
				} else if err != nil {
					return nil, fmt.Errorf("cannot bootstrap %s: %w", suite, err)
				}
			}
			options := "signed-by=" + mirror.DebianKeyring
			// A host whose sources cannot be read may still name a mirror, which is then checked in full.
			if ignored, _ := mirror.IgnoresExpiry(ctx, url, pocket.Suite); ignored {
				options += " check-valid-until=no"
			}
			lines = append(lines, fmt.Sprintf("deb [%s] %s %s %s", options, strings.ReplaceAll(url, " ", "%20"), pocket.Suite, components))
			break
		}
	}
	return lines, nil
}

// withFurther makes a root with the further sources, and then installs packages, which may come from
// them. Such a root is not cached, because those sources can change at any time.
func (s *Store) withFurther(ctx context.Context, layers, packages []string) (*Root, error) {
	r, err := s.branch(ctx, layers)
	if err != nil {
		return nil, err
	}
	if err = r.addFurther(ctx); err == nil && len(packages) > 0 {
		err = r.Install(ctx, packages...)
	}
	if err != nil {
		return nil, errors.Join(err, r.Remove())
	}
	return r, nil
}

func (r *Root) addFurther(ctx context.Context) error {
	for i, further := range r.store.mirrors.Further {
		file := fmt.Sprintf("/etc/apt/sources.list.d/further-%d%s", i, further.Extension())
		add := Command{Args: Shell(`cat >"$1"; apt-get -qq --error-on=any update`, file), Stdin: strings.NewReader(further.Text)}
		if _, err := r.Output(ctx, add); err != nil {
			return fmt.Errorf("cannot use the apt source %q in a root: %w", further.Name, err)
		}
	}
	return nil
}

// Install installs packages without their Recommends.
func (r *Root) Install(ctx context.Context, packages ...string) error {
	if _, err := r.AptGet(ctx, append([]string{"install", "--"}, packages...)...); err != nil {
		return fmt.Errorf("cannot install %s: %w", strings.Join(packages, " "), err)
	}
	return nil
}

// AptGet runs an apt-get command that installs packages, through the store's
// download cache, and returns its output.
func (r *Root) AptGet(ctx context.Context, args ...string) (string, error) {
	cache := Bind{Host: filepath.Join(r.store.dir, "downloads", period()), Path: "/var/cache/apt/archives"}
	if err := os.MkdirAll(cache.Host, 0o755); err != nil {
		return "", err
	}
	lock, err := r.store.lock(ctx, "downloads")
	if err != nil {
		return "", err
	}
	// The lists are up to imageLife old, and may name files that the mirror has dropped.
	const download = `apt-get -qq -y -d "$@" >/dev/null 2>&1 || { apt-get -qq update; apt-get -q -y -d "$@"; }`
	out, err := r.Output(ctx, Command{Args: Shell(download, args...), Binds: []Bind{cache}})
	lock.Close()
	if err != nil {
		return out, err
	}
	// Unpacking is the slow part, and only reads the cache: others need not wait for it.
	// Packages' scripts run now, so they get neither the network nor the host's credentials.
	install := append([]string{"apt-get", "-q", "-y", "-o", "Debug::NoLocking=true"}, args...)
	return r.Output(ctx, Command{Args: install, Offline: true, Binds: append(r.store.archiveBinds(), cache)})
}
