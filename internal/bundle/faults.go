package bundle

import (
	"path"
	"slices"
	"strings"
	"sync"
)

// faults collects the packages that are not what the signed index says.
type faults struct {
	mutex            sync.Mutex
	changed, missing []string // file names
	packages         []string
}

func (f *faults) add(d Deb, present bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if present {
		f.changed = append(f.changed, path.Base(d.Path))
	} else {
		f.missing = append(f.missing, path.Base(d.Path))
	}
	f.packages = append(f.packages, d.Name)
}

func (f *faults) report(r *reader) error {
	if len(f.packages) == 0 {
		return nil
	}
	var parts []string
	if len(f.changed) > 0 {
		parts = append(parts, "checksum mismatch in "+sortedList(f.changed, ", "))
	}
	if len(f.missing) > 0 {
		parts = append(parts, "missing "+sortedList(f.missing, ", "))
	}
	return r.refuse("does not match its signed index: "+strings.Join(parts, ", and "),
		downloadAgain+", or do without them by passing --exclude "+sortedList(f.packages, " --exclude "))
}

func sortedList(items []string, separator string) string {
	return strings.Join(slices.Sorted(slices.Values(items)), separator)
}
