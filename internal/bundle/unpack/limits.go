package unpack

import (
	"errors"
	"fmt"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/deb"
)

// The ways an archive can be refused. Callers add the remedy.
var (
	ErrLimit     = deb.ErrLimit
	ErrUnsafe    = errors.New("is unsafe")
	ErrTruncated = errors.New("is cut short")
	ErrDamaged   = errors.New("is damaged")
)

// Limits bound all that one Unpacker does, nested archives included.
type Limits struct {
	Bytes   int64 // unpacked, in all
	Entries int
	Nesting int // layers of compression and archive
}

// DefaultLimits are far above the largest bundle known: 650 MB in 227 packages, three layers deep.
func DefaultLimits() Limits {
	return Limits{Bytes: codec.MaxUnpacked, Entries: 100_000, Nesting: 8}
}

// For tightens the limits for an input of the given size.
func (l Limits) For(size int64) Limits {
	l.Bytes = min(l.Bytes, codec.UnpackLimit(size))
	return l
}

func (l Limits) tooManyEntries() error {
	return fmt.Errorf("%w: it has more than %d entries", ErrLimit, l.Entries)
}

func (l Limits) tooLarge() error {
	return fmt.Errorf("%w: it unpacks to more than %d MiB", ErrLimit, l.Bytes>>20)
}

func (l Limits) tooDeep() error {
	return fmt.Errorf("%w: it is nested more than %d layers deep", ErrLimit, l.Nesting)
}
