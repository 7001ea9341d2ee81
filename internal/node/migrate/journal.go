package migrate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"mofedeb/internal/disk"
)

const (
	journalFile   = "/var/lib/mofedeb/migration.json"
	journalFormat = 1
)

// A journal holds what a migration has yet to do. It is written before apt runs and deleted
// at the end, because a vendor package that apt has removed no longer shows what must replace it.
type journal struct {
	Format   int      `json:"format"`
	Wanted   []wanted `json:"wanted"`
	Edited   []edit   `json:"edited,omitempty"`
	Services []unit   `json:"services,omitempty"`
}

type wanted struct {
	Package    string `json:"package"`
	Reason     string `json:"reason"`
	Dependency bool   `json:"dependency,omitempty"`
}

// readJournal returns nil if no migration was interrupted.
func readJournal(files fs.FS) (*journal, error) {
	text, err := fs.ReadFile(files, journalFile[1:])
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	j := new(journal)
	if err == nil {
		err = json.Unmarshal(text, j)
	}
	if err == nil && j.Format != journalFormat {
		err = fmt.Errorf("it has format %d, and this mofedeb reads format %d", j.Format, journalFormat)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s, the record of an interrupted migration (%w); "+
			"use the mofedeb that began it, or delete the file and install the packages that /var/log/apt/history.log names", journalFile, err)
	}
	return j, nil
}

func (j *journal) write() error {
	j.Format = journalFormat
	text, err := json.MarshalIndent(j, "", " ")
	if err != nil {
		return err
	}
	return save(journalFile, append(text, '\n'), 0o644)
}

func removeJournal() error {
	err := os.Remove(journalFile)
	_ = os.Remove(filepath.Dir(journalFile)) // only if it is empty
	return err
}

func save(name string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return disk.WriteAtomic(name, data, mode)
}
