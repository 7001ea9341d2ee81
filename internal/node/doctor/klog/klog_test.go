package klog

import (
	"strings"
	"testing"
	"time"
)

var (
	now  = time.Date(2027, 1, 1, 1, 0, 0, 0, time.Local)
	boot = Boot{Release: "6.1.0-59-amd64", Began: now.Add(-2 * time.Hour), Uptime: 2 * time.Hour}
)

func TestOnlyThisBootsLinesAreKept(t *testing.T) {
	at := func(format string, ago time.Duration) string { return now.Add(-ago).Format(format) + " n17 kernel: " }
	for name, c := range map[string]struct {
		text    string
		written time.Time
		want    string
	}{
		"the buffer":               {"6,1,3600000000,-;new\n DEVICE=+pci\n12,2,3600000001,-;a program's\n", time.Time{}, "new 1h0m0s"},
		"a version line":           {"[ 9.0] old\n[ 0.000000] Linux version 6.1.0-59-amd64 (x)\r\n[ 3600.0] new\r\n", now, "Linux version 6.1.0-59-amd64 (x) 0s|new 1h0m0s"},
		"another kernel":           {"[ 0.0] Linux version 6.1.0-5-amd64 (x)\n[ 9.0] old\n", now, ""},
		"the clock starts over":    {"[ 5000.0] old\n[ 60.0] new\n", now, "new 1h59m0s"},
		"later than the uptime":    {"[ 9.0] old\n[ 90000.0] old\n", now, ""},
		"a file of an older boot":  {"[ 9.0] old\n", now.Add(-3 * time.Hour), ""},
		"syslog":                   {at(time.RFC3339Nano, 3*time.Hour) + "old\n" + at(time.RFC3339Nano, time.Hour) + "new\n", now, "new 1h0m0s"},
		"syslog across a new year": {at(time.Stamp, 48*time.Hour) + "old\n" + at(time.Stamp, 90*time.Minute) + "new\nJan  1 00:30:00 n17 cron[1]: other\n", now, "new 1h30m0s"},
	} {
		var got []string
		for _, line := range boot.Parse(c.text, c.written) {
			got = append(got, line.Text+" "+line.Age.String())
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("6,1,5,-;a\n[ 1.5] n kernel: b\nJan  1 00:30:00 n kernel: [ 2.0] c\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, line := range boot.Parse(text, now) {
			if line.Text == "" || !strings.Contains(text, line.Text) || line.Age < 0 {
				t.Errorf("invented %+v", line)
			}
		}
	})
}
