package pgp

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A Checksum is what a Release file promises about one index.
type Checksum struct {
	SHA256 string // lower-case hex
	Size   int64
}

// ReleaseChecksums returns the SHA256 field of a Release file, by path: the link from a signature to the indexes.
func ReleaseChecksums(release []byte) (map[string]Checksum, error) {
	sums := map[string]Checksum{}
	inside := false
	for line := range strings.Lines(string(release)) {
		if line[0] != ' ' && line[0] != '\t' {
			inside = strings.EqualFold(strings.TrimSpace(line), "SHA256:")
			continue
		}
		words := strings.Fields(line)
		if !inside || len(words) == 0 {
			continue
		}
		sum, ok := parseChecksum(words)
		if !ok {
			return nil, fmt.Errorf("malformed SHA256 line %q in Release", strings.TrimSpace(line))
		}
		sums[strings.TrimPrefix(words[2], "./")] = sum
	}
	if len(sums) == 0 {
		return nil, errors.New("no SHA256 checksums in Release")
	}
	return sums, nil
}

func parseChecksum(words []string) (Checksum, bool) {
	if len(words) != 3 {
		return Checksum{}, false
	}
	digest, digestErr := hex.DecodeString(words[0])
	size, sizeErr := strconv.ParseInt(words[1], 10, 64)
	return Checksum{hex.EncodeToString(digest), size}, digestErr == nil && len(digest) == 32 && sizeErr == nil && size >= 0
}
