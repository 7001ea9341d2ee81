package disk_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mofedeb/internal/disk"
	"mofedeb/internal/testkit/testenv"
)

func TestParseTakesWhatSha256sumPrintsAndNothingLess(t *testing.T) {
	file := filepath.Join(t.TempDir(), `a (1)\b.tgz`)
	if err := os.WriteFile(file, []byte("bundle"), 0o644); err != nil {
		t.Fatal(err)
	}
	sum, _ := disk.SHA256(file)
	for _, line := range []string{
		testenv.Run(t, "sha256sum", file), testenv.Run(t, "sha256sum", "--binary", file), testenv.Run(t, "sha256sum", "--tag", file),
		sum, "sha256:" + sum, "\ufeff" + strings.ToUpper(sum) + "  a.tgz\r\n\r\n", "SHA2-256(a.tgz)= " + sum,
	} {
		if got, err := disk.ParseSHA256(line); got != sum {
			t.Errorf("%q gave %q (%v)", line, got, err)
		}
	}
	for _, line := range []string{"", " \n", "sha256:", sum[1:], sum + "0", sum + sum + "  a.tgz", sum + "  a\n" + sum + "  b", "a.tgz"} {
		if got, err := disk.ParseSHA256(line); err == nil {
			t.Errorf("%q gave %q", line, got)
		}
	}
}

func FuzzParseSHA256(f *testing.F) {
	f.Add(strings.Repeat("aB", 32) + " *a")
	sum := regexp.MustCompile(`^[0-9a-f]{64}$`)
	f.Fuzz(func(t *testing.T, line string) {
		if got, err := disk.ParseSHA256(line); err == nil && !sum.MatchString(got) {
			t.Errorf("got %q", got)
		}
	})
}
