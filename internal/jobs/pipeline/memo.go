package pipeline

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"mofedeb/internal/buildinfo"
	"mofedeb/internal/disk"
	"mofedeb/resolver"
)

// A memo in the cache leads from all that a build depends on to the fingerprint
// of the plan that passed the proof, so that a rerun need not unpack anything.
// A lost or damaged memo only costs that time.

func digest(parts ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(parts) // plain values, into a writer that cannot fail
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// identity is all that decides the packages' bytes, besides the plan.
func (b input) identity() any {
	return []any{buildinfo.Version, b.patchelf, b.vendorHashes(), b.Sources, b.Tool.Executable != ""}
}

// programStamp changes with the running program, whose rules may have changed under the same version.
func programStamp() string {
	info, err := os.Stat("/proc/self/exe")
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

func (b job) memoPath(debian string) string {
	key := digest(programStamp(), b.identity(), b.repackOptions(nil), b.book.Fingerprint(), b.release.Suite, b.release.Architecture, debian, b.Debian.NoContents, b.With, b.Strict,
		b.forArchive() && hasLintian())
	return filepath.Join(b.Debian.CacheDir, "plans", key)
}

// recall returns the published result, if the repository holds what this build would make.
func (b job) recall(ctx context.Context) (*Result, error) {
	if b.Debian.CacheDir == "" || len(b.repository.Releases()) == 0 {
		return nil, nil
	}
	debian, err := resolver.Fingerprint(ctx, b.Debian)
	if err != nil {
		return nil, err
	}
	fingerprint, err := os.ReadFile(b.memoPath(debian))
	if err != nil || len(fingerprint) == 0 {
		return nil, nil
	}
	build, present, err := b.revise(string(fingerprint))
	if err != nil || !present {
		return nil, err
	}
	return b.unchanged(ctx, build)
}

const maxMemos = 256

func (b proved) remember() {
	if b.Debian.CacheDir == "" {
		return
	}
	path := b.memoPath(b.suite.Fingerprint())
	_ = disk.WriteAtomic(path, []byte(b.build.Fingerprint), 0o644)
	_ = disk.TrimCache(filepath.Dir(path), disk.CachePolicy{Entries: maxMemos})
}
