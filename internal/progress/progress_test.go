package progress

import (
	"strings"
	"testing"
	"time"
)

func TestOutput(t *testing.T) {
	for width, want := range map[int]string{
		0:  "Writing\n  [######..................]  25% ucx\nwarning: odd\\u001b[2J\n",
		30: "\r\x1b[KWriting\n\r\x1b[K  [######..................] \r\x1b[Kwarning: odd\\u001b[2J\n\r\x1b[K",
	} {
		var out strings.Builder
		r := New(&out)
		r.width = width
		r.Step("Writing")
		r.shown = time.Time{}
		r.Advance(1, 4, "ucx")
		r.Warn("odd\x1b[2J")
		r.Done()
		if out.String() != want {
			t.Errorf("width %d: got %q, want %q", width, out.String(), want)
		}
	}
	(*Reporter)(nil).Step("a nil reporter is silent")
}
