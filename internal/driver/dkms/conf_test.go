package dkms

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadConf(t *testing.T) {
	for _, c := range []struct {
		name, dir, conf string
		want            Module
	}{
		{"plain", "knem-1.1.4.90mlnx3", "PACKAGE_NAME=\"knem\"\nPACKAGE_VERSION='1.1.4.90mlnx3'", Module{"knem", "1.1.4.90mlnx3"}},
		{"bash", "a-b-24.04", "if [[ $(VER $kernelver) < 5 ]]; then X[$i]=y; let i++; fi\nY+=(z)\nPACKAGE_NAME=a-b\nPACKAGE_VERSION=24.04", Module{"a-b", "24.04"}},
		{"stale version", "iser-24.10", "PACKAGE_NAME=iser\nPACKAGE_VERSION=4.0", Module{"iser", "24.10"}},
		{"stale name", "ofed-kernel-25.10", "PACKAGE_NAME=ofa_kernel\nPACKAGE_VERSION=25.10", Module{"ofed-kernel", "25.10"}},
		{"stale name that is a prefix", "kernel-mft-dkms-4.30.1", "PACKAGE_NAME=kernel-mft", Module{"kernel-mft-dkms", "4.30.1"}},
		{"digits in the name", "gpu-470-1.2", "N=gpu\nexport PACKAGE_NAME=${N}-470\nPACKAGE_VERSION=$(cat VERSION)", Module{"gpu-470", "1.2"}},
		{"hyphen in the version", "rshim-1.18-2", "PACKAGE_NAME=rshim\nPACKAGE_VERSION=1.18-2", Module{"rshim", "1.18-2"}},
		{"version without a digit", "xpmem-git", "PACKAGE_NAME=xpmem\nPACKAGE_VERSION=git", Module{"xpmem", "git"}},
		{"assignment for one command", "a-1-2", "PACKAGE_NAME=a-1 true", Module{"a", "1-2"}},
		{"overwritten by a command", "a-1-2", "PACKAGE_NAME=a-1\nPACKAGE_NAME=`b`", Module{"a", "1-2"}},
		{"empty", "srp-4.9", "", Module{"srp", "4.9"}},
		{"doubling", "a-1", "X=x\n" + strings.Repeat("X=$X$X\n", 80), Module{"a", "1"}},
	} {
		got, err := ReadConf("/usr/src/"+c.dir+"/dkms.conf", []byte(c.conf))
		if err != nil || got != c.want {
			t.Errorf("%s: got %v, %v; want %v", c.name, got, err, c.want)
		}
	}
}

func TestReadConfRefuses(t *testing.T) {
	for _, c := range []struct{ file, conf, want string }{
		{"/usr/src/a-1/sub/dkms.conf", "", "not where DKMS looks"},
		{"/usr/src/a-1/dkms.conf", "if true; then", "/usr/src/a-1/dkms.conf:1:"},
		{"/usr/src/unversioned/dkms.conf", "PACKAGE_NAME=unversioned", "not NAME-VERSION"},
		{"/usr/src/a;reboot-1/dkms.conf", "", "not NAME-VERSION"},
		{"/usr/src/a-1 2/dkms.conf", "", "not NAME-VERSION"},
	} {
		if _, err := ReadConf(c.file, []byte(c.conf)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.file, err, c.want)
		}
	}
}

func TestReadConfRunsNothing(t *testing.T) {
	mark := filepath.Join(t.TempDir(), "ran")
	if _, err := ReadConf("/usr/src/a-1/dkms.conf", []byte("touch "+mark+"\nPACKAGE_NAME=$(touch "+mark+")")); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(mark); err == nil {
		t.Error("the file was run")
	}
}

func FuzzReadConf(f *testing.F) {
	f.Add("a-b-1.0", "N=a\nPACKAGE_NAME=\"${N}-b\"\ndeclare PACKAGE_VERSION='1.0'\nX[1]+=$(y)")
	f.Fuzz(func(t *testing.T, dir, conf string) {
		file := "/usr/src/" + dir + "/dkms.conf"
		m, err := ReadConf(file, []byte(conf))
		if err == nil && (m.Dir()+"/dkms.conf" != file || strings.ContainsAny(m.Name+m.Version, " \t\n$`'\";&|*?\\/")) {
			t.Errorf("%q gave %+v", file, m)
		}
	})
}
