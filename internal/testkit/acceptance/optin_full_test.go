//go:build full

package acceptance_test

import "testing"

func TestLmodLoadsTheOptIn(t *testing.T) {
	t.Parallel()
	checkModule(t, optInRoot(t, "lmod"), "export MODULEPATH=/etc/lmod/modules; . /usr/share/lmod/lmod/init/sh")
}
