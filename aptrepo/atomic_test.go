package aptrepo_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/aptrepo/internal/repostore"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

// child returns a command that runs t's test again, where inChild is then true.
func child(t *testing.T, env []string, wrapper ...string) *exec.Cmd {
	args := append(wrapper, os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(append(os.Environ(), "APTREPO_TEST_CHILD=1", "TMPDIR="+t.TempDir()), env...)
	return cmd
}

func inChild() bool { return os.Getenv("APTREPO_TEST_CHILD") != "" }

// strace sends a real SIGKILL as the publisher enters its nth rename, for every n.
func TestKilledAtEveryRename(t *testing.T) {
	if inChild() {
		runtime.LockOSThread() // strace counts each thread's calls.
		r := &repotest.Repo{T: t, Dir: os.Getenv("REPO"), Options: aptrepo.Options{Time: repotest.Epoch()}}
		r.UseKeys(os.Getenv("KEY"))
		r.Add("24.04-2")
		return
	}
	t.Parallel()
	testenv.Need(t, "strace")
	base := repotest.New(t)
	base.Add("24.04-1")
	whole := base.Elsewhere()
	whole.Add("24.04-1")
	whole.Add("24.04-2")

	seen := map[string]int{}
	for n := 1; ; n++ {
		r := base.Elsewhere()
		shell(t, "/", fmt.Sprintf("cp -a %s %s", base.Dir, r.Dir))
		out, err := child(t, []string{"REPO=" + r.Dir, "KEY=" + r.KeyFile}, "strace", "-f", "-qq", "-o", os.DevNull,
			"-e", "trace=/^rename", "-e", fmt.Sprintf("inject=/^rename:signal=KILL:when=%d", n)).CombinedOutput()
		if err != nil && !strings.Contains(err.Error(), "killed") {
			t.Fatalf("rename %d: %v\n%s", n, err, out)
		}
		// This distribution switches first, so a kill falls after its switch too.
		seen[client(r, "bookworm-24.04").Fetch()]++
		r.Add("24.04-2")
		if !maps.Equal(r.Tree(), whole.Tree()) {
			t.Fatalf("after a kill at rename %d, a rerun did not give the whole state:\n%s", n, shell(t, "/", fmt.Sprintf("diff -r %s %s || true", r.Dir, whole.Dir)))
		}
		if err == nil {
			t.Logf("killed at each of %d renames; clients saw %v", n-1, seen)
			if n < 20 || len(seen) != 2 || seen["24.04-2"] < 2 {
				t.Error("the kills did not span the switch from the old state to the new")
			}
			return
		}
	}
}

// The disk grows a step at a time until the publish fits, once in blocks and once in inodes.
func TestFullDisk(t *testing.T) {
	if !inChild() {
		t.Parallel()
		testenv.NeedRoot(t)
		if out, err := child(t, nil, "unshare", "--mount").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	for _, limit := range []string{"nr_blocks", "nr_inodes"} {
		r := repotest.New(t)
		disk := filepath.Dir(r.Dir)
		repotest.Check(t, syscall.Mount("tmpfs", disk, "tmpfs", 0, "nr_blocks=10000,nr_inodes=10000"))
		t.Cleanup(func() { repotest.Check(t, syscall.Unmount(disk, 0)) })
		r.Add("24.04-1")
		before := r.Tree()
		var usage syscall.Statfs_t
		repotest.Check(t, syscall.Statfs(disk, &usage))
		used := map[string]uint64{"nr_blocks": usage.Blocks - usage.Bfree, "nr_inodes": usage.Files - usage.Ffree}[limit]
		for spare := uint64(0); ; spare++ {
			repotest.Check(t, syscall.Mount("", disk, "", syscall.MS_REMOUNT, fmt.Sprintf("%s=%d", limit, used+spare)))
			_, err := r.TryAdd(repotest.Build("24.04-2"), nil)
			if err == nil {
				if spare < 20 {
					t.Errorf("%s: the disk was never full", limit)
				}
				break
			}
			if !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("%s: callers cannot tell a full disk from %v", limit, err)
			}
			if repostore.Interrupted(r.Dir) {
				client(r, "bookworm").Fetch()
				// Start afresh, so that the next step fails at a later point of the same publish.
				repotest.Check(t, syscall.Mount("", disk, "", syscall.MS_REMOUNT, limit+"=10000"))
				r.Add("24.04-2")
				r.Verify()
				repotest.Check(t, os.RemoveAll(r.Dir))
				r.Add("24.04-1")
			} else if !maps.Equal(before, r.Tree()) {
				t.Fatalf("%s: with %d to spare, a failed publish changed the directory", limit, spare)
			}
		}
		if got := client(r, "bookworm").Fetch(); got != "24.04-2" {
			t.Errorf("%s: apt fetched %s", limit, got)
		}
	}
}

func TestClientsSeeNoErrorDuring100Publishes(t *testing.T) {
	t.Parallel()
	r := repotest.New(t)
	r.Add("24.04-0")
	server := httptest.NewServer(aptrepo.Handler(r.Dir))
	defer server.Close()
	apt := repotest.NewApt(t, server.URL, "bookworm", r.Read(keyringFile))

	publishing, stop := context.WithCancel(t.Context())
	var loop sync.WaitGroup
	defer loop.Wait()
	defer stop()
	rounds := make(chan string)
	loop.Go(func() {
		defer close(rounds)
		for publishing.Err() == nil {
			version, err := apt.TryFetch()
			if err != nil {
				t.Error(err)
				return
			}
			select {
			case rounds <- version:
			case <-publishing.Done():
			}
		}
	})
	seen := map[string]bool{}
	for i := 1; i <= 100; i++ {
		r.Add(fmt.Sprint("24.04-", i))
		if i%4 == 0 {
			seen[<-rounds] = true // The two keep pace, whichever is faster.
		}
	}
	stop()
	for version := range rounds {
		seen[version] = true
	}
	t.Logf("the client saw %d states", len(seen))
	// Many publishes fell within one second, which If-Modified-Since cannot tell apart.
	for _, version := range []string{"24.04-101", "24.04-102", "24.04-103"} {
		r.Add(version)
		if got := apt.Fetch(); got != version {
			t.Errorf("the client is stuck at %s, want %s", got, version)
		}
	}
}
