package chroot

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"mofedeb/internal/debian/mirror"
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
	args := []string{
		"--mount", "--pid", "--fork", "--kill-child", "--mount-proc",
		"mmdebstrap", "--mode=unshare", "--variant=apt", "--format=directory", "--skip=cleanup/apt",
		"--dpkgopt=force-unsafe-io", `--aptopt=Acquire::Languages "none"`, `--aptopt=Acquire::Retries "3"`,
		`--aptopt=APT::Install-Recommends "false"`, `--aptopt=Dpkg::Use-Pty "false"`,
		// _apt could not reach the store, nor a directory bound from the host.
		`--aptopt=APT::Sandbox::User "root"`,
	}
	for _, option := range hostAptOptions(ctx) {
		args = append(args, "--aptopt="+option)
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
	args = append(append(args, "--", spec.Suite, r.content()), s.sourceLines(spec.Suite)...)
	if err = runPrivileged(ctx, args...); err == nil {
		_, err = r.Output(ctx, Command{Args: Shell(bootstrapScript)})
	}
	if err != nil {
		return r, fmt.Errorf("cannot bootstrap %s from %s: %w", spec.Suite, s.mirrors.Debian, err)
	}
	return r, nil
}

func (s *Store) sourceLines(suite string) []string {
	components := "main contrib non-free non-free-firmware"
	if suite == "bullseye" {
		components = "main contrib non-free"
	}
	line := func(url, suite string) string {
		return fmt.Sprintf("deb [signed-by=%s] %s %s %s", mirror.DebianKeyring, url, suite, components)
	}
	lines := []string{line(s.mirrors.Debian, suite)}
	if s.mirrors.Security != "" && suite != "sid" && suite != "unstable" {
		lines = append(lines, line(s.mirrors.Security, suite+"-security"))
	}
	return lines
}

// hostAptOptions returns the settings without which the host's mirror may not
// work: its proxy, and the date checks that snapshot mirrors need turned off.
func hostAptOptions(ctx context.Context) []string {
	out, _ := exec.CommandContext(ctx, "apt-config", "dump", "--no-empty",
		"Acquire::http::Proxy", "Acquire::https::Proxy", "Acquire::Check-Valid-Until", "Acquire::Check-Date").Output()
	return slices.Collect(strings.Lines(string(out)))
}

// networkBinds lets a root reach what the host reaches.
func (s *Store) networkBinds() []Bind {
	paths := []string{"/etc/resolv.conf", "/etc/hosts"}
	for _, url := range []string{s.mirrors.Debian, s.mirrors.Security} {
		if path, ok := strings.CutPrefix(url, "file:"); ok {
			paths = append(paths, path)
		}
	}
	var binds []Bind
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			binds = append(binds, Bind{Host: path, Path: path, ReadOnly: true})
		}
	}
	return binds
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
	install := append([]string{"apt-get", "-q", "-y", "-o", "Debug::NoLocking=true"}, args...)
	return r.Output(ctx, Command{Args: install, Binds: []Bind{cache}})
}
