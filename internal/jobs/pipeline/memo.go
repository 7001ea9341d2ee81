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

// A memo is a file in the cache. Its name is a hash of a build's inputs, and it holds the
// fingerprint of the plan that passed the proof. With it, a rerun need not unpack anything.
// A lost or damaged memo only makes the rerun slower.

func digest(parts ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(parts) // plain values, into a writer that cannot fail
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// identity is what decides the packages' bytes, besides the plan. The commit is left out: a new
// fingerprint means a new revision, which makes every node reinstall, and a commit that changes
// a rule changes the plan.
func (b input) identity() any {
	return []any{buildinfo.Version, b.patchelf, b.vendorHashes(), b.Sources, b.Tool.Executable != ""}
}

// programStamp tells two programs of one version apart, so that each makes its own plan.
func programStamp() string {
	info, err := os.Stat("/proc/self/exe")
	if err != nil {
		return buildinfo.Commit()
	}
	return fmt.Sprint(buildinfo.Commit(), " ", info.Size(), info.ModTime().UnixNano())
}

func (b job) memoPath(debian string) string {
	key := digest(programStamp(), b.identity(), b.repackOptions(nil), b.book.Fingerprint(), b.release.Suite, b.release.Architecture, debian, b.Debian.NoContents, b.With, b.Strict)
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
