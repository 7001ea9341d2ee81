//go:build full

package install_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/debian/vm"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/sample"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/testroot"
	"mofedeb/internal/testkit/testvm"
)

// readyForTheSample gives a root all that installing the sample would download, and returns the command that does it.
func readyForTheSample(t *testing.T, root *testroot.Root, suite string) string {
	command := "mofedeb install /sample.tgz --no-contents"
	if suite != sample.Suite {
		command += " --allow-foreign"
	}
	root.Bind(sampletest.Bundle(t).Tarball, "/mnt/sample.tgz")
	root.Bind(debianIndexes(t), "/mnt/indexes")
	root.WriteFile("/usr/local/bin/mofedeb", testexe.Read(t), 0o755)
	root.Run(`cp /mnt/sample.tgz /; mkdir -p /debian /root/.cache/mofedeb/debian-v1
		for dir in /mnt/indexes/` + suite + `-*; do [ ! -d $dir ] || cp -a $dir /root/.cache/mofedeb/debian-v1; done`)
	// The plan, made with all of Debian, names what to fetch.
	var fetch []string
	plan, _, _ := strings.Cut(shown(t, root, command+" --dry-run"), ": a dependency")
	for name := range strings.SplitSeq(plan[strings.LastIndex(plan, "install ")+len("install "):], ", ") {
		if !strings.HasPrefix(name, "mofed-") && !strings.HasPrefix(name, "mlnx-") {
			fetch = append(fetch, name)
		}
	}
	root.Run("cd /debian; apt-get -qq download patchelf " + strings.Join(fetch, " ") + "\n" + slimScript)
	return command
}

func TestInABootedGuest(t *testing.T) {
	t.Parallel()
	for _, suite := range []string{"bookworm", "trixie"} {
		t.Run(suite, func(t *testing.T) {
			t.Parallel()
			root := testvm.SystemdRoot(t, suite)
			root.Run("apt-get -qq install adduser") // any real node has it, and apt would never autoremove it
			install := readyForTheSample(t, root, suite)
			output := testvm.Boot(t, root, vm.SoftRoCE+`packages() { dpkg-query -W -f '${db:Status-Abbrev}${Package} ${Version}\n'; }
				packages >/before
				`+install+` --yes
				mofed-run ofed_info -s
				test -z "$(dpkg --audit)"
				udevadm trigger --action=add --subsystem-match=infiniband --settle
				echo "adapters: $(ls /sys/class/infiniband)"
				echo "manager: $(systemctl is-enabled mofed-opensm) $(systemctl is-active mofed-opensm)"
				mofed-run sh -c 'command -v ibv_devices'
				mofedeb uninstall --yes
				packages | diff /before -
				test ! -e /opt/mofed -a ! -e /var/lib/mofedeb -a ! -e /etc/apt/sources.list.d/mofedeb.sources`)
			t.Log(output)
			testenv.Contains(t, output, "on Debian "+suite, "there is no GPU", "mofedeb doctor says", "rxe0", ". /opt/mofed/env.sh",
				"MLNX_OFED_LINUX-"+sample.Version, "adapters: rxe0\n", "manager: disabled inactive", "/opt/mofed/bin/ibv_devices")
			if strings.Contains(output, "Reboot") {
				t.Error("it asks for a reboot, though the driver is Debian's")
			}
		})
	}
}

// The root shows a ConnectX-6 and a GPU under NVIDIA's proprietary driver, which dma-buf cannot serve.
func TestOnANodeThatNeedsTheDriver(t *testing.T) {
	t.Parallel()
	root := testvm.Root(t)
	kernel := testvm.Release(t, root)
	root.Bind(t.TempDir(), "/sys/bus/pci/devices")
	root.Bind(t.TempDir(), "/sys/module")
	running := filepath.Join(t.TempDir(), "osrelease")
	repotest.Check(t, os.WriteFile(running, []byte(kernel+"\n"), 0o644))
	root.Bind(running, "/proc/sys/kernel/osrelease")
	root.Run(`mkdir /sys/module/nvidia; echo 535.309.01 >/sys/module/nvidia/version; cd /sys/bus/pci/devices
		card() { mkdir $1; echo $2 >$1/vendor; echo $3 >$1/device; echo $4 >$1/class; }
		card 0000:3b:00.0 0x15b3 0x101b 0x020700; card 0000:5e:00.0 0x10de 0x2330 0x030200`)
	install := readyForTheSample(t, root, "bookworm")
	asItWas := unchanged(t, root, listPackages)
	testenv.Contains(t, shown(t, root, install+" --yes; dkms status"), "install mofed-peermem: dma-buf cannot serve the GPU", "install mofed-ucx-cuda: there is a GPU",
		"Reboot, since", kernel+", x86_64: installed")
	testenv.Contains(t, shown(t, root, `mofedeb uninstall --yes; test -z "$(dkms status)"`), "Reboot, to return")
	asItWas("uninstall")
}
