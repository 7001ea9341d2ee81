package aptrepo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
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

// Handler serves the repository in dir over HTTP: the files that its catalog names, and nothing else that lies there.
// It takes no lock, and always serves the current state.
func Handler(dir string) http.Handler { return &handler{dir: dir, named: map[string]bool{}} }

type handler struct {
	dir string

	mu      sync.Mutex
	seen    fs.FileInfo // of the catalog that was last read whole
	catalog *repostore.Catalog
	// named also remembers the files of earlier catalogs, for clients that are in the middle of an update.
	named map[string]bool
}

func (h *handler) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if req.Method != http.MethodGet && req.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "the repository is read-only", http.StatusMethodNotAllowed)
		return
	}
	name := cmp.Or(strings.TrimLeft(req.URL.Path, "/"), repostore.PageName)
	file, info, err := h.open(name)
	if err != nil {
		http.NotFound(w, req)
		return
	}
	defer file.Close()
	// The catalog is read second, so that it is no older than the file.
	catalog, err := h.lookUp(name)
	if err != nil {
		http.Error(w, "the repository is damaged; mofedeb repo verify says how", http.StatusInternalServerError)
		return
	} else if catalog == nil {
		http.NotFound(w, req)
		return
	}
	var content io.ReadSeeker = file
	switch {
	case name == repostore.KeyringName:
		content = bytes.NewReader(catalog.Keyring.Public) // the likeliest file to be overwritten with a secret key
	case name == repostore.SourcesName && catalog.Settings.URL == "" && !strings.ContainsFunc(req.Host, unsafeInURL):
		// If the repository has no URL set, use the one that this request came to.
		located := *catalog
		located.Settings.URL = "http://" + req.Host
		content = bytes.NewReader(sourcesFile(located.Settings.URL, &located))
	}
	contentType, cacheControl := repostore.Headers(name)
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", cacheControl)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	http.ServeContent(w, req, name, info.ModTime(), content)
}

// open refuses a file that is itself a symbolic link, since that could expose any file under a published name.
func (h *handler) open(name string) (*os.File, fs.FileInfo, error) {
	if info, err := os.Lstat(filepath.Join(h.dir, name)); !repostore.Published(name) || err != nil || !info.Mode().IsRegular() {
		return nil, nil, fs.ErrNotExist
	}
	file, err := os.OpenInRoot(h.dir, name)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
	}
	return file, info, err
}

// lookUp returns the catalog if name is one of the repository's files, and otherwise nil.
func (h *handler) lookUp(name string) (*repostore.Catalog, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.refresh(); !h.named[name] {
		return nil, err
	}
	return h.catalog, nil
}

func (h *handler) refresh() error {
	info, err := os.Stat(filepath.Join(h.dir, repostore.CatalogName))
	if err != nil || h.seen != nil && os.SameFile(info, h.seen) && info.ModTime().Equal(h.seen.ModTime()) {
		return err
	}
	catalog, err := repostore.ReadCatalog(h.dir)
	if err != nil {
		return err
	}
	inventory, err := catalog.Inventory(repostore.DirReader(h.dir))
	if err != nil {
		return err
	}
	h.seen, h.catalog, h.named[repostore.CatalogName] = info, catalog, true
	for _, file := range inventory.Files {
		h.named[file.Path] = true
	}
	return nil
}
