package prebuilt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/driver/dkms"
	"mofedeb/internal/testkit/testenv"
)

// The compile itself is tested in internal/testkit/kerneltest.

const kernel = "6.1.0-9-amd64"

func listed(name, version, more string, files ...string) aptrepo.Package {
	return aptrepo.Package{Control: []byte("Package: " + name + "\nVersion: " + version + "\n" + more), Files: files}
}

func release(more ...aptrepo.Package) []aptrepo.Package {
	return append(more,
		listed("mofed-b-dkms", "2-1", "", "usr/src/b-2/dkms.conf"),
		listed("mofed-a-dkms", "1-1", "", "usr/src/a-1/dkms.conf", "usr/src/a-1/mofed-hook"),
		listed("mofed-tools", "3-1", "", "usr/bin/tool"))
}

func TestVersionsOfRebuilds(t *testing.T) {
	earlier := func(version, inputs string) aptrepo.Package {
		return listed("mofed-kernel-modules-"+kernel, version, builtFrom+": "+inputs+"\n")
	}
	const same, other = "mofed-a-dkms, mofed-b-dkms; unsigned", "mofed-a-dkms; unsigned"
	for _, c := range []struct {
		earlier []aptrepo.Package
		version string
		present bool
	}{
		{nil, "1-1", false},
		{[]aptrepo.Package{earlier("1-1", same)}, "1-1", true},
		{[]aptrepo.Package{earlier("1-1", other)}, "1-1+b1", false},
		{[]aptrepo.Package{earlier("1-1+b9", same), earlier("1-1+b10", other)}, "1-1+b11", false},
		{[]aptrepo.Package{earlier("1-1+b1", same), earlier("1-1", other)}, "1-1+b1", true},
	} {
		p, err := makePlan(release(c.earlier...), kernel, []string{"mofed-b-dkms", "mofed-a-dkms", "mofed-b-dkms"}, "unsigned")
		if err != nil || p.version != c.version || p.present != c.present || p.driver.Name != "a" {
			t.Errorf("got %s, present %v, of %v, %v; want %s, present %v", p.version, p.present, p.driver, err, c.version, c.present)
		}
	}
}

func TestRefusals(t *testing.T) {
	message := func(_ any, err error) string {
		if err == nil {
			return ""
		}
		return err.Error()
	}
	testenv.Contains(t, message(makePlan(release(), kernel, []string{"mofed-tools"}, "")), "no DKMS package mofed-tools", "[mofed-b-dkms]")
	testenv.Contains(t, message(makePlan(release()[:1], kernel, nil, "")), "no DKMS package of the kernel driver")
	for _, bad := range []string{"", "amd64", "6.1/../x", "6.1 x", "6.1;x", "6.1\n"} {
		testenv.Contains(t, message(nil, dkms.CheckKernel(bad)), "not a kernel release")
	}
}

func TestSigner(t *testing.T) {
	testenv.Need(t, "openssl")
	dir := t.TempDir()
	file := func(name string) string { return filepath.Join(dir, name) }
	for _, name := range []string{"a", "b"} {
		testenv.Run(t, "openssl", "req", "-x509", "-nodes", "-subj", "/CN="+name, "-newkey", "rsa:2048", "-keyout", file(name+".key"), "-out", file(name+".pem"))
	}
	testenv.Run(t, "openssl", "x509", "-in", file("a.pem"), "-outform", "DER", "-out", file("a.der"))
	pem, err := describeSigner(file("a.key"), file("a.pem"))
	if der, derErr := describeSigner(file("a.key"), file("a.der")); err != nil || derErr != nil || pem != der {
		t.Errorf("one certificate is %q (%v) and %q (%v)", pem, err, der, derErr)
	}
	if _, err := describeSigner(file("b.key"), file("a.der")); err == nil || !strings.Contains(err.Error(), "does not match") {
		t.Errorf("another certificate's key gave %v", err)
	}
	if _, err := describeSigner(file("absent"), file("a.der")); !os.IsNotExist(err) {
		t.Errorf("a missing key gave %v", err)
	}
}

func TestScriptsPassShellcheck(t *testing.T) {
	for _, script := range []string{prepareScript, collectScript, signScript} {
		testenv.Shellcheck(t, script)
	}
}
