//go:build full

package acceptance_test

import (
	"strings"
	"testing"

	"mofedeb/internal/jobs/check"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

func TestANodeGoesFromDebian12To13(t *testing.T) {
	t.Parallel()
	options := sampletest.Options(t)
	options.With, options.Repository.URL = []string{}, "file:/srv/mofed"
	built, err := pipeline.Build(t.Context(), options)
	repotest.Check(t, err)
	root := testroot.New(t, "bookworm", "ibsim-utils", "rdma-core", "systemd")
	root.Bind(options.Out, "/srv/mofed")
	const ours = "mofed-opensm mofed-ibverbs-utils mofed-ucx"
	root.Run(built.Instructions + "apt-get install -y " + ours + "; systemctl enable mofed-opensm; echo 'OPTIONS=-p15' >/etc/default/mofed-opensm")

	options.Debian.Suite, options.Debian.NoContents, options.Input.AllowForeign = "trixie", true, true
	_, err = pipeline.Build(t.Context(), options)
	repotest.Check(t, err)
	exchange := t.TempDir()
	root.Bind(exchange, "/exchange")
	root.Run("cp /var/lib/dpkg/status /exchange")
	checked, err := check.Run(t.Context(), check.Options{Dir: options.Out, Source: options.Debian, StatusFile: exchange + "/status"})
	repotest.Check(t, err)
	repotest.Check(t, checked.Releases[0].Proof.Err())

	root.Run(`sed -i s/bookworm/trixie/g /etc/apt/sources.list /etc/apt/sources.list.d/*
		apt-get update --error-on=any; apt-get -y full-upgrade; apt-get check`)
	installed := root.Run(`dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\n' 'mofed-*' | grep ^installed`)
	testenv.Contains(t, installed, strings.Fields(ours)...)
	if strings.Contains(installed, "~deb12") {
		t.Errorf("left behind:\n%s", installed)
	}
	testenv.Contains(t, root.Run("cat /etc/os-release /etc/default/mofed-opensm; systemctl is-enabled mofed-opensm; mofed-run ucx_info -v"), "trixie", "OPTIONS=-p15\nenabled\n")
	subnetComesUp(t, root, "ibsim", "ibsim-run")
}
