package disk_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mofedeb/internal/disk"
	"mofedeb/internal/testkit/repotest"
)

func TestTrimRemovesTheOldestThatNobodyNeeds(t *testing.T) {
	cache := t.TempDir()
	for age, name := range []string{"new", "old", "kept", "locked", "reused", "oldest"} {
		entry := filepath.Join(cache, name)
		lock, err := disk.LockEntry(t.Context(), entry)
		repotest.Check(t, err)
		defer lock.Close()
		if name != "locked" {
			lock.Close()
		}
		repotest.Check(t, os.WriteFile(entry+"/data", make([]byte, 10), 0o644))
		repotest.Check(t, os.Chtimes(entry, time.Time{}, time.Now().Add(-time.Duration(age+1)*time.Hour)))
	}
	lock, err := disk.LockEntry(t.Context(), cache+"/reused")
	repotest.Check(t, err)
	lock.Close()

	repotest.Check(t, disk.TrimCache(cache, disk.CachePolicy{Bytes: 25, Keep: []string{cache + "/kept"}}))
	left, _ := filepath.Glob(cache + "/*")
	if got := strings.ReplaceAll(strings.Join(left, " "), cache+"/", ""); got != "kept locked new reused" {
		t.Errorf("left: %s", got)
	}
}

func TestEveryLimitThatIsSetApplies(t *testing.T) {
	for want, policy := range map[string]disk.CachePolicy{
		"lock":       {},
		"a lock":     {Age: 90 * time.Minute, Entries: 3},
		"a b lock":   {Entries: 2, Bytes: 100},
		"a b c lock": {Bytes: 30, Age: 24 * time.Hour},
	} {
		cache := t.TempDir()
		for age, name := range []string{"a", "b", "c", "d", "lock"} {
			repotest.Check(t, os.WriteFile(filepath.Join(cache, name), make([]byte, 10), 0o644))
			repotest.Check(t, os.Chtimes(filepath.Join(cache, name), time.Time{}, time.Now().Add(-time.Duration(age+1)*time.Hour)))
		}
		repotest.Check(t, disk.TrimCache(cache, policy))
		left, _ := filepath.Glob(cache + "/*")
		if got := strings.ReplaceAll(strings.Join(left, " "), cache+"/", ""); got != want {
			t.Errorf("%+v left %q, want %q", policy, got, want)
		}
	}
}

func TestAWaiterOutlivesAnEviction(t *testing.T) {
	entry := filepath.Join(t.TempDir(), "entry")
	evicting, err := disk.LockEntry(t.Context(), entry)
	repotest.Check(t, err)
	time.AfterFunc(20*time.Millisecond, func() {
		os.RemoveAll(entry)
		evicting.Close()
	})
	lock, err := disk.LockEntry(t.Context(), entry)
	repotest.Check(t, err)
	lock.Close()
}
