//go:build bench

package fleet

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"mofedeb/internal/node/doctor"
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
