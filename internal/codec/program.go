package codec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// HugePages, in the environment of a program that fills megabytes and ends, spares it most page faults.
const HugePages = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"

// programReader reads the output of a decompressing program.
type programReader struct {
	output  *os.File
	command *exec.Cmd
	wait    func() error
}

// reopenTail opens a section that ends with its file, as a deb's payload does, so that a program can read it unaided.
// That saves about 5% of a build's CPU time. For any other reader it returns nil.
func reopenTail(r io.Reader) *os.File {
	section, ok := r.(*io.SectionReader)
	if !ok {
		return nil
	}
	outer, offset, size := section.Outer()
	original, ok := outer.(*os.File)
	if !ok {
		return nil
	}
	file, err := os.Open(fmt.Sprint("/proc/self/fd/", original.Fd()))
	if err != nil {
		return nil
	}
	if end, err := file.Seek(-size, io.SeekEnd); err != nil || end != offset {
		file.Close()
		return nil
	}
	return file
}

func newProgramReader(input io.Reader, program string, args ...string) (io.ReadCloser, error) {
	output, sink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer sink.Close()
	// With the default room, xz and its reader take turns so often that a build is 5% slower.
	_, _ = unix.FcntlInt(sink.Fd(), unix.F_SETPIPE_SZ, 1<<20)
	var complaint bytes.Buffer
	command := exec.Command(program, args...)
	command.Env = []string{"LC_ALL=C", HugePages} // XZ_OPT must not change what is read
	command.Stdin, command.Stdout, command.Stderr = input, sink, &complaint
	if err := command.Start(); err != nil {
		output.Close()
		return nil, err
	}
	return &programReader{output: output, command: command, wait: sync.OnceValue(func() error {
		err := command.Wait()
		message := strings.TrimPrefix(strings.TrimSpace(complaint.String()), program+": (stdin): ")
		switch {
		case err == nil || message == "":
			return err
		case strings.Contains(message, "Unexpected end of input"):
			return io.ErrUnexpectedEOF
		}
		first, _, _ := strings.Cut(message, "\n")
		return fmt.Errorf("xz: %s", first)
	})}, nil
}

func (r *programReader) Read(p []byte) (int, error) {
	n, err := r.output.Read(p)
	if errors.Is(err, io.EOF) {
		if failure := r.wait(); failure != nil {
			return n, failure
		}
	}
	return n, err
}

// Close stops the program. Faults in the data are reported by Read.
func (r *programReader) Close() error {
	_ = r.command.Process.Kill()
	_ = r.wait()
	return r.output.Close()
}
