//go:build full || bench

package depsolve_test

import (
	"bytes"
	"io"
	"testing"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/mirror"
	"mofedeb/internal/fetch/download"
)

// bookwormMain returns the Packages index as Debian publishes it, so that the judges share no parser with us.
func bookwormMain(t testing.TB) string {
	mirrors, err := mirror.Host()
	if err != nil {
		t.Fatal(err)
	}
	packed, err := download.Bytes(t.Context(), mirrors.Debian+"/dists/bookworm/main/binary-amd64/Packages.xz", download.Options{})
	if err != nil {
		t.Fatal(err)
	}
	plain, err := codec.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	defer plain.Close()
	index, err := io.ReadAll(plain)
	if err != nil {
		t.Fatal(err)
	}
	return string(index)
}
