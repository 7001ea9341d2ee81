// Package lineage makes stand-ins for a line of the vendor's releases, and takes a node from one to another with the
// real apt and dpkg. Names, versions and the driver's relations are the real ones; a seed decides where the files lie.
package lineage

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/repotest"
)

// Release is a directory of stand-ins.
type Release struct {
	Version string // as the build names it
	Dir     string
}

// The versions that no public listing shows follow the pattern of their release.
type versions struct {
	release, meta, driver, rdma, sockperf, opensm, ucx, perftest, tools string
}

func known() []versions {
	return []versions{
		{"23.10-1.1.9.0", "mlnx-ofed-all 23.10-1.1.9.0", "23.10.OFED.23.10.1.1.9.1-1", "2307mlnx47-1.2310119", "3.10-0.git5ebd327da983.2310055",
			"5.17.0.MLNX20231105.d437ae0a-0.1.2310055", "1.16.0-1.2310119", "23.10.0-0.29.g0705c22.2310055", "23.10.0-1.2310119"},
		{"24.10-2.1.8.0", "mlnx-ofed-all 24.10-2.1.8.0", "24.10.OFED.24.10.2.1.8.1-1", "2410mlnx54-1.2410068", "3.10",
			"5.21.0.MLNX20241126.d9aa3dff-0.1.2410114", "1.18.0-1.2410068", "24.10.0-0.65.g9093bae.2410068", "24.10-0.2410068"},
		{"24.10-2.1.8.0+doca2.9.2.012000", "doca-ofed 2.9.2-012000", "24.10.OFED.24.10.2.1.8.1-1", "2410mlnx54-1.2410068", "3.10-0.git5ebd327da983.2410068",
			"5.21.0.MLNX20241126.d9aa3dff-0.1.2410114", "1.18.0-1.2410068", "24.10.0-0.65.g9093bae.2410068", "24.10-0.2410068"},
		{"25.10-1.7.1.0+doca3.2.1.044418", "doca-ofed 3.2.1-044418", "25.10.OFED.25.10.1.7.1.1-1", "2510.0.11-1", "3.1-1",
			"5.25.1.MLNX20251030.e3791a47-0.1.2510122", "1.20.0-1.20251022.03898fede.2510122", "25.10.0-0.128.gd01b183.2510122", "25.10"},
		{"26.07-0.100+doca3.5.0.095000", "doca-ofed 3.5.0-095000", "2607.0.100-1", "2601.0.7-1", "3.1-1",
			"5.26.1-202601271032.8c07ef43", "1.20.0-1.20260211.d9a4f352d", "26.01.5-1", "26.07.1"},
	}
}

// Seed is fixed, unless the variable SEED chooses another.
func Seed(t testing.TB) uint64 {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SEED"), "1"), 10, 64)
	repotest.Check(t, err)
	return seed
}

// Releases returns the line, oldest first.
func Releases(t testing.TB, random *rand.Rand) (line []Release) {
	for _, v := range known() {
		line = append(line, Release{v.release, v.write(t, random)})
	}
	return line
}

func (v versions) write(t testing.TB, random *rand.Rand) string {
	userSpace := map[string]string{
		"libibumad3": v.rdma, "sockperf": v.sockperf, "opensm": v.opensm, "libopensm": v.opensm, "ucx": v.ucx, "perftest": v.perftest,
	}
	// Any release may lack one.
	delete(userSpace, []string{"perftest", "opensm", "", ""}[random.IntN(4)])
	files := scatter(random, slices.Sorted(maps.Keys(userSpace)), v.release)
	depends := map[string]string{"opensm": "libopensm, libibumad3", "libopensm": "libibumad3", "perftest": "libibumad3"}
	dir := t.TempDir()
	var members []string
	add := func(name, version, fields string, files ...deb.File) {
		debtest.Write(t, dir, "Package: "+name+"\nVersion: "+version+"\n"+fields, files...)
		members = append(members, name)
	}
	for _, name := range slices.Sorted(maps.Keys(userSpace)) {
		add(name, userSpace[name], "Depends: "+cmp.Or(depends[name], "libc6"), append(files[name], debtest.Text("/usr/share/"+name+"-own/release", v.release))...)
	}
	module := func(name string) deb.File {
		return debtest.Text("/usr/src/"+name+"-"+v.release[:5]+"/dkms.conf", fmt.Sprintf("PACKAGE_NAME=%s\nPACKAGE_VERSION=%s\nBUILT_MODULE_NAME[0]=m\nDEST_MODULE_LOCATION[0]=/updates\n", name, v.release[:5]))
	}
	absorbed := "mlnx-rdma-rxe-dkms"
	if v.release > "25" {
		absorbed = "fwctl-dkms, " + absorbed
	} else if v.release > "24" {
		add("fwctl-dkms", v.driver, "Depends: dkms, mlnx-ofed-kernel-dkms", module("fwctl"))
	}
	add("mlnx-ofed-kernel-dkms", v.driver, fmt.Sprintf("Depends: dkms, mlnx-ofed-kernel-utils\nProvides: %s\nConflicts: %[1]s\nReplaces: %[1]s", absorbed), module("mlnx-ofed-kernel"))
	add("mlnx-ofed-kernel-utils", v.driver, "Depends: mlnx-tools (>= 5.2.0)", debtest.Text("/usr/share/mlnx_ofed/release", v.release))
	add("mlnx-tools", v.tools, "Breaks: mlnx-ofed-kernel-utils (<< 5.4)\nReplaces: mlnx-ofed-kernel-utils (<< 5.4)", debtest.Text("/usr/share/mlnx-tools/release", v.release))
	meta, version, _ := strings.Cut(v.meta, " ")
	add(meta, version, "Depends: "+strings.Join(members, ", "))
	return dir
}

// scatter deals the same few paths out to the packages, in one form or another.
func scatter(random *rand.Rand, names []string, text string) map[string][]deb.File {
	files := map[string][]deb.File{}
	give := func(file deb.File) string {
		name := names[random.IntN(len(names))]
		files[name] = append(files[name], file)
		return name
	}
	for i := range 3 {
		give(debtest.Executable(fmt.Sprint("/usr/bin/roaming", i), "#!/bin/sh\n# "+text+"\n"))
		if random.IntN(3) > 0 {
			give(debtest.Text(fmt.Sprintf("/etc/roaming/%d.conf", i), text))
		}
	}
	for i := range 4 {
		path, target := fmt.Sprint("/usr/share/shapes/shape", i), fmt.Sprint("target", i)
		give(debtest.Text("/usr/share/shapes/"+target+"/a", "the target's, of "+text))
		owner := []string{"ucx", "sockperf", "ucx", names[random.IntN(len(names))]}[i]
		switch random.IntN(5) {
		case 0:
			files[owner] = append(files[owner], debtest.Text(path, text))
		case 1, 2:
			files[owner] = append(files[owner], deb.File{Path: path, Link: target})
		default:
			files[owner] = append(files[owner], debtest.Text(path+"/a", text))
			give(debtest.Text(path+"/below/b", text))
		}
	}
	return files
}
