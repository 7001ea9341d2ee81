package apt

import (
	"context"
	"fmt"
	"os"
	"regexp"

	"mofedeb/internal/fetch/download"
)

var notFound = regexp.MustCompile(`Failed to fetch \S+ +(404|410|File not found)`)

// Courier fetches files as apt does: through its proxies and mirror lists, with its credentials and certificates.
// It is nil on a machine that has no apt.
func Courier() download.Courier {
	if _, err := os.Stat(helper); err != nil {
		return nil
	}
	return func(ctx context.Context, url, dest string, maxSize int64) error {
		// apt-helper takes no size limit but an exact one.
		_, err := run(ctx, "prlimit", fmt.Sprint("--fsize=", max(maxSize+1, minFileLimit)), "--core=0", helper, "-q", "-o", noSharedState, "download-file", url, dest)
		if info, statErr := os.Stat(dest); statErr == nil && info.Size() > maxSize {
			return fmt.Errorf("%w of %d bytes", download.ErrTooLarge, maxSize)
		}
		if err != nil && notFound.MatchString(err.Error()) {
			return download.ErrNotFound
		}
		return err
	}
}

// noSharedState gives each download its own copy of a mirror list. As root, apt would keep one for all, which they would race for.
const noSharedState = "Dir::State::lists=/nonexistent"

// minFileLimit leaves room for a mirror list, which apt may fetch first.
const minFileLimit = 1 << 20
