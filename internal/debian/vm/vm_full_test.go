//go:build full

package vm_test

import (
	"testing"

	"mofedeb/internal/debian/vm"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testvm"
)

func TestARootBootsUnderSystemdAndKeepsItsDisk(t *testing.T) {
	root := testvm.SystemdRoot(t, "trixie")
	root.WriteFile("/etc/systemd/system/broken.service", []byte("[Service]\nType=oneshot\nExecStart=false\n[Install]\nWantedBy=multi-user.target\n"), 0o644)
	root.Run("systemctl enable broken")
	disk := testvm.NewDisk(t, root)
	const script = `echo "failed: $(systemctl --failed --plain --no-legend | cut -d' ' -f1)."; echo "network:" $(ls /sys/class/net).; systemctl disable broken`
	testenv.Contains(t, disk.Boot(vm.Boot{Script: script}), "failed: broken.service.", "network: lo.")
	testenv.Contains(t, disk.Boot(vm.Boot{Script: script}), "failed: .")
	root.Run("systemctl is-enabled broken")
}
