package releasesync

import "testing"

func TestUnsignedSourcesNeedAConnectionThatVouchesForThem(t *testing.T) {
	for location, want := range map[string]bool{
		"https://mirror.example/a.tgz": true, "file:///srv/a.tgz": true, "http://127.0.0.1:8080/a.tgz": true,
		"http://mirror.example/a.tgz": false, "HTTP://mirror.example/a.tgz": false, "http://192.0.2.1/a.tgz": false,
	} {
		if authenticated(location) != want {
			t.Errorf("%s: want %v", location, want)
		}
	}
}
