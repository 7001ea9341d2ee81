package pipeline

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"mofedeb/internal/buildinfo"
	"mofedeb/internal/debian/lintian"
	"mofedeb/internal/disk/atomicfile"
	"mofedeb/internal/disk/cachedir"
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

// inputs identifies all that decides the packages' bytes, besides the plan.
func (b *build) inputs() any {
	hashes := map[string]string{}
	for _, vendor := range b.bundle.Debs {
		hashes[vendor.Name] = vendor.SHA256
	}
	return []any{buildinfo.Version, b.patchelf, hashes, b.Sources, b.Tool.Executable != ""}
}

// programStamp changes with the running program, whose rules may have changed under the same version.
func programStamp() string {
	info, err := os.Stat("/proc/self/exe")
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

func (b *build) memoPath(debian string) string {
	options := b.Repack
	options.Revision = ""
	key := digest(programStamp(), b.inputs(), options, b.book.Fingerprint(), b.release.Suite, b.release.Architecture, debian, b.Debian.NoContents, b.With, b.Strict,
		b.RedistributableOnly, b.forArchive() && lintian.Available())
	return filepath.Join(b.Debian.CacheDir, "plans", key)
}

// recall reports whether the repository holds what this build would make.
func (b *build) recall(ctx context.Context) (present bool, err error) {
	if b.Debian.CacheDir == "" || len(b.repository.Releases()) == 0 {
		return false, nil
	}
	debian, err := resolver.Fingerprint(ctx, b.Debian)
	if err != nil {
		return false, err
	}
	fingerprint, err := os.ReadFile(b.memoPath(debian))
	if err != nil || len(fingerprint) == 0 {
		return false, nil
	}
	b.release.Fingerprint = string(fingerprint)
	b.release.Revision, present, err = b.repository.NextRevision(b.release)
	return present, err
}

const maxMemos = 256

func (b *build) remember() {
	if b.Debian.CacheDir == "" {
		return
	}
	path := b.memoPath(b.suite.Fingerprint())
	_ = atomicfile.Write(path, []byte(b.release.Fingerprint), 0o644)
	_ = cachedir.Trim(filepath.Dir(path), cachedir.Policy{Entries: maxMemos})
}
