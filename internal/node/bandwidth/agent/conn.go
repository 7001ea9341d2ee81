package agent

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A Conn is the connection to one host's agent. It is safe for concurrent use.
type Conn struct {
	life     context.Context // its cause says why the host was lost
	lose     context.CancelCauseFunc
	patience time.Duration
	requests chan Request
	closed   chan struct{}

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan Reply
}

// ErrNoAgent means that the remote shell worked, but mofedeb is missing there or is another version.
var ErrNoAgent = errors.New("this version of mofedeb is not installed there")

func newConn(ctx context.Context, patience time.Duration) *Conn {
	c := &Conn{patience: patience, requests: make(chan Request), closed: make(chan struct{}), waiting: map[int]chan Reply{}}
	c.life, c.lose = context.WithCancelCause(ctx)
	return c
}

// Dial runs the agent on a host through the remote shell rsh. The connection ends with ctx,
// or when a reply is later than its request's limit by more than patience.
func Dial(ctx context.Context, rsh []string, host string, patience time.Duration) *Conn {
	c := newConn(ctx, patience)
	go func() {
		defer close(c.closed)
		c.lose(c.runShell(exec.Command(rsh[0], slices.Concat(rsh[1:], []string{host, Command})...)))
	}()
	return c
}

// Local is Dial for an agent within this process.
func Local(ctx context.Context, node Node, patience time.Duration) *Conn {
	c := newConn(ctx, patience)
	in, requests := io.Pipe()
	replies, out := io.Pipe()
	go c.write(requests)
	go c.read(replies)
	go func() {
		defer close(c.closed)
		node.Serve(c.life, in, out)
		c.lose(errors.Join(errors.New("the agent ended"), in.Close(), out.Close()))
	}()
	return c
}

// runShell returns why the remote shell ended.
func (c *Conn) runShell(cmd *exec.Cmd) error {
	var stderr tail
	replies, out := io.Pipe()
	defer out.Close()
	go c.read(replies)
	// In a session of its own, the shell cannot stop at a prompt, and its children can be ended with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = out, &stderr, time.Second
	requests, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("the remote shell did not start: %w", err)
	}
	go c.write(requests)
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case <-ended:
		return shellError(cmd.ProcessState.ExitCode(), lines(stderr.String()))
	case <-c.life.Done():
	}
	// The agent ends its programs when its input closes. A shell that outlasts that is stuck.
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		select {
		case <-ended:
			return nil
		case <-time.After(3 * time.Second):
			_ = syscall.Kill(-cmd.Process.Pid, signal) // it may just have ended
		}
	}
	return nil
}

func shellError(status int, said []string) error {
	const notFound = 127
	last := fmt.Sprintf("exit status %d", status)
	if len(said) > 0 { // a login banner comes first
		last = `"` + clip(said[len(said)-1], 160) + `"`
	}
	if status == notFound || strings.Contains(last, "mofedeb: unknown command") {
		return fmt.Errorf("%w (%s)", ErrNoAgent, last)
	}
	return fmt.Errorf("the remote shell ended with %s", last)
}

func (c *Conn) write(to io.WriteCloser) {
	context.AfterFunc(c.life, func() { _ = to.Close() }) // also ends a write that is stuck
	for encoder := json.NewEncoder(to); ; {
		select {
		case request := <-c.requests:
			_ = encoder.Encode(request) // the shell's end, or its silence, says more than a broken pipe
		case <-c.life.Done():
			return
		}
	}
}

func (c *Conn) read(from io.Reader) {
	scanner := bufio.NewScanner(from)
	scanner.Buffer(nil, 1<<20)
	for scanner.Scan() {
		reply, ok := parseReply(scanner.Bytes())
		if ok && reply.Format != format {
			c.lose(ErrNoAgent)
		} else if ok {
			c.mu.Lock()
			if waiting := c.waiting[reply.ID]; waiting != nil {
				waiting <- reply
				delete(c.waiting, reply.ID)
			}
			c.mu.Unlock()
		}
	}
	if scanner.Err() != nil {
		c.lose(errors.New("the remote shell printed a line of over 1 MiB"))
		_, _ = io.Copy(io.Discard, from) // so that the shell can end
	}
}

func parseReply(line []byte) (reply Reply, ok bool) {
	_, text, found := bytes.Cut(line, []byte(marker))
	if !found || json.Unmarshal(text, &reply) != nil {
		return Reply{}, false
	}
	reply.clean()
	return reply, true
}

// Call waits for the reply to a request. When ctx is done, the host is asked to stop, and still has to reply.
// An error means that the host is lost for good.
func (c *Conn) Call(ctx context.Context, request Request) (Reply, error) {
	answer := make(chan Reply, 1)
	c.mu.Lock()
	c.lastID++
	request.ID, c.waiting[c.lastID] = c.lastID, answer
	c.mu.Unlock()
	limit := c.patience + request.Limit
	late := time.AfterFunc(limit, func() { c.lose(fmt.Errorf("it hangs: there was no answer within %v", limit)) })
	defer late.Stop()

	outgoing, stopping := c.requests, (<-chan struct{})(nil)
	for {
		select {
		case outgoing <- request:
			if outgoing = nil; request.Op != stop {
				stopping = ctx.Done()
			}
		case <-stopping:
			outgoing, stopping, request = c.requests, nil, Request{ID: request.ID, Op: stop}
		case reply := <-answer:
			return reply, nil
		case <-c.life.Done():
			return Reply{}, context.Cause(c.life)
		}
	}
}

// Close ends the agent, and waits for it.
func (c *Conn) Close() {
	c.lose(errors.New("the connection is closed"))
	<-c.closed
}
