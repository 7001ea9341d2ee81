package system

import (
	"strings"
	"testing"
)

const sample = "\ufeffPackage: dpkg\r\nStatus: install ok installed\r\nArchitecture: arm64\r\nVersion: 1\r\n\r\n" +
	"Package: gone\nStatus: deinstall ok config-files\nArchitecture: all\nVersion: 1\n\n" +
	"Package: wanted\nStatus: install ok not-installed\n\n" +
	"package: wine\nstatus: hold ok unpacked\narchitecture: armhf\nversion: 8\nMaintainer: someone\n"

func TestStatus(t *testing.T) {
	status, err := ParseStatus(sample)
	if err != nil {
		t.Fatal(err)
	}
	wine, _ := status.Find("wine")
	_, hasGone := status.Find("gone")
	if native := status.Native(status.Architecture()); len(status) != 4 || hasGone || len(native) != 1 || native[0].Name != "dpkg" || wine.Control.Get("Maintainer") != "someone" {
		t.Errorf("%v", status)
	}
	for text, want := range map[string]string{
		"Package: a\n": "no Status", "Package: a\nStatus: install ok installed\n": "no Version", "Status: x\n": "no Package", "ii bash\n": "line 1",
	} {
		if _, err := ParseStatus(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func TestOSRelease(t *testing.T) {
	if got := ParseOSRelease("ID=debian\r\nVERSION_ID=\"12\"\n"); got["ID"] != "debian" || got["VERSION_ID"] != "12" {
		t.Error(got)
	}
}

func FuzzStatus(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		status, _ := ParseStatus(text)
		for _, p := range status.Installed() {
			if p.Name == "" || p.Version == "" {
				t.Fatalf("accepted %+v", p.Package)
			}
		}
	})
}
