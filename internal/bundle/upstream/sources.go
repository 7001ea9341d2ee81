package upstream

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"mofedeb/internal/fetch/download"
)

// mofedDownloads is where NVIDIA keeps MLNX_OFED's tarballs. It has no listing.
const mofedDownloads = "https://content.mellanox.com/ofed"

var sourceBundlePattern = regexp.MustCompile(`_SRC-debian-.*\.(tgz|tar\.gz)$`)

// SourceBundle returns the URL of a release's source bundle for Debian.
func (s Site) SourceBundle(ctx context.Context, release Name) (string, error) {
	top := release.Product.directory() + "/" + release.Version
	for queue := []string{top}; len(queue) > 0; queue = queue[1:] {
		entries, err := s.list(ctx, queue[0])
		if err != nil {
			return "", err
		}
		for _, entry := range newestFirst(entries) {
			if sourceBundlePattern.MatchString(entry) {
				return s.url(queue[0]) + entry, nil
			}
			if queue[0] == top && entry == "SOURCES" || queue[0] == top+"/SOURCES" && strings.EqualFold(entry, "mlnx_ofed") {
				queue = append(queue, queue[0]+"/"+entry)
			}
		}
	}
	if release.Product == MOFED && strings.TrimRight(s.URL, "/") == DefaultURL {
		return fmt.Sprintf("%s/MLNX_OFED-%s/MLNX_OFED_SRC-debian-%[2]s.tgz", mofedDownloads, release.Version), nil
	}
	return "", fmt.Errorf("%s has no source bundle; on a mirror, put MLNX_OFED_SRC-debian-VERSION.tgz in that directory", download.Redact(s.url(top)))
}
