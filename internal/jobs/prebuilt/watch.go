package prebuilt

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"mofedeb/internal/progress"
)

// A phase is a part of a module's build, known by the lines that it prints.
type phase struct {
	name, unit string
	marks      []string
}

// phases are in the order of a build.
var phases = []phase{
	{"configuring", "checks", []string{"checking ", "CONFTEST:"}},
	{"compiling", "files", []string{"CC [M]"}},
}

// A watcher turns a build's output into progress. The clock runs on while the build is silent.
type watcher struct {
	report *progress.Reporter
	began  time.Time
	done   chan struct{}

	mu           sync.Mutex
	partial      string
	phase, count int // phase counts from 1
}

func watch(report *progress.Reporter) *watcher {
	w := &watcher{report: report, began: time.Now(), done: make(chan struct{})}
	go func() {
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-w.done:
				return
			case <-ticks:
				report.Status(w.status())
			}
		}
	}()
	return w
}

func (w *watcher) stop() { w.done <- struct{}{} }

func (w *watcher) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for piece := range strings.Lines(string(data)) {
		// Most of configure's checks print only a dot. DKMS adds one every few seconds, so the count is rough.
		line := strings.TrimLeft(w.partial+piece, ".")
		if w.phase == 1 {
			w.count += len(w.partial+piece) - len(line)
		}
		if w.partial = line; strings.HasSuffix(line, "\n") {
			w.read(strings.TrimLeft(line, " \t#"))
			w.partial = ""
		}
	}
	return len(data), nil
}

func (w *watcher) read(line string) {
	for i, p := range phases {
		for _, mark := range p.marks {
			if !strings.HasPrefix(line, mark) || i+1 < w.phase {
				continue
			}
			if i+1 > w.phase {
				w.phase, w.count = i+1, 0
				w.report.Note("%s %s", w.elapsed(), p.name)
			}
			w.count += strings.Count(line, mark) // checks that run side by side share a line
		}
	}
}

func (w *watcher) elapsed() time.Duration { return time.Since(w.began).Round(time.Second) }

func (w *watcher) status() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.phase == 0 {
		return fmt.Sprintf("%s starting", w.elapsed())
	}
	p := phases[w.phase-1]
	return fmt.Sprintf("%s %s: %d %s", w.elapsed(), p.name, w.count, p.unit)
}
