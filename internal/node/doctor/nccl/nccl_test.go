package nccl

import (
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
		"bare":         line,
		"CRLF":         line + "\r\n",
		"CR":           "ip-10-0-0-1.lan:80:80 [0] NCCL INFO Bootstrap\r" + line,
		"pasted":       strings.ReplaceAll(line, " ", "\u00a0"),
		"srun":         " 3: " + line + "\n",
		"mpirun":       "[1,3]<stdout>:" + line + "\n",
		"time stamp":   "[2026-09-06 18:39:11] " + line + "\n",
		"colours":      "\x1b[36m(Worker pid=80)\x1b[0m " + line + "\x1b[0m\n",
		"progress bar": strings.Repeat("\r 50%|#####| ", 200_000) + line + "\n",
	} {
		log, err := ReadLog(strings.NewReader(text))
		want := Host{Name: "ip-10-0-0-1.lan", Network: "IBext_v8", Channels: 1, GPUDirect: 1}
		if err != nil || len(log.Hosts) != 1 || *log.Hosts[0] != want {
			t.Errorf("%s: got %+v, %v", name, log.Hosts[0], err)
		}
	}
}

func FuzzReadLog(f *testing.F) {
	f.Add("a:1:2 [0] x.cc:3 NCCL WARN NET/IB : x\nNCCL INFO via NET/IB/0/GDRDMA\nNCCL INFO NCCL_NET set to Socket")
	f.Fuzz(func(t *testing.T, text string) {
		log, err := ReadLog(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		for _, host := range log.Hosts {
			if host.GPUDirect > host.Channels {
				t.Errorf("%+v", host)
			}
		}
	})
}
