package trial

import (
	"archive/tar"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"mofedeb/internal/debian/maintscript"
)

//go:embed jobs.sh
var jobsScript string

// mostOutput is how much of a job's output is read.
const mostOutput = 256 << 10

// A job is a command line about one file. It runs with no environment but HOME.
type job struct {
	file string
	args []string // which may begin with NAME=value
}

// An outcome is what became of a job.
type outcome struct {
	ran    bool // false if the root lacks the file
	status int
	output string
}

// timeout(1) exits with these, after asking a command to end and after killing it.
func (o outcome) timedOut() bool { return o.status == 124 || o.status == 128+9 }

// A pace is how long a job may take, and how many run at once.
type pace struct {
	limit  time.Duration
	atOnce int
}

// sideBySide runs several jobs for each core, since most of the slow ones only wait.
func sideBySide(limit time.Duration) pace { return pace{limit, 4 * runtime.NumCPU()} }

func (t *trial) runJobs(ctx context.Context, n node, jobs []job, pace pace) ([]outcome, error) {
	const batch = 256
	var outcomes []outcome
	for start := 0; start < len(jobs); start += batch {
		some, err := n.runBatch(ctx, jobs[start:min(start+batch, len(jobs))], pace, filepath.Join(t.work, "results.tar"))
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, some...)
		t.Progress.Advance(int64(len(outcomes)), int64(len(jobs)), "")
	}
	return outcomes, nil
}

func (n node) runBatch(ctx context.Context, jobs []job, pace pace, file string) ([]outcome, error) {
	var list, stderr strings.Builder
	for i, j := range jobs {
		fmt.Fprintf(&list, "%d\x00%s\x00", i, j.file)
		for _, arg := range j.args {
			list.WriteString(maintscript.Quote(arg) + " ")
		}
		list.WriteByte(0)
	}
	results, err := os.Create(file)
	if err != nil {
		return nil, err
	}
	defer results.Close()
	c := n.command(jobsScript, strconv.Itoa(int(pace.limit.Seconds())), strconv.Itoa(pace.atOnce))
	c.Stdin, c.Stdout, c.Stderr = strings.NewReader(list.String()), results, &stderr
	if err := n.root.Run(ctx, c); err != nil {
		return nil, fmt.Errorf("cannot run commands in the root, from %s on: %w%s", jobs[0].file, err, lastWords(stderr.String()))
	}
	if _, err := results.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return readOutcomes(results, len(jobs))
}

func readOutcomes(results io.Reader, count int) ([]outcome, error) {
	outcomes, archive := make([]outcome, count), tar.NewReader(results)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return outcomes, nil
		} else if err != nil {
			return nil, err
		}
		name, isStatus := strings.CutSuffix(path.Base(header.Name), ".status")
		i, err := strconv.Atoi(name)
		if err != nil || i < 0 || i >= count {
			continue
		}
		content, err := io.ReadAll(io.LimitReader(archive, mostOutput))
		if err != nil {
			return nil, err
		}
		if isStatus {
			outcomes[i].status, err = strconv.Atoi(strings.TrimSpace(string(content)))
			outcomes[i].ran = err == nil
		} else {
			outcomes[i].output = string(content)
		}
	}
}

// A probe is one of our files, to be run or loaded in both roots.
type probe struct {
	member       *member
	file         string
	args         func(file string) []string
	ours, vendor outcome
}

// runProbes fills in the outcomes. A probe's vendor.ran stays false if there is no vendor's root, or that root lacks the file.
func (t *trial) runProbes(ctx context.Context, roots pair, probes []*probe, pace pace) error {
	var ours, theirs []job
	for _, p := range probes {
		origin := p.member.origin(p.file)
		ours, theirs = append(ours, job{p.file, p.args(p.file)}), append(theirs, job{origin, p.args(origin)})
	}
	outcomes, err := t.runJobs(ctx, roots.ours, ours, pace)
	for i := range outcomes {
		probes[i].ours = outcomes[i]
	}
	if err != nil || roots.vendor == nil {
		return err
	}
	outcomes, err = t.runJobs(ctx, *roots.vendor, theirs, pace)
	for i := range outcomes {
		probes[i].vendor = outcomes[i]
	}
	return err
}

// remedy is for a fault that a probe has found.
func (t *trial) remedy() string {
	if len(t.Vendor) == 0 {
		return remedyCompare
	}
	return remedyRecipe
}
