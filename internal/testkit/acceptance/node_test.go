// Package acceptance_test installs a repository built from the sample with the
// real apt and dpkg, in throw-away roots, and runs what it installed.
package acceptance_test

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

// debianRDMA are Debian's counterparts of the sample's packages, and its MPI.
func debianRDMA() []string {
	return []string{"ibsim-utils", "ibverbs-providers", "ibverbs-utils", "libfabric-bin", "openmpi-bin", "perl", "rdma-core", "ucx-utils"}
}

func addRepository(root *testroot.Root, dir string) {
	root.Bind(dir, "/srv/mofed")
	root.Run(`
		echo 'deb [signed-by=/srv/mofed/mofedeb-archive-keyring.gpg] file:/srv/mofed bookworm non-free' >/etc/apt/sources.list.d/mofed.list
		apt-get update --error-on=any -o Dir::Etc::sourcelist=sources.list.d/mofed.list -o Dir::Etc::sourceparts=- -o APT::Get::List-Cleanup=0`)
}

// installOurs first installs what ours need of Debian's, so that a purge can be compared with the state that it returns.
func installOurs(t *testing.T, root *testroot.Root, name string) (before string) {
	t.Helper()
	if needed := strings.Fields(root.Run(`apt-get install -s --no-remove ` + name + ` | awk '$1 == "Inst" && $2 !~ /^mofed/ { print $2 }'`)); len(needed) > 0 {
		root.Install(needed...)
	}
	before = state(root)
	root.Run("apt-get install -y --no-remove " + name + " && apt-get check")
	return before
}

// state lists every path with its size and time, and the content of /etc.
func state(root *testroot.Root) string {
	return root.Run(`
		find /etc /opt /usr /var/lib -path /var/lib/apt -prune -o -path /var/lib/dpkg -prune -o -type d -printf '%p %m\n' \
			-o -path /etc/ld.so.cache -o -path /etc/apt/apt.conf.d/99zz-host -o -printf '%p %m %s %T@ %l\n' | sort
		find /etc -type f ! -name ld.so.cache -exec md5sum {} + | sort; dpkg-query -W`)
}

func purgeRestores(t *testing.T, root *testroot.Root, before string) {
	t.Helper()
	root.Run(`apt-get purge -y '?installed?name(^mofed)'`)
	lines := map[string]int{}
	for line := range strings.Lines(before) {
		lines[line]--
	}
	for line := range strings.Lines(state(root)) {
		lines[line]++
	}
	for line, count := range lines {
		if count != 0 {
			t.Errorf("after the purge: %+d %s", count, line)
		}
	}
}

// fakeAdapter lets libibverbs believe in a ConnectX-5, so that it loads its providers.
const fakeAdapter = `
	verbs=/tmp/sys/class/infiniband_verbs
	mkdir -p $verbs/uverbs0/device /tmp/sys/class/infiniband/mlx5_0/device /dev/infiniband
	touch /dev/infiniband/uverbs0
	echo 6 >$verbs/abi_version; echo 1 >$verbs/uverbs0/abi_version; echo mlx5_0 >$verbs/uverbs0/ibdev; echo 231:192 >$verbs/uverbs0/dev
	echo pci:v000015B3d00001017sv000015B3sd00000007bc02sc07i00 >$verbs/uverbs0/device/modalias
	cp $verbs/uverbs0/device/modalias /tmp/sys/class/infiniband/mlx5_0/device/
	echo '1: CA' >/tmp/sys/class/infiniband/mlx5_0/node_type; echo 0002:c903:0000:0001 >/tmp/sys/class/infiniband/mlx5_0/node_guid
`

var (
	initialised = regexp.MustCompile(`calling init: (\S+)`)
	rdmaLibrary = regexp.MustCompile(`/lib(ibverbs|ibumad|mlx|efa|rdmacm|uc[mpst]|osm|opensm|mpi\.)|-rdmav`)
)

// wantStack runs a command with an empty environment, and asks the loader which RDMA libraries it loaded.
func wantStack(t *testing.T, root *testroot.Root, command string, vendors bool, names ...string) (output string) {
	t.Helper()
	output = root.Run(fakeAdapter + "rm -f /tmp/loader.*; env -i PATH=/usr/bin SYSFS_PATH=/tmp/sys LD_DEBUG=files LD_DEBUG_OUTPUT=/tmp/loader " + command)
	var loaded []string
	for _, match := range initialised.FindAllStringSubmatch(root.Run("cat /tmp/loader.*"), -1) {
		library := path.Clean(match[1])
		loaded = append(loaded, library)
		if rdmaLibrary.MatchString(library) && strings.HasPrefix(library, "/opt/mofed/") != vendors {
			t.Errorf("%s loaded %s, from the other stack", command, library)
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(loaded, func(library string) bool { return strings.HasPrefix(path.Base(library), name) }) {
			t.Errorf("%s did not load %s, only %q", command, name, loaded)
		}
	}
	return output
}

func stacksStayApart(t *testing.T, root *testroot.Root) {
	t.Helper()
	for bin, vendors := range map[string]bool{"/opt/mofed/bin/": true, "/usr/bin/": false} {
		wantStack(t, root, bin+"ucx_info -d", vendors, "libucs.so", "libuct_ib.so", "libibverbs.so")
		output := wantStack(t, root, bin+"ibv_devices", vendors, "libibverbs.so", "libmlx5")
		if !strings.Contains(output, "mlx5_0") || strings.Contains(output, "Warning") {
			t.Errorf("%sibv_devices printed:\n%s", bin, output)
		}
	}
}

const allowRoot = "HOME=/root OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "

func debiansStillWork(t *testing.T, root *testroot.Root) {
	t.Helper()
	if output := wantStack(t, root, allowRoot+"mpirun --oversubscribe -n 2 echo rank", false); strings.Count(output, "rank\n") != 2 {
		t.Errorf("mpirun printed:\n%s", output)
	}
	testenv.Contains(t, wantStack(t, root, "fi_info -l", false, "libefa.so", "libibverbs.so"), "tcp:")
}

func subnetComesUp(t *testing.T, root *testroot.Root, ibsim, preload string) {
	t.Helper()
	root.WriteFile("/tmp/fabric.net", []byte(`Switch 8 "leaf"
[1] "node1"[1]
[2] "node2"[1]

Hca 1 "node1"
[1] "leaf"[1]

Hca 1 "node2"
[1] "leaf"[2]
`), 0o644)
	output := root.Run(`
		cd /tmp; mkdir -p /var/cache/opensm; export IBSIM_SOCKNAME=$(cat /proc/sys/kernel/random/uuid)
		` + ibsim + ` -s -n fabric.net >ibsim.log 2>&1 </dev/null &
		for i in $(seq 600); do grep -q "$IBSIM_SOCKNAME:ctl" /proc/net/unix && break; sleep 0.1; done
		timeout 120 ` + preload + ` /opt/mofed/sbin/opensm -o -f /tmp/opensm.log
		cat /tmp/opensm.log`)
	testenv.Contains(t, output, "SUBNET UP")
}

func TestUserSpaceInstallsBesideDebian(t *testing.T) {
	t.Parallel()
	root := testroot.New(t, "bookworm", debianRDMA()...)
	addRepository(root, sampletest.Repository(t))
	before := installOurs(t, root, "mofed-all-user-only mofed-ucx-cuda")

	if output := root.Run(`dpkg-query -W -f '${Package}\n' >/tmp/installed; grep -E 'dkms|mofed-kernel' /tmp/installed || true; dpkg --verify $(grep ^mofed /tmp/installed)`); output != "" {
		t.Errorf("a kernel package was installed, or a checksum is wrong:\n%s", output)
	}
	stacksStayApart(t, root)
	debiansStillWork(t, root)
	subnetComesUp(t, root, "/opt/mofed/bin/ibsim", "/opt/mofed/bin/ibsim-run")

	testenv.Contains(t, root.Run("ofed_info; ls /opt/mofed/sbin /usr/sbin | grep -c uninstall || true"), "24.04-0.6.6.0", "\n0\n")
	testenv.Contains(t, root.Run("/opt/mofed/sbin/ibqueryerrors --help || true; ls /etc/mofed/ib-diags"), "default: /etc/mofed/ib-diags/", "\nibdiag.conf")
	// PATH alone leaves Debian's programs on Debian's libraries; the second file does not.
	testenv.Contains(t, root.Run(". /opt/mofed/env.sh; . /opt/mofed/env.sh; echo $PATH; ldd /usr/bin/ibv_devices"),
		"/opt/mofed/bin:/opt/mofed/sbin:/usr", "libibverbs.so.1 => /lib/")
	testenv.Contains(t, root.Run(". /opt/mofed/env-libs.sh; ldd /usr/bin/ibv_devices; ls /opt/mofed/lib/libibverbs.so"), "=> /opt/mofed/lib/libibverbs.so.1")

	purgeRestores(t, root, before)
}

func TestOpenSMInstallsAlone(t *testing.T) {
	t.Parallel()
	root := testroot.New(t, "bookworm", "ibsim-utils", "rdma-core", "systemd")
	addRepository(root, sampletest.Repository(t))
	before := installOurs(t, root, "mofed-opensm")
	if got := root.Run(`dpkg-query -W -f '${db:Status-Status} ${Package}\n' 'mofed*' | sed -n 's/^installed //p' | xargs`); got != "mofed-env mofed-libibumad3 mofed-libopensm mofed-opensm\n" {
		t.Errorf("installed %s", got)
	}
	// Not even the first boot of an image, which applies the presets, enables it.
	if got := root.Run(`systemd-analyze verify --man=no mofed-opensm.service; systemctl preset mofed-opensm; systemctl is-enabled mofed-opensm || true`); got != "disabled\n" {
		t.Errorf("the unit: %s", got)
	}
	subnetComesUp(t, root, "ibsim", "ibsim-run")
	root.Run("systemctl enable mofed-opensm")
	purgeRestores(t, root, before)
}
