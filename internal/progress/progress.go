// Package progress reports long work: one redrawn line on a terminal, plain lines elsewhere.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"mofedeb/internal/plaintext"
)

// Reporter shows one step at a time. It is safe for concurrent use, and a nil one is silent.
type Reporter struct {
	mu    sync.Mutex
	out   io.Writer
	width int // of the terminal; 0 for plain lines
	step  string
	shown time.Time
}

// New reports to out, with a live display if that is a terminal outside CI.
func New(out io.Writer) *Reporter {
	r := &Reporter{out: plaintext.RawWriter(out)}
	if file, ok := r.out.(*os.File); ok && os.Getenv("TERM") != "dumb" && os.Getenv("CI") == "" {
		r.width, _, _ = term.GetSize(int(file.Fd()))
	}
	return r
}

// Step announces the next stage of the work.
func (r *Reporter) Step(format string, args ...any) {
	r.locked(func() {
		r.step, r.shown = fmt.Sprintf(format, args...), time.Now()
		r.println(r.step)
	})
}

// Note prints a line within the current step.
func (r *Reporter) Note(format string, args ...any) {
	r.locked(func() { r.println("  " + fmt.Sprintf(format, args...)) })
}

// Warn prints a warning.
func (r *Reporter) Warn(format string, args ...any) {
	r.locked(func() { r.println("warning: " + fmt.Sprintf(format, args...)) })
}

// Advance shows how far the current step is. The total is 0 or less when unknown.
func (r *Reporter) Advance(done, total int64, detail string) {
	r.Status(gauge(done, total) + " " + detail)
}

// Status is Advance for work whose size is not known.
func (r *Reporter) Status(text string) {
	r.locked(func() {
		interval := 10 * time.Second // often enough to show a CI job alive
		if r.width > 0 {
			interval = 50 * time.Millisecond
		}
		if time.Since(r.shown) < interval {
			return
		}
		r.shown = time.Now()
		line := []rune("  " + plaintext.PrintableLine(text))
		if r.width == 0 {
			r.println(string(line))
			return
		}
		fmt.Fprint(r.out, clearLine+string(line[:min(len(line), r.width-1)]))
	})
}

// Done removes the live line, before results are printed.
func (r *Reporter) Done() {
	r.locked(func() {
		if r.width > 0 {
			fmt.Fprint(r.out, clearLine)
		}
	})
}

const clearLine = "\r\x1b[K"

func (r *Reporter) locked(action func()) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	action()
}

func (r *Reporter) println(line string) {
	line = plaintext.Printable(line)
	if r.width > 0 {
		line = clearLine + line
	}
	fmt.Fprintln(r.out, line)
}

func gauge(done, total int64) string {
	if total <= 0 {
		return fmt.Sprintf("%.1f MB", float64(done)/1e6)
	}
	const cells = 24
	done = min(max(done, 0), total)
	filled := int(done * cells / total)
	return fmt.Sprintf("[%s%s] %3d%%", strings.Repeat("#", filled), strings.Repeat(".", cells-filled), done*100/total)
}
