package testvm_test

import (
	"strings"
	"testing"

	"mofedeb/internal/testkit/testvm"
)

func TestMachineHasSoftRoCEAndLoadsStandIns(t *testing.T) {
	modules := testvm.StandIns(t)
	files := modules.Files(modules.Repaired)
	files["/stub.ko"] = modules.Stub
	out := testvm.Run(t, testvm.Machine{
		Modules: testvm.SoftRoCEModules(),
		Files:   files,
		Script: testvm.SoftRoCE + `
			uname -r
			cat /sys/class/infiniband/rxe0/ports/1/state
			ls /dev/infiniband
			insmod /stub.ko || true
			modprobe nvidia-current-peermem
			dmesg | grep 'peer memory'`,
	})
	for _, want := range []string{modules.Release, "4: ACTIVE", "uverbs0", "Invalid parameters", "registered peer memory client nv_mem"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
}
