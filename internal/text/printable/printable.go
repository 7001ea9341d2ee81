// Package printable keeps text from bundles, servers and users from steering a terminal.
package printable

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Text spells out control characters, other than line feeds and tabs, as \u001b.
// In a JSON string that means the same character, so JSON keeps its value.
func Text(text string) string {
	var out strings.Builder
	for _, c := range text {
		if c != '\n' && c != '\t' && unicode.In(c, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(&out, `\u%04x`, c)
		} else {
			out.WriteRune(c)
		}
	}
	return out.String()
}

// Line is Text for a name, which must not start a line of its own either.
func Line(text string) string { return strings.ReplaceAll(Text(text), "\n", `\n`) }

// Writer passes all that is written to out through Text. It is safe for concurrent use.
func Writer(out io.Writer) io.Writer { return &writer{out: out} }

// Raw returns what is behind a Writer, for output that steers the terminal on purpose.
func Raw(w io.Writer) io.Writer {
	if filter, ok := w.(*writer); ok {
		return filter.out
	}
	return w
}

type writer struct {
	mu      sync.Mutex
	out     io.Writer
	partial string // the start of a character that the last write cut
}

func (w *writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	text := w.partial + string(p)
	whole := max(len(text)-utf8.UTFMax+1, 0)
	for whole < len(text) && utf8.FullRuneInString(text[whole:]) {
		whole++
	}
	w.partial = text[whole:]
	if _, err := io.WriteString(w.out, Text(text[:whole])); err != nil {
		return 0, err
	}
	return len(p), nil
}
