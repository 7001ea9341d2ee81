package repotest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/testkit/aptsim"
	"mofedeb/internal/testkit/testenv"
)

// Apt is a client of a test's repository.
type Apt struct {
	t testing.TB
	aptsim.Sandbox
}

// NewApt returns an amd64 client of one distribution, which trusts keyring.
func NewApt(t testing.TB, url, distribution, keyring string) *Apt {
	t.Helper()
	testenv.Need(t, "apt-get", "gpgv")
	dir := memoryDir(t)
	Check(t, os.WriteFile(filepath.Join(dir, "keyring.gpg"), []byte(keyring), 0o644))
	source := fmt.Sprintf("[signed-by=%s/keyring.gpg] %s %s non-free\n", dir, url, distribution)
	sandbox, err := aptsim.NewSandbox(dir, "deb "+source+"deb-src "+source,
		`APT::Architecture "amd64"; APT::Architectures "amd64"; Acquire::http::Proxy "DIRECT"; Acquire::Retries "0";`)
	Check(t, err)
	return &Apt{t, sandbox}
}

// Try runs apt-get or apt-cache, and returns all its output. A warning is an error too.
func (a *Apt) Try(command string, args ...string) (string, error) {
	stdout, stderr, err := a.Run(a.t.Context(), command, args...)
	if err == nil && strings.Contains("\n"+stderr, "\nW: ") {
		err = fmt.Errorf("%s %s warns:\n%s%s", command, strings.Join(args, " "), stdout, stderr)
	}
	return stdout + stderr, err
}

// TryFetch updates, downloads the Stack that apt would install, and returns its upstream version.
func (a *Apt) TryFetch() (string, error) {
	if _, err := a.Try("apt-get", "update"); err != nil {
		return "", err
	}
	out, err := a.Try("apt-get", "download", "mofed-all", "mofed-tool", "mofed-libstack", "mofed-archive-keyring")
	if err != nil {
		return "", err
	}
	_, after, _ := strings.Cut(out, " mofed-all all ")
	version, _, _ := strings.Cut(after, "+mofedeb")
	return version, nil
}

// Fetch is TryFetch, but an error ends the test.
func (a *Apt) Fetch() string {
	a.t.Helper()
	version, err := a.TryFetch()
	Check(a.t, err)
	return version
}
