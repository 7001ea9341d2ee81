// Package settings lets a repository remember, for each suite, the flags that shape what its nodes get.
//
// A job lists its settings in a Table. Recall fills in those that the user left out, and Store keeps the result.
package settings

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/progress"
)

// A Setting ties a flag to the option that holds its value.
type Setting struct {
	Flag string
	// Value is a *bool, a *string or a *[]string. Its zero value means the default.
	Value any
	// Key is its name in the repository, if that is not Flag.
	Key string
	// Fallback is the key to read if the repository has nothing under Key.
	Fallback string
	// Files is set if the values are paths. Only the paths are stored, since the files may hold keys or logins.
	Files bool
	// Certificate is set if the value is the path of a certificate. That is stored too, and must not change unasked.
	Certificate bool
}

// A Table holds the settings of one job.
type Table []Setting

// Flags returns the settings' flags, each once.
func (t Table) Flags() (flags []string) {
	for _, s := range t {
		if !slices.Contains(flags, s.Flag) {
			flags = append(flags, s.Flag)
		}
	}
	return flags
}

// A Run is one job's use of a repository's settings.
type Run struct {
	Table Table
	Suite string
	// Named lists the flags that the user gave or unset. Only with that can a zero value override a remembered one.
	Named []string
	// ReadOnly is set for a job that publishes no package.
	ReadOnly bool
	Progress *progress.Reporter
}

// Chosen holds the settings that a run goes with.
type Chosen struct {
	suite   string
	given   []string
	values  values // nil for one that is unset
	changed bool
}

// Recall is RecallFrom for a directory, which need not hold a repository yet.
func (r Run) Recall(ctx context.Context, dir string) (Chosen, error) {
	repository, err := aptrepo.Open(ctx, dir, aptrepo.Options{Create: true})
	if err != nil {
		return Chosen{}, err
	}
	defer repository.Close()
	return r.RecallFrom(repository)
}

// RecallFrom sets each option that the user left out to its remembered value, and says so.
func (r Run) RecallFrom(repository *aptrepo.Repository) (Chosen, error) {
	known, err := read(repository, r.Suite)
	if err != nil {
		return Chosen{}, err
	}
	chosen := Chosen{suite: r.Suite, values: values{}}
	var recalled, changes []string
	for _, s := range r.Table {
		if !s.isZero() || slices.Contains(r.Named, s.Flag) {
			chosen.given = append(chosen.given, s.Flag)
			if err := r.take(s, chosen.values); err != nil {
				return Chosen{}, err
			}
			if before := known[s.key()]; before != nil && !same(before, chosen.values[s.key()]) {
				changes = append(changes, spell(s.Flag, before))
			}
		} else if text, err := r.recall(s, known); err != nil {
			return Chosen{}, err
		} else if text != "" {
			recalled = append(recalled, text)
		}
	}
	for key, value := range chosen.values {
		chosen.changed = chosen.changed || !same(known[key], value)
	}
	if len(recalled) > 0 {
		r.Progress.Note("Using the repository's settings for %s: %s", r.Suite, strings.Join(recalled, " "))
	}
	if len(changes) > 0 && !r.ReadOnly {
		r.Progress.Note("This run changes the repository's settings for %s, which were: %s", r.Suite, strings.Join(changes, " "))
	}
	return chosen, nil
}

// recall sets an option, and returns it as the user would have typed it.
func (r Run) recall(s Setting, known values) (string, error) {
	value := known[s.key()]
	if value == nil {
		value = known[s.Fallback]
	}
	if value == nil {
		return "", nil
	}
	if err := json.Unmarshal(value, s.Value); err != nil {
		return "", fmt.Errorf("the remembered --%s is damaged (%w); pass the flag, or --unset %[1]s", s.Flag, err)
	}
	text := spell(s.Flag, value)
	err := s.checkFiles(known)
	if errors.Is(err, errPathUnknown) && r.ReadOnly {
		r.Progress.Note("Going without %s: %v", text, err)
		reflect.ValueOf(s.Value).Elem().SetZero()
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("the repository remembers %s for %s, but %w; pass --%s with the right path, or go without by --unset %[4]s", text, r.Suite, err, s.Flag)
	}
	return text, nil
}

// Given reports whether the user gave or unset a flag on this run.
func (c Chosen) Given(flag string) bool { return slices.Contains(c.given, flag) }

// Changed reports whether the run's settings differ from those that the repository had.
func (c Chosen) Changed() bool { return c.changed }

// Encode returns all that the repository is to remember. It reads that again, since another run may have stored more.
func (c Chosen) Encode(repository *aptrepo.Repository) (json.RawMessage, error) {
	known, err := read(repository, c.suite)
	if err != nil {
		return nil, err
	}
	maps.Copy(known, c.values)
	maps.DeleteFunc(known, func(_ string, value json.RawMessage) bool { return value == nil })
	all, err := parse(repository.Remembered())
	if err != nil {
		return nil, err
	}
	all.Format, all.Suites[c.suite] = format, known
	return json.Marshal(all)
}

// Store publishes the settings, if they have changed.
func (c Chosen) Store(ctx context.Context, repository *aptrepo.Repository) error {
	if !c.changed {
		return nil
	}
	data, err := c.Encode(repository)
	if err != nil {
		return err
	}
	return repository.Remember(ctx, data)
}
