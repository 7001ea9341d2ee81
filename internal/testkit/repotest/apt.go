package repotest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

// Apt is the host's apt with a state and a configuration of its own. It can update and download, not install.
type Apt struct {
	t   testing.TB
	Dir string
}

// NewApt returns an amd64 client of one distribution, which trusts keyring.
func NewApt(t testing.TB, url, distribution, keyring string) *Apt {
	t.Helper()
	testenv.Need(t, "apt-get", "gpgv")
	dir := memoryDir(t)
	for _, sub := range []string{"etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists/partial", "var/cache/apt/archives/partial"} {
		Check(t, os.MkdirAll(filepath.Join(dir, sub), 0o755))
	}
	source := fmt.Sprintf("[signed-by=%s/keyring.gpg] %s %s non-free\n", dir, url, distribution)
	for name, text := range map[string]string{
		"keyring.gpg":          keyring,
		"status":               "",
		"etc/apt/sources.list": "deb " + source + "deb-src " + source,
		"apt.conf": fmt.Sprintf(`Dir %q; Dir::State::status "%[1]s/status"; APT::Architecture "amd64"; APT::Architectures "amd64";
APT::Sandbox::User "root"; Acquire::http::Proxy "DIRECT"; Acquire::Retries "0"; Acquire::Languages "none";
`, dir),
	} {
		Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return &Apt{t: t, Dir: dir}
}

// Try runs apt-get or apt-cache in a new directory. A warning is an error too.
func (a *Apt) Try(command string, args ...string) (string, error) {
	dir, err := os.MkdirTemp(a.Dir, "cwd")
	if err != nil {
		return "", err
	}
	cmd := exec.Command(command, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "APT_CONFIG="+a.Dir+"/apt.conf", "LC_ALL=C")
	out, err := cmd.CombinedOutput()
	if err != nil || strings.Contains("\n"+string(out), "\nW: ") {
		return string(out), fmt.Errorf("%s %s: %w\n%s", command, strings.Join(args, " "), err, out)
	}
	return string(out), nil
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
