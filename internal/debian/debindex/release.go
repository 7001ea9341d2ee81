package debindex

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"mofedeb/internal/debian/apt"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/mirror"
	"mofedeb/internal/fetch/download"
)

// freshFor is how long a fetched InRelease is used without asking the mirror again.
const freshFor = time.Hour

// absentMark is cached in place of an InRelease that the mirror lacks.
const absentMark = "absent\n"

// A release is the verified InRelease of a suite, of its updates or of its security updates.
type release struct {
	suite, mirror    string
	version          string
	date, validUntil time.Time
	byHash           bool
	checksums        map[string]control.Checksum
	cached           bool // the mirror was not asked, and may have moved on
}

func (r *release) url(file string) string { return r.mirror + "/dists/" + r.suite + "/" + file }

func (r *release) expired() bool { return !r.validUntil.IsZero() && time.Now().After(r.validUntil) }

// releases returns the suite's Release files, and the names of those that the mirrors lack.
func (l *loader) releases(ctx context.Context) (found []*release, missing []string, err error) {
	for _, part := range l.mirrors.Pockets(l.Suite) {
		var r *release
		for _, mirror := range part.Mirrors {
			if r, err = l.release(ctx, mirror, part.Suite); !errors.Is(err, download.ErrNotFound) {
				break
			}
		}
		switch {
		case err == nil:
			found = append(found, r)
		case !errors.Is(err, download.ErrNotFound):
			return nil, nil, err
		case part.Suite == l.Suite:
			return nil, nil, fmt.Errorf("%s has no suite %q; check --suite (a code name such as bookworm) and --mirror",
				download.Redact(l.Mirror), l.Suite)
		default:
			missing = append(missing, part.Suite)
		}
	}
	return found, missing, nil
}

func (l *loader) release(ctx context.Context, mirror, suite string) (*release, error) {
	name := filepath.Join(l.dir, suite+"."+shortHash(mirror)+".InRelease")
	local := strings.HasPrefix(mirror, "file:")
	var cached *release
	absent := false
	if data, err := os.ReadFile(name); err == nil && !local {
		fresh := !l.refresh && isFresh(name)
		if absent = string(data) == absentMark && suite != l.Suite; absent && fresh {
			return nil, download.ErrNotFound
		}
		if cached, _ = l.verify(ctx, data, mirror, suite); cached != nil && fresh {
			cached.cached = true
			return cached, nil
		}
	}

	address := mirror + "/dists/" + suite + "/InRelease"
	data, err := download.Bytes(ctx, address, download.Options{MaxSize: 16 << 20, Courier: apt.Courier()})
	switch {
	case errors.Is(err, download.ErrNotFound):
		return nil, errors.Join(err, os.WriteFile(name, []byte(absentMark), 0o644))
	case err != nil && absent && ctx.Err() == nil:
		return nil, download.ErrNotFound
	case err != nil && cached != nil && ctx.Err() == nil:
		l.notify("warning: using Debian's %s index of %s, since the mirror does not answer: %v", suite, cached.date.Format(time.DateOnly), err)
		return cached, nil
	case err != nil:
		return nil, fmt.Errorf("cannot fetch Debian's %s index: %w; check the network, or name another --mirror", suite, err)
	}
	fetched, err := l.verify(ctx, data, mirror, suite)
	if err != nil {
		return nil, fmt.Errorf("cannot trust %s: %w", download.Redact(address), err)
	}
	// Like apt, ignore a Release file that is older than the cached one: the mirror has fallen behind.
	if cached != nil && fetched.date.Before(cached.date) {
		return cached, nil
	}
	return fetched, os.WriteFile(name, data, 0o644)
}

func isFresh(name string) bool {
	info, err := os.Stat(name)
	return err == nil && time.Since(info.ModTime()).Abs() < freshFor
}

func (l *loader) verify(ctx context.Context, data []byte, mirror, suite string) (*release, error) {
	text, _, err := l.keyring.VerifyClearsigned(data)
	if err != nil {
		return nil, fmt.Errorf("%w; update the package debian-archive-keyring, or name the mirror's key with --debian-keyring", err)
	}
	fields, checksums, err := control.ParseRelease(text)
	if err != nil {
		return nil, err
	}
	if fields.Get("Codename") != suite && fields.Get("Suite") != suite {
		return nil, fmt.Errorf("it describes %q, not %s; name another --mirror", fields.Get("Codename"), suite)
	}
	r := &release{
		suite: suite, mirror: mirror, version: fields.Get("Version"), byHash: fields.Get("Acquire-By-Hash") == "yes",
		date: parseDate(fields.Get("Date")), validUntil: parseDate(fields.Get("Valid-Until")), checksums: checksums,
	}
	if err := r.checkExpiry(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// checkExpiry accepts an expired Release file only where this machine's apt does.
func (r *release) checkExpiry(ctx context.Context) error {
	if !r.expired() {
		return nil
	}
	ignored, err := mirror.IgnoresExpiry(ctx, r.mirror, r.suite)
	if ignored {
		return nil
	}
	return errors.Join(fmt.Errorf("it expired on %s; check this machine's clock, or name a current --mirror. "+
		"For a snapshot, turn off Check-Valid-Until in apt's configuration or in its source", r.validUntil.Format(time.DateOnly)), err)
}

func parseDate(text string) time.Time {
	for _, layout := range []string{"Mon, _2 Jan 2006 15:04:05 MST", "Mon, _2 Jan 2006 15:04:05 -0700"} {
		if date, err := time.Parse(layout, text); err == nil {
			return date
		}
	}
	return time.Time{}
}
