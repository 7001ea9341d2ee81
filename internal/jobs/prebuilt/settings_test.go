package prebuilt

import (
	"strings"
	"testing"

	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

func TestModulesAndSignaturesGoOnlyWhenAsked(t *testing.T) {
	for _, c := range []struct{ kernel, named, with, refused string }{
		{kernel, "", "", "--unset with"},
		{kernel, "with", "", "--unset sign-key"},
		{kernel, "with sign-key", "", ""},
		{kernel, "with sign-cert", "nvidia-kernel-dkms", ""},
		{"", "with sign-key", "", ""},
		{"", "with sign-key", "nvidia-kernel-dkms", "--with mofed-b-dkms"},
	} {
		j := newJob(t)
		j.signer = "certificate 1"
		pretend(t, j, kernel, "mofed-b-dkms")
		j.signer, j.Options = unsigned, Options{Dir: t.TempDir(), Kernel: c.kernel, Named: strings.Fields(c.named)}
		j.With = append(j.With, strings.Fields(c.with)...)
		var err error
		j.settings, err = j.recall(t.Context())
		repotest.Check(t, err)
		p, err := j.plan(kernel)
		repotest.Check(t, err)
		if err = j.judgeLoss(p); c.refused == "" {
			repotest.Check(t, err)
		} else {
			repotest.WantError(t, err, c.refused)
		}
	}
}

func TestCarriedModulesArePinnedAndThenMadeAnew(t *testing.T) {
	j := newJob(t)
	pretend(t, j, kernel)
	if pins := j.release.carriedPins(); pins != "" {
		t.Errorf("the build's own modules got the pins\n%s", pins)
	}
	rebuilt := listed("mofed-a-dkms", "1-2", "", "usr/src/a-1/dkms.conf", "usr/src/a-1/mofed-hook")
	j.release.members = append([]member{{rebuilt}}, j.release.members...)
	testenv.Contains(t, j.release.carriedPins(), "Package: "+packageName(kernel)+"\nPin: version 1-1\n", "Package: "+packageName("amd64")+"\n")
	if got, want := pretend(t, j, kernel), kernel+" 1-2, amd64 1-2"; got != want {
		t.Errorf("added %q, want %q", got, want)
	}
}
