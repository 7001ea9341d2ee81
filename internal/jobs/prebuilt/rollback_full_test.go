//go:build full

package prebuilt

import (
	"fmt"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

// addDriver publishes a release that has a driver and its tools.
func addDriver(t *testing.T, r *repotest.Repo, version string) aptrepo.Build {
	build, err := r.TryAdd(repotest.Build(version), func(b aptrepo.Build, content *aptrepo.Content) {
		ours := version + "+mofedeb" + b.Revision + "~deb12"
		content.Packages, content.Sources = nil, nil
		for _, spec := range []deb.Spec{
			debtest.Spec(t, "Package: mofed-a-dkms\nDepends: mofed-tools (= "+ours+")\nVersion: "+ours, debtest.Text("/usr/src/a-1/mofed-hook", "")),
			debtest.Spec(t, "Package: mofed-tools\nVersion: "+ours),
		} {
			pkg, err := new(job).write(draft{spec, debiandoc.Package{Licence: "GPL-2"}, true}, t.TempDir())
			repotest.Check(t, err)
			content.Packages = append(content.Packages, pkg)
		}
	})
	repotest.Check(t, err)
	return build
}

// addModules publishes what a run would, with no compiled module.
func addModules(t *testing.T, r *repotest.Repo, build aptrepo.Build, kernel string) {
	r.Do(func(repository *aptrepo.Repository) (err error) {
		j := newJob(t)
		j.release, err = readRelease(repository, build)
		repotest.Check(t, err)
		p, err := j.plan(kernel)
		repotest.Check(t, err)
		_, drafts, err := j.lacking(p, []deb.File{{Path: "/usr/src/ofa_kernel/x86_64/" + kernel + "/Module.symvers"}})
		repotest.Check(t, err)
		var packages []aptrepo.Package
		for _, d := range drafts {
			pkg, err := j.write(d, t.TempDir())
			repotest.Check(t, err)
			packages = append(packages, pkg)
		}
		return repository.Extend(t.Context(), build, packages, nil)
	})
}

func wayBack(r *repotest.Repo, build aptrepo.Build) (way WayBack) {
	r.Do(func(repository *aptrepo.Repository) (err error) {
		way, err = PlanWayBack(repository, build)
		return err
	})
	return way
}

func TestARollbackCostsANodeNeitherItsKernelNorItsDriver(t *testing.T) {
	r, kernels := repotest.New(t), t.TempDir()
	good, bad := addDriver(t, r, "24.04-1"), addDriver(t, r, "24.10-1")
	addModules(t, r, good, kernel)
	addModules(t, r, bad, kernel)
	debtest.Write(t, kernels, "Package: kmod")
	for release, version := range map[string]string{kernel: "6.1.27-1", nextKernel: "6.1.38-2"} {
		debtest.Write(t, kernels, "Package: linux-image-"+release+"\nVersion: "+version)
		debtest.Write(t, kernels, "Package: linux-image-amd64\nDepends: linux-image-"+release+"\nVersion: "+version)
	}
	testenv.Run(t, "sh", "-ec", `cd "$0"; dpkg-scanpackages --multiversion . >Packages`, kernels)
	node := testroot.New(t, "bookworm")
	node.Bind(r.Dir, "/repository")
	node.Bind(kernels, "/kernels")
	node.Run(`rm -f /etc/apt/sources.list.d/*; echo 'APT::Get::Assume-Yes "true";' >/etc/apt/apt.conf.d/yes
		echo "deb [trusted=yes] file:/kernels ./
		deb [trusted=yes] file:/repository bookworm non-free" >/etc/apt/sources.list
		apt-get -qq update; apt-get install mofed-kernel-modules-amd64 linux-image-amd64=6.1.27-1`)
	earlier := node.Fork()
	addModules(t, r, bad, nextKernel)
	node.Run("apt-get -qq update; apt-get full-upgrade")
	r.Do(func(repository *aptrepo.Repository) error { return repository.Withdraw(t.Context(), bad) })

	way := wayBack(r, good)
	if fmt.Sprint(way.Kernels) != "["+nextKernel+"]" {
		t.Errorf("modules are wanted for %v", way.Kernels)
	}
	testenv.Shellcheck(t, "#!/bin/sh\n"+way.Instructions)
	const list = "dpkg-query --show --showformat '${db:Status-Status} ${Package} ${Version}\n' 'linux-image-*' 'mofed-*'; ls /etc/apt/preferences.d"
	goBack, before := way.Instructions, node.Run(list)
	out, err := node.Try(goBack)
	if after := node.Run(list); err == nil || after != before {
		t.Fatalf("without its modules the node went from\n%sto\n%s%v\n%s", before, after, err, out)
	}
	testenv.Contains(t, out, packageName(nextKernel)+": not compiled for 24.04-1")

	wantBack := func(node *testroot.Root, parts ...string) {
		t.Helper()
		node.Run(goBack)
		state := node.Run(list)
		if testenv.Contains(t, state, parts...); strings.Contains(state, "+mofedeb2") {
			t.Errorf("the node keeps a withdrawn package:\n%s", state)
		}
	}
	// The other remedy that the refusal names.
	earlier.Run("apt-get remove mofed-kernel-modules-amd64; apt-mark hold linux-image-amd64")
	wantBack(earlier, "installed "+packageName(kernel)+" 24.04-1")

	addModules(t, r, good, nextKernel)
	wantBack(node, "installed linux-image-amd64 6.1.38-2", "installed "+packageName(nextKernel)+" 24.04-1", "installed "+packageName("amd64")+" 24.04-1")
	if way = wayBack(r, good); len(way.Kernels) > 0 || way.Instructions != good.PinInstructions() {
		t.Errorf("with all its modules, the way back is %+v", way)
	}
}
