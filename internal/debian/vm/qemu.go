// Package vm boots what a throw-away root holds under qemu, with no network.
// The processor is emulated: that needs no privilege, and works inside CI runners that are guests themselves.
package vm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// timeLimit is ample for an emulated processor on a busy host.
const timeLimit = 30 * time.Minute

// ErrGuest marks a failure of what was booted, as opposed to one of qemu or the host.
var ErrGuest = errors.New("the machine failed")

// A platform is what differs between the architectures. A guest has the host's.
type platform struct {
	qemu, debianPackage, console string
	options                      []string
}

func host() platform {
	if runtime.GOARCH == "arm64" {
		return platform{"qemu-system-aarch64", "qemu-system-arm", "ttyAMA0", []string{"-machine", "virt", "-cpu", "max"}}
	}
	return platform{"qemu-system-x86_64", "qemu-system-x86", "ttyS0", nil}
}

// Available says what to install if no machine can run here.
func Available() error {
	if _, err := exec.LookPath(host().qemu); err != nil {
		return fmt.Errorf("booting needs %s: apt-get install %s", host().qemu, host().debianPackage)
	}
	return nil
}

// A Machine is a kernel and an initramfs from Initramfs.Write. Its init has to run /report.
type Machine struct {
	Kernel, Initramfs string   // files of the host
	Append            []string // for the kernel's command line
	Qemu              []string // further options
}

// Run boots the machine, and returns what its script printed. If the script fails
// or never ends, the error holds the end of the console.
func (m Machine) Run(ctx context.Context) (string, error) {
	if err := Available(); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, fmt.Errorf("it was stopped after %v", timeLimit))
	defer cancel()
	// no_timer_check: a busy host makes the kernel take its timer for broken.
	commandLine := append([]string{"console=" + host().console, "quiet panic=-1 no_timer_check mitigations=off cryptomgr.notests"}, m.Append...)
	cmd := exec.CommandContext(ctx, host().qemu, slices.Concat(host().options, []string{
		"-nodefaults", "-display", "none", "-no-reboot", "-accel", "tcg", "-m", "1536",
		"-kernel", m.Kernel, "-initrd", m.Initramfs, "-append", strings.Join(commandLine, " "), "-serial", "stdio",
		"-device", "virtio-serial-pci", "-chardev", "file,id=report,path=report", "-device", "virtserialport,chardev=report",
	}, m.Qemu)...)
	cmd.Dir = filepath.Dir(m.Initramfs)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	console, err := cmd.CombinedOutput()
	report, _ := os.ReadFile(filepath.Join(cmd.Dir, "report")) // its absence is reported below
	output, status, reported := cutLast(string(report), "exit status ")
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case err != nil:
		return output, fmt.Errorf("qemu: %w\n%s", err, lastLines(console))
	case !reported:
		err = errors.New("it stopped before its script ended")
	case status != "0\n":
		err = fmt.Errorf("its script ended with exit status %s", strings.TrimSpace(status))
	default:
		return output, nil
	}
	return output, fmt.Errorf("%w: %w\n%s", ErrGuest, err, lastLines(console))
}

func lastLines(console []byte) []byte {
	lines := bytes.SplitAfter(bytes.ReplaceAll(console, []byte("\r"), nil), []byte("\n"))
	return bytes.Join(lines[max(0, len(lines)-60):], nil)
}

func cutLast(text, separator string) (before, after string, found bool) {
	if i := strings.LastIndex(text, separator); i >= 0 {
		return text[:i], text[i+len(separator):], true
	}
	return text, "", false
}
