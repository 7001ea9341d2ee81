package ldso

import (
	"bytes"
	"encoding/binary"
)

// parseCache reads /etc/ld.so.cache into the paths of each name, best first.
// Like the loader, it treats a damaged cache as an empty one.
func parseCache(data []byte) map[string][]string {
	const (
		magic      = "glibc-ld.so.cache1.1"
		headerSize = 48
		entrySize  = 24
	)
	// Before glibc 2.32 a table in an older format comes first.
	start := bytes.Index(data, []byte(magic))
	if start < 0 || len(data)-start < headerSize {
		return nil
	}
	data = data[start:]
	text := func(field []byte) string {
		offset := min(uint64(binary.LittleEndian.Uint32(field)), uint64(len(data)))
		value, _, _ := bytes.Cut(data[offset:], []byte{0})
		return string(value)
	}
	paths := map[string][]string{}
	entries := data[headerSize:]
	for count := binary.LittleEndian.Uint32(data[len(magic):]); count > 0 && len(entries) >= entrySize; count-- {
		if hwcaps := binary.LittleEndian.Uint64(entries[16:]); hwcaps == 0 {
			name := text(entries[4:])
			paths[name] = append(paths[name], text(entries[8:]))
		}
		entries = entries[entrySize:]
	}
	return paths
}
