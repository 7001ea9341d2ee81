package debindex

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// cacheFormat is part of the cache's path. Raise it when a converted form changes.
const cacheFormat = "v1"

// cacheLimit holds about ten suites.
const cacheLimit = 1 << 30

const checksumSize = 4

var errDamaged = errors.New("the cached file is damaged")

// writeChecked writes a file that ends in its own checksum. It is not synced,
// and needs no temporary name under the cache's lock: whatever a crash leaves
// fails the check and is fetched again.
func writeChecked(name string, fill func(io.Writer) error) (err error) {
	// Another process may still be reading the old file.
	os.Remove(name)
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, file.Close()); err != nil {
			os.Remove(name)
		}
	}()
	sum := crc32.NewIEEE()
	fmt.Fprint(sum, filepath.Base(name))
	buffered := bufio.NewWriterSize(io.MultiWriter(file, sum), 256<<10)
	if err := fill(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return binary.Write(file, binary.BigEndian, sum.Sum32())
}

// openChecked returns the content of a file that writeChecked wrote. The file stays open until the
// reader is garbage collected, so pruning the cache does not affect it.
func openChecked(name string) (_ *io.SectionReader, err error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			file.Close()
		}
	}()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	size := info.Size() - checksumSize
	sum := crc32.NewIEEE()
	fmt.Fprint(sum, filepath.Base(name))
	if _, err := io.CopyBuffer(sum, io.LimitReader(file, size), make([]byte, 128<<10)); err != nil {
		return nil, err
	}
	var want uint32
	if err := binary.Read(file, binary.BigEndian, &want); err != nil || want != sum.Sum32() {
		return nil, errDamaged
	}
	return io.NewSectionReader(file, 0, size), nil
}

// prune drops the indexes that no current Release file lists, for any architecture.
func prune(dir string, releases []*release, inUse []Index) {
	current := map[string]bool{}
	for _, index := range inUse {
		current[index.SHA256] = true
	}
	for _, r := range releases {
		for _, checksum := range r.checksums {
			current[checksum.SHA256] = true
		}
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if hash, _, _ := strings.Cut(strings.TrimPrefix(entry.Name(), "."), "."); !current[hash] {
			os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
