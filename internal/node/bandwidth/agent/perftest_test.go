package agent

import (
	"strings"
	"testing"
	"unicode"
)

// The layout of perftest's tables, which is the same from Debian 12's to 26.04.
const (
	rule           = "------------------------------------\n"
	bandwidthTable = rule + " #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]\n"
	latencyTable   = rule + " #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]    t_stdev[usec]   99% percentile[usec]   99.9% percentile[usec] \n"
	bandwidthRow   = " 65536      748100           0.00               196.11 \t\t   0.374050\n" + rule
	latencyRow     = " 2       1000          1.31           9.40         1.37     \t       1.42        \t0.10   \t\t1.90    \t\t9.40   \n" + rule
)

func TestParseResult(t *testing.T) {
	for output, want := range map[string]float64{
		bandwidthTable + bandwidthRow: 196.11,
		bandwidthTable + "Conflicting CPU frequency values detected: 800 != 3000. CPU Frequency is not max.\n" + bandwidthRow: 196.11,
		strings.ReplaceAll(bandwidthTable+bandwidthRow, "\n", "\r\n"):                                                         196.11,
		bandwidthTable + " 65536 0 0.000000 0.000000 0.000000\n":                                                              0,
		latencyTable + latencyRow: 1.37,

		bandwidthTable: -1,
		bandwidthRow:   -1,
		strings.ReplaceAll(bandwidthTable, "Gb/", "MiB/") + bandwidthRow: -1,
		bandwidthTable + " 65536 1 0 -nan 0\n":                           -1,
		bandwidthTable + " 65536 1 0 nan 0\n":                            -1,
		bandwidthTable + " 65536 1 0 inf 0\n":                            -1,
		bandwidthTable + " 65536 1 0 -3 0\n":                             -1,
	} {
		if got, err := parseResult(output, strings.Contains(output, "usec")); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("got %v, %v; want %v from\n%s", got, err, want, output)
		}
	}
}

func FuzzParseResult(f *testing.F) {
	f.Add(bandwidthTable+bandwidthRow, false)
	f.Add(latencyTable+latencyRow, true)
	f.Fuzz(func(t *testing.T, output string, latency bool) {
		if value, _ := parseResult(output, latency); !(value >= 0 && value < 1e7) {
			t.Error(value)
		}
	})
}

func FuzzParseReply(f *testing.F) {
	f.Add([]byte(`Welcome!` + marker + `{"id":1,"problem":"a\nb\u001b[2J","ports":[{"adapter":"\u202e\r","counters":{"\u0007":1}}],"notes":[{"finding":"\n"}]}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		reply, _ := parseReply(line)
		text := reply.Problem + reply.Remedy
		for _, p := range reply.Ports {
			text += p.Name() + p.GPU + p.Route
			for counter := range p.Counters {
				text += counter
			}
		}
		for _, note := range reply.Notes {
			text += note.Finding + note.Remedy
		}
		if strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
			t.Errorf("%q", text)
		}
	})
}
