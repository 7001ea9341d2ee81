//go:build bench

package fleet

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"mofedeb/internal/node/doctor"
	"mofedeb/internal/testkit/testenv"
)

// A thousand nodes, against the least that any program must do: read and decode their files.
func BenchmarkAThousandNodes(b *testing.B) {
	files := save(b, 1000, func(i int, r *doctor.Report) {
		if i%100 < len(faults) {
			faults[i%100].change(r)
		}
	})
	var decoding, comparing time.Duration
	for b.Loop() {
		start := time.Now()
		for _, file := range files {
			var value any
			if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, &value) != nil {
				b.Fatal("cannot decode ", file)
			}
		}
		middle := time.Now()
		if text := compare(b, files).Text(false); strings.Count(text, "\n") > screenLines {
			b.Fatal(text)
		}
		decoding, comparing = decoding+middle.Sub(start), comparing+time.Since(middle)
	}
	b.ReportMetric(float64(comparing.Nanoseconds())/float64(b.N), "ns/op")
	b.ReportMetric(comparing.Seconds()/decoding.Seconds(), "x-decoding")
}

// Four times the nodes, when no two share a finding.
func BenchmarkFindingsThatAllDiffer(b *testing.B) {
	seconds := func(count int) float64 {
		files := save(b, count, func(i int, r *doctor.Report) {
			*r = doctor.Report{Facts: r.Facts[:1]}
			for k := range 10 {
				word := strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprint(i*10+k))
				r.Checks = append(r.Checks, doctor.Check{ID: "verbs", Status: doctor.Warn, Finding: "/home/" + word + " hides libibverbs."})
			}
		})
		return testenv.CPUTime(b, func() {
			if text := compare(b, files).Text(false); !strings.Contains(text, fmt.Sprintf("Odd: %d.", count)) {
				b.Fatal(text)
			}
		}).Seconds()
	}
	for b.Loop() {
		b.ReportMetric(seconds(4000)/seconds(1000), "x-quarter")
	}
}
