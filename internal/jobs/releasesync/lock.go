package releasesync

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"mofedeb/aptrepo"
	"mofedeb/internal/bundle"
	"mofedeb/internal/disk"
	"mofedeb/internal/plaintext"
)

// A Target is one upstream release for one suite and architecture.
type Target struct {
	Release      string `json:"release"` // doca:3.2.2
	Suite        string `json:"suite"`
	Architecture string `json:"architecture"`
}

func (t Target) String() string {
	return t.Release + " (" + t.Suite + ", " + t.Architecture + ")"
}

// An input is what upstream offered for a target when it was first built.
type input struct {
	Target
	Version  string            `json:"version"` // its name in the repository
	URL      string            `json:"url"`
	Signer   string            `json:"signer"`
	SHA256   string            `json:"release_sha256"`
	Packages map[string]string `json:"packages"` // SHA256 by vendor name
	Sources  *sourceBundle     `json:"source_bundle,omitempty"`
}

func inputOf(target Target, b *bundle.Bundle) input {
	in := input{Target: target, Version: b.Version, URL: b.Origin, Signer: b.Signer, SHA256: b.SHA256, Packages: map[string]string{}}
	for _, d := range b.Debs {
		in.Packages[d.Name] = d.SHA256
	}
	return in
}

func (in input) is(r aptrepo.Release) bool {
	return r.Suite == in.Suite && r.Architecture == in.Architecture && r.Version == in.Version
}

// changedSince names the packages whose bytes differ from the locked ones. A new signature alone changes nothing.
func (in input) changedSince(locked input) []string {
	var names []string
	for name, digest := range in.Packages {
		if old, known := locked.Packages[name]; known && old != digest {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

type lockFile struct {
	Format int     `json:"format"`
	Inputs []input `json:"inputs"`
}

func readLock(file string) (*lockFile, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return &lockFile{Format: format}, nil
	} else if err != nil {
		return nil, err
	}
	var lock lockFile
	err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &lock)
	if lock.Format > format {
		return nil, fmt.Errorf("%s: %w", file, plaintext.CheckFormat(lock.Format, format))
	}
	if err == nil && lock.Format < 1 {
		err = errors.New("no format")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid lock file (%w); restore it, or remove it to have it written anew", file, err)
	}
	return &lock, nil
}

func (l *lockFile) find(target Target) (input, bool) {
	at := slices.IndexFunc(l.Inputs, func(in input) bool { return in.Target == target })
	if at < 0 {
		return input{}, false
	}
	return l.Inputs[at], true
}

// record adds or replaces an input, and writes the file.
func (l *lockFile) record(file string, in input) error {
	l.Inputs = append(slices.DeleteFunc(l.Inputs, func(old input) bool { return old.Target == in.Target }), in)
	slices.SortFunc(l.Inputs, func(a, b input) int { return cmp.Compare(a.String(), b.String()) })
	data, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	return disk.WriteAtomic(file, append(data, '\n'), 0o644)
}
