package trial

import (
	"strings"
	"testing"

	"mofedeb/internal/finding"
)

func TestTheVerdictIsOneLine(t *testing.T) {
	for checks, want := range map[string]string{
		"ok install": "The trial passed.",
		"warn commands,warn commands,ok commands,info traffic,ok traffic,info boot": "The trial passed, with warnings in commands; not tried: boot.",
		"fail purge,fail purge,fail loader,warn commands,info loader,ok install":    "The trial failed in purge, loader.",
	} {
		var list []finding.Check
		for check := range strings.SplitSeq(checks, ",") {
			status, id, _ := strings.Cut(check, " ")
			list = append(list, finding.Check{ID: id, Status: finding.Status(status)})
		}
		if got := Verdict(list); got != want {
			t.Errorf("%s: %q, want %q", checks, got, want)
		}
	}
}

func TestTrafficIsJudgedByThePortsCounter(t *testing.T) {
	var tr trial
	tr.judgeTraffic([]transfer{{name: "sound"}, {name: "tcp"}, {name: "broken"}, {name: "lost"}}, "run: 0 202\n run: 1 0\n\nrun: 0 3\n\nrun: 1 500\n no device\n\n")
	text := Text(tr.report.found)
	for _, want := range []string{"tcp ends well, but the port sent only 3", "broken exits with status 1", "no device", "lost gave no result"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
	if len(tr.report.found) != 3 || strings.Join(tr.moved, "") != "202 for sound" {
		t.Errorf("%q moved traffic:\n%s", tr.moved, text)
	}
}
