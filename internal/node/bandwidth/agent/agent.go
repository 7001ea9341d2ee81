package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"mofedeb/internal/node/doctor"
)

// idleLimit ends an agent whose connection died without closing.
const idleLimit = time.Hour

// A Node is the machine that an agent serves.
type Node struct {
	Root string   // where its sysfs is; "" is the running system
	Env  []string // as from os.Environ
}

type agent struct {
	Node
	life    context.Context
	running sync.WaitGroup

	mu      sync.Mutex
	tools   tools
	ports   []Port
	servers map[int]server // by TCP port
}

type server struct {
	stop func()
	end  chan Reply
}

// Serve answers requests until in ends or ctx is done. Then it ends every program that it started.
func (n Node) Serve(ctx context.Context, in io.Reader, out io.Writer) {
	ctx, end := context.WithCancel(ctx)
	a := &agent{Node: n, life: ctx, servers: map[int]server{}}
	defer a.running.Wait()
	defer end()

	requests := make(chan Request)
	go func() {
		defer end()
		for decoder := json.NewDecoder(in); ; {
			var request Request
			if decoder.Decode(&request) != nil {
				return
			}
			select {
			case requests <- request:
			case <-ctx.Done():
				return
			}
		}
	}()

	var writing sync.Mutex
	stops := map[int]func(){}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(idleLimit):
			return
		case request := <-requests:
			if request.Op == stop {
				if cancel := stops[request.ID]; cancel != nil {
					cancel()
				}
				continue
			}
			task, cancel := context.WithCancel(ctx)
			stops[request.ID] = cancel
			a.running.Go(func() {
				defer cancel()
				reply := a.answer(task, request)
				reply.ID, reply.Format = request.ID, format
				line, err := json.Marshal(reply)
				writing.Lock()
				defer writing.Unlock()
				if err == nil && ctx.Err() == nil {
					_, err = fmt.Fprintf(out, "%s%s\n", marker, line)
				}
				if err != nil {
					end()
				}
			})
		}
	}
}

func (a *agent) answer(ctx context.Context, r Request) Reply {
	switch r.Op {
	case Survey:
		return a.survey(ctx, r.GPU)
	case Listen:
		return a.listen(r)
	case Wait:
		return a.wait(ctx, r.TCP)
	case Send:
		return a.send(ctx, r)
	case Counters:
		return a.readPorts()
	case Examine:
		return a.examine(ctx, r.Limit)
	}
	return Reply{Problem: fmt.Sprintf("its mofedeb does not know the request %q", r.Op), Remedy: sameVersion}
}

const sameVersion = "Install the same version of mofedeb on every host."

func (a *agent) readPorts() Reply {
	ports, err := doctor.Ports(a.Root)
	if err != nil {
		return Reply{Problem: err.Error()}
	}
	var reply Reply
	for _, p := range ports {
		reply.Ports = append(reply.Ports, Port{Port: p})
	}
	return reply
}

// examine does without doctor if that is slow, as it can be on a sick host: a late reply would count the host as lost.
func (a *agent) examine(ctx context.Context, limit time.Duration) Reply {
	reply := a.readPorts()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	examined := make(chan doctor.Report, 1)
	go func() {
		report, _ := doctor.Examine(ctx, doctor.Options{Root: a.Root, Env: a.Env}) // the verdict stands without it
		examined <- report
	}()
	var report doctor.Report
	select {
	case report = <-examined:
	case <-ctx.Done():
	}
	for _, check := range report.Checks {
		if check.IsProblem() || check.Status == doctor.Info && check.Remedy != "" {
			reply.Notes = append(reply.Notes, Note{check, check.Subject})
		}
	}
	return reply
}
