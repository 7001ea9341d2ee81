package resolver_test

import (
	"fmt"
	"testing"

	"mofedeb/resolver"
)

func TestPinningTakesAlongWhatTheNewestCannotServe(t *testing.T) {
	var index string
	for _, version := range []string{"535", "570", "550"} {
		index += fmt.Sprintf("Package: gpu\nVersion: %[1]s\nArchitecture: amd64\nDepends: common (= %[1]s), tool (>= %[1]s)\n\n"+
			"Package: common\nVersion: %[1]s\nArchitecture: amd64\nDepends: firmware-%[1]s, gpu (= %[1]s)\n\n"+
			"Package: firmware\nVersion: %[1]s\nArchitecture: amd64\nProvides: firmware-%[1]s\n\n"+
			"Package: tool\nVersion: %[1]s\nArchitecture: amd64\n\n", version)
	}
	suite, err := resolver.NewSuite("trixie", "amd64", index, nil)
	if err != nil {
		t.Fatal(err)
	}
	pinned, pins := suite.Pinning([]string{"gpu (= 550)", "tool (= 1)"})
	if got := fmt.Sprint(pins, suite.Versions("gpu")); got != "[gpu=550 common=550 firmware=550] [570 550 535]" {
		t.Errorf("got %s", got)
	}
	for name, want := range map[string]string{"gpu": "550", "firmware": "550", "tool": "570"} {
		found, _ := pinned.Candidate(name)
		if unpinned, _ := suite.Candidate(name); found.Version != want || unpinned.Version != "570" {
			t.Errorf("%s is at %s with the pin, and at %s without", name, found.Version, unpinned.Version)
		}
	}
}
