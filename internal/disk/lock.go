package disk

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// ErrBusy is returned by TryLock when someone else holds the lock.
var ErrBusy = errors.New("locked by another process")

// LockExclusive opens or creates path and waits until it is the only holder. Closing the file unlocks it.
// The holder may rename or remove the file.
func LockExclusive(ctx context.Context, path string) (*os.File, error) {
	return wait(ctx, path, syscall.LOCK_EX)
}

// LockShared is like Exclusive, but admits other shared holders.
func LockShared(ctx context.Context, path string) (*os.File, error) {
	return wait(ctx, path, syscall.LOCK_SH)
}

// TryLock is like Exclusive, but does not wait.
func TryLock(path string) (*os.File, error) {
	return try(path, syscall.LOCK_EX)
}

// Remaking repeats attempt, which makes a directory and locks a file there, while holders remove that directory under it.
// It gives up in the end, since a link to nowhere fails in the same way.
func Remaking(attempt func() (*os.File, error)) (file *os.File, err error) {
	for range 1000 {
		if file, err = attempt(); !errors.Is(err, os.ErrNotExist) {
			break
		}
	}
	return file, err
}

func wait(ctx context.Context, path string, how int) (*os.File, error) {
	for {
		file, err := try(path, how)
		if !errors.Is(err, ErrBusy) {
			return file, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func try(path string, how int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o666)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
	if err == nil && isAt(file, path) {
		return file, nil
	}
	file.Close()
	if err == nil || errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrBusy
	}
	return nil, &os.PathError{Op: "lock", Path: path, Err: err}
}

// isAt is false when the previous holder renamed or removed the file between our open and our lock.
func isAt(file *os.File, path string) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(opened, named)
}
