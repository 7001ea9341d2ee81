//go:build bench

package acceptance_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/disk"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/testkit/debfetch"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
)

// benchPackages are Debian's RDMA and MPI packages. All of them need relocating.
const benchPackages = `libopenmpi3 openmpi-bin libopenmpi-dev libmpich12 libmpich-dev mpich libucx0 libucx-dev ucx-utils libfabric1 libfabric-dev
	libpmix2 libpmix-dev python3-pyverbs mstflint perftest opensm libpetsc-real3.18 libpetsc-complex3.18 libpetsc64-real3.18
	libhypre-2.26.0 libhypre-dev libscalapack-openmpi2.2 libscalapack-mpich2.2 libhdf5-openmpi-103-1 libhdf5-openmpi-dev libhdf5-mpich-dev
	libmumps-5.5 libmumps-dev libslepc-real3.18 liblammps0 nwchem-openmpi nwchem-mpich`

// existingTools is the best pipeline without mofedeb. It renames nothing and proves nothing.
const existingTools = `
	mkdir -p trees debs repository/conf
	ls "$1"/*.deb | xargs -P "$(nproc)" -n 1 sh -ec '
		name=$(basename "$0" .deb)
		dpkg-deb -R "$0" "trees/$name"
		find "trees/$name" -type f \( -perm -u+x -o -name "*.so*" \) -print0 | xargs -0r grep -lam1 -P "^\x7fELF" | xargs -rn1 patchelf --set-rpath /opt/mofed/lib || true
		dpkg-deb -Zzstd --root-owner-group -b "trees/$name" "debs/$name.deb"'
	printf 'Codename: bookworm\nArchitectures: %s\nComponents: non-free\nContents: percomponent\nSignWith: yes\n' "$(dpkg --print-architecture)" >repository/conf/distributions
	reprepro -b repository includedeb bookworm debs/*.deb`

const onlyDecompress = `ls -S "$1"/*.xz | xargs -P "$(nproc)" -n 1 xz -T0 -t`

type cost struct {
	wall, cpu time.Duration
	peakMiB   float64 // of the largest process
}

func measure(b *testing.B, dir, program string, args ...string) (cost, []byte) {
	b.Helper()
	syscall.Sync() // so that no run pays for the writes of the one before
	command := exec.Command(program, args...)
	var complaints strings.Builder
	command.Dir, command.Stderr = dir, &complaints
	start := time.Now()
	output, err := command.Output()
	wall := time.Since(start)
	if err != nil {
		b.Fatalf("%s: %v\n%s", program, err, &complaints)
	}
	state := command.ProcessState
	return cost{wall, state.UserTime() + state.SystemTime(), float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024}, output
}

func median(costs []cost) cost {
	return slices.SortedFunc(slices.Values(costs), func(a, b cost) int { return int(a.wall - b.wall) })[len(costs)/2]
}

func megabytes(pattern string) (total float64) {
	names, _ := filepath.Glob(pattern)
	for _, name := range names {
		if info, err := os.Stat(name); err == nil {
			total += float64(info.Size()) / 1e6
		}
	}
	return total
}

// benchInput writes copies of the packages under other names, and the payloads of the first alone.
func benchInput(b *testing.B, copies int) (debs, payloads string) {
	originals, err := debfetch.Named(b.Context(),
		debindex.Options{Suite: "bookworm", Architecture: runtime.GOARCH, CacheDir: testenv.CacheDir(b), NoContents: true}, strings.Fields(benchPackages))
	repotest.Check(b, err)
	debs, payloads = b.TempDir(), b.TempDir()
	for name, path := range originals {
		original, err := deb.Open(path)
		repotest.Check(b, err)
		repotest.Check(b, disk.StreamAtomic(filepath.Join(payloads, name+".xz"), 0o644, func(w io.Writer) error {
			_, err := io.Copy(w, original.Payload().Content)
			return err
		}))
		fields, earlier := original.Control, []string{}
		for i := range copies {
			if i > 0 {
				earlier = append(earlier, fields.Get("Package"))
				fields.Set("Package", fmt.Sprintf("%s-copy%d", name, i))
				fields.Set("Replaces", strings.Join(earlier, ", "))
			}
			repotest.Check(b, disk.StreamAtomic(filepath.Join(debs, fields.Get("Package")+".deb"), 0o644, func(w io.Writer) error {
				return deb.Assemble(w, fields, original.Members, original.Payload(), time.Unix(0, 0))
			}))
		}
		original.Close()
	}
	return debs, payloads
}

// hugePackage has one file of 2 GB, which compresses about as well as a program.
func hugePackage(b *testing.B) string {
	dir := b.TempDir()
	data, err := os.Create(filepath.Join(b.TempDir(), "data"))
	repotest.Check(b, err)
	defer data.Close()
	payload, err := deb.NewPayloadWriter(data, codec.Zstd, time.Unix(0, 0))
	repotest.Check(b, err)
	repotest.Check(b, payload.Add(deb.Entry{Path: "/usr/share/huge/data", Kind: deb.Regular, Mode: 0o644, Size: 2e9}, io.LimitReader(sparseNoise{rand.NewChaCha8([32]byte{})}, 2e9)))
	repotest.Check(b, payload.Close())
	size, err := data.Seek(0, io.SeekCurrent)
	repotest.Check(b, err)
	fields := control.New("Package", "huge", "Version", "1", "Architecture", "all", "Description", "huge")
	repotest.Check(b, disk.StreamAtomic(filepath.Join(dir, "huge.deb"), 0o644, func(w io.Writer) error {
		return deb.Assemble(w, fields, nil, deb.Payload{Name: "data.tar.zst", Size: size, Content: io.NewSectionReader(data, 0, size)}, time.Unix(0, 0))
	}))
	return dir
}

type sparseNoise struct{ source io.Reader }

func (s sparseNoise) Read(p []byte) (int, error) {
	clear(p)
	_, err := s.source.Read(p[:len(p)/4])
	return len(p), err
}

func BenchmarkBuild(b *testing.B) {
	testenv.Need(b, "reprepro", "patchelf", "xz", "gpg")
	program, key := testexe.Path(b), repotest.KeyFile(b)
	input, payloads := benchInput(b, 1)
	cache := b.TempDir()
	repotest.Check(b, os.Symlink(testenv.CacheDir(b), filepath.Join(cache, "mofedeb")))
	b.Setenv("XDG_CACHE_HOME", cache)
	b.Setenv("GNUPGHOME", b.TempDir())
	testenv.Run(b, "gpg", "--batch", "--import", key)
	defer testenv.Run(b, "gpgconf", "--kill", "gpg-agent")

	var outputMB float64
	build := func(input, dir string) cost {
		spent, output := measure(b, dir, program, "build", input, "--suite", "bookworm", "--out", "repository", "--key", key, "--json")
		var result pipeline.Result
		if err := json.Unmarshal(output, &result); err != nil || len(result.LeftOut) > 0 {
			b.Fatalf("the comparison would be unfair: %v, left out %+v", err, result.LeftOut)
		}
		outputMB = 0
		for _, p := range result.Packages {
			outputMB += float64(p.Size) / 1e6
		}
		return spent
	}
	build(input, b.TempDir()) // fills the cache of Debian's indexes

	var ours, theirs, floors, reruns []cost
	var theirMB float64
	for range 3 {
		dir, other := b.TempDir(), b.TempDir()
		ours, reruns = append(ours, build(input, dir)), append(reruns, build(input, dir))
		spent, _ := measure(b, other, "sh", "-ec", existingTools, "sh", input)
		floor, _ := measure(b, other, "sh", "-ec", onlyDecompress, "sh", payloads)
		theirs, floors, theirMB = append(theirs, spent), append(floors, floor), megabytes(other+"/debs/*.deb")
		repotest.Check(b, os.RemoveAll(other))
	}
	whole, peer, floor, rerun := median(ours), median(theirs), median(floors), median(reruns)
	fmt.Printf("input: %d packages, %.0f MB; %d cores; medians of three\n", len(strings.Fields(benchPackages)), megabytes(input+"/*.deb"), runtime.NumCPU())
	row := func(name string, c cost, remark string, args ...any) {
		fmt.Printf("%-22s %6.2f s  %6.2f CPU-s  %4.0f MiB  %s\n", name, c.wall.Seconds(), c.cpu.Seconds(), c.peakMiB, fmt.Sprintf(remark, args...))
	}
	ratio := func(a, b cost) float64 { return a.wall.Seconds() / b.wall.Seconds() }
	row("whole build", whole, "%.0f MB written", outputMB)
	row("existing tools", peer, "ours is %.2f times as fast (target 1.4), its output %.2f times as large (target 1.15)", ratio(peer, whole), outputMB/theirMB)
	row("xz alone", floor, "ours takes %.2f times as long (target 1.8)", ratio(whole, floor))
	row("rerun", rerun, "%.0f times as fast as the build (target 10)", ratio(whole, rerun))
	if testing.Short() {
		return
	}
	tenfold, _ := benchInput(b, 10)
	large := build(tenfold, b.TempDir())
	row("ten times the input", large, "%.1f times as long (target: linear, under 512 MiB)", ratio(large, whole))
	row("one 2 GB payload", build(hugePackage(b), b.TempDir()), "(target: under 512 MiB)")
}
