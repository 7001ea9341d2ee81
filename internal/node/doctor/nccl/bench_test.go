//go:build bench

package nccl

import (
	"fmt"
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

// The log of a large failed job against one of the same size with only INFO lines, and against a quarter of itself.
func BenchmarkOneRepeatedWarning(b *testing.B) {
	seconds := func(size int, format string) float64 {
		var text strings.Builder
		for i := 0; text.Len() < size; i++ {
			fmt.Fprintf(&text, "node%d:%d:%d [0] "+format+"\n", i%500, 4000+i%500, 5000+i%500, i%250, i)
		}
		return testenv.CPUTime(b, func() {
			log, err := ReadLog(strings.NewReader(text.String()))
			if err != nil || len(log.Hosts) != 500 || (len(log.Problems(0)) > 0) != strings.Contains(format, "WARN") {
				b.Fatal("misread: ", format, err)
			}
		}).Seconds()
	}
	const (
		size    = 8 << 20
		info    = "NCCL INFO Channel 00/0 : %d[0] -> %d[0] [send] via NET/IB/0/GDRDMA"
		warning = "misc/socket.cc:49 NCCL WARN socketProgress: Connection closed by remote peer 10.1.0.%d<%d>"
	)
	for b.Loop() {
		warnings := seconds(size, warning)
		b.ReportMetric(warnings/seconds(size, info), "x-info")
		b.ReportMetric(warnings/seconds(size/4, warning), "x-quarter")
	}
}
