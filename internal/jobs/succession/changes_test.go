package succession_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/jobs/check"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/lineage"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

const mofed, doca = "24.10-2.1.8.0", "24.10-2.1.8.0+doca2.9.2.012000"

// packages holds the files of each package, by its control fields.
type packages map[string][]deb.File

// write makes a bundle of the packages, with a metapackage that selects them.
func (all packages) write(t *testing.T, release string) string {
	dir := t.TempDir()
	var names []string
	for fields, files := range all {
		name := strings.Fields(fields)[0]
		debtest.Write(t, dir, "Package: "+fields, append(files, debtest.Text("/usr/share/"+name+"-own/release", release))...)
		names = append(names, name)
	}
	slices.Sort(names)
	debtest.Write(t, dir, "Package: mlnx-ofed-all\nVersion: "+strings.Split(release, "+")[0]+"\nDepends: "+strings.Join(names, ", "))
	if release == doca {
		debtest.Write(t, dir, "Package: doca-ofed\nVersion: 2.9.2-012000\nDepends: mlnx-ofed-all")
	}
	return dir
}

func module(name string) []deb.File {
	return []deb.File{debtest.Text("/usr/src/"+name+"-1/dkms.conf", "PACKAGE_NAME="+name+"\nPACKAGE_VERSION=1\nBUILT_MODULE_NAME[0]=m\nDEST_MODULE_LOCATION[0]=/updates\n")}
}

// A change is something that the vendor has done between two releases, and what must hold on a node with each.
type change struct {
	name             string
	before, after    packages
	onOlder, onNewer string
}

func changes() []change {
	text, link := debtest.Text, func(path, target string) deb.File { return deb.File{Path: path, Link: target} }
	has := func(name, version string) string {
		return fmt.Sprintf(`test "$(dpkg-query -W -f '${Mofedeb-Vendor-Version}' %s)" = %s;`, name, version)
	}
	return []change{
		{"a version goes down", packages{"sockperf\nVersion: 3.10": nil}, packages{"sockperf\nVersion: 3.1-1": nil},
			has("mofed-sockperf", "3.10"), has("mofed-sockperf", "3.1-1") + has("mofed-all", mofed)},
		{"DOCA follows MLNX_OFED", nil, nil,
			"grep -x " + mofed + " /opt/mofed/share/sockperf-own/release", "apt-get -s --no-remove install mofed-doca-ofed"},
		{"a file moves",
			packages{"giver": {text("/usr/share/tables/t", "old"), text("/etc/tables/t.conf", "same"), text("/etc/tables/gone.conf", "")}, "taker": nil},
			packages{"giver": nil, "taker": {text("/usr/share/tables/t", "new"), text("/etc/tables/t.conf", "same")}},
			"grep old /opt/mofed/share/tables/t; grep same /etc/mofed/tables/t.conf", "grep new /opt/mofed/share/tables/t; grep same /etc/mofed/tables/t.conf"},
		{"conffiles have names that mean something to sed and the shell",
			packages{"odd": {text("/etc/odd/it's.conf", "old"), text("/etc/odd/[a]* b.conf", "old"), text("/etc/odd/edit'ed.conf", "old")}},
			packages{"odd": nil},
			`test -e "/etc/odd/it's.conf"`, "true"},
		{"a directory becomes a link",
			packages{"shapes": {text("/usr/share/shapes/current/a", "old")}},
			packages{"shapes": {link("/usr/share/shapes/current", "2"), text("/usr/share/shapes/2/a", "new")}},
			"test ! -L /opt/mofed/share/shapes/current; grep old /opt/mofed/share/shapes/current/a", "test -L /opt/mofed/share/shapes/current; grep new /opt/mofed/share/shapes/current/a"},
		{"a link becomes a directory",
			packages{"forms": {link("/usr/share/forms/current", "1"), text("/usr/share/forms/1/a", "old")}},
			packages{"forms": {text("/usr/share/forms/current/a", "new")}},
			"test -L /opt/mofed/share/forms/current; grep old /opt/mofed/share/forms/current/a", "test ! -L /opt/mofed/share/forms/current; grep new /opt/mofed/share/forms/current/a"},
		// Neither can be upgraded first, so dpkg removes one, and does so only after it has unpacked the other.
		{"two packages trade places",
			packages{"left": {link("/usr/share/trade/l", "1"), text("/usr/share/trade/1/a", "left's")}, "right": {text("/usr/share/trade/r/a", "right's")},
				"up": {link("/usr/share/trade/u", "2"), text("/usr/share/trade/2/a", "up's")}, "down": {link("/usr/share/trade/d", "2")}},
			packages{"right": {text("/usr/share/trade/l/a", "right's")}, "left": {link("/usr/share/trade/r", "1"), text("/usr/share/trade/1/a", "left's")},
				"down": {text("/usr/share/trade/u/a", "down's")}, "up": {text("/usr/share/trade/d/a", "up's")}},
			"cd /opt/mofed/share/trade; grep left l/a; grep right r/a; grep up d/a", "cd /opt/mofed/share/trade; grep right l/a; grep left r/a; grep down u/a"},
		{"a link becomes a directory that two packages share",
			packages{"host": {link("/usr/share/house/now", "1"), text("/usr/share/house/1/b", "old")}, "guest": {text("/usr/share/house/key", "")}},
			packages{"host": {text("/usr/share/house/now/a", "new"), text("/usr/share/house/key", "")}, "guest": {text("/usr/share/house/now/b", "new")}},
			"cd /opt/mofed/share/house; test -L now; grep old now/b", "cd /opt/mofed/share/house; test ! -L now; grep new now/b"},
		{"the driver absorbs a package",
			packages{"mlnx-ofed-kernel-dkms\nVersion: 1": module("mlnx-ofed-kernel"), "fwctl-dkms\nDepends: mlnx-ofed-kernel-dkms": module("fwctl")},
			packages{"mlnx-ofed-kernel-dkms\nVersion: 2\nProvides: fwctl-dkms\nConflicts: fwctl-dkms\nReplaces: fwctl-dkms": module("mlnx-ofed-kernel")},
			has("mofed-kernel-dkms", "1") + "test -e /usr/src/fwctl-1", has("mofed-kernel-dkms", "2") + "test ! -e /usr/src/fwctl-1"},
	}
}

func TestANodeFollowsEachKindOfChangeBothWays(t *testing.T) {
	before, after := packages{}, packages{}
	for _, c := range changes() {
		maps.Copy(before, c.before)
		maps.Copy(after, c.after)
	}
	older, newer := before.write(t, mofed), after.write(t, doca)
	for name, order := range map[string][]string{"in order": {older, newer}, "the older is built later": {newer, older}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := lineage.Options(t)
			for _, dir := range order {
				for _, p := range lineage.Build(t, options, dir).Packages {
					for name, script := range p.Scripts {
						if deb.IsScript(name) && !strings.HasSuffix(p.Name, "-dkms") {
							testenv.Shellcheck(t, script)
						}
					}
				}
			}
			node := lineage.NewNode(t, options.Out)
			for _, release := range []string{doca, mofed, doca} { // a fresh node, down, and up
				node.Move(release)
				for _, c := range changes() {
					if output, err := node.Try(map[string]string{mofed: c.onOlder, doca: c.onNewer}[release]); err != nil {
						t.Errorf("%s: on %s: %v\n%s", c.name, release, err, output)
					}
				}
			}
			if order[0] == older {
				// This is the manual's command. It removes nothing, so it is the one that holds packages back.
				node.Move(mofed)
				node.Run("echo edited >>/etc/mofed/tables/t.conf")
				node.Run(`echo edited >>"/etc/odd/edit'ed.conf"`)
				node.Run("rm /etc/apt/preferences.d/mofedeb; apt-get -y --with-new-pkgs upgrade </dev/null; grep edited /etc/mofed/tables/t.conf")
				node.Run(`test ! -e /etc/mofed/tables/gone.conf; cd /etc/odd; test "$(ls -A)" = "edit'ed.conf.dpkg-bak"; grep edited *`)
				for _, c := range changes() {
					node.Run(c.onNewer)
				}
			}
		})
	}
}

func TestWhatAReleaseLacksIsNamed(t *testing.T) {
	t.Parallel()
	options := lineage.Options(t)
	options.AllowRemoval = nil
	lineage.Build(t, options, packages{"opensm": nil, "sockperf": nil}.write(t, mofed))

	options.Bundle = packages{"sockperf": nil}.write(t, doca)
	if _, err := pipeline.Build(t.Context(), options); err == nil {
		t.Error("--strict takes a release without the subnet manager")
	} else {
		testenv.Contains(t, err.Error(), "mofed-opensm is in "+mofed, "--allow-removal mofed-opensm")
	}
	options.AllowRemoval = []string{"opensm"}
	if gone := lineage.Build(t, options, options.Bundle).Gone; len(gone) != 1 || gone[0].Package != "mofed-opensm" {
		t.Errorf("gone: %v", gone)
	}
	if options.AllowRemoval = nil; !lineage.Build(t, options, options.Bundle).Unchanged {
		t.Error("the same bundle is published again")
	}

	result, err := check.Run(t.Context(), check.Options{Dir: options.Out, Source: options.Debian, With: []string{}})
	repotest.Check(t, err)
	if got := fmt.Sprint(result.OK, result.Releases[0].PinnedOnly, result.Releases[1].PinnedOnly); got != "true [] [mofed-opensm]" {
		t.Errorf("check gives %s", got)
	}
	testenv.Contains(t, fmt.Sprint(result.Releases[1].Proof.Checks, result.Releases[1].Proof.Notes), "pinned to this release", "lacks mofed-opensm")
	node := lineage.NewNode(t, options.Out)
	if output, err := node.Try("apt-get update; apt-get -s install mofed-opensm"); err == nil {
		t.Errorf("apt installs it with no pin:\n%s", output)
	}
	node.Move(mofed)
	node.Run("test -e /opt/mofed/share/opensm-own/release")
}
