package linetable

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/klauspost/compress/s2"
)

var errDamaged = errors.New("the table is damaged")

// recentBlocks is how many blocks stay decompressed, since consecutive searches tend to hit nearby lines.
const recentBlocks = 64

// Table searches a written table. It is safe for concurrent use.
type Table struct {
	r      io.ReaderAt
	blocks []block // ordered by least

	mutex  sync.Mutex
	recent map[int64][]string // sorted lines, by offset
}

type block struct {
	offset, size    int64
	least, greatest string
	reach           string // the greatest line up to and including this block
}

// Open reads the index of a table of the given size.
func Open(r io.ReaderAt, size int64) (*Table, error) {
	var trailer [8]byte
	end := size - int64(len(trailer))
	if end < 0 {
		return nil, errDamaged
	}
	if _, err := r.ReadAt(trailer[:], end); err != nil {
		return nil, err
	}
	start := int64(binary.LittleEndian.Uint64(trailer[:]))
	if start < 0 || start > end {
		return nil, errDamaged
	}
	index := make([]byte, end-start)
	if _, err := r.ReadAt(index, start); err != nil {
		return nil, err
	}
	blocks, err := parseIndex(index, start)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(blocks, func(a, b block) int { return strings.Compare(a.least, b.least) })
	reach := ""
	for i := range blocks {
		reach = max(reach, blocks[i].greatest)
		blocks[i].reach = reach
	}
	return &Table{r: r, blocks: blocks, recent: map[int64][]string{}}, nil
}

func parseIndex(index []byte, dataSize int64) ([]block, error) {
	const headerSize = 12
	var blocks []block
	var offset int64
	for len(index) >= headerSize {
		number := func(i int) int64 { return int64(binary.LittleEndian.Uint32(index[4*i:])) }
		size, split, keys := number(0), number(1), number(1)+number(2)
		if index = index[headerSize:]; keys > int64(len(index)) {
			return nil, errDamaged
		}
		blocks = append(blocks, block{offset: offset, size: size, least: string(index[:split]), greatest: string(index[split:keys])})
		offset, index = offset+size, index[keys:]
	}
	if len(index) > 0 || offset != dataSize {
		return nil, errDamaged
	}
	return blocks, nil
}

// Find calls each with the rest of every line that starts with prefix, until it returns false.
func (t *Table) Find(prefix string, each func(rest string) bool) error {
	first := sort.Search(len(t.blocks), func(i int) bool { return t.blocks[i].reach >= prefix })
	for _, b := range t.blocks[first:] {
		if b.least > prefix && !strings.HasPrefix(b.least, prefix) {
			break
		}
		if b.greatest < prefix {
			continue
		}
		lines, err := t.unpack(b)
		if err != nil {
			return err
		}
		at, _ := slices.BinarySearch(lines, prefix)
		for ; at < len(lines) && strings.HasPrefix(lines[at], prefix); at++ {
			if !each(lines[at][len(prefix):]) {
				return nil
			}
		}
	}
	return nil
}

func (t *Table) unpack(b block) ([]string, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if lines, known := t.recent[b.offset]; known {
		return lines, nil
	}
	compressed := make([]byte, b.size)
	if _, err := t.r.ReadAt(compressed, b.offset); err != nil {
		return nil, err
	}
	text, err := s2.Decode(nil, compressed)
	if err != nil {
		return nil, err
	}
	if len(t.recent) >= recentBlocks {
		clear(t.recent)
	}
	lines := strings.Split(string(text), "\n")[1:]
	slices.Sort(lines)
	t.recent[b.offset] = lines
	return lines, nil
}
