package chroot

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

//go:embed enter.sh
var enterScript string

const searchPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Itself, used as a Bind's Host, mounts the root's own files, without anything that is mounted over them.
const Itself = ""

// Bind shows a file or directory of the host inside a root.
type Bind struct {
	Host     string
	Path     string
	ReadOnly bool
}

// Command is a program to run inside a root. It inherits no environment but
// the proxy settings, and whatever it leaves running is killed when it ends.
type Command struct {
	Args    []string
	Dir     string   // "/" if empty
	Env     []string // NAME=value
	UID     int      // user and group; 0 is root
	Offline bool     // a network of its own, with nothing but loopback
	// Sealed is Offline for the vendor's code: /sys is empty, /proc is read-only, no proxy
	// setting is passed on, and root keeps only the capabilities that dpkg needs for files.
	Sealed bool
	Binds  []Bind
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer
}

// Shell returns the arguments that run script and stop at its first failure.
func Shell(script string, args ...string) []string {
	return append([]string{"sh", "-ec", script, "sh"}, args...)
}

// Run runs a command to its end. Commands in one root take turns.
// A command that fails gives an *exec.ExitError.
func (r *Root) Run(ctx context.Context, c Command) error {
	r.mu.Lock()
	defer r.mu.Unlock()

	args := []string{"--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child"}
	reach, binds := "online", c.Binds
	if c.Offline || c.Sealed {
		args, reach = append(args, "--net"), "offline"
	} else if network, err := r.networkBinds(); err != nil {
		return err
	} else {
		binds = append(network, binds...)
	}
	if c.Sealed {
		reach = "sealed"
	}
	args = append(args, "sh", "-c", enterScript, "enter", r.overlayOptions(), reach)
	for _, b := range binds {
		host, err := filepath.Abs(cmp.Or(b.Host, filepath.Join(r.dir, "tree")))
		if err != nil {
			return err
		}
		if _, err := os.Stat(host); err != nil {
			return fmt.Errorf("cannot show %s in the root: %w", b.Host, err)
		}
		mode := "rw"
		if b.ReadOnly {
			mode = "ro"
		}
		args = append(args, mode, host, filepath.Join("/", b.Path))
	}
	args = append(args, "--", fmt.Sprintf("--userspec=+%d:+%[1]d", c.UID), "env", "--chdir", filepath.Join("/", c.Dir), "--")
	args = append(append(args, c.Env...), c.Args...)

	cmd := privileged(ctx, args...)
	if c.Sealed {
		cmd.Env = plainEnvironment()
	}
	cmd.Dir = r.dir
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	return cmd.Run()
}

// Output runs a command and returns both of its streams. The error of a
// failed command ends with their last lines.
func (r *Root) Output(ctx context.Context, c Command) (string, error) {
	var out strings.Builder
	c.Stdout, c.Stderr = &out, &out
	err := r.Run(ctx, c)
	return out.String(), withOutput(err, out.String())
}

func plainEnvironment() []string {
	return []string{searchPath, "HOME=/root", "LC_ALL=C.UTF-8", "DEBIAN_FRONTEND=noninteractive"}
}

// privileged prepares unshare(1) to run a command as root: the real one, or
// that of a user namespace in which the user's subordinate IDs are the others.
func privileged(ctx context.Context, unshareArgs ...string) *exec.Cmd {
	if os.Geteuid() != 0 {
		unshareArgs = append([]string{"--map-auto", "--map-root-user"}, unshareArgs...)
	}
	cmd := exec.CommandContext(ctx, "unshare", unshareArgs...)
	cmd.Env = plainEnvironment()
	for _, name := range []string{"http_proxy", "https_proxy", "no_proxy"} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	return cmd
}

func runPrivileged(ctx context.Context, unshareArgs ...string) error {
	out, err := privileged(ctx, unshareArgs...).CombinedOutput()
	return withOutput(err, string(out))
}

func withOutput(err error, output string) error {
	if err == nil || strings.TrimSpace(output) == "" {
		return err
	}
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return fmt.Errorf("%w:\n%s", err, strings.Join(lines[max(0, len(lines)-25):], "\n"))
}

// removeTree also removes what belongs to subordinate IDs. Mounts exist only in
// the namespaces of commands, so it cannot stray into a bound directory.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	return runPrivileged(context.Background(), "rm", "-rf", "--", dir)
}
