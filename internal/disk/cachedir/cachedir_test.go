package cachedir_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mofedeb/internal/disk/cachedir"
	"mofedeb/internal/testkit/repotest"
)

func TestTrimRemovesTheOldestThatNobodyNeeds(t *testing.T) {
	cache := t.TempDir()
	for age, name := range []string{"new", "old", "kept", "locked", "reused", "oldest"} {
		entry := filepath.Join(cache, name)
		lock, err := cachedir.Lock(t.Context(), entry)
		repotest.Check(t, err)
		defer lock.Close()
		if name != "locked" {
			lock.Close()
		}
		repotest.Check(t, os.WriteFile(entry+"/data", make([]byte, 10), 0o644))
		repotest.Check(t, os.Chtimes(entry, time.Time{}, time.Now().Add(-time.Duration(age+1)*time.Hour)))
	}
	lock, err := cachedir.Lock(t.Context(), cache+"/reused")
	repotest.Check(t, err)
	lock.Close()

	cachedir.Trim(cache, 25, cache+"/kept")
	left, _ := filepath.Glob(cache + "/*")
	if got := strings.ReplaceAll(strings.Join(left, " "), cache+"/", ""); got != "kept locked new reused" {
		t.Errorf("left: %s", got)
	}
}
