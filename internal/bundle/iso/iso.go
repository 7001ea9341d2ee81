// Package iso reads the regular files of an ISO 9660 image, under their Rock Ridge or Joliet names.
package iso

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

const (
	sectorSize      = 2048
	firstDescriptor = 16 * sectorSize
	// Directories' extents may overlap, so the limit applies to the total read, not to each directory.
	maxDirectoryBytes = 64 << 20
	maxDepth          = 64
)

var errMalformed = errors.New("malformed ISO 9660 directory")

// Is reports whether r holds an ISO 9660 image.
func Is(r io.ReaderAt) bool {
	magic := make([]byte, 5)
	_, err := r.ReadAt(magic, firstDescriptor+1)
	return err == nil && string(magic) == "CD001"
}

// Walk calls visit for each regular file, with its slash-separated path as the image spells it: the caller must check it.
// An image that is shorter than it declares gives io.ErrUnexpectedEOF.
func Walk(r io.ReaderAt, size int64, visit func(name string, content *io.SectionReader) error) error {
	w := walker{image: r, size: size, visit: visit}
	root, err := w.root()
	if err != nil {
		return err
	}
	return w.walk(root, "", 0)
}

type walker struct {
	image     io.ReaderAt
	size      int64
	visit     func(string, *io.SectionReader) error
	joliet    bool
	bytesRead int64
}

func (w *walker) read(offset, length int64) ([]byte, error) {
	if offset+length > w.size {
		return nil, io.ErrUnexpectedEOF
	}
	if w.bytesRead += length; w.bytesRead > maxDirectoryBytes {
		return nil, errMalformed
	}
	data := make([]byte, length)
	_, err := io.ReadFull(io.NewSectionReader(w.image, offset, length), data)
	return data, err
}

// root picks the directory tree with the best names: Rock Ridge, then Joliet, then plain.
func (w *walker) root() (record, error) {
	var primary, joliet []byte
	for offset := int64(firstDescriptor); ; offset += sectorSize {
		descriptor, err := w.read(offset, sectorSize)
		if err != nil {
			return record{}, err
		}
		if descriptor[0] == 255 {
			break
		} else if descriptor[0] == 1 {
			primary = descriptor
		} else if descriptor[0] == 2 && bytes.HasPrefix(descriptor[88:], []byte("%/")) {
			joliet = descriptor
		}
	}
	if primary == nil {
		return record{}, errMalformed
	}
	if int64(binary.LittleEndian.Uint32(primary[80:]))*sectorSize > w.size {
		return record{}, io.ErrUnexpectedEOF
	}
	root, err := parseRecord(primary[156:190])
	if err != nil || joliet == nil {
		return root, err
	}
	records, err := w.list(root)
	if err != nil || len(records) > 0 && bytes.HasPrefix(records[0].systemUse, []byte("SP")) {
		return root, err
	}
	w.joliet = true
	return parseRecord(joliet[156:190])
}

func (w *walker) list(dir record) ([]record, error) {
	data, err := w.read(dir.offset, dir.size)
	if err != nil {
		return nil, err
	}
	var records []record
	for at := 0; at < len(data); {
		length := int(data[at])
		if length == 0 { // records do not cross sectors
			at = (at/sectorSize + 1) * sectorSize
			continue
		}
		r, err := parseRecord(data[at:min(at+length, len(data))])
		if err != nil {
			return nil, err
		}
		records = append(records, r)
		at += length
	}
	return records, nil
}

func (w *walker) walk(dir record, prefix string, depth int) error {
	if depth > maxDepth {
		return errMalformed
	}
	records, err := w.list(dir)
	if err != nil {
		return err
	}
	for _, r := range records {
		if r.isSelfOrParent() {
			continue
		}
		name, symlink, err := w.describe(r)
		switch {
		case err != nil, symlink:
		case r.flags&flagDirectory != 0:
			err = w.walk(r, prefix+name+"/", depth+1)
		case r.flags&flagMultiExtent != 0:
			err = errors.New("a file in the ISO image is 4 GiB or larger")
		case r.size > 0 && r.offset+r.size > w.size:
			err = io.ErrUnexpectedEOF
		default:
			err = w.visit(prefix+name, io.NewSectionReader(w.image, r.offset, r.size))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
