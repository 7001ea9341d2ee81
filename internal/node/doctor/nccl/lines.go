package nccl

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/codec"
)

// A message is one thing that NCCL said, without what launchers put around it.
type message struct {
	host, process string // "" if the line has lost its header
	lead          string // what stands before the host's name
	glued         bool   // the name begins inside another message
	stamped       string // the part of the line that may hold a time stamp
	warning       bool
	text          string
}

var (
	headerPattern = regexp.MustCompile(`([\w.-]+):(\d+):\d+ \[-?\d+\] `)
	markerPattern = regexp.MustCompile(`NCCL (INFO|WARN) `)
	timePattern   = regexp.MustCompile(`\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?`)
	colorPattern  = regexp.MustCompile("\x1b\\[[0-9;]*[a-zA-Z]")
)

const maxHeader = 512

// eachLine passes on the lines of a log, which may be compressed.
func eachLine(r io.Reader, use func([]byte)) error {
	plain, err := codec.NewReader(r)
	if err != nil {
		return err
	}
	defer plain.Close()
	lines := bufio.NewReaderSize(plain, 1<<20)
	for {
		// A progress bar makes lines of any length: take those in pieces.
		piece, err := lines.ReadSlice('\n')
		if bytes.IndexByte(piece, 0) >= 0 { // UTF-16, or a hole left by a crash
			piece = bytes.ReplaceAll(piece, []byte{0}, nil)
		}
		for line := range bytes.FieldsFuncSeq(unwrap(piece), func(r rune) bool { return r == '\r' || r == '\n' }) {
			use(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

// unwrap returns the text in a record of Docker or a log collector.
func unwrap(line []byte) []byte {
	var record map[string]any
	if !bytes.HasPrefix(line, []byte("{")) || json.Unmarshal(line, &record) != nil {
		return line
	}
	var text []byte
	for _, key := range slices.Sorted(maps.Keys(record)) {
		if value, ok := record[key].(string); ok && strings.Contains(value, " ") {
			text = append(text, value+"\n"...)
		}
	}
	return text
}

// clean takes out launchers' colours, and the no-break spaces of pasted text.
func clean(line []byte) string {
	if bytes.IndexByte(line, 0x1b) >= 0 {
		line = colorPattern.ReplaceAll(line, nil)
	}
	return strings.ReplaceAll(string(line), "\u00a0", " ")
}

// timeIn returns a time stamp in a form that sorts, or "".
func timeIn(text string) string { return strings.Replace(timePattern.FindString(text), "T", " ", 1) }

// messages returns what a line holds. Ranks that share a pipe can leave several on one.
func messages(line string) []message {
	var all []message
	start := 0
	for _, marker := range markerPattern.FindAllStringIndex(line, -1) {
		m := message{warning: line[marker[0]+len("NCCL ")] == 'W'}
		from := max(start, marker[0]-maxHeader)
		before, end := line[from:marker[0]], marker[0]
		if headers := headerPattern.FindAllStringSubmatchIndex(before, -1); headers != nil {
			at := headers[len(headers)-1]
			m.lead, m.host, m.process, end = before[:at[0]], before[at[2]:at[3]], before[at[4]:at[5]], from+at[0]
		}
		if m.warning {
			m.stamped = before
		}
		if len(all) > 0 {
			all[len(all)-1].text = line[start:end]
			if end > start && line[end-1] != ' ' { // where one's text ends and the other's host begins is unknown
				all[len(all)-1].text, m.glued = "", true
			}
		}
		start = marker[1]
		m.text = line[start:]
		all = append(all, m)
	}
	for i := range all {
		text, _, _ := strings.Cut(all[i].text, " [repeated ") // Ray's
		all[i].text = strings.TrimSpace(text)
	}
	return all
}
