package migrate

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/debian/system"
	"mofedeb/internal/node/vendorstack"
	"mofedeb/internal/testkit/testenv"
)

// index takes one package a line: "name version; Field: value; ...".
func index(lines string) string {
	var text strings.Builder
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		head, fields, _ := strings.Cut(strings.TrimSpace(line), "; ")
		name, version, _ := strings.Cut(head, " ")
		text.WriteString("Package: " + name + "\nArchitecture: amd64\nVersion: " + version + "\n" + strings.ReplaceAll(fields, "; ", "\n") + "\n\n")
	}
	return text.String()
}

func records(t *testing.T, lines string) []system.Package {
	t.Helper()
	parsed, err := system.ParsePackages(index(lines))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

const (
	beforeVendor = `
Start-Date: 2024-01-01  10:00:00
Install: libopenmpi-dev:amd64 (4.1), libopenmpi3:amd64 (4.1, automatic), libucx0:amd64 (1.13, automatic), games:amd64 (1)

Start-Date: 2024-01-02  10:00:00
Remove: games:amd64 (1)
`
	fromRepository = `
Start-Date: 2024-06-01  10:00:00
Install: ucx:amd64 (1.17-1.2404066)
Upgrade: libibverbs1:amd64 (44.0-2, 2404mlnx51-1.2404066)
Remove: libopenmpi-dev:amd64 (4.1), libopenmpi3:amd64 (4.1), libucx0:amd64 (1.13), games:i386 (1)
`
	// The installer removes with apt, and installs with dpkg, which leaves no history.
	fromInstaller = `
Start-Date: 2024-06-01  10:00:00
Commandline: apt-get remove -y libibverbs1 libsimdjson14
Purge: libibverbs1:amd64 (44.0-1), libopenmpi-dev:amd64 (4.1), libopenmpi3:amd64 (4.1), libsimdjson14:amd64 (3), gone:amd64 (1)
`
	vendorsPackages = "ucx 1.17-1.2404066; Conflicts: libucx0\nlibibverbs1 2404mlnx51-1.2404066\n"
)

func testNode(t *testing.T, installed, history string) *node {
	var rotated bytes.Buffer
	packer := gzip.NewWriter(&rotated)
	fmt.Fprint(packer, beforeVendor)
	packer.Close()
	n := &node{
		architecture: "amd64",
		sources:      map[*depsolve.Package]string{},
		installed:    records(t, "libc6 2.36\n"+installed),
		offered: records(t, `
			mofed-ucx 1.17-1.2404066+mofedeb1~deb12; Mofedeb-Vendor-Package: ucx; Conflicts: ucx
			mofed-libibverbs1 2404mlnx51-1.2404066+mofedeb1~deb12; Mofedeb-Vendor-Package: libibverbs1
			mofed-kernel-modules 24.10+mofedeb1~deb12; Mofedeb-Vendor-Package: mlnx-ofed-kernel-modules; Depends: mlnx-ofed-kernel-modules (<< 1)
			mlnx-ofed-kernel-modules 0~24.10+mofedeb1~deb12
			mofed-opensm 5.19+mofedeb1~deb12; Mofedeb-Vendor-Package: opensm; Mofedeb-Vendor-Version: 5.19
			mofed-perftest 4.4+mofedeb1~deb12; Mofedeb-Vendor-Package: perftest; Mofedeb-Vendor-Version: 4.4`),
		files: fstest.MapFS{
			"var/log/apt/history.log":       {Data: []byte(history)},
			"var/log/apt/history.log.1.gz":  {Data: rotated.Bytes()},
			"var/lib/dpkg/info/opensm.list": {Data: []byte("/etc/init.d/opensmd\n")},
		},
	}
	for _, r := range records(t, `
		libc6 2.36
		libibverbs1 44.0-2
		rdma-core 44.0-2
		libucx0 1.13
		libopenmpi3 4.1; Depends: libucx0, libibverbs1
		libopenmpi-dev 4.1; Depends: libopenmpi3
		opensm 3.3
		perftest 4.5
		libsimdjson14 3
		dkms 3.0.10-8+deb12u1
		games 1`) {
		n.debian = append(n.debian, r.Package)
	}
	if err := n.readHistory(); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestPlan(t *testing.T) {
	for _, test := range []struct {
		name, installed, history, offered string
		exclude                           []string
		want, warning                     string
	}{
		{name: "a clean node", installed: "libibverbs1 44.0-1\nperftest 4.6~bpo12+1\ncuda 12.4-1; Maintainer: <cudatools@nvidia.com>"},
		{name: "the vendor's repository", installed: vendorsPackages, history: fromRepository,
			want: "libibverbs1=44.0-2 libopenmpi-dev libucx0 mofed-libibverbs1 mofed-ucx ucx-"},
		{name: "the vendor's installer", installed: vendorsPackages, history: fromInstaller,
			want:    "libibverbs1=44.0-2 libopenmpi-dev libsimdjson14 libucx0 mofed-libibverbs1 mofed-ucx ucx-",
			warning: "gone (removed 2024-06-01 10:00:00) cannot be installed"},
		{name: "excluded", installed: vendorsPackages, history: fromRepository, exclude: []string{"libopenmpi*", "libucx0", "mofed-ucx"},
			want: "libibverbs1=44.0-2 mofed-libibverbs1 ucx-"},
		{name: "reinstalled, then removed on purpose", installed: "libibverbs1 44.0-2\nlibucx0 1.13\nlibopenmpi3 4.1", history: fromRepository + `
			Start-Date: 2024-07-01  10:00:00
			Install: libopenmpi-dev:amd64 (4.1)
			Start-Date: 2024-07-02  10:00:00
			Remove: libopenmpi-dev:amd64 (4.1)`},
		{name: "a stand-in for Debian's UCX", installed: "ucx 1.19-1; Provides: libucx0; Conflicts: libucx0\nlibibverbs1 44.0-2\nlibopenmpi3 4.1; Depends: libucx0",
			want: "libucx0 mofed-ucx ucx-"},
		{name: "versions without a brand", installed: "libibverbs1 2510.0.11-1; Source: rdma-core\nrdma-core 2510.0.11-1\nperftest 4.4",
			want: "libibverbs1=44.0-2 mofed-libibverbs1 mofed-perftest perftest=4.5 rdma-core=44.0-2"},
		{name: "no daemon that the node never had", installed: "opensm 5.19", want: "mofed-opensm opensm-"},
		{name: "a name that one of ours has too", installed: "mlnx-ofed-kernel-modules 24.10-OFED.24.10",
			want: "mlnx-ofed-kernel-modules=0~24.10+mofedeb1~deb12 mofed-kernel-modules"},
		{name: "DOCA's dkms", installed: "opensm 5.19\ndkms 3.2.1-1", want: "dkms=3.0.10-8+deb12u1 mofed-opensm opensm-"},
		{name: "an older dkms of Debian's", installed: "opensm 5.19\ndkms 3.0.10-8", want: "mofed-opensm opensm-"},
		{name: "a dkms that CUDA needs", installed: "opensm 5.19\ndkms 1:3.2.1-1\ngpu-dkms 580; Depends: dkms (>= 3.1.8)",
			want: "mofed-opensm opensm-", warning: "dkms 1:3.2.1-1 is not Debian's, and stays, since gpu-dkms needs"},
		{name: "only its dkms is left", installed: "dkms 3.2.1-1", warning: "dkms 3.2.1-1 is not Debian's"},
		{name: "leftovers", installed: vendorsPackages + "knem 1.1-OFED.24.1\nucx-cuda 1.17-1.2404066; Depends: ucx",
			want: "libibverbs1=44.0-2 mofed-libibverbs1 mofed-ucx ucx- ucx-cuda-", warning: "the vendor's knem stays"},
		{name: "the vendor's source remains", installed: "ucx 1.17-1.2404066", history: fromRepository, offered: vendorsPackages,
			want: "libibverbs1=44.0-2 libopenmpi-dev mofed-ucx ucx-", warning: "remove file:/vendor from apt's sources"},
	} {
		t.Run(test.name, func(t *testing.T) {
			n := testNode(t, test.installed, test.history)
			if err := n.offer(index(test.offered), "file:/vendor"); err != nil {
				t.Fatal(err)
			}
			plan, err := makePlan(t.Context(), n, Options{Exclude: test.exclude})
			if err != nil {
				t.Fatal(err)
			}
			got := strings.TrimPrefix(strings.Join(plan.Command, " "), "apt-get install --allow-downgrades --no-install-recommends ")
			if got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
			testenv.Contains(t, strings.Join(plan.Warnings, "\n"), test.warning)
		})
	}
}

func TestPlanRefusesToLoseAnything(t *testing.T) {
	n := testNode(t, vendorsPackages+"local-mpi 1; Depends: libibverbs1 (>= 50)", "")
	_, err := makePlan(t.Context(), n, Options{})
	if err == nil {
		t.Fatal("local-mpi would be lost")
	}
	testenv.Contains(t, err.Error(), "local-mpi needs libibverbs1 (>= 50), but libibverbs1 is at version 44.0-2")

	n.offered = nil
	if _, err = makePlan(t.Context(), n, Options{}); err == nil || !strings.Contains(err.Error(), "mofedeb.sources") {
		t.Errorf("without our repository: %v", err)
	}

	plan := &Plan{Steps: []Step{{Action: Remove, Package: "ucx"}}}
	if err := plan.confirm("Remv ucx [1.17]\nRemv wine:i386 [8]\nInst libucx0 (1.13)\n"); err == nil || !strings.Contains(err.Error(), "also remove wine:i386,") {
		t.Errorf("an unplanned removal gives %v", err)
	}
}

func FuzzHistory(f *testing.F) {
	f.Add(beforeVendor + fromRepository + fromInstaller)
	f.Fuzz(func(t *testing.T, text string) {
		for name := range losses(parseHistory(text, "amd64"), vendorstack.Find(nil, nil, nil)) {
			if name == "" || !strings.Contains(text, name) {
				t.Fatalf("%q was never there", name)
			}
		}
	})
}

func FuzzJournal(f *testing.F) {
	f.Add(`{"format": 1, "wanted": [{"package": "mofed-ucx"}]}`)
	f.Add(`{"format": 2}`)
	f.Fuzz(func(t *testing.T, text string) {
		if j, err := readJournal(fstest.MapFS{journalFile[1:]: {Data: []byte(text)}}); err == nil && j.Format != journalFormat {
			t.Errorf("accepted %+v", j)
		}
	})
}
