package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"mofedeb/internal/testkit/testenv"
)

// With this variable, the test program is the agent of the machine that it names.
const rootVariable = "MOFEDEB_TEST_AGENT"

func TestMain(m *testing.M) {
	if root := os.Getenv(rootVariable); root != "" {
		Node{root, []string{"PATH=" + root + "/bin"}}.Serve(context.Background(), os.Stdin, os.Stdout)
		return
	}
	os.Exit(m.Run())
}

// A machine has made-up sysfs and programs.
type machine struct {
	*testing.T
	root string
}

func newMachine(t *testing.T) machine {
	m := machine{t, t.TempDir()}
	m.adapter("mlx5_0", "pci0000:00/0000:00:01.0/0000:01:00.0/0000:02:00.0/0000:03:00.0", "0")
	m.perftest("/bin", "exit 1")
	return m
}

func (m machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m machine) write(dir string, namesAndTexts ...string) {
	for pair := range slices.Chunk(namesAndTexts, 2) {
		file := filepath.Join(m.root, dir, pair[0])
		m.must(os.MkdirAll(filepath.Dir(file), 0o755))
		if target, isLink := strings.CutPrefix(pair[1], "->"); isLink {
			m.must(os.Symlink(target, file))
		} else {
			m.must(os.WriteFile(file, []byte(pair[1]+"\n"), 0o755))
		}
	}
}

func (m machine) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(m.root, name))
	return strings.TrimSpace(string(data))
}

func (m machine) pci(place, numa string, more ...string) {
	m.write("/sys/devices/"+place, append(more, "numa_node", numa, "current_link_speed", "8.0 GT/s PCIe", "current_link_width", "16")...)
	m.write("/sys/bus/pci/devices", filepath.Base(place), "->/sys/devices/"+place)
}

func (m machine) adapter(name, place, numa string) {
	m.pci(place, numa, "vendor", "0x15b3", "device", "0x101b", "class", "0x020700")
	m.write("/sys/class/infiniband/"+name, "device", "->/sys/devices/"+place, "ports/1/state", "4: ACTIVE",
		"ports/1/link_layer", "InfiniBand", "ports/1/rate", "200 Gb/sec (4X HDR)", "ports/1/counters/symbol_error", "900")
}

func (m machine) perftest(dir, script string) {
	script = "#!/bin/sh\nPATH=/usr/bin:/bin; cd " + m.root + "; echo \"${0##*/} $*\" >>calls\n" + script
	m.write(dir, "ib_write_bw", script, "ib_write_lat", script)
}

func (m machine) dial(before string, patience time.Duration) *Conn {
	self, err := os.Executable()
	m.must(err)
	c := Dial(m.Context(), []string{"sh", "-c", before + "\n" + rootVariable + "=" + m.root + " exec " + self, "rsh"}, "node", patience)
	m.Cleanup(c.Close)
	return c
}

func (m machine) call(c *Conn, r Request) Reply {
	m.Helper()
	reply, err := c.Call(m.Context(), r)
	m.must(err)
	return reply
}

func (m machine) connect() *Conn {
	c := m.dial(`echo $$ >`+m.root+`/agent; printf 'Welcome\nno line end'`, time.Minute)
	if reply := m.call(c, Request{Op: Survey}); reply.Problem != "" {
		m.Fatal(reply.Problem)
	}
	return c
}

func (m machine) await(what string, done func() bool) {
	m.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.Fatal("waited in vain for " + what)
		}
	}
}

func TestARunIsPinnedAndWaitsForItsServer(t *testing.T) {
	m := newMachine(t)
	var allowed unix.CPUSet
	m.must(unix.SchedGetaffinity(0, &allowed))
	cpu := 0
	for !allowed.IsSet(cpu) {
		cpu++
	}
	m.write("/sys/devices/system/node/node0", "cpulist", fmt.Sprintf("%d,5000-5003", cpu))
	m.perftest("/bin", `nproc >cpus
case "$*" in *alias) echo "Problem in resolving basic address and port" >&2; exit 1 ;; esac
[ -e tried ] || { : >tried; echo "Couldn't connect to 192.0.2.1:18515" >&2; exit 1; }
echo '`+bandwidthTable+bandwidthRow+`'`)
	c := m.connect()
	if p := m.call(c, Request{Op: Counters}).Ports[0]; p.Rate != 200 || int(p.PCIe) != 115 || p.Counters["symbol_error"] != 900 {
		t.Errorf("got %+v", p)
	}
	if reply := m.call(c, Request{Op: Send, TCP: 18515, Server: []string{"alias", "192.0.2.1"}, Limit: time.Minute}); reply.Value != 196.11 || m.read("cpus") != "1" {
		t.Errorf("got %+v on %s CPUs", reply, m.read("cpus"))
	}
	testenv.Contains(t, m.read("calls"), "ib_write_bw -d mlx5_0 -i 1 -p 18515 -F -s 65536 -q 4 -D 2 --report_gbits 192.0.2.1")
	m.call(c, Request{Op: Send, Soft: true, Server: []string{"192.0.2.1"}, Limit: time.Minute})
	testenv.Contains(t, m.read("calls"), "-u 18 -s 16384 -t 8 -D 2")

	taken, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	m.must(err)
	defer taken.Close()
	if wish := taken.Addr().(*net.TCPAddr).Port; m.call(c, Request{Op: Listen, TCP: wish, Limit: time.Minute}).TCP == wish {
		t.Error("the server got a port that is taken")
	}
	if notes := m.call(c, Request{Op: Examine, Limit: time.Minute}).Notes; !slices.ContainsFunc(notes, func(n Note) bool { return n.About == "mlx5_0:1" && n.ID == "pcie" }) {
		t.Errorf("doctor's findings lack the slot: %+v", notes)
	}
	if reply := m.call(c, Request{Op: Examine, Limit: time.Nanosecond}); len(reply.Ports) != 1 || len(reply.Notes) > 0 {
		t.Errorf("with no time for doctor: %+v", reply)
	}
}

func TestFailuresOfPerftest(t *testing.T) {
	m := newMachine(t)
	c := m.connect()
	for script, want := range map[string]string{
		`echo '` + bandwidthTable + bandwidthRow + `'; echo ' Failed to exchange data' >&2; exit 1`: `said "Failed to exchange data"`,
		`printf 'libibverbs: Warning: x\n\033[2Jwiped\n' >&2; exit 1`:                               `said "\u001b[2Jwiped"`,
		`head -c 5000000 /dev/zero`: "printed no result",
		`kill -SEGV $$`:             "segmentation fault",
		`sleep 600`:                 "hung, and was ended after 1s",
		`echo "Couldn't connect to partner:1" >&2; exit 1`: "cannot connect to TCP port",
	} {
		m.perftest("/bin", script)
		limit := map[string]time.Duration{"sleep": time.Second, `echo `: 4 * time.Second}[script[:5]]
		if limit == 0 {
			limit = time.Minute
		}
		testenv.Contains(t, m.call(c, Request{Op: Send, Server: []string{"partner"}, Limit: limit}).Problem, want)
	}
}

func TestNoServerIsLeftBehind(t *testing.T) {
	for name, end := range map[string]func(m machine, c *Conn, tcp int){
		"closed": func(_ machine, c *Conn, _ int) { c.Close() },
		"killed": func(m machine, _ *Conn, _ int) { testenv.Run(m, "sh", "-c", "kill -KILL "+m.read("agent")) },
		"stopped": func(m machine, c *Conn, tcp int) {
			ctx, cancel := context.WithCancel(m.Context())
			cancel()
			if reply, err := c.Call(ctx, Request{Op: Wait, TCP: tcp}); err != nil || !reply.Stopped {
				m.Errorf("got %+v, %v", reply, err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			if m.perftest("/bin", "sleep 600 & echo $! >server; wait"); name == "killed" {
				m.perftest("/bin", "echo $$ >server; exec sleep 600")
			}
			c := m.connect()
			tcp := m.call(c, Request{Op: Listen, Limit: time.Hour}).TCP
			m.await("the server", func() bool { return m.read("server") != "" })
			end(m, c, tcp)
			m.await("its end", func() bool {
				status, err := os.ReadFile("/proc/" + m.read("server") + "/status")
				return err != nil || strings.Contains(string(status), "zombie")
			})
		})
	}
}

func TestHostsThatDoNotAnswer(t *testing.T) {
	for shell, want := range map[string]string{
		`echo Banner >&2; printf 'No route to \033host\n' >&2; exit 255`: `ended with "No route to \u001bhost"`,
		`echo 'sh: mofedeb: not found' >&2; exit 127`:                    ErrNoAgent.Error(),
		`echo 'mofedeb: unknown command "bandwidth"' >&2; exit 2`:        ErrNoAgent.Error(),
		`echo '` + marker + `{"id":1,"format":2}'; cat >/dev/null`:       ErrNoAgent.Error(),
		`head -c 5000000 /dev/zero; cat >/dev/null`:                      "over 1 MiB",
		`cat >/dev/null`: "it hangs",
	} {
		patience := time.Minute
		if want == "it hangs" {
			patience = 100 * time.Millisecond
		}
		_, err := newMachine(t).dial(shell, patience).Call(t.Context(), Request{Op: Survey})
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrNoAgent) != (want == ErrNoAgent.Error()) {
			t.Errorf("%s: got %v, want %s", shell, err, want)
		}
	}
}

func TestGPUsAndTheirRoute(t *testing.T) {
	m := newMachine(t)
	m.adapter("mlx5_1", "pci0000:80/0000:80:01.0/0000:81:00.0", "1")
	m.adapter("mlx5_2", "pci0000:80/0000:80:02.0/0000:82:00.0", "1")
	survey := func() (Reply, string) {
		c := Local(t.Context(), Node{m.root, []string{"PATH=" + m.root + "/bin"}}, time.Minute)
		defer c.Close()
		reply := m.call(c, Request{Op: Survey, GPU: true})
		m.call(c, Request{Op: Send, Server: []string{"partner"}, Limit: time.Minute})
		calls := lines(m.read("calls"))
		return reply, fmt.Sprint(reply.Problem, reply.Remedy, calls[len(calls)-1])
	}
	says := func(parts ...string) { t.Helper(); _, text := survey(); testenv.Contains(t, text, parts...) }

	says("without CUDA", "build --cuda", "mofed-cuda")
	m.perftest("/opt/mofed/bin", `echo '--use_cuda=<id> --use_cuda_bus_id=<id> --use_cuda_dmabuf'; exit 1`)
	says("no GPU")
	for place, numa := range map[string]string{
		"pci0000:00/0000:00:00.5/0000:00:00.0": "0", "pci0000:00/0000:00:01.0/0000:01:00.0/0000:02:01.0/0000:04:00.0": "0",
		"pci0000:c0/0000:c1:00.0": "1", "pci0000:c0/0000:c2:00.0": "1",
	} {
		m.pci(place, numa, "vendor", "0x10de", "device", "0x2330", "class", "0x030200", "driver", "->nvidia")
	}
	m.write("/proc", "sys/kernel/osrelease", "6.1.0", "driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.1")
	says("nvidia-peermem is not loaded", "open kernel module")
	m.write("/sys/module/nvidia_peermem", "version", "550.1")
	says("--use_cuda_bus_id=0000:04:00.0 partner")
	m.write("/proc", "driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.1")
	says("--use_cuda_bus_id=0000:04:00.0 --use_cuda_dmabuf partner")
	if reply, _ := survey(); reply.Ports[1].GPU != "0000:c1:00.0" || reply.Ports[2].GPU != "0000:c2:00.0" {
		t.Errorf("got %+v", reply.Ports)
	}

	m.must(errors.Join(os.RemoveAll(m.root+"/bin"), os.RemoveAll(m.root+"/opt")))
	says("perftest is not installed", "apt install perftest")
}
