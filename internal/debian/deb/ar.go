package deb

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

const (
	arMagic      = "!<arch>\n"
	arHeaderSize = 60
	maxMembers   = 64
	maxMember    = 9_999_999_999 // the header has ten digits
)

// ErrNotDeb is returned for a file that does not start like a Debian package.
var ErrNotDeb = errors.New("not a Debian package")

type member struct {
	name         string
	offset, size int64
}

// findMembers locates control.tar and data.tar, and checks that the file holds all their bytes.
func findMembers(r io.ReaderAt, size int64) (controlTar, dataTar member, err error) {
	magic := make([]byte, len(arMagic))
	if _, err := r.ReadAt(magic, 0); err != nil || string(magic) != arMagic {
		return member{}, member{}, ErrNotDeb
	}
	offset := int64(len(arMagic))
	for i := range maxMembers {
		m, err := readMember(r, offset, size)
		if err != nil {
			return member{}, member{}, err
		}
		switch {
		case i == 0:
			version := make([]byte, 2)
			if _, err := r.ReadAt(version, m.offset); err != nil || m.name != "debian-binary" || string(version) != "2." {
				return member{}, member{}, ErrNotDeb
			}
		case strings.HasPrefix(m.name, "_"):
		case controlTar.name == "" && strings.HasPrefix(m.name, "control.tar"):
			controlTar = m
		case controlTar.name != "" && strings.HasPrefix(m.name, "data.tar"):
			return controlTar, m, nil
		default:
			return member{}, member{}, fmt.Errorf("unexpected archive member %q", m.name)
		}
		offset = m.offset + m.size + m.size%2
	}
	return member{}, member{}, fmt.Errorf("no data.tar among the first %d members", maxMembers)
}

func readMember(r io.ReaderAt, offset, fileSize int64) (member, error) {
	header := make([]byte, arHeaderSize)
	if _, err := r.ReadAt(header, offset); errors.Is(err, io.EOF) {
		return member{}, fmt.Errorf("the file is cut short: %w", io.ErrUnexpectedEOF)
	} else if err != nil {
		return member{}, err
	}
	size, err := strconv.ParseInt(strings.TrimSpace(string(header[48:58])), 10, 64)
	if err != nil || size < 0 || string(header[58:]) != "`\n" {
		return member{}, fmt.Errorf("damaged member header at byte %d", offset)
	}
	m := member{strings.TrimSuffix(strings.TrimSpace(string(header[:16])), "/"), offset + arHeaderSize, size}
	if missing := m.offset + size - fileSize; missing > 0 {
		return member{}, fmt.Errorf("the file is cut short by %d bytes: %w", missing, io.ErrUnexpectedEOF)
	}
	return m, nil
}

func writeMember(w io.Writer, name string, modified time.Time, size int64, content io.Reader) error {
	if size > maxMember {
		return fmt.Errorf("%s has %d bytes, more than a deb can hold", name, size)
	}
	if _, err := fmt.Fprintf(w, "%-16s%-12d0     0     100644  %-10d`\n", name, max(modified.Unix(), 0), size); err != nil {
		return err
	}
	if _, err := io.CopyN(w, content, size); err != nil {
		return err
	}
	_, err := w.Write([]byte("\n")[:size%2])
	return err
}
