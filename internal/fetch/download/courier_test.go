package download_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"mofedeb/internal/fetch/download"
)

func TestACourierNeedsNoTemporaryDirectoryAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	dest := filepath.Join(dir, "file")
	t.Setenv("TMPDIR", os.DevNull)
	if err := os.MkdirAll(dest+".part.d/left by a killed run", 0o700); err != nil {
		t.Fatal(err)
	}
	courier := func(_ context.Context, _, to string, _ int64) error { return os.WriteFile(to, content("a"), 0o644) }
	_, err := download.File(t.Context(), "http://mirror.invalid/file", dest, download.Options{Courier: courier, SHA256: digest(content("a"))})
	if left, _ := os.ReadDir(dir); err != nil || len(left) != 1 {
		t.Errorf("got %v, and left %v", err, left)
	}
}
