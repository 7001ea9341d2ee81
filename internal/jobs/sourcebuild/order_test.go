package sourcebuild

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func stack() []*source {
	return []*source{
		{name: "bench", binaries: []string{"bench"}, needs: []string{"debhelper", "transport"}},
		{name: "transport", binaries: []string{"transport"}, needs: []string{"verbs-devel"}},
		{name: "verbs", binaries: []string{"verbs", "libverbs-dev"}, provides: []string{"verbs-devel"}, needs: []string{"verbs"}},
		{name: "switch", binaries: []string{"switch-common", "libswitch"}},
	}
}

func describe(steps []step) string {
	var parts []string
	for _, st := range steps {
		parts = append(parts, fmt.Sprintf("%s(%s)", st.name, names(st.after, " ")))
	}
	return strings.Join(parts, " ")
}

func TestOrder(t *testing.T) {
	for _, tc := range []struct{ only, exclude, want string }{
		{"", "", "verbs() transport(verbs) bench(verbs transport) switch()"},
		{"transport", "", "verbs() transport(verbs)"},
		{"lib*", "*switch-*", "switch() verbs()"},
		{"lib*", "switch-common libswitch", "verbs()"},
		{"transport", "*-dev", "verbs() transport(verbs)"},
		{"transport", "verbs", "transport()"},
	} {
		steps, err := order(stack(), strings.Fields(tc.only), strings.Fields(tc.exclude))
		if got := describe(steps); err != nil || got != tc.want {
			t.Errorf("only %q, exclude %q: got %s, %v; want %s", tc.only, tc.exclude, got, err, tc.want)
		}
	}
}

func TestOrderRefuses(t *testing.T) {
	if _, err := order(stack(), []string{"typo"}, nil); err == nil || !strings.Contains(err.Error(), "bench, transport") {
		t.Errorf("an unknown name: %v", err)
	}
	if _, err := order(append(stack(), stack()[0]), nil, nil); err == nil || !strings.Contains(err.Error(), "both the source of bench") {
		t.Errorf("one source twice: %v", err)
	}
}

func TestEverySourceFollowsItsSuppliersOrFails(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	for range 500 {
		var all []*source
		for i := range 7 {
			s := &source{name: fmt.Sprint("s", i), binaries: []string{fmt.Sprint("b", i)}}
			for range random.IntN(3) {
				s.needs = append(s.needs, fmt.Sprint("b", random.IntN(9)))
			}
			all = append(all, s)
		}
		steps, err := order(all, nil, nil)
		if err != nil || len(steps) != len(all) {
			t.Fatalf("%s, %v", describe(steps), err)
		}
		for i, st := range steps {
			for j, other := range steps {
				if st.err == nil && other.supplies(st.source) && (j > i || !slices.Contains(st.after, other.source)) {
					t.Fatalf("%s is not built against %s: %s", st.name, other.name, describe(steps))
				}
			}
		}
	}
}

func TestSplitSetting(t *testing.T) {
	for setting, want := range map[string][2]string{
		"dh-dkms":            {"*", "dh-dkms"},
		"k*:dh-dkms":         {"k*", "dh-dkms"},
		"python3:any":        {"*", "python3:any"},
		"a:python3:native":   {"a", "python3:native"},
		"a:anytun":           {"a", "anytun"},
		"zlib1g (>= 1:1.2)":  {"*", "zlib1g (>= 1:1.2)"},
		"PATH=/bin:/usr/bin": {"*", "PATH=/bin:/usr/bin"},
		"a:CFLAGS=-O1":       {"a", "CFLAGS=-O1"},
	} {
		if glob, value := splitSetting(setting); [2]string{glob, value} != want {
			t.Errorf("%s: got %q %q", setting, glob, value)
		}
	}
}

func TestMentioned(t *testing.T) {
	got := mentioned("g++ (>= 4:12), cython3:native | python [amd64 arm64],\n libx-dev <!nocheck>, ${misc:Depends},")
	if want := []string{"g++", "cython3", "python", "libx-dev"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzParseControl(f *testing.F) {
	f.Add([]byte("Source: aa\n# note\nBuild-Depends: bb,\n# note\n cc\n\nPackage: aa\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		var s source
		if s.parseControl(text) == nil && (s.name == "" || strings.ContainsAny(s.name, "/ ") || len(s.binaries) == 0) {
			t.Errorf("accepted %+v", s)
		}
	})
}

func TestCommentsInsideBuildDependsHideNothing(t *testing.T) {
	var s source
	err := s.parseControl([]byte("Source: aa\nBuild-Depends: bb,\n# optional, on older systems\n cc\n\n#Package: old\n\nPackage: aa\n"))
	if err != nil || !slices.Equal(s.needs, []string{"bb", "cc"}) || !slices.Equal(s.binaries, []string{"aa"}) {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestFirstErrorPassesOverAMissingCommandThatWasSurvived(t *testing.T) {
	const missing, end = "configure: line 7: doxygen: command not found", "\nmake: *** [all] Error 1\ndh_auto_build: error: make returned 2\n"
	for _, want := range []string{"cpu.c:495:5: error: conflicting types", "configure: error: no libx", "CMake Error at a.txt", missing} {
		if got := firstError(missing + "\n" + want + end); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFirstErrorPassesOverConfigLog(t *testing.T) {
	log := "checking... no\nconfigure: error: libx not found\n==> config.log <==\n" + strings.Repeat("gcc: error: expected\n", 5000)
	if got := firstError(log); got != "configure: error: libx not found" {
		t.Errorf("got %q", got)
	}
}
