package pipeline

import (
	"reflect"
	"testing"
	"time"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
)

func TestRejects(t *testing.T) {
	testenv.Need(t, "lintian")
	write := func(name string, file deb.File) string {
		doc := debiandoc.Package{Name: name, Version: "1", Maintainer: "A B <a@example.org>", Time: time.Unix(1700000000, 0), Licence: "Apache-2.0"}
		fields := "Package: " + name + "\nVersion: 1\nMaintainer: " + doc.Maintainer + "\nDescription: a sample\n Its long description."
		spec := debtest.Spec(t, fields, append(doc.Files(), file)...)
		spec.Compression = codec.XZ // the archive takes no zstd
		return debtest.Save(t, t.TempDir(), spec)
	}
	got, err := lintianRejects(t.Context(), []string{write("good", debtest.Text("/usr/lib/good/a", "a")), write("bad", debtest.Text("/opt/bad/a", "a"))})
	if want := map[string][]string{"bad": {"dir-or-file-in-opt"}}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}
