package repack

import (
	"fmt"
	"sync/atomic"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/deb"
)

// maxEntries bounds the memory of a scan, which keeps the facts of each.
const maxEntries = 500_000

// A budget bounds what all packages of a scan unpack to together. Each also has a limit of its own.
type budget struct {
	limit          int64
	bytes, entries atomic.Int64
}

func newBudget(count int, sizeOf func(int) int64) *budget {
	var packed int64
	for i := range count {
		packed += sizeOf(i)
	}
	return &budget{limit: codec.UnpackLimit(packed)}
}

// charge is called before the entry is written.
func (b *budget) charge(entry deb.Entry) error {
	if b.bytes.Add(entry.Size) > b.limit {
		return fmt.Errorf("%w: with the other packages it unpacks to more than %d MiB", deb.ErrLimit, b.limit>>20)
	}
	if b.entries.Add(1) > maxEntries {
		return fmt.Errorf("%w: with the other packages it has more than %d entries", deb.ErrLimit, maxEntries)
	}
	return nil
}
