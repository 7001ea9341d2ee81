//go:build full

package kerneltest

import (
	"testing"

	"mofedeb/internal/testkit/testroot"
	"mofedeb/internal/testkit/testvm"
)

// This fails when an update of Debian's kernel changes these calls again.
func TestBuiltInFixesOnTrixie(t *testing.T) {
	root := testroot.New(t, "trixie", "dkms", "gcc", "libc6-dev", "linux-headers-amd64", "linux-image-amd64", "tiny-initramfs", "lsof", "openssl", "pciutils", "procps")
	installDOCA(&node{root, t, testvm.Release(t, root)}, "trixie")
}
