package control

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

// A Checksum is what a Release or .dsc file promises about one file.
type Checksum struct {
	Path   string
	SHA256 string // lower-case hex
	Size   int64
}

// Checksums reads a field that lists "SHA256 SIZE PATH", a file a line. It must list one at least.
func (p Paragraph) Checksums(name string) ([]Checksum, error) {
	var sums []Checksum
	for line := range strings.Lines(strings.TrimSpace(p.Get(name))) {
		sum, ok := parseChecksum(strings.Fields(line))
		if !ok {
			return nil, fmt.Errorf("bad line in %s: %q", name, strings.TrimSpace(line))
		}
		sums = append(sums, sum)
	}
	if len(sums) == 0 {
		return nil, fmt.Errorf("it has no %s field", name)
	}
	return sums, nil
}

func parseChecksum(words []string) (Checksum, bool) {
	if len(words) != 3 {
		return Checksum{}, false
	}
	digest, digestErr := hex.DecodeString(words[0])
	size, sizeErr := strconv.ParseInt(words[1], 10, 64)
	return Checksum{strings.TrimPrefix(words[2], "./"), hex.EncodeToString(digest), size}, digestErr == nil && len(digest) == 32 && sizeErr == nil && size >= 0
}

// ParseRelease returns a Release file's fields, and its checksums by path: the link from a signature to the indexes.
func ParseRelease(text []byte) (Paragraph, map[string]Checksum, error) {
	fields, err := ParseOne(text)
	if err != nil {
		return fields, nil, err
	}
	listed, err := fields.Checksums("SHA256")
	sums := map[string]Checksum{}
	for _, sum := range listed {
		sums[sum.Path] = sum
	}
	return fields, sums, err
}
