package control

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
)

// maxLine is far above the longest real line, a Provides of 75 kB.
const maxLine = 16 << 20

// Scan streams an index that is too large for Parse. For each paragraph it passes the
// values of the named fields, each on one line, in a slice that it then reuses.
// Every paragraph must have the first of them.
func Scan(r io.Reader, names []string, each func(values []string) error) error {
	lines := bufio.NewScanner(io.MultiReader(r, strings.NewReader("\n\n")))
	lines.Buffer(make([]byte, 4096), maxLine)
	values := make([]string, len(names))
	inParagraph, field := false, -1
	for number := 1; lines.Scan(); number++ {
		line := bytes.TrimRight(lines.Bytes(), " \t\r")
		if number == 1 {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
		}
		switch {
		case len(line) == 0 && inParagraph:
			if values[0] == "" {
				return fmt.Errorf("the paragraph that ends at line %d has no %s field", number, names[0])
			}
			if err := each(values); err != nil {
				return err
			}
			clear(values)
			inParagraph, field = false, -1
		case len(line) == 0, line[0] == '#':
		case line[0] == ' ' || line[0] == '\t':
			if field >= 0 {
				values[field] = strings.TrimSpace(values[field] + " " + string(bytes.TrimSpace(line)))
			}
		default:
			name, value, found := bytes.Cut(line, []byte(":"))
			if !found {
				return fmt.Errorf("line %d is not a \"Field: value\" line", number)
			}
			name, inParagraph = bytes.TrimSpace(name), true
			field = slices.IndexFunc(names, func(known string) bool { return len(name) == len(known) && strings.EqualFold(string(name), known) })
			if field < 0 {
				continue
			}
			if values[field] != "" {
				return fmt.Errorf("line %d repeats the field %s", number, name)
			}
			values[field] = string(bytes.TrimSpace(value))
		}
	}
	return lines.Err()
}
