package disk_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"mofedeb/internal/disk"
)

func TestSharedHoldersKeepOutAnExclusiveOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	first, firstErr := disk.LockShared(t.Context(), path)
	second, secondErr := disk.LockShared(t.Context(), path)
	if err := errors.Join(firstErr, secondErr); err != nil {
		t.Fatal(err)
	}
	first.Close()
	if _, err := disk.TryLock(path); !errors.Is(err, disk.ErrBusy) {
		t.Errorf("with one holder left: %v", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := disk.LockExclusive(cancelled, path); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait: %v", err)
	}
	second.Close()
	last, err := disk.TryLock(path)
	if err != nil {
		t.Fatal(err)
	}
	last.Close()
}
