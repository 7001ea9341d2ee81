package prebuilt

import (
	"fmt"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/resolver"
)

func TestANewRevisionRemembersWhatNodesHave(t *testing.T) {
	repo, build := repotest.New(t), repotest.Build("24.04-1")
	build.Architecture = Architecture
	_, err := repo.TryAdd(build, func(_ aptrepo.Build, content *aptrepo.Content) {
		modules := repotest.Deb(t, packageName(kernel), "1", Architecture, "", "lib/modules/a.ko", "")
		modules.Control.Set("Provides", "mofed-kernel-modules")
		modules.Control.Set(builtFrom, "mofed-a-dkms; certificate 1")
		content.Packages = append(content.Packages, modules)
	})
	repotest.Check(t, err)
	for _, fingerprint := range []string{"another recipe", "a third"} {
		build.Fingerprint = fingerprint
		rebuilt, err := repo.TryAdd(build, nil)
		repotest.Check(t, err)
		repo.Do(func(repository *aptrepo.Repository) error {
			r, err := readRelease(repository, rebuilt)
			if err != nil {
				return err
			}
			var proof resolver.Proof
			r.audit(debian(t, "535"), true, &proof)
			testenv.Contains(t, fmt.Sprint(proof.Problems), nextKernel, "has no modules")
			_, lost := r.loss(debian(t, "535"), plan{kernel: nextKernel, recipe: recipe{signer: unsigned}})
			testenv.Contains(t, strings.Join(lost, " "), "--sign-key")
			return nil
		})
	}
}
