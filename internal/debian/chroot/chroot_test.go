package chroot_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

func TestScriptPassesShellcheck(t *testing.T) {
	script, err := os.ReadFile("enter.sh")
	if err != nil {
		t.Fatal(err)
	}
	testenv.Shellcheck(t, string(script))
}

func TestForksAreIndependent(t *testing.T) {
	root := testroot.New(t, "bookworm")
	root.Run("echo before >/state; rm /etc/debian_version; mv /usr/share/doc /usr/share/moved")
	fork := root.Fork()
	root.Run("echo root >>/state")
	fork.Run("echo fork >>/state; test ! -e /etc/debian_version; test -d /usr/share/moved/apt")
	if a, b := root.Run("cat /state"), fork.Fork().Run("cat /state"); a != "before\nroot\n" || b != "before\nfork\n" {
		t.Errorf("the root has %q and the fork %q", a, b)
	}
	testroot.New(t, "bookworm").Run("test -e /etc/debian_version; test ! -e /state")
}

func TestNothingOutlivesACommand(t *testing.T) {
	t.Setenv("HOST_SECRET", "1")
	root := testroot.New(t, "bookworm")
	root.Run(`test -z "$HOST_SECRET"; sleep 1000 &`)
	if got := root.Run("cat /proc/[0-9]*/comm"); strings.Contains(got, "sleep") {
		t.Errorf("still running: %s", got)
	}
	mounts, err := os.ReadFile("/proc/self/mounts")
	if err != nil || strings.Contains(string(mounts), testroot.StoreDir(t)) {
		t.Errorf("the host's mounts (%v):\n%s", err, mounts)
	}
}

func TestExitStatusUserAndReadOnlyBind(t *testing.T) {
	host := t.TempDir()
	if err := os.Chmod(host, 0o777); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err := testroot.New(t, "bookworm").Exec(chroot.Command{
		Args: chroot.Shell(`echo "$(id -u) $(id -G) $PWD $A"; touch new 2>/dev/null || exit 7`),
		// /var/run is an absolute link.
		Binds: []chroot.Bind{{Host: host, Path: "/var/run/a b", ReadOnly: true}},
		Dir:   "/run/a b", Env: []string{"A=b"}, UID: 1000, Stdout: &out, Stderr: &out,
	})
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 7 || out.String() != "1000 1000 /run/a b b\n" {
		t.Errorf("got %v, %q", err, &out)
	}
}

func TestOfflineCannotReachTheHost(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	connect := []string{"bash", "-c", ": </dev/tcp/" + strings.Replace(server.Listener.Addr().String(), ":", "/", 1)}
	root := testroot.New(t, "bookworm")
	if err := root.Exec(chroot.Command{Args: connect}); err != nil {
		t.Errorf("online: %v", err)
	}
	var out strings.Builder
	// "Refused", not "unreachable": the root's own loopback is up.
	if err := root.Exec(chroot.Command{Args: connect, Offline: true, Stderr: &out}); err == nil || !strings.Contains(out.String(), "refused") {
		t.Errorf("offline: %v, %s", err, &out)
	}
}

func TestCancellingEndsACommand(t *testing.T) {
	root, err := testroot.Store(t).New(t.Context(), chroot.Spec{Suite: "bookworm"})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = root.Remove() }()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	output, stdout := io.Pipe()
	go func() {
		_, _ = bufio.NewReader(output).ReadString('\n')
		cancel()
	}()
	if err := root.Run(ctx, chroot.Command{Args: chroot.Shell("echo started; sleep 10000"), Stdout: stdout}); err == nil {
		t.Error("a cancelled command succeeded")
	}
}

func TestAFailedBootstrapLeavesNothing(t *testing.T) {
	testenv.NeedRoot(t)
	testenv.Need(t, "mmdebstrap")
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "chroot", "roots", "of-a-dead-process", "tree"), 0o755); err != nil {
		t.Fatal(err)
	}
	store, err := chroot.Open(t.Context(), dir, server.URL)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := store.New(t.Context(), chroot.Spec{Suite: "bookworm"}); err == nil || !strings.Contains(err.Error(), "404") {
		t.Errorf("got %v", err)
	}
	for _, kind := range []string{"roots", "images"} {
		if left, _ := os.ReadDir(filepath.Join(dir, "chroot", kind)); len(left) > 0 {
			t.Errorf("left in %s: %v", kind, left)
		}
	}
}

func TestASealedCommandHasNothingOfTheHost(t *testing.T) {
	t.Setenv("no_proxy", "example.org")
	var out strings.Builder
	err := testroot.New(t, "bookworm").Exec(chroot.Command{Sealed: true, Stdout: &out, Stderr: &out, Args: chroot.Shell(`
		echo "sys: $(ls /sys), proxy: $no_proxy, network:" $(sed -n 's/:.*//p' /proc/net/dev)
		echo $(find /dev -path /dev/pts -prune -o ! -type d ! -type l -printf '%f\n' | sort)
		awk '$2 == "/proc" { print substr($4, 1, 2) }' /proc/mounts
		grep CapEff /proc/self/status
		touch /file; chown 1000 /file`)})
	if want := "sys: , proxy: , network: lo\nfull null random tty urandom zero\nro\nCapEff:\t00000000800400fb\n"; err != nil || out.String() != want {
		t.Errorf("got %v and\n%s", err, &out)
	}
}
