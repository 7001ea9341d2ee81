//go:build full

package chroot_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"mofedeb/internal/debian/apt"
	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/debian/mirror"
	"mofedeb/internal/fetch/download"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

func TestBootstrapFromAMirrorListBehindAProxy(t *testing.T) {
	testenv.NeedRoot(t)
	host, err := mirror.Host()
	repotest.Check(t, err)
	closed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer closed.Close()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if data, err := download.Bytes(r.Context(), host.Debian+r.URL.Path, download.Options{Courier: apt.Courier()}); err != nil {
			http.NotFound(w, r)
		} else {
			w.Header().Set("Content-Length", fmt.Sprint(len(data)))
			_, _ = w.Write(data)
		}
	}))
	defer proxy.Close()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"mirrors":      closed.URL + "\n",
		"sources.list": "deb mirror+file:" + dir + "/mirrors bookworm main\n",
		"apt.conf":     fmt.Sprintf("Acquire::http::Proxy::127.0.0.1 %q; Dir::Etc::sourcelist %q;", proxy.URL, dir+"/sources.list"),
	} {
		repotest.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	t.Setenv("APT_CONFIG", dir+"/apt.conf")
	store, err := chroot.Open(t.Context(), t.TempDir(), "mirror+file:"+dir+"/mirrors")
	repotest.Check(t, err)
	root, err := store.New(t.Context(), chroot.Spec{Suite: "bookworm", Packages: []string{"hello"}})
	repotest.Check(t, err)
	t.Cleanup(func() { _ = root.Remove() })
	said, err := root.Output(t.Context(), chroot.Command{Args: chroot.Shell("hello; cat /etc/apt/sources.list; ! grep -r ::Proxy /etc/apt"), Offline: true})
	repotest.Check(t, err)
	testenv.Contains(t, said, "Hello, world!", "bookworm-updates")
}
