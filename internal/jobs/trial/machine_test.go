package trial

import (
	"syscall"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/finding"
)

func TestADiskIsFullByBlocksOrByInodes(t *testing.T) {
	for i, test := range []struct {
		space      syscall.Statfs_t
		root, full bool
	}{
		{syscall.Statfs_t{Bsize: 4096, Blocks: 1e6, Bfree: 5e4, Bavail: 9}, false, true},
		{syscall.Statfs_t{Bsize: 4096, Blocks: 1e6, Bfree: 5e4, Bavail: 9}, true, false},
		{syscall.Statfs_t{Bsize: 4096, Blocks: 1e6, Bfree: 5e4, Files: 1e5}, true, true},
		{syscall.Statfs_t{}, true, false},
	} {
		if isFull(test.space, test.root) != test.full {
			t.Errorf("case %d: full should be %v", i, test.full)
		}
	}
}

func TestAFailureCountsOnlyOnAHealthyMachine(t *testing.T) {
	for _, test := range []struct {
		status    finding.Status
		text      string
		oom, void bool
	}{
		{finding.Fail, "a: not found", false, false},
		{finding.Fail, "a: not found", true, true},
		{finding.Fail, "gcc: fatal error: Killed signal terminated program cc1", false, true},
		{finding.Fail, "subprocess was killed by signal (Segmentation fault)", false, false},
		{finding.Fail, "a.c:9:1: error: x\n  9 | log(Out of memory", false, false},
		{finding.Warn, "a: Cannot allocate memory", true, false},
	} {
		m := watchMachine(t.Context())
		if test.oom {
			m.oomKills = "fewer"
		}
		result, err := m.verdict(&aptrepo.Trial{Checks: []finding.Check{{Status: test.status, Finding: test.text}}}, nil)
		if (result == nil) != test.void || (err != nil) != test.void {
			t.Errorf("%+v: %v, %v", test, result, err)
		}
	}
}
