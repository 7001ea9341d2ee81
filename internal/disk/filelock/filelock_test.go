package filelock_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"mofedeb/internal/disk/filelock"
)

func TestSharedHoldersKeepOutAnExclusiveOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	first, firstErr := filelock.Shared(t.Context(), path)
	second, secondErr := filelock.Shared(t.Context(), path)
	if err := errors.Join(firstErr, secondErr); err != nil {
		t.Fatal(err)
	}
	first.Close()
	if _, err := filelock.Try(path); !errors.Is(err, filelock.ErrBusy) {
		t.Errorf("with one holder left: %v", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := filelock.Exclusive(cancelled, path); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait: %v", err)
	}
	second.Close()
	last, err := filelock.Try(path)
	if err != nil {
		t.Fatal(err)
	}
	last.Close()
}
