//go:build full

package kerneltest

import (
	"slices"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/vm"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testvm"
	"mofedeb/internal/testkit/testvm/standin"
)

// openibd has the habits of the vendor's: it refuses Debian's modules, tells a boot by a file, and names units without their suffix.
const openibd = `#!/bin/sh
if [ "$1" = stop ]; then
	for unit in srp_daemon ibacm; do
		! systemctl is-active --quiet $unit || systemctl --no-block stop $unit
	done
	exit 0
fi
mode=boot
[ "$(cat /var/run/openibd.bootid)" != "${2#bootid=}" ] || mode=manual
echo "${2#bootid=}" >/var/run/openibd.bootid
echo "$mode" >>/run/openibd-modes
modinfo -n ib_core | grep -q updates && modprobe ib_core
`

func unit(name, text string) deb.File { return debtest.Text("/lib/systemd/system/"+name, text) }

func serviceBundle(t *testing.T) string {
	dir, specs := t.TempDir(), standin.OFED(t, "24.10")
	utils := &specs[1]
	utils.Files = append(slices.DeleteFunc(utils.Files, func(f deb.File) bool { return f.Path[:5] != "/etc/" || f.Path == "/etc/init.d/openibd" }),
		debtest.Executable("/etc/init.d/openibd", openibd),
		unit("openibd.service", "[Unit]\nDefaultDependencies=no\nAfter=local-fs.target\nBefore=network.target\n[Service]\nType=oneshot\nRemainAfterExit=yes\n"+
			"ExecStart=/etc/init.d/openibd start bootid=%b\nExecStop=/etc/init.d/openibd stop\n[Install]\nWantedBy=sysinit.target\n"))
	debtest.Save(t, dir, specs[0])
	debtest.Save(t, dir, *utils)
	const idle = "[Service]\nExecStart=/bin/sleep infinity\n"
	debtest.Write(t, dir, "Package: opensm\nArchitecture: all",
		debtest.Executable("/usr/sbin/opensm", "#!/bin/sh\necho tried >>/run/opensm-tries\n[ ! -e /run/port ] || exec sleep infinity\n"))
	debtest.Write(t, dir, "Package: ibacm\nArchitecture: all", unit("ibacm.service", idle), debtest.Text("/usr/share/ibacm/x", ""))
	debtest.Write(t, dir, "Package: srptools\nArchitecture: all",
		debtest.Executable("/usr/lib/srp_daemon/start_on_all_ports", "#!/bin/sh\nport=1\n/bin/systemctl --no-block start \"srp_daemon_port@mlx5_0:${port}\"\n"),
		unit("srp_daemon.service", "[Unit]\nAfter=openibd.service\nBindsTo=openibd.service\n[Service]\nType=oneshot\nRemainAfterExit=yes\n"+
			"ExecStart=/usr/lib/srp_daemon/start_on_all_ports\n[Install]\nWantedBy=multi-user.target\n"),
		unit("srp_daemon_port@.service", "[Unit]\nAfter=srp_daemon.service\nBindsTo=srp_daemon.service\n"+idle))
	return dir
}

const (
	noFailedUnit = "systemctl --failed --no-legend | (! grep .)\n"
	// An adapter would have udev start these.
	loadRDMAModules = "systemctl start rdma-load-modules@rdma rdma-load-modules@infiniband\n"
	// Debian's two units, in their relations. Ours takes the port from them, and keeps running when a later job starts them.
	debiansOpenSM = `printf '[Unit]\nBefore=network.target\n[Service]\nType=oneshot\nRemainAfterExit=on\nExecStart=systemctl start opensm@0x1\n' >/run/systemd/system/opensm.service
		printf '[Unit]\nBefore=network.target\nPartOf=opensm.service\n[Service]\nExecStart=sleep infinity\n' >/run/systemd/system/opensm@.service
		systemctl daemon-reload; systemctl start opensm; systemctl is-active mofed-opensm
		systemctl restart mofed-opensm; systemctl is-active mofed-opensm; test "$(systemctl is-active opensm opensm@0x1 | uniq)" = inactive`
	await = `await() { for _ in $(seq 600); do eval "$1" && return; sleep 0.5; done; echo "never: $1"; return 1; }` + "\n"
)

func TestServicesSurviveOnEitherDriver(t *testing.T) {
	for _, suite := range []string{"bookworm", "trixie"} {
		t.Run(suite, func(t *testing.T) {
			options := sampletest.Options(t)
			options.Bundle, options.Release, options.With = serviceBundle(t), "24.10-1", []string{}
			options.Debian.Suite, options.Debian.NoContents = suite, suite != "bookworm"
			_, err := pipeline.Build(t.Context(), options)
			must(t, err)
			root := testvm.SystemdRoot(t, suite, "dkms", "gcc", "libc6-dev", "linux-headers-amd64", "lsof", "pciutils", "procps", "rdma-core")
			root.Bind(options.Out, "/srv/mofed")
			root.Run(`echo 'deb [trusted=yes] file:/srv/mofed ` + suite + ` non-free' >/etc/apt/sources.list
				rm /var/lib/apt/lists/*_*; apt-get -qq update
				apt-get -qy install mofed-opensm mofed-srptools mofed-ibacm; systemctl enable mofed-opensm mofed-srp_daemon
				mkdir /debs; cd /debs; apt-get -qq download mofed-kernel-utils`)
			userSpace := root.Fork()
			root.Run("apt-get -qy install mofed-kernel-dkms")

			disk := testvm.NewDisk(t, root)
			testenv.Contains(t, disk.Boot(vm.Boot{Script: await + loadRDMAModules + noFailedUnit + `
				systemctl start mofed-ibacm; systemctl restart openibd
				await '! systemctl -q is-active mofed-ibacm'
				await 'systemctl -q is-active mofed-srp_daemon_port@mlx5_0:1'
				echo modes $(cat /run/openibd-modes); journalctl -u rdma-load-modules@rdma -o cat
				dpkg --purge mofed-kernel-dkms >/dev/null`}), "modes boot manual", "ib_iser is displaced")
			disk.Boot(vm.Boot{Script: loadRDMAModules + noFailedUnit + "test ! -e /run/openibd-modes; grep -q ^ib_iser /proc/modules"})

			testenv.Contains(t, testvm.Boot(t, userSpace, await+noFailedUnit+`
				await 'systemctl -q is-active mofed-srp_daemon_port@mlx5_0:1'
				await '[ "$(wc -l </run/opensm-tries)" -ge 2 ]'; touch /run/port
				await 'systemctl -q is-active mofed-opensm && sleep 2 && systemctl -q is-active mofed-opensm'
				`+debiansOpenSM+`
				dpkg -i /debs/mofed-kernel-utils*.deb >/dev/null
				echo FORCE_MODE=yes >>/etc/infiniband/openib.conf; systemctl restart openibd 2>/dev/null || true
				echo first $(cat /run/openibd-modes)`), "first manual")
		})
	}
}
