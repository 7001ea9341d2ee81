//go:build full

package doctor

import (
	"encoding/json"
	"strings"
	"testing"

	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/testvm"
)

// One boot: real /sys, /proc and /dev with a soft-RoCE device, first with the
// stub peermem, as root, and then with the repaired one as a user who lacks access.
func TestInAGuest(t *testing.T) {
	modules := testvm.StandIns(t)
	files := modules.Files(modules.Stub)
	files["/usr/local/bin/mofedeb"] = testexe.Read(t)
	files["/repaired.ko"] = modules.Repaired
	root := testvm.Root(t)
	root.Install("ibverbs-providers", "ibverbs-utils")
	output := testvm.Run(t, testvm.Machine{
		Root:    root,
		Paths:   []string{"/usr/lib/x86_64-linux-gnu/libibverbs/librxe-rdmav34.so", "/etc/libibverbs.d/rxe.driver", "ibv_devinfo", "setpriv"},
		Modules: testvm.SoftRoCEModules(),
		Files:   files,
		Script: `doctor() {
	status=0
	"$@" /usr/local/bin/mofedeb doctor --json >/report || status=$?
	echo "report $status"; cat /report; echo end
}
` + testvm.SoftRoCE + `ulimit -l unlimited
modprobe -a mlx_compat nvidia-current
if modprobe nvidia-current-peermem; then exit 1; fi
ibv_devinfo | grep PORT_ACTIVE
doctor
cp /repaired.ko "$(modinfo -n nvidia-current-peermem)"
insmod /repaired.ko
chmod 600 /dev/infiniband/uverbs0
ulimit -l 8192
doctor setpriv --reuid 1000 --regid 1000 --clear-groups
`,
	})
	wants := [][]string{
		{"fail peermem: is a stub|mofed-peermem sync", "ok link: rxe0:1|Ethernet", "ok devices: rxe0", "ok verbs: librxe", "ok memlock"},
		{"ok peermem: nvidia_peermem", "ok stack", "ok secure-boot", "fail devices: permission denied", "fail memlock: 8 MiB"},
	}
	reports := strings.Split(output, "report ")[1:]
	if len(reports) != len(wants) {
		t.Fatal(output)
	}
	for i, text := range reports {
		var report Report
		if err := json.NewDecoder(strings.NewReader(text[1:])).Decode(&report); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		// The stand-in for OFED has no core of its own, and soft-RoCE runs on the one that it displaces.
		expect(t, report, append(wants[i], "warn storage-modules: rdma_rxe|displaces", "warn storage-modules: ib_core|displaces", "warn storage-modules: ib_uverbs|displaces")...)
		if report.Failed() != (text[0] == '1') {
			t.Errorf("report %d has exit status %c", i, text[0])
		}
	}
}
