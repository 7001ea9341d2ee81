package deb_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
)

func TestDpkgInstallsWhatWeWrite(t *testing.T) {
	long := "/usr/share/" + strings.Repeat("long-name/", 30) + "é"
	for _, format := range []codec.Format{codec.Zstd, codec.XZ, codec.Gzip, codec.None} {
		spec := debtest.Spec(t, "Package: aa\nArchitecture: all",
			debtest.Text(long, "text"), debtest.Text("/etc/aa.conf", "x"), deb.File{Path: "/usr/bin/aa", Mode: 0o4750, Data: []byte("program")},
			deb.File{Path: "/usr/bin/hard", Kind: deb.HardLink, Mode: 0o4750, Link: "/usr/bin/aa"}, deb.File{Path: "/usr/bin/soft", Link: long})
		spec.Compression = format
		root := t.TempDir()
		dpkg := "dpkg --root=" + root + " --log=/dev/null --force-not-root --force-bad-path "
		output := testenv.Run(t, "sh", "-ec", "cd "+root+"; "+dpkg+"-i "+debtest.Save(t, t.TempDir(), spec)+" >/dev/null; "+dpkg+"--verify; "+
			"stat -c '%a %h' usr/bin/hard; cat .$(readlink usr/bin/soft) var/lib/dpkg/info/aa.conffiles; wc -l <var/lib/dpkg/info/aa.md5sums")
		if want := "4750 2\ntext/etc/aa.conf\n3\n"; output != want {
			t.Errorf("%s: got %q, want %q", format, output, want)
		}
	}
}

func tarOf(headers ...tar.Header) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, h := range headers {
		content := h.Uname // a convenient place for the test's content
		h.Uname, h.Size = "", int64(len(content))
		_ = w.WriteHeader(&h)
		_, _ = io.WriteString(w, content)
	}
	_ = w.Close()
	return out.Bytes()
}

func arOf(namesAndContents ...string) []byte {
	out := "!<arch>\n"
	for i := 0; i < len(namesAndContents); i += 2 {
		content := namesAndContents[i+1]
		out += fmt.Sprintf("%-48s%-10d`\n%s%s", namesAndContents[i], len(content), content, "\n"[:len(content)%2])
	}
	return []byte(out)
}

func controlTar() string {
	return string(tarOf(tar.Header{Name: "control", Uname: "Package: aa\nVersion: 1\nArchitecture: all\n"}))
}

func list(data []byte) (listing string, err error) {
	p, err := deb.Read(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return "", err
	}
	err = p.Walk(func(e deb.Entry, content io.Reader) error {
		text, err := io.ReadAll(io.LimitReader(content, 100))
		listing += e.Path + "=" + string(text) + "\n"
		return err
	})
	return listing, err
}

func TestReadsEveryValidForm(t *testing.T) {
	plain := filepath.Join(t.TempDir(), "plain")
	compress := func(data, command string) string {
		if err := os.WriteFile(plain, []byte(data), 0o644); err != nil {
			t.Fatal(err)
		}
		return testenv.Run(t, "sh", "-c", command+" <"+plain)
	}
	payload := string(tarOf(tar.Header{Name: "usr/a", Uname: "x"}))
	commands := map[string]string{"": "cat", ".gz": "gzip", ".xz": "xz", ".zst": "zstd", ".bz2": "bzip2", ".lzma": "xz -Flzma"}
	for suffix, command := range commands {
		controlSuffix := strings.NewReplacer(".bz2", "", ".lzma", "").Replace(suffix)
		data := arOf("debian-binary/", "2.1\nmore\n", "_first", "x", "control.tar"+controlSuffix+"/", compress(controlTar(), commands[controlSuffix]),
			"_second", "", "data.tar"+suffix, compress(payload, command), "_gpgorigin", "signature")
		if got, err := list(data); err != nil || got != "/usr/a=x\n" {
			t.Errorf("data.tar%s: got %q, %v", suffix, got, err)
		}
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	data, err := os.ReadFile(debtest.Write(t, t.TempDir(), "Package: aa", debtest.Text("/usr/a", "x")))
	if err != nil {
		t.Fatal(err)
	}
	for size := range len(data) - 1 { // the last byte may be padding
		if _, err := list(data[:size]); err == nil {
			t.Fatalf("%d of %d bytes were accepted", size, len(data))
		}
	}
}

func TestRefusesUnsafeEntries(t *testing.T) {
	for _, header := range []tar.Header{
		{Name: "../etc/passwd"}, {Name: "usr/../../x"}, {Name: "usr/a\nPackage: evil"}, {Name: "dev/mem", Typeflag: tar.TypeChar},
		{Name: "a", Typeflag: tar.TypeLink, Linkname: "../x"}, {Name: "a", Typeflag: tar.TypeSymlink, Linkname: "x\ny"},
	} {
		if got, err := list(arOf("debian-binary", "2.0\n", "control.tar", controlTar(), "data.tar", string(tarOf(header)))); err == nil {
			t.Errorf("%q was read as %q", header.Name, got)
		}
	}
}

func TestAPayloadThatGrowsTooMuchIsRefusedFromItsHeader(t *testing.T) {
	var payload bytes.Buffer
	_ = tar.NewWriter(&payload).WriteHeader(&tar.Header{Name: "zeros", Size: 2 << 30})
	if got, err := list(arOf("debian-binary", "2.0\n", "control.tar", controlTar(), "data.tar", payload.String())); got != "" || !errors.Is(err, deb.ErrLimit) {
		t.Errorf("read %q, %v", got, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(arOf("debian-binary", "2.0\n", "control.tar", controlTar(), "data.tar", string(tarOf(tar.Header{Name: "./usr/a", Uname: "x"}))))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := deb.Read(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		_ = p.Walk(func(e deb.Entry, _ io.Reader) error {
			if !filepath.IsLocal("."+e.Path) || strings.Contains(e.Path, "\n") {
				t.Errorf("unsafe path %q", e.Path)
			}
			return nil
		})
	})
}
