package debindex

import (
	"fmt"
	"strings"
	"testing"

	"mofedeb/internal/testkit/pgptest"
)

func TestAnExpiredIndexIsTakenWhereAptTakesIt(t *testing.T) {
	const off, taken, refused = `Acquire::Check-Valid-Until "false";`, "[test] warning: Debian's index of test has expired", "expired on 2024-02-17"
	for _, tc := range []struct{ settings, file, sources, want string }{
		{"", "a.list", "deb URL test main", refused},
		{off, "a.list", "", taken},
		{`Acquire::Check-Date "no";`, "a.list", "", taken},
		{"", "a.list", "deb [check-valid-until=no] URL/ test main", taken},
		{"", "a.sources", "Types: deb\nURIs: URL\nSuites: other\nComponents: main\nCheck-Valid-Until: no\n", taken},
		{"", "a.list", "deb [check-valid-until=no] URL-elsewhere test main", refused},
		{"", "a.list", "deb [check-valid-until=no] URL other main\ndeb URL test main", refused},
		{off, "a.list", "deb [check-valid-until=yes] URL test main", refused},
	} {
		m := newMirror(t)
		m.publish("debian", "test", "Valid-Until: Sat, 17 Feb 2024 11:07:25 UTC\n", map[string]string{mainPackages: "", mainContents: ""})
		m.configureApt(tc.settings)
		m.write("etc/sources.list.d/"+tc.file, []byte(strings.ReplaceAll(tc.sources, "URL", m.options.Mirror)))
		var said string
		m.options.Notify = func(line string) { said = line }
		archive, err := Load(t.Context(), m.options)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(archive.Expired, " ", said)
			m.options.Keyring = pgptest.NewKey(t).File
			m.expect("cannot trust")
		}
		if !strings.Contains(got, tc.want) {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}

func TestSidLacksNoUpdates(t *testing.T) {
	m := newMirror(t)
	m.publish("debian", "sid", "", map[string]string{mainPackages: "", mainContents: ""})
	m.options.Suite = "sid"
	if listing, err := List(t.Context(), m.options); err != nil || len(listing.Missing) > 0 {
		t.Errorf("got %v, %v", listing.Missing, err)
	}
}
