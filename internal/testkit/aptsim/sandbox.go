package aptsim

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"mofedeb/internal/disk"
)

// A Sandbox is this machine's apt with its own state and configuration. It can update, download and simulate, but not install.
type Sandbox struct{ Dir string }

// NewSandbox sets one up in dir. sources is its sources.list, and settings are added to its apt.conf.
func NewSandbox(dir, sources, settings string) (s Sandbox, err error) {
	if s.Dir, err = filepath.Abs(dir); err != nil {
		return s, err
	}
	for _, name := range []string{"etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists/partial", "var/cache/apt/archives/partial"} {
		if err := os.MkdirAll(filepath.Join(s.Dir, name), 0o755); err != nil {
			return s, err
		}
	}
	config := fmt.Sprintf(`Dir "%s"; Dir::State::status "%s"; APT::Sandbox::User "root"; Acquire::Languages "none";`, s.Dir, s.StatusFile())
	for name, content := range map[string]string{"apt.conf": config + "\n" + settings + "\n", "status": "", "etc/apt/sources.list": sources} {
		if err := disk.WriteAtomic(filepath.Join(s.Dir, name), []byte(content), 0o644); err != nil {
			return s, err
		}
	}
	return s, nil
}

// StatusFile is the sandbox's dpkg status file.
func (s Sandbox) StatusFile() string { return filepath.Join(s.Dir, "status") }

// Run runs apt-get or apt-cache in a new directory, so that no earlier download is reused.
func (s Sandbox) Run(ctx context.Context, program string, args ...string) (stdout, stderr string, err error) {
	command := exec.CommandContext(ctx, program, args...)
	if command.Dir, err = os.MkdirTemp(s.Dir, "cwd"); err != nil {
		return "", "", err
	}
	command.Env = append(os.Environ(), "APT_CONFIG="+filepath.Join(s.Dir, "apt.conf"), "LC_ALL=C")
	var output, complaints strings.Builder
	command.Stdout, command.Stderr = &output, &complaints
	if err = command.Run(); err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", program, strings.Join(args, " "), err, &output, &complaints)
	}
	return output.String(), complaints.String(), err
}
