package recipes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhatIsPassedOverIsNamed(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.yaml", "B.YML", "c.yaml.txt", "d", "more/e.yaml", "README.txt", "notes.md", ".a.yaml.swp"} {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte("format: 1\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	book, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	var named []string
	for _, warning := range book.Warnings() {
		named = append(named, strings.Fields(strings.TrimPrefix(warning, dir))[0])
	}
	if got := strings.Join(named, " "); got != "/c.yaml.txt /d /more" {
		t.Errorf("warned of %s", got)
	}
}
