package deb

import (
	"strconv"
	"strings"

	"mofedeb/internal/debian/control"
)

// Ledger derives md5sums, conffiles and Installed-Size from a payload's entries.
type Ledger struct {
	sums, conffiles strings.Builder
	kibibytes       int64
}

// Record notes one entry; md5 is the hex digest of a regular file or of a hard link's target.
func (l *Ledger) Record(e Entry, md5 string, conffile bool) {
	l.kibibytes += max((e.Size+1023)/1024, 1)
	switch {
	case e.Kind != Regular && e.Kind != HardLink:
	case conffile:
		l.conffiles.WriteString(e.Path + "\n")
	default:
		l.sums.WriteString(md5 + "  " + e.Path[1:] + "\n")
	}
}

// Complete adds what was recorded to a package's control data.
func (l *Ledger) Complete(fields *control.Paragraph, members map[string][]byte) {
	fields.Set("Installed-Size", strconv.FormatInt(max(l.kibibytes, 1), 10))
	members["md5sums"] = []byte(l.sums.String())
	members["conffiles"] = []byte(l.conffiles.String())
}
