package iso

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

const (
	flagDirectory   = 0x02
	flagMultiExtent = 0x80
)

// A record is one entry of a directory (ECMA-119, 9.1).
type record struct {
	offset, size int64
	flags        byte
	identifier   []byte
	systemUse    []byte
}

func parseRecord(data []byte) (record, error) {
	if len(data) < 34 || 33+int(data[32]) > len(data) {
		return record{}, errMalformed
	}
	end := 33 + int(data[32])
	return record{
		offset:     (uint32At(data, 2) + int64(data[1])) * sectorSize,
		size:       uint32At(data, 10),
		flags:      data[25],
		identifier: data[33:end],
		systemUse:  data[min(end+end%2, len(data)):],
	}, nil
}

func uint32At(data []byte, at int) int64 {
	return int64(binary.LittleEndian.Uint32(data[at:]))
}

func (r record) isSelfOrParent() bool {
	return len(r.identifier) == 1 && r.identifier[0] <= 1
}

// describe reads a record's Rock Ridge entries, which may continue in other sectors.
func (w *walker) describe(r record) (name string, symlink bool, err error) {
	area := r.systemUse
	for range 8 {
		var next []byte
		for len(area) >= 4 && area[2] >= 4 && int(area[2]) <= len(area) {
			entry := area[:area[2]]
			area = area[len(entry):]
			switch tag := string(entry[:2]); {
			case tag == "NM" && len(entry) > 5:
				name += string(entry[5:])
			case tag == "SL":
				symlink = true
			case tag == "CE" && len(entry) >= 28:
				next, err = w.read(uint32At(entry, 4)*sectorSize+uint32At(entry, 12), min(uint32At(entry, 20), sectorSize))
				if err != nil {
					return "", false, err
				}
			}
		}
		area = next
	}
	if name == "" {
		name = w.plainName(r.identifier)
	}
	return name, symlink, nil
}

func (w *walker) plainName(identifier []byte) string {
	name := string(identifier)
	if w.joliet {
		units := make([]uint16, len(identifier)/2)
		for i := range units {
			units[i] = binary.BigEndian.Uint16(identifier[2*i:])
		}
		name = string(utf16.Decode(units))
	}
	return strings.TrimSuffix(strings.TrimSuffix(name, ";1"), ".")
}
