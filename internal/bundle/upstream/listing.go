package upstream

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"

	"mofedeb/internal/fetch/download"
)

var (
	linkPattern  = regexp.MustCompile(`(?i)\bhref\s*=\s*["']?([^"'\s>]+)`)
	entryPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
)

// list returns the names in a directory of the site.
func (s Site) list(ctx context.Context, directory string) ([]string, error) {
	base, err := url.Parse(s.url(directory))
	if err != nil || !download.IsURL(s.URL) {
		return nil, errors.New("the vendor URL is not an http, https or file URL; correct it")
	}
	if base.Scheme == "file" {
		return listLocal(base.Path)
	}
	page, err := download.Bytes(ctx, base.String(), download.Options{MaxSize: 8 << 20})
	if err != nil {
		return nil, fmt.Errorf("%w; check the network, the proxy settings and the vendor URL", err)
	}
	return parseListing(base, string(page)), nil
}

func listLocal(directory string) ([]string, error) {
	entries, err := os.ReadDir(directory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", directory, download.ErrNotFound)
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// parseListing returns the direct children that a server's index page links to. Parents, sort links and other sites are dropped.
func parseListing(base *url.URL, page string) []string {
	var names []string
	for _, match := range linkPattern.FindAllStringSubmatch(page, -1) {
		link, err := base.Parse(html.UnescapeString(match[1]))
		if err != nil || link.Host != base.Host {
			continue
		}
		if parent, name := path.Split(path.Clean(link.Path)); path.Clean(parent) == path.Clean(base.Path) && entryPattern.MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
