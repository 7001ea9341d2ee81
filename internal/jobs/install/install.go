// Package install takes a node from a bundle, or from a cluster's repository, to a working stack, and back again.
//
// Install joins jobs that exist: build, migrate, apt and doctor. It plans on copies of the repository and
// of apt's state, so nothing changes until the plan is approved. Each step after that can be repeated, and
// the plan comes from the node's state alone, so the next run finishes one that was killed.
package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/apt"
	"mofedeb/internal/disk"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/node/doctor"
	"mofedeb/internal/progress"
)

// Session is how a job reaches its user.
type Session struct {
	// Approve is shown each plan before anything changes. Its error ends the job.
	Approve func(Plan) error
	// DryRun promises that Approve will refuse, so that the job needs no root.
	DryRun   bool
	CacheDir string
	Log      io.Writer // for apt and dpkg
	Progress *progress.Reporter
}

// Options say what to install.
type Options struct {
	Session
	// Build names the bundle. Its suite, architecture and repository are the node's.
	Build pipeline.Options
	// Cluster, unless nil, is followed instead.
	Cluster *Cluster
	// Packages take the place of those that the node's hardware calls for. Nil means those of the last run.
	Packages []string
}

// Outcome is the state in which a job leaves the node.
type Outcome struct {
	Report doctor.Report
	Next   []string // what is left for the user to do
}

// A job holds what every stage reads.
type job struct {
	Session
	node    node
	record  record
	scratch string
	apt     apt.Rehearsal
	close   func()
}

// Install plans the node's packages, has the plan approved, and carries it out.
func Install(ctx context.Context, options Options) (Outcome, error) {
	j, err := options.begin(ctx)
	if err != nil {
		return Outcome{}, err
	}
	defer j.close()
	if j.node.suite == "" {
		return Outcome{}, errors.New("this is not a release of Debian, as /etc/os-release shows; run install on a node with Debian 12 or 13")
	}
	if options.Packages != nil {
		j.record.Packages = options.Packages
	}
	var from origin
	if options.Cluster != nil {
		from, err = j.join(ctx, *options.Cluster)
	} else {
		from, err = j.build(ctx, options.Build)
	}
	if err != nil {
		return Outcome{}, err
	}
	p, err := j.plan(ctx, from)
	if err != nil {
		return Outcome{}, err
	}
	if err := j.approve(p.shown); err != nil {
		return Outcome{}, err
	}
	changes, err := j.apply(ctx, p)
	if err != nil {
		return Outcome{}, err
	}
	return conclude(ctx, changes)
}

func (s Session) begin(ctx context.Context) (_ *job, err error) {
	var held []io.Closer
	j := &job{Session: s, close: func() {
		for _, closer := range slices.Backward(held) {
			closer.Close()
		}
	}}
	defer func() {
		if err != nil {
			j.close()
		}
	}()
	if !s.DryRun {
		if os.Geteuid() != 0 {
			return nil, errors.New("only root can change packages; run the command again with sudo")
		}
		lock, err := disk.TryLock("/run/mofedeb.lock")
		if errors.Is(err, disk.ErrBusy) {
			return nil, errors.New("another mofedeb is changing this node's packages; run the command again when it has ended")
		} else if err != nil {
			return nil, err
		}
		held = append(held, lock)
		syscall.Umask(0o022) // apt reads the repository and its key as the user _apt
	}
	if j.node, err = readNode(ctx); err != nil {
		return nil, err
	}
	if j.record, err = readRecord(recordFile); err != nil {
		return nil, err
	}
	scratch, err := disk.NewScratch(ctx, s.CacheDir)
	if err != nil {
		return nil, err
	}
	held, j.scratch = append(held, scratch), scratch.Path
	if j.apt, err = apt.Rehearse(ctx, filepath.Join(j.scratch, "apt")); err != nil {
		return nil, err
	}
	return j, removeIfPresent(j.rehearsedSource())
}

func (j *job) rehearsedSource() string {
	return filepath.Join(j.apt.Sources, filepath.Base(aptrepo.NodeSourcesFile))
}

func (j *job) approve(plan Plan) error {
	j.Progress.Done()
	return j.Approve(plan)
}

// update goes on after a failure, since a node often has some third party's source that is broken.
func (j *job) update(ctx context.Context, client apt.Client) {
	j.Progress.Step("Updating apt's lists")
	if err := client.Update(ctx); err != nil && ctx.Err() == nil {
		j.Progress.Warn("going on with older lists: %v", err)
	}
}

func removeIfPresent(name string) error {
	if err := os.Remove(name); err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("cannot remove a file: %w", err)
	}
	return nil
}
