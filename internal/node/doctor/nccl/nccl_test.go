package nccl

import (
	"compress/gzip"
	"reflect"
	"strings"
	"testing"
)

func TestSelects(t *testing.T) {
	for filter, want := range map[string]bool{
		"": true, "mlx5": true, "mlx5_1": true, "=mlx5_1": false, "=mlx5_0,mlx5_10": true, "mlx5_10:1": true, "mlx5_10:2": false,
		"mlx5_10:1:0:1": true, "mlx5_10::0": true, "^mlx5_1": false, "^=mlx5_1": true, "^mlx5_10:2": true, "ibp": false,
	} {
		if Selects(filter, "mlx5_10", 1) != want {
			t.Errorf("%q: want %v", filter, want)
		}
	}
}

func TestLogLinesAsLaunchersWriteThem(t *testing.T) {
	const line = "ip-10-0-0-1.lan:80:2500 [0] NCCL INFO Channel 00/0 : 8[0] -> 0[0] [receive] via NET/IBext_v8/0(0)/GDRDMA/Shared"
	for name, text := range map[string]string{
		"bare":          line,
		"CRLF":          line + "\r\n",
		"CR":            "ip-10-0-0-1.lan:80:80 [0] NCCL INFO Bootstrap\r" + line,
		"pasted":        strings.ReplaceAll(line, " ", "\u00a0"),
		"srun":          " 3: " + line + "\n",
		"mpirun":        "[1,3]<stdout>:" + line + "\n",
		"time stamp":    "[2026-09-06 18:39:11] " + line + "\n",
		"colours":       "\x1b[36m(Worker pid=80)\x1b[0m " + line + "\x1b[0m\n",
		"Ray":           "(Worker pid=80, ip=10.0.0.1) " + line + "\x1b[32m [repeated 3x across cluster] (Ray deduplicates logs by default.)\x1b[0m\n",
		"Docker":        `{"log":"` + strings.ReplaceAll(line, ">", `\u003e`) + `\n","stream":"stdout"}` + "\n",
		"UTF-16":        "\xff\xfe" + strings.Join(strings.Split(line+"\r\n", ""), "\x00"),
		"gzip":          gzipped(line),
		"two on a line": "ip-10-0-0-1.lan:81:81 [1] NCCL INFO Connected all rings " + line,
		"progress bar":  strings.Repeat("\r 50%|#####| ", 200_000) + line + "\n",
	} {
		log, err := ReadLog(strings.NewReader(text))
		want := Host{Name: "ip-10-0-0-1.lan", Settings: Settings{}, Network: "IBext_v8", Channels: 1, GPUDirect: 1}
		if err != nil || len(log.Hosts) != 1 || !reflect.DeepEqual(*log.Hosts[0], want) {
			t.Errorf("%s: got %+v, %v", name, log.Hosts[0], err)
		}
	}
}

func gzipped(text string) string {
	var packed strings.Builder
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write([]byte(text))
	packer.Close()
	return packed.String()
}

func FuzzReadLog(f *testing.F) {
	f.Add("a:1:2 [0] x.cc:3 NCCL WARN NET/IB : x\nNCCL INFO via NET/IB/0/GDRDMA\nNCCL INFO NCCL_NET set to Socket")
	f.Add(job("RoCE", "a! Got completion with error 12", "b! Got async event : port error", "[rank0]: ncclSystemError: x", "Last error:", "Duplicate GPU"))
	f.Fuzz(func(t *testing.T, text string) {
		log, err := ReadLog(strings.NewReader(text))
		if err != nil { // it began like a compressed file
			return
		}
		for _, p := range log.Problems(RoCE) {
			if p.Finding == "" || p.Remedy == "" {
				t.Errorf("%+v", p)
			}
		}
		for _, host := range log.Hosts {
			if host.GPUDirect > host.Channels {
				t.Errorf("%+v", host)
			}
		}
	})
}
