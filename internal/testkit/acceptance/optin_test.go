package acceptance_test

import (
	"strings"
	"testing"

	"mofedeb/internal/testkit/elftest"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

// otherHost stands in for ssh, which starts its command in a fresh environment.
const otherHost = `#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
shift
exec env -i PATH=/usr/bin HOME=/root unshare --uts sh -c "hostname other; $*"
`

func optInRoot(t *testing.T, modules string) *testroot.Root {
	root := testroot.New(t, "bookworm", modules, "ibverbs-providers", "ibverbs-utils", "netpipe-openmpi", "openmpi-bin", "perftest", "ucx-utils")
	addRepository(root, sampletest.Repository(t))
	installOurs(t, root, "mofed-ucx")
	return root
}

// tooOld gives the prefix a libibverbs that lacks the symbol versions of Debian's.
func tooOld(t *testing.T, root *testroot.Root) {
	root.WriteFile("/opt/mofed/lib/libibverbs.so.1", elftest.Library{Soname: "libibverbs.so.1", Defines: "IBVERBS_1.0"}.Build(t), 0o644)
}

const (
	// By its full name, mpirun puts its own directories on the ranks' search paths.
	mpirun = "/usr/bin/mpirun --allow-run-as-root --oversubscribe --mca plm_rsh_agent other-host "
	job    = mpirun + "-n 2 --mca pml_base_verbose 10 NPopenmpi -n 1 -p 0 -l 8 -u 8 -o /dev/null"
)

// checkJobs runs Debian's Open MPI without the opt-in, with it, and with a rank on another host.
func checkJobs(t *testing.T, root *testroot.Root) {
	root.WriteFile("/usr/bin/other-host", []byte(otherHost), 0o755)
	testenv.Contains(t, root.Run(job), "component ob1 selected")
	testenv.Contains(t, root.Run(". /opt/mofed/env-libs.sh; "+job), "component ucx selected")
	testenv.Contains(t, root.Run("mofed-run --libs "+mpirun+`-x TERM=own -H other -n 1 sh -c 'echo $(hostname) $TERM $OMPI_MCA_pml; ldd /usr/bin/ucx_info'`),
		"other own ucx\n", "=> /opt/mofed/lib/libucp.so.0")
}

func TestTheOptInPutsDebiansOpenMPIOnUCX(t *testing.T) {
	t.Parallel()
	root := optInRoot(t, "environment-modules")
	checkJobs(t, root)
	for choice, want := range map[string]string{
		"export OMPI_MCA_pml=ob1": "ob1 unset\n",
		`mkdir ~/.openmpi; printf ' pml = ob1\r\n' >~/.openmpi/mca-params.conf`: "unset unset\n",
		"sed -i s/^pml.*/pml=cm/ /etc/openmpi/openmpi-mca-params.conf":          "unset unset\n",
		"mkdir ~/.openmpi; echo '# pml = ob1' >~/.openmpi/mca-params.conf":      "ucx any\n",
		"export OMPI_MCA_pml_ucx_tls=rc_mlx5":                                   "ucx rc_mlx5\n",
	} {
		if got := root.Fork().Run(choice + "; . /opt/mofed/env-libs.sh; echo ${OMPI_MCA_pml-unset} ${OMPI_MCA_pml_ucx_tls-unset}"); got != want {
			t.Errorf("after %s: %q, want %q", choice, got, want)
		}
	}
	checkModule(t, root, ". /usr/share/modules/init/sh")
}

// checkModule loads and unloads the module, and then asks for it on libraries that are too old.
func checkModule(t *testing.T, root *testroot.Root, start string) {
	start = "set +e; " + start + "; show() { echo \"[${LD_LIBRARY_PATH-} ${OMPI_MCA_pml-} ${OMPI_MCA_osc-}]\"; }; "
	testenv.Contains(t, root.Run(start+"export OMPI_MCA_osc=sm; module load mofed-libs; show; module unload mofed-libs; show"), "[/opt/mofed/lib ucx sm]\n[  sm]\n")
	tooOld(t, root)
	testenv.Contains(t, root.Run(start+"module load mofed-libs || echo refused; show"), "/usr/bin/ib_write_bw: ", "refused\n[  ]\n")
}

func TestTheOptInRefusesLibrariesThatBreakDebiansPrograms(t *testing.T) {
	t.Parallel()
	root := optInRoot(t, "environment-modules")
	// A program that is broken already is no reason to refuse.
	root.WriteFile("/usr/bin/rping", elftest.Library{Needed: []string{"libgone.so.1"}}.Build(t), 0o755)
	root.Bind(t.TempDir(), "/sys/class")
	const adapters = `mkdir -p /sys/class/infiniband; cd /sys/class/infiniband; mkdir -p mlx5_0/device rxe0 rocep1/device
		ln -s ../drivers/mlx5_core mlx5_0/device/driver; ln -s ../drivers/ice rocep1/device/driver; echo rxe >rxe0/node_desc; `
	output := root.Run(adapters + ". /opt/mofed/env-libs.sh")
	testenv.Contains(t, output, "will not see rxe0", "will not see rocep1", "no irdma provider")
	if strings.Contains(output, "mlx5") {
		t.Errorf("an adapter that has a provider is named:\n%s", output)
	}

	tooOld(t, root)
	testenv.Contains(t, root.Run(`env >/tmp/before; . /opt/mofed/env-libs.sh || echo "status $?"; env | diff /tmp/before -; mofed-run --libs echo ran || echo "not run"`),
		"/usr/bin/ib_write_bw: ", "version `IBVERBS_1.", "/opt/mofed/env.sh", "status 1\n", "not run\n")

	// Debian's UCX starts without its verbs module, and then uses TCP.
	root.Run("rm /opt/mofed/lib/libuc[mpst].so*")
	testenv.Contains(t, root.Run(". /opt/mofed/env-libs.sh || true"), "/ucx/libuct_ib.so.0: ")
}
