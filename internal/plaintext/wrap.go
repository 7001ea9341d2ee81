package plaintext

import "strings"

// Wrap joins the words of text into lines of at most width bytes, each after a margin. A longer word has a line to itself.
func Wrap(text, margin string, width int) string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, margin+word)
		}
	}
	return strings.Join(lines, "\n")
}
