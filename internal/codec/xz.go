package codec

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
)

// xzGuard is the input of ulikunitz/xz, and adds what that library lacks: it notices a stream that was
// cut between blocks, limits the dictionary, and explains an unsupported filter.
// The library does not read ahead, so each block header and each footer starts a Read.
type xzGuard struct {
	input  *bufio.Reader
	offset int64
	end    int64 // of the last complete stream and its padding
}

func (g *xzGuard) Read(p []byte) (int, error) {
	if g.offset%4 == 0 {
		if err := g.inspect(); err != nil {
			return 0, err
		}
	}
	n, err := g.input.Read(p)
	g.offset += int64(n)
	if errors.Is(err, io.EOF) && g.offset != g.end {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// inspect recognises a footer or a block header by its CRC.
func (g *xzGuard) inspect() error {
	next, _ := g.input.Peek(12)
	switch {
	case g.offset == g.end && bytes.HasPrefix(next, []byte{0, 0, 0, 0}):
		g.end += 4
	case len(next) < 12:
	case string(next[10:]) == "YZ" && hasCRC(next[4:10], next):
		g.end = g.offset + 12
	case next[0] > 1 && next[1]&0x3c == 0:
		size := 4 * int(next[0])
		if header, err := g.input.Peek(size + 4); err == nil && hasCRC(header[:size], header[size:]) {
			return checkBlockHeader(header[:size])
		}
	}
	return nil
}

func hasCRC(data, crc []byte) bool {
	return crc32.ChecksumIEEE(data) == binary.LittleEndian.Uint32(crc)
}

func checkBlockHeader(header []byte) error {
	flags, filter := header[1], header[2:]
	if flags&3 != 0 {
		return errors.New("the xz data uses a BCJ or delta filter, which only xz(1) can read: apt-get install xz-utils")
	}
	for range bits.OnesCount8(flags >> 6) { // the optional sizes
		_, n := binary.Uvarint(filter)
		filter = filter[max(n, 0):]
	}
	// The filter is an ID, a length, and a code for the dictionary's size.
	if len(filter) >= 3 && int64(2|filter[2]&1)<<(min(filter[2], 40)/2+11) > maxWindow {
		return fmt.Errorf("the xz data has a dictionary of over %d MiB; compress it again with xz -9 or less", maxWindow>>20)
	}
	return nil
}
