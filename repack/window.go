package repack

import (
	"errors"
	"io"
)

const (
	blockSize = 1 << 20
	// endBlocks is how many blocks a window keeps of a file's start, and how many of those that it read last.
	// An ELF file has most of its tables at its two ends.
	endBlocks = 8
)

var errPassed = errors.New("that part of the stream has been passed")

// A window gives random access to a file that can only be read forwards, in bounded memory.
// Reading a block that it has dropped fails, and adds the block to pinned. A new window
// on the same file, with the same pinned set, then keeps that block.
type window struct {
	stream io.Reader
	size   int64
	pinned map[int64]bool
	blocks map[int64][]byte
	next   int64 // the block that the stream yields next
	missed bool  // a read has failed with errPassed
	err    error // the stream's error
}

func newWindow(stream io.Reader, size int64, pinned map[int64]bool) *window {
	return &window{stream: stream, size: size, pinned: pinned, blocks: map[int64][]byte{}}
}

func (w *window) ReadAt(p []byte, offset int64) (n int, err error) {
	end := min(offset+int64(len(p)), w.size)
	for at := offset; at < end; at = offset + int64(n) {
		if w.advanceTo(at / blockSize); w.err != nil {
			return n, w.err
		}
		block, kept := w.blocks[at/blockSize]
		if !kept {
			for i := at / blockSize; i*blockSize < end; i++ {
				w.pinned[i] = true
			}
			w.missed = true
			return n, errPassed
		}
		n += copy(p[n:], block[at%blockSize:])
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (w *window) advanceTo(index int64) {
	for ; w.next <= index && w.err == nil; w.next++ {
		length := min(blockSize, w.size-w.next*blockSize)
		var block []byte
		if oldest := w.next - endBlocks; oldest >= endBlocks && !w.pinned[oldest] {
			block = w.blocks[oldest][:length]
			delete(w.blocks, oldest)
		} else {
			block = make([]byte, length)
		}
		_, w.err = io.ReadFull(w.stream, block)
		w.blocks[w.next] = block
	}
}
