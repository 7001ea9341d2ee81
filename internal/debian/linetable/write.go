// Package linetable stores hundreds of megabytes of text lines so that those
// with a given prefix can be found without reading the rest.
//
// A table is a run of compressed blocks, an index with the least and greatest
// line of each, and the index's offset. Lines may come in any order; the more
// nearly sorted they are, the fewer blocks a search opens.
package linetable

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/s2"
)

const blockSize = 32 << 10

// Writer writes a table.
type Writer struct {
	w               io.Writer
	block           []byte // each line follows a newline
	least, greatest []byte // within block
	compressed      []byte
	index           []byte
	written         uint64
}

// NewWriter returns a writer that must be closed to complete the table.
func NewWriter(w io.Writer) *Writer { return &Writer{w: w} }

// Add appends a line, which holds no newline.
func (w *Writer) Add(line []byte) error {
	first := len(w.block) == 0
	w.block = append(append(w.block, '\n'), line...)
	line = w.block[len(w.block)-len(line):]
	if first {
		w.least, w.greatest = line, line
	} else if bytes.Compare(line, w.greatest) > 0 {
		w.greatest = line
	} else if bytes.Compare(line, w.least) < 0 {
		w.least = line
	}
	if len(w.block) < blockSize {
		return nil
	}
	return w.Flush()
}

// Flush ends the block. Calling it where a new sorted run begins keeps searches narrow.
func (w *Writer) Flush() error {
	if len(w.block) == 0 {
		return nil
	}
	w.compressed = s2.Encode(w.compressed[:cap(w.compressed)], w.block)
	for _, number := range [...]int{len(w.compressed), len(w.least), len(w.greatest)} {
		w.index = binary.LittleEndian.AppendUint32(w.index, uint32(number))
	}
	w.index = append(append(w.index, w.least...), w.greatest...)
	w.block = w.block[:0]
	w.written += uint64(len(w.compressed))
	_, err := w.w.Write(w.compressed)
	return err
}

// Close writes the index.
func (w *Writer) Close() error {
	if err := w.Flush(); err != nil {
		return err
	}
	_, err := w.w.Write(binary.LittleEndian.AppendUint64(w.index, w.written))
	return err
}
