//go:build full

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/buildinfo"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

func TestTheSourcePackageCompilesWithoutANetwork(t *testing.T) {
	testenv.Need(t, "dpkg-source")
	checkout, tree := freshCheckout(t), filepath.Join(t.TempDir(), "tree")
	repotest.Check(t, os.WriteFile(checkout+"/key.asc", []byte("secret"), 0o600))
	testenv.Run(t, "make", "-C", checkout, "dsc")
	testenv.Run(t, "dpkg-source", "-x", checkout+"/dist/mofedeb_"+buildinfo.Version+".dsc", tree)
	if listing := testenv.Run(t, "ls", tree); strings.Contains(listing, "key.asc") || strings.Contains(listing, "bin\n") {
		t.Errorf("it holds more than the source:\n%s", listing)
	}
	testenv.Contains(t, testenv.Run(t, "cat", tree+"/debian/copyright"), "vendor/github.com/", "\nLicense: MIT\n Permission is hereby granted")
	testenv.Run(t, "env", "GOPROXY=off", "GOMODCACHE="+t.TempDir(), "make", "-C", tree)
}
