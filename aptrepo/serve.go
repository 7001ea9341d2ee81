package aptrepo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"mofedeb/aptrepo/internal/repostore"
)

// Serve runs Handler until ctx ends, and then gives downloads a moment to finish.
func Serve(ctx context.Context, listener net.Listener, dir string) error {
	server := &http.Server{Handler: Handler(dir), ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

// Handler serves the repository in dir over HTTP, and nothing else that lies there.
// It takes no lock, and always serves the current state.
func Handler(dir string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodGet && req.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			http.Error(w, "the repository is read-only", http.StatusMethodNotAllowed)
			return
		}
		name := cmp.Or(strings.TrimLeft(req.URL.Path, "/"), repostore.PageName)
		if !repostore.Published(name) {
			http.NotFound(w, req)
			return
		}
		file, err := os.OpenInRoot(dir, name)
		var info fs.FileInfo
		if err == nil {
			defer file.Close()
			info, err = file.Stat()
		}
		if err != nil || !info.Mode().IsRegular() {
			http.NotFound(w, req)
			return
		}
		contentType, cacheControl := repostore.Headers(name)
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Cache-Control", cacheControl)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if name == repostore.SourcesName && !strings.ContainsFunc(req.Host, unsafeInURL) {
			// With no URL on record, the best one is the one that has just worked.
			if catalog, err := repostore.ReadCatalog(dir); err == nil && catalog.Settings.URL == "" {
				catalog.Settings.URL = fmt.Sprintf("http://%s", req.Host)
				http.ServeContent(w, req, name, info.ModTime(), bytes.NewReader(sourcesFile(catalog.Settings.URL, catalog)))
				return
			}
		}
		http.ServeContent(w, req, name, info.ModTime(), file)
	})
}
