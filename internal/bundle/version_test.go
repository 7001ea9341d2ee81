package bundle_test

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/bundle"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/testkit/bundletest"
	"mofedeb/internal/testkit/pgptest"
	"mofedeb/internal/testkit/vendortree"
)

func standIns(t *testing.T, packages string) (debs []string) {
	for pair := range slices.Chunk(strings.Fields(packages), 2) {
		debs = append(debs, bundletest.Deb(t, pair[0], pair[1], "amd64"))
	}
	return debs
}

func TestEachDOCAHostGetsItsNameAndItsPlace(t *testing.T) {
	previous := "24.10-2.1.8.0"
	for _, c := range []struct{ host, packages, want string }{
		{"2.9.2-012000-24.10", "mlnx-ofed-kernel-dkms 24.10.OFED.24.10.2.1.8.1-1", "24.10-2.1.8.0+doca2.9.2.012000"},
		{"3.2.1-044418-25.10", "libibverbs1 2510.0.11-1 ucx 1.20.0-1.20251022.03898fede.2510122", "25.10-1.2.2.0+doca3.2.1.044418"},
		{"3.5.0-095000-26.07", "mlnx-ofed-kernel-dkms 2607.0.100-1 ofed-scripts 26.07.OFED.26.07.0.7.7-1", "26.07-0.7.7.0+doca3.5.0.095000"},
		{"3.5.1-010000-26.07", "mlnx-ofed-kernel-dkms 2607.1.3-1", "26.07-1.3+doca3.5.1.010000"},
		{"3.6.0-070000-26.10", "mlnx-ofed-kernel-dkms 2610.0.70-1 ofed-scripts 26.07.OFED.26.07.0.7.7-1", "26.10-0.70+doca3.6.0.070000"},
		{"3.7.0-001000-27.02", "rshim 2.5.10-0.g66a72a8.2510241", "27.02-0+doca3.7.0.001000"},
		{"4.0.0-001000-27.10", "doca-ofed 4.0.0-001000", "27.10-0+doca4.0.0.001000"},
		{"10.0.0-001000-35.01", "ucx 2.0", "35.01-0+doca10.0.0.001000"},
	} {
		f, version := bundletest.New(t, standIns(t, c.packages)...), c.host+"-debian13"
		unpacked := bundletest.Dir(t, f.DOCAHost(version))
		for form, location := range map[string]string{
			"package": bundletest.File(t, "download", f.DOCAHostDeb(version)), "tree": unpacked, "repo": unpacked + "/usr/share/doca-host-" + version + "/repo",
		} {
			if b := open(t, location, bundle.Options{}); b.Version != c.want || b.Series != c.want[:5] {
				t.Errorf("the %s of %s is %s, of series %s; want %s", form, c.host, b.Version, b.Series, c.want)
			}
		}
		if control.CompareVersions(previous, c.want) >= 0 {
			t.Errorf("%s does not follow %s", c.want, previous)
		}
		previous = c.want
	}
}

func TestPackagesAloneNameAReleaseOfAnyYear(t *testing.T) {
	for packages, want := range map[string]string{
		"mlnx-ofed-kernel-dkms 2607.0.100-1":                   "26.07-0.100",
		"doca-ofed 4.1.0-010000 libibverbs1 2801.0.7-1":        "28.01-0+doca4.1.0.010000",
		"libibverbs1 2601.0.7-1 rshim 2.5.10-0.g66a72.2510241": "26.01-0",
		"doca-all 2.7.0-209000":                                "24.04-0+doca2.7.0.209000",
		"doca-all 3.0.0-058000":                                "25.04-0+doca3.0.0.058000",
		"doca-all 3.6.0-070000":                                "26.10-0+doca3.6.0.070000",
	} {
		if b := open(t, plainDir(t, standIns(t, packages)...), bundle.Options{}); b.Version != want {
			t.Errorf("%s is %s, want %s", packages, b.Version, want)
		}
	}
}

func TestASourceBundleHasOneNameInEveryForm(t *testing.T) {
	for _, c := range []struct{ top, files, buildID, want string }{
		{"MLNX_OFED_SRC-24.10-2.1.8.0", "SOURCES/mlnx-ofed-kernel_24.10.orig.tar.gz", "", "24.10-2.1.8.0"},
		{"renamed", "SOURCES/ucx_1.18.0.orig.tar.gz", "\ufeffOFED-internal-24.10-2.1.8:\r\n", "24.10-2.1.8.0"},
		{"renamed", "SOURCES/mlnx-ofed-kernel_2607.0.100.orig.tar.xz SOURCES/ofed-scripts_26.07.OFED.26.07.0.7.7.orig.tar.gz", "", "26.07-0.7.7.0"},
		{"DOCA_BASE_SRC-26.10-070000", "mlnx-ofed-kernel_2610.0.70.orig.tar.xz", "", "26.10-0.70"},
		{"DOCA_BASE_SRC-26.10-070000", "ucx_1.21.0.orig.tar.gz", "", "26.10-0"},
	} {
		tree := vendortree.Tree{"BUILD_ID": {Data: []byte(c.buildID)}}
		for name := range strings.FieldsSeq(c.files) {
			tree[name] = vendortree.File{Data: []byte(name)}
		}
		parent := bundletest.Dir(t, tree.Under(c.top))
		t.Chdir(filepath.Join(parent, c.top))
		for _, location := range []string{bundletest.File(t, "a.tgz", bundletest.Tgz(t, tree.Under(c.top))), parent, filepath.Join(parent, c.top), "."} {
			if b := open(t, location, bundle.Options{}); b.Version != c.want {
				t.Errorf("%s of %s is %s, want %s", location, c.top, b.Version, c.want)
			}
		}
	}
}

func TestARebuiltBundleIsOneBundle(t *testing.T) {
	debs, key := threeDebs(t), pgptest.NewKey(t)
	added := bundletest.Deb(t, "iser-modules", "4.9-OFED.4.9.7.1.0.1.kver.6.1.0-37-amd64", "amd64")
	for _, f := range []bundletest.Fixture{bundletest.New(t, debs...), bundletest.New(t, debs...).Signed(key)} {
		tree := f.MOFED49(bundletest.Deb(t, "libmlx4", "41-1", "amd64"))
		tree["DEBS/UPSTREAM_LIBS/"+filepath.Base(added)] = vendortree.File{Source: added}
		index := bundletest.New(t, append(slices.Clone(debs), added)...).Flat()
		maps.DeleteFunc(index, func(name string, _ vendortree.File) bool { return strings.HasSuffix(name, ".deb") })
		maps.Copy(tree, index.Under("DEBS"))
		maps.Copy(tree, bundletest.New(t, bundletest.Deb(t, "mlnx-en-modules", "4.9", "amd64")).Flat().Under("DEBS_ETH"))
		dir := bundletest.Dir(t, tree)
		for _, location := range []string{dir, dir + "/DEBS", bundletest.File(t, "ext.tgz", bundletest.Tgz(t, tree.Under(f.Name()+"-ext")))} {
			b := open(t, location, bundle.Options{}.Pinning(key.Fingerprint))
			wantDebs(t, b, append([]string{added}, debs...)...)
			if wantWarning(t, b, "unsigned"); b.Signed {
				t.Error("the vendor's signature does not cover a rebuilt bundle")
			}
		}
	}
}
