//go:build full

package acceptance_test

import (
	"testing"

	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

func TestLmodLoadsTheOptIn(t *testing.T) {
	t.Parallel()
	checkModule(t, optInRoot(t, "lmod"), "export MODULEPATH=/etc/lmod/modules; . /usr/share/lmod/lmod/init/sh")
}

// Open MPI 5 has another launcher. The sample is older than Debian 13, so a copy of Debian's UCX stands for the vendor's.
func TestTheOptInPutsOpenMPI5OnUCX(t *testing.T) {
	t.Parallel()
	root := testroot.New(t, "trixie", "netpipe-openmpi", "openmpi-bin", "ucx-utils")
	root.Bind(sampletest.Repository(t), "/srv/mofed")
	root.Run(`dpkg -i $(find /srv/mofed/pool -name 'mofed-env_*.deb'); mkdir /opt/mofed/lib; cp -a /usr/lib/*/libuc[mpst].so.0* /opt/mofed/lib`)
	checkJobs(t, root)
	testenv.Contains(t, root.Run("export OMPI_MCA_pml=ob1; . /opt/mofed/env-libs.sh; "+job), "component ob1 selected")
}
