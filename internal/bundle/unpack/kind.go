package unpack

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"strings"

	"mofedeb/internal/bundle/iso"
	"mofedeb/internal/codec"
)

// A Kind is what a file's content shows it to be.
type Kind int

// The kinds. Those up to Deb can be unpacked.
const (
	Compressed Kind = iota + 1
	Tar
	Zip
	ISO
	Deb
	RPM
	WebPage
	LFSPointer
	Empty
	Unknown
)

const sniffSize = 512

// IsArchive reports whether the kind is a general container of files.
func (k Kind) IsArchive() bool { return k >= Compressed && k < Deb }

// Sniff recognises a file by its content.
func Sniff(path string) (Kind, error) {
	file, err := os.Open(path)
	if err != nil {
		return Unknown, err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, sniffSize))
	if err != nil {
		return Unknown, err
	}
	kind := kindOf(head)
	if kind == Unknown && iso.Is(file) {
		return ISO, nil
	}
	return kind, nil
}

func kindOf(head []byte) Kind {
	starts := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	text := strings.ToLower(strings.TrimLeft(string(head), "\ufeff \t\r\n"))
	switch {
	case len(head) == 0:
		return Empty
	case isTar(head):
		return Tar
	case codec.Detect(head) != codec.None:
		return Compressed
	case starts("PK\x03\x04"):
		return Zip
	case starts("!<arch>\ndebian-binary"):
		return Deb
	case starts("\xed\xab\xee\xdb"):
		return RPM
	case starts("version https://git-lfs"):
		return LFSPointer
	case strings.HasPrefix(text, "<"), strings.Contains(text, "<html"):
		return WebPage
	}
	return Unknown
}

func isTar(head []byte) bool {
	if len(head) > 262 && string(head[257:262]) == "ustar" {
		return true
	}
	_, err := tar.NewReader(bytes.NewReader(head)).Next() // the oldest format has only a checksum to go by
	return err == nil
}
