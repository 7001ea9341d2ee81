package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"mofedeb/internal/debian/apt"
	"mofedeb/internal/disk"
	"mofedeb/internal/plaintext"
)

const (
	stateDir     = "/var/lib/mofedeb"
	recordFile   = stateDir + "/install.json"
	recordFormat = 1
)

// A record holds what a later run cannot tell from the node. It is written before apt runs.
type record struct {
	Format int `json:"format"`
	// Packages are those that the user named.
	Packages []string `json:"packages,omitempty"`
	// Added are the packages of others that came with ours, and that the node did not have.
	Added []string `json:"added,omitempty"`
	// Leaving are those of them that an uninstall has begun to remove. apt forgets at once that they were automatic.
	Leaving []string `json:"leaving,omitempty"`
}

func readRecord(file string) (r record, err error) {
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err == nil {
		err = plaintext.CheckFormat(r.Format, recordFormat)
	}
	if err != nil {
		return r, fmt.Errorf("cannot read %s (%w); use the mofedeb that wrote it, or delete it, and uninstall will then leave all of Debian's packages", file, err)
	}
	return r, nil
}

// note adds the packages that a transaction is about to bring. One that has left its configuration on
// the node does not count, because purging it would delete that.
func (r *record) note(n node, changes []apt.Change) {
	for _, c := range changes {
		if c.To != "" && !n.knows(c.Package) && !isOurs(c.Package, c.To) {
			r.Added = append(r.Added, c.Package)
		}
	}
	r.Added = slices.Compact(slices.Sorted(slices.Values(r.Added)))
}

func (r record) write() error {
	r.Format = recordFormat
	text, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return put(recordFile, append(text, '\n'), 0o644)
}

func holds(file string, data []byte) bool {
	present, err := os.ReadFile(file)
	return err == nil && bytes.Equal(present, data)
}

// put leaves a file alone if it is right already.
func put(file string, data []byte, mode fs.FileMode) error {
	if holds(file, data) {
		return nil
	}
	return disk.WriteAtomic(file, data, mode)
}
