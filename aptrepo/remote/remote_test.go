package remote_test

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/aptrepo/remote"
	"mofedeb/internal/testkit/repotest"
)

const keyringFile = "mofedeb-archive-keyring.gpg"

// service is a real server behind a proxy, which lets a test watch, hold or refuse each write.
type service struct {
	proxy   *httptest.Server
	isS3    bool
	onWrite atomic.Pointer[func(*http.Request) bool]
	// oneAtATime lets a write land before the next is refused, which makes the client cancel the rest.
	oneAtATime atomic.Bool
	turn       sync.Mutex
}

// newService stands in for a kind of store: quirk gives the status with which that refuses a request, or 0.
func newService(t *testing.T, backend string, isS3 bool, quirk func(*http.Request) int) *service {
	target, err := url.Parse(backend)
	repotest.Check(t, err)
	s := &service{isS3: isS3}
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	s.proxy = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if hook := s.onWrite.Load(); hook != nil && (req.Method == http.MethodPut || req.Method == http.MethodDelete) {
			if s.oneAtATime.Load() {
				s.turn.Lock()
				defer s.turn.Unlock()
			}
			if !(*hook)(req) {
				w.WriteHeader(http.StatusTeapot)
				return
			}
		}
		if status := quirk(req); status != 0 {
			_, _ = io.Copy(io.Discard, req.Body)
			w.WriteHeader(status)
			return
		}
		forward.ServeHTTP(w, req)
	}))
	t.Cleanup(s.proxy.Close)
	return s
}

// place is one test's location in a service.
type place struct {
	*service
	t        *testing.T
	name     string
	location string
}

func (s *service) place(t *testing.T) *place {
	p := &place{service: s, t: t, name: strings.ToLower(t.Name())}
	p.location = "oci://" + s.proxy.Listener.Addr().String() + "/" + p.name + ":stable"
	if s.isS3 {
		p.location = "s3://" + repotest.Bucket + "/" + p.name
	}
	t.Cleanup(func() { s.onWrite.Store(nil) })
	return p
}

func (p *place) hook(hook func(*http.Request) bool) { p.onWrite.Store(&hook) }

func (p *place) tryPush(r *repotest.Repo) (remote.Result, error) {
	return remote.Push(p.t.Context(), r.Dir, p.location, remote.Options{})
}

func (p *place) push(r *repotest.Repo) remote.Result {
	p.t.Helper()
	result, err := p.tryPush(r)
	repotest.Check(p.t, err)
	return result
}

// pull is a runner with an empty disk.
func (p *place) pull(like *repotest.Repo) *repotest.Repo {
	p.t.Helper()
	r := like.Elsewhere()
	_, err := remote.Pull(p.t.Context(), r.Dir, p.location, remote.Options{})
	repotest.Check(p.t, err)
	r.Verify()
	return r
}

// offers checks that a pull works, and returns the newest release: as apt gets it from a bucket, or as the tag holds it.
func (p *place) offers(like *repotest.Repo) (version string) {
	p.t.Helper()
	pulled := p.pull(like)
	if p.isS3 {
		return repotest.NewApt(p.t, p.proxy.URL+"/"+repotest.Bucket+"/"+p.name, "bookworm", like.Read(keyringFile)).Fetch()
	}
	pulled.Do(func(repository *aptrepo.Repository) error {
		version = repository.Releases()[0].Version
		return nil
	})
	return version
}

func (p *place) wantOffer(like *repotest.Repo, version string) {
	p.t.Helper()
	if got := p.offers(like); got != version {
		p.t.Fatalf("clients get %s, want %s", got, version)
	}
}

func wantIs(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func TestS3(t *testing.T) {
	backend := repotest.S3(t)
	t.Run("ceph", func(t *testing.T) { likeCeph(t, backend) })
	t.Run("unconditional", func(t *testing.T) { withoutConditions(t, backend) })
	s := newService(t, backend, true, quotesOnly(t))
	t.Setenv("AWS_ENDPOINT_URL_S3", s.proxy.URL)
	s.runCommon(t)
	t.Run("overtaken", func(t *testing.T) { overtaken(t, s.place(t)) })
	t.Run("login", func(t *testing.T) {
		r, p := repotest.New(t), s.place(t)
		r.Add("24.04-1")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
		_, err := p.tryPush(r)
		repotest.WantError(t, err, "check AWS_ACCESS_KEY_ID")

		file := filepath.Join(t.TempDir(), "credentials")
		repotest.Check(t, os.WriteFile(file, []byte("[default]\naws_access_key_id = test\naws_secret_access_key = test-secret\n"), 0o600))
		t.Setenv("AWS_ACCESS_KEY_ID", "")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "")
		t.Setenv("AWS_PROFILE", "")
		t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
		p.push(r)
	})
}

func TestOCI(t *testing.T) {
	s := newService(t, repotest.Registry(t), false, noEmptyBlobs)
	repotest.LogIn(t, s.proxy.Listener.Addr().String())
	t.Run("layout", func(t *testing.T) { layout(t, s.place(t)) })
	s.runCommon(t)
	t.Run("login", func(t *testing.T) {
		r := repotest.New(t)
		r.Add("24.04-1")
		repotest.LogIn(t, "127.0.0.1:1")
		_, err := s.place(t).tryPush(r)
		repotest.WantError(t, err, "docker login")
	})
}

func (s *service) runCommon(t *testing.T) {
	for name, test := range map[string]func(*testing.T, *place){"roundtrip": roundTrip, "refusals": refusals, "usurper": usurper, "interrupted": interrupted, "race": race} {
		t.Run(name, func(t *testing.T) { test(t, s.place(t)) })
	}
}

func roundTrip(t *testing.T, p *place) {
	r := repotest.New(t)
	r.Options.Keep = 1
	r.Add("24.04-1")
	first := p.push(r)
	p.wantOffer(r, "24.04-1")

	p.hook(func(req *http.Request) bool { t.Errorf("with nothing new: %s %s", req.Method, req.URL); return true })
	if again := p.push(r); again != (remote.Result{}) || first.Files < 15 {
		t.Errorf("sent %+v, then %+v", first, again)
	}
	p.onWrite.Store(nil)

	runner := p.pull(r)
	if !maps.Equal(runner.Tree(), r.Tree()) {
		t.Fatal("the pulled repository differs from the pushed one")
	}
	runner.Resign()
	// The catalog, and three Release files for each of two distributions.
	if sent := p.push(runner); sent.Files != 7 {
		t.Errorf("a new signature sent %d files", sent.Files)
	}
	runner.Add("24.04-2")
	runner.Prune()
	if sent := p.push(runner); p.isS3 && sent.Deleted != 4 {
		t.Errorf("deleted %d files, want a release's three packages and its file lists", sent.Deleted)
	}
	p.wantOffer(r, "24.04-2")
	releases, err := remote.Releases(t.Context(), p.location, remote.Options{})
	if repotest.Check(t, err); len(releases) != 2 || releases[0].Version != "24.04-2" || releases[1].State != aptrepo.Pruned {
		t.Errorf("the releases are %+v", releases)
	}

	_, err = p.tryPush(r)
	repotest.WantError(t, err, "repo pull fetches them")
	repotest.Check(t, os.WriteFile(r.Dir+"/"+keyringFile, nil, 0o644))
	_, err = remote.Pull(t.Context(), r.Dir, p.location, remote.Options{})
	repotest.Check(t, err)
	r.Verify()
	r.Add("24.04-3")
	ahead := r.Tree()
	if _, err = remote.Pull(t.Context(), r.Dir, p.location, remote.Options{}); err != nil || !maps.Equal(ahead, r.Tree()) {
		t.Errorf("a pull undid unpublished work: %v", err)
	}
}

func refusals(t *testing.T, p *place) {
	r := repotest.New(t)
	_, err := remote.Pull(t.Context(), r.Dir, p.location, remote.Options{})
	wantIs(t, err, remote.ErrEmpty)
	_, err = os.Stat(r.Dir)
	wantIs(t, err, fs.ErrNotExist)

	_, err = r.TryAdd(repotest.Build("24.04-1"), func(_ aptrepo.Build, c *aptrepo.Content) { c.Packages[1].Redistributable = false })
	repotest.Check(t, err)
	p.hook(func(req *http.Request) bool { t.Errorf("despite the licence: %s %s", req.Method, req.URL); return true })
	_, err = p.tryPush(r)
	wantIs(t, err, remote.ErrRestricted)
	repotest.WantError(t, err, "mofed-tool", "--allow-non-redistributable")
	p.onWrite.Store(nil)

	allowed := remote.Options{AllowNonRedistributable: true}
	debs, _ := filepath.Glob(r.Dir + "/pool/mofed-tool/*/*")
	good, err := os.ReadFile(debs[0])
	repotest.Check(t, err)
	repotest.Check(t, os.WriteFile(debs[0], good[:len(good)-1], 0o644))
	_, err = remote.Push(t.Context(), r.Dir, p.location, allowed)
	repotest.WantError(t, err, "truncated")
	repotest.Check(t, os.WriteFile(debs[0], good, 0o644))
	_, err = remote.Push(t.Context(), r.Dir, p.location, allowed)
	repotest.Check(t, err)

	stranger := repotest.New(t)
	stranger.Add("24.10-1")
	_, err = p.tryPush(stranger)
	wantIs(t, err, remote.ErrConflict)
	_, err = remote.Pull(t.Context(), stranger.Dir, p.location, remote.Options{})
	wantIs(t, err, remote.ErrConflict)
	_, err = remote.Pull(t.Context(), t.TempDir(), p.location, remote.Options{Trusted: [][]byte{[]byte(stranger.Read(keyringFile))}})
	repotest.WantError(t, err, "none of the expected keys")
	p.wantOffer(r, "24.04-1")
}

// Someone who can write to the location signs the next state with a key of their own.
func usurper(t *testing.T, p *place) {
	r := repotest.New(t)
	r.Add("24.04-1")
	p.push(r)
	before, theirs := r.Tree(), p.pull(r)
	theirs.UseKeys(repotest.KeyFile(t))
	theirs.Options.ReplaceKeys = true
	theirs.Add("24.04-2")
	// Until it is published, that is how an owner replaces a lost key.
	_, err := remote.Pull(t.Context(), theirs.Dir, p.location, remote.Options{Trusted: theirs.Options.Keys.Trusted()})
	repotest.Check(t, err)
	_, err = p.tryPush(theirs)
	repotest.WantError(t, err, "would refuse this state", "--replace-keys")
	p.wantOffer(r, "24.04-1")
	_, err = remote.Push(t.Context(), theirs.Dir, p.location, remote.Options{ReplaceKeys: true})
	repotest.Check(t, err)
	for _, trusted := range [][][]byte{nil, r.Options.Keys.Trusted()} {
		_, err := remote.Pull(t.Context(), r.Dir, p.location, remote.Options{Trusted: trusted})
		repotest.WantError(t, err, "none of the expected keys", theirs.Options.Keys.Fingerprints()[0])
	}
	if !maps.Equal(before, r.Tree()) {
		t.Error("a refused pull changed the directory")
	}
}

// Each attempt gets one write further before its connection fails.
func interrupted(t *testing.T, p *place) {
	r := repotest.New(t)
	r.Add("24.04-1")
	p.push(r)
	r.Add("24.04-2")
	var seen []string
	// Nothing names these objects when they are written, so a sample of such attempts will do.
	unreferenced := regexp.MustCompile(`/(pending|pool|releases|by-hash|blobs)/`)
	p.oneAtATime.Store(true)
	defer p.oneAtATime.Store(false)
	for attempt := 1; ; attempt++ {
		var writes atomic.Int32
		var visible atomic.Bool
		p.hook(func(req *http.Request) bool {
			if writes.Add(1) > 1 {
				return false
			}
			visible.Store(!unreferenced.MatchString(req.URL.Path))
			return true
		})
		_, err := p.tryPush(r)
		if visible.Load() || attempt%8 == 1 || err == nil {
			seen = append(seen, p.offers(r))
		}
		if err == nil {
			t.Logf("%d attempts", attempt)
			break
		}
		if attempt == 200 {
			t.Fatalf("reruns make no progress: %v", err)
		}
	}
	if len(seen) < 3 || !slices.Equal(slices.Compact(seen), []string{"24.04-1", "24.04-2"}) {
		t.Errorf("clients saw %q", seen)
	}
}

// hold makes the first write that matches wait until meanwhile has run, and returns what became of the push.
func (p *place) hold(r *repotest.Repo, match func(*http.Request) bool, meanwhile func()) error {
	var held atomic.Bool
	arrived, proceed := make(chan struct{}), make(chan struct{})
	release := sync.OnceFunc(func() { close(proceed) })
	defer release()
	p.hook(func(req *http.Request) bool {
		if match(req) && held.CompareAndSwap(false, true) {
			close(arrived)
			<-proceed
		}
		return true
	})
	done := make(chan error, 1)
	go func() { _, err := p.tryPush(r); done <- err }()
	select {
	case err := <-done:
		p.t.Fatalf("the push never made that write: %v", err)
	case <-arrived:
	}
	meanwhile()
	release()
	return <-done
}

func writeTo(path string) func(*http.Request) bool {
	return func(req *http.Request) bool { return strings.Contains(req.URL.Path, path) }
}

func race(t *testing.T, p *place) {
	raceAt(t, p, writeTo(map[bool]string{true: "/catalog.asc", false: "/blobs/"}[p.isS3]))
}

func raceAt(t *testing.T, p *place, last func(*http.Request) bool) {
	slow := repotest.New(t)
	slow.Add("24.04-1")
	p.push(slow)
	fast := p.pull(slow)
	slow.Add("24.04-2")
	fast.Add("24.04-3")
	wantIs(t, p.hold(slow, last, func() { p.push(fast) }), remote.ErrConflict)
	p.wantOffer(slow, "24.04-3")
}

// A publisher stalls after its commit, and wakes when its successor has finished.
func overtaken(t *testing.T, p *place) {
	slow := repotest.New(t)
	slow.Add("24.04-1")
	p.push(slow)
	slow.Add("24.04-2")
	wantIs(t, p.hold(slow, writeTo("/bookworm/InRelease"), func() {
		next := p.pull(slow)
		next.Add("24.04-3")
		p.push(next)
	}), remote.ErrConflict)
	p.wantOffer(slow, "24.04-3")
}

func TestMalformedLocations(t *testing.T) {
	t.Setenv("AWS_ENDPOINT_URL_S3", "http://127.0.0.1:1")
	for _, location := range []string{"", "/srv/apt", "s3://", "oci://", "oci://no-host", "oci://127.0.0.1:1/UPPER", "s3://id:hunter2@bucket/x"} {
		// The directory is no repository, so nothing is contacted even if a location is wrongly accepted.
		_, err := remote.Push(t.Context(), t.TempDir(), location, remote.Options{})
		if wantIs(t, err, remote.ErrLocation); strings.Contains(err.Error(), "hunter2") {
			t.Error("the error repeats a password")
		}
	}
}
