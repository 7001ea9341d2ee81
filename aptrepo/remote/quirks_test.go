package remote_test

import (
	"net/http"
	"strings"
	"testing"

	"mofedeb/internal/testkit/repotest"
)

const emptySHA256 = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

// noEmptyBlobs is ECR and Artifact Registry.
func noEmptyBlobs(req *http.Request) int {
	if strings.Contains(req.URL.String(), emptySHA256) {
		return http.StatusBadRequest
	}
	return 0
}

// quotesOnly is AWS as its manual has it, which refers to RFC 7232. A strict server might ignore another form, and miss a race.
func quotesOnly(t *testing.T) func(*http.Request) int {
	return func(req *http.Request) int {
		if etag := req.Header.Get("If-Match"); etag != "" && etag[0] != '"' {
			t.Errorf("If-Match: %s has no quotes", etag)
		}
		return 0
	}
}

// Ceph's gateway compares the header of a PUT, quotes and all, with the bare ETag.
func likeCeph(t *testing.T, backend string) {
	s := newService(t, backend, true, func(req *http.Request) int {
		if req.Method == http.MethodPut && strings.HasPrefix(req.Header.Get("If-Match"), `"`) {
			return http.StatusPreconditionFailed
		}
		return 0
	})
	t.Setenv("AWS_ENDPOINT_URL_S3", s.proxy.URL)
	for name, test := range map[string]func(*testing.T, *place){"roundtrip": roundTrip, "race": race, "overtaken": overtaken, "laterace": lateRace} {
		t.Run(name, func(t *testing.T) { test(t, s.place(t)) })
	}
}

// The rival comes between the refused write and the one without quotes.
func lateRace(t *testing.T, p *place) {
	raceAt(t, p, func(req *http.Request) bool {
		etag := req.Header.Get("If-Match")
		return etag != "" && etag[0] != '"'
	})
}

func withoutConditions(t *testing.T, backend string) {
	r := repotest.New(t)
	r.Add("24.04-1")
	for _, status := range []int{http.StatusNotImplemented, http.StatusPreconditionFailed} {
		s := newService(t, backend, true, func(req *http.Request) int {
			if req.Header.Get("If-Match") != "" {
				return status
			}
			return 0
		})
		t.Setenv("AWS_ENDPOINT_URL_S3", s.proxy.URL)
		p := s.place(t)
		if status == http.StatusNotImplemented {
			p.push(r)
			r.Resign()
		}
		_, err := p.tryPush(r)
		repotest.WantError(t, err, "does not honour conditional writes")
	}
}
