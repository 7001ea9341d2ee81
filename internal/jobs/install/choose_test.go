package install

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/debian/apt"
	"mofedeb/internal/debian/system"
	"mofedeb/internal/node/doctor"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

// packages takes one a line: "name version; Field: value; ...". A version such as 1@2 is 1+mofedeb2~deb12.
func packages(t *testing.T, lines string) []system.Package {
	t.Helper()
	var text strings.Builder
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		head, fields, _ := strings.Cut(strings.TrimSpace(line), "; ")
		name, version, _ := strings.Cut(head, " ")
		if base, revision, ours := strings.Cut(version, "@"); ours {
			version = base + "+mofedeb" + revision + "~deb12"
		}
		if !strings.Contains(fields, "Status") {
			fields = "Status: install ok installed; " + fields
		}
		fmt.Fprintf(&text, "Package: %s\nVersion: %s\n%s\n\n", name, version, strings.ReplaceAll(fields, "; ", "\n"))
	}
	parsed, err := system.ParsePackages(text.String())
	repotest.Check(t, err)
	return parsed
}

const (
	userSpace = `mofed-archive-keyring 1
		mofed-env 24.04@1
		mofed-ucx 1@1; Depends: mofed-env; Mofedeb-Vendor-Package: ucx
		mofed-ucx-dbg 1@1; Depends: mofed-env
		mofed-opensm 1@1; Depends: libc6, mofed-env (= 1)
		`
	whole = userSpace + `mofed-all-user-only 1@1
		mofed-ucx-cuda 1@1; Depends: mofed-env
		mofed-kernel-dkms 1@1; Mofedeb-Kernel-Limit: Linux 6.10
		mofed-peermem 1@1
		`
	prebuilt = whole + "mofed-kernel-modules-amd64 1@1\n"
)

func TestWhatANodeGets(t *testing.T) {
	const stable = "6.1.0-59-amd64"
	needy := func(kernel string, losses ...string) doctor.Needs {
		return doctor.Needs{Kernel: kernel, Headers: true, GPU: true, Peermem: true, Why: "no dma-buf", Losses: losses}
	}
	for name, c := range map[string]struct {
		release, has, named string
		needs               doctor.Needs
		want, says          string
	}{
		"no GPU":                {release: whole, needs: doctor.Needs{Why: "no GPU"}, want: "all-user-only", says: "no GPU"},
		"dma-buf":               {release: whole, needs: doctor.Needs{GPU: true}, want: "all-user-only ucx-cuda"},
		"built with CUDA":       {release: whole + "mofed-cuda 1@1", needs: doctor.Needs{GPU: true}, want: "all-user-only cuda"},
		"peermem":               {release: whole, needs: needy(stable), want: "all-user-only kernel-dkms peermem ucx-cuda"},
		"a mount in the way":    {release: whole, needs: needy(stable, "rpcrdma"), want: "all-user-only ucx-cuda", says: "would take away rpcrdma"},
		"prebuilt, in the way":  {release: prebuilt, needs: needy(stable, "a card"), want: "all-user-only ucx-cuda", says: "would take away a card"},
		"has the driver":        {release: prebuilt, has: "mofed-kernel-dkms", needs: needy(stable, "rpcrdma"), want: "all-user-only peermem ucx-cuda"},
		"prebuilt":              {release: prebuilt, needs: needy(stable), want: "all-user-only kernel-modules-amd64 peermem ucx-cuda"},
		"another flavour":       {release: prebuilt, needs: needy("6.1.0-59-cloud-amd64"), want: "all-user-only kernel-dkms peermem ucx-cuda"},
		"a kernel too new":      {release: prebuilt, needs: needy("6.12.12+bpo-amd64"), want: "all-user-only ucx-cuda", says: "before Linux 6.10"},
		"no headers":            {release: whole, needs: doctor.Needs{Kernel: "6.1.7-site", Peermem: true}, want: "all-user-only", says: "no headers for Linux 6.1.7-site"},
		"no manager":            {release: whole, needs: doctor.Needs{Unmanaged: []string{"mlx5_0:1"}}, want: "all-user-only opensm"},
		"only loose user space": {release: userSpace, needs: needy(stable), want: "opensm ucx", says: "has no driver"},
		"DOCA":                  {release: userSpace + "mofed-doca-ofed-userspace 1@1\nmofedeb 1.1.0", want: "doca-ofed-userspace mofedeb"},
		"named":                 {release: whole, named: "mofed-opensm", needs: needy(stable), want: "opensm"},
		"the vendor's name":     {release: whole, named: "ucx", says: "ours is mofed-ucx"},
		"an option for a name":  {release: whole, named: "--purge", says: "there is no --purge in release 24.04"},
		"only a driver":         {release: "mofed-kernel-dkms 1@1", says: "name what you want with --package"},
	} {
		t.Run(name, func(t *testing.T) {
			chooser := chooser{Needs: c.needs, release: pickRelease(packages(t, c.release), ""), has: func(name string) bool { return slices.Contains(strings.Fields(c.has), name) }}
			chosen, err := chooser.choose(strings.Fields(c.named))
			testenv.Contains(t, fmt.Sprint(chosen.omitted, err), c.says)
			delete(chosen.wanted, "mofed-archive-keyring")
			got := strings.ReplaceAll(strings.Join(slices.Sorted(maps.Keys(chosen.wanted)), " "), "mofed-", "")
			if got != c.want || (err != nil) != (c.want == "") {
				t.Errorf("got %q (%v), want %q", got, err, c.want)
			}
		})
	}
}

func TestTheDriverIsNeverChosenWithoutNeedOrAtALoss(t *testing.T) {
	random, drivers := rand.New(rand.NewPCG(25, 1)), 0
	flip := func() bool { return random.IntN(2) == 0 }
	for range 300 {
		offered := slices.DeleteFunc(packages(t, prebuilt), func(system.Package) bool { return random.IntN(5) == 0 })
		needs := doctor.Needs{Kernel: "6.1.0-59-amd64", Headers: flip(), GPU: flip(), Peermem: flip(), Losses: make([]string, random.IntN(2))}
		c := chooser{Needs: needs, release: pickRelease(offered, ""), has: func(string) bool { return false }}
		chosen, _ := c.choose(nil)
		for name, reason := range chosen.wanted {
			driver := isDriver(name) || name == "mofed-peermem"
			if driver && (!needs.Peermem || len(needs.Losses) > 0) || !c.release.has(name) && name != "mofed-archive-keyring" {
				t.Fatalf("%+v gets %s (%s)", needs, name, reason)
			} else if driver {
				drivers++
			}
		}
	}
	if drivers == 0 {
		t.Error("no node got a driver")
	}
}

func TestTheNodeGetsOneBuild(t *testing.T) {
	offered := packages(t, "mofed-env 24.04@9\nmofed-old 1@9\nmofed-env 24.10@10\nmofed-env 24.07@9.1\nmofed-archive-keyring 2")
	for candidate, want := range map[string]string{
		"":                      "release 24.10 2",
		"24.04+mofedeb9~deb12":  "release 24.04 3", // pinned
		"25.01+mofedeb11~deb12": "release 24.10 2", // installed, and since withdrawn
	} {
		if r := pickRelease(offered, candidate); fmt.Sprint(r, " ", len(r)) != want {
			t.Errorf("with the candidate %q: %s with %d packages, want %s", candidate, r, len(r), want)
		}
	}
}

func TestAptIsToldOnlyWhatIsLeftToDo(t *testing.T) {
	r := pickRelease(packages(t, "mofed-a 2@2\nmofed-b 2@2\nmofed-c 2@2\nmofedeb 9"), "")
	for installed, want := range map[string]string{
		"libc6 1":                "headers mofed-a=2+mofedeb2~deb12",
		"headers 1\nmofed-a 2@2": "",
		"headers 1\nmofed-a 2@2\nmofed-b 1@1\nmofed-gone 1@1\nmofedeb 1":             "mofed-b=2+mofedeb2~deb12",
		"headers 1\nmofed-a 2@2\nmofed-b 1@1; Status: deinstall ok config-files":     "",
		"headers 1\nmofed-a 2@2; Status: install reinstreq half-installed":           "mofed-a=2+mofedeb2~deb12",
		"headers 1\nmofed-a 2@2\nmofed-gone 1@1; Status: install ok half-installed":  "mofed-gone-",
		"headers 1\nmofed-a 2@2\nperl 5; Status: install reinstreq half-installed\n": "perl",
	} {
		if got := arguments(node{status: packages(t, installed)}, r, map[string]string{"mofed-a": "", "headers": ""}); strings.Join(got, " ") != want {
			t.Errorf("with\n%s\ngot %q, want %q", installed, got, want)
		}
	}
}

func TestEachLineOfAPlanHasItsReason(t *testing.T) {
	changes := []apt.Change{{Package: "z", To: "1"}, {Package: "a", To: "1"}, {Package: "m", To: "1"}, {Package: "old", From: "1"}, {Package: "up", From: "9", To: "10"}, {Package: "down", From: "2", To: "1"}}
	got := fmt.Sprint(describe(changes, map[string]string{"m": "wanted", "old": "dropped"}, "needed"))
	if want := "[{remove old dropped} {downgrade down needed} {upgrade up needed} {install m wanted} {install a, z needed}]"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestOnlyTheNextStepsThatApply(t *testing.T) {
	const driver = "mofed-kernel-dkms 1@1\nmofed-opensm 1@1"
	for _, c := range []struct {
		installed, changed, prefix string
		needs                      doctor.Needs
		want                       string // the first word of each
	}{
		{installed: driver},
		{installed: "libc6 1", needs: doctor.Needs{Enrol: "mok.pub", Unmanaged: []string{"mlx5_0:1"}}},
		{installed: "libc6 1", changed: "mofed-env", prefix: "/opt/site", want: "Log To"},
		{installed: driver, changed: "mofed-kernel-dkms", needs: doctor.Needs{Enrol: "mok.pub"}, want: "Enrol Reboot,"},
		{installed: driver, needs: doctor.Needs{Reboot: true, Unmanaged: []string{"mlx5_0:1"}}, want: "Reboot, No"},
	} {
		var words []string
		for _, step := range nextSteps(node{status: packages(t, c.installed)}, c.needs, []apt.Change{{Package: c.changed, To: "1"}}, c.prefix) {
			words = append(words, strings.Fields(step)[0])
		}
		if strings.Join(words, " ") != c.want {
			t.Errorf("%+v: got %q", c, words)
		}
	}
}

func TestWhatIsOursAndWhatWasAdded(t *testing.T) {
	for line, want := range map[string]bool{
		"mlnx-ofed-kernel-modules 0~24.04@1": true, "mofed-kernel-modules-amd64 1+mofedeb1~deb12+b1": true, "mofed-archive-keyring 3": true,
		"mlnx-ofed-kernel-modules 24.04": false, "mofed-site-config 1": false, "mofedeb 1.1.0": false,
	} {
		if p := packages(t, line)[0]; isOurs(p.Name, p.Version) != want {
			t.Errorf("%s: want %v", line, want)
		}
	}
	r := record{Added: []string{"earlier"}}
	r.note(node{status: packages(t, "had 1\nconfigured 1; Status: deinstall ok config-files")},
		[]apt.Change{{Package: "had", From: "1", To: "2"}, {Package: "configured", To: "1"}, {Package: "new", To: "1"}, {Package: "mofed-a", To: "1+mofedeb1~deb12"}})
	if got := strings.Join(r.Added, " "); got != "earlier new" {
		t.Errorf("added: %s", got)
	}
}

func TestARecordOfAnotherFormatIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "install.json")
	read := func(text string) (record, error) {
		repotest.Check(t, os.WriteFile(file, []byte(text), 0o644))
		return readRecord(file)
	}
	if r, err := read(`{"format": 1, "packages": ["mofed-opensm"], "added": ["perl"]}`); fmt.Sprint(r, err) != "{1 [mofed-opensm] [perl] []} <nil>" {
		t.Error(r, err)
	}
	_, err := read(`{"format": 2}`)
	repotest.WantError(t, err, file, "upgrade mofedeb")
	_, err = read(`{"format": 1, "add`)
	repotest.WantError(t, err, file, "delete it")
}
