package repack

import "testing"

func TestACompiledSourceHasItsTrueVersion(t *testing.T) {
	for _, c := range []struct{ tarball, changelog, want string }{
		{"24.10.0", "4.2-1", "24.10.0"},
		{"1.18.0", "1.18.0000000", "1.18.0"}, // UCX's configure writes that outside a git clone
		{"1.18.0", "1.18.152bf42", "1.18.152bf42"},
		{"", "2:5.0-3", "2:5.0"},
	} {
		packages := []*draft{{vendor: &vendorPackage{version: c.changelog}}}
		if got := compiledBase(c.tarball, packages, "24.10-1"); got != c.want+"+ofed24.10.1-1" {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
