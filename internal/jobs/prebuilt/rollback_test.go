package prebuilt

import "testing"

func TestWhichModulesCanReplaceWithdrawnOnes(t *testing.T) {
	modules := func(gpu, signer string, with ...string) *job {
		j := newJob(t)
		j.suite, j.signer = debian(t, gpu), signer
		pretend(t, j, kernel, with...)
		return j
	}
	withdrawn := modules("550", "certificate 1", "mofed-b-dkms", "nvidia-kernel-dkms")
	for name, c := range map[string]struct {
		ours          *job
		modules, meta bool
	}{
		"the same":            {withdrawn, true, true},
		"a later GPU driver":  {modules("560", "certificate 1", "mofed-b-dkms", "nvidia-kernel-dkms"), true, true},
		"an older GPU driver": {modules("535", "certificate 1", "mofed-b-dkms", "nvidia-kernel-dkms"), false, false},
		"unsigned":            {modules("550", unsigned, "mofed-b-dkms", "nvidia-kernel-dkms"), false, true},
		"fewer":               {modules("550", "certificate 1", "nvidia-kernel-dkms"), false, true},
		"none":                {newJob(t), false, false},
	} {
		for of, want := range map[string]bool{kernel: c.modules, "amd64": c.meta} {
			if m, _ := withdrawn.release.newest(packageName(of)); c.ours.release.canReplace(m) != want {
				t.Errorf("%s: replacing %s should be %v", name, m.Name(), want)
			}
		}
	}
}
