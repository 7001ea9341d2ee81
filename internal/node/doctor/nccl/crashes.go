package nccl

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// crashes holds what frameworks and launchers print when a job dies.
var crashes = []*cause{
	row(origin, 0, `OutOfMemoryError|(RuntimeError|CUDA error): (CUDA )?out of memory`, "the program ran out of GPU memory: the fault is not in the network", "Make the model or its batches smaller."),
	row(origin, 0, `Detected \d+ oom.kill`, "the job was killed for its use of host memory", "Ask for more memory."),
	row(remote, 0, `Segmentation fault|Bus error`, "a rank crashed on a bad memory access", "`mofedeb doctor --program` shows whether it mixes two stacks. A bus error can also mean a full /dev/shm."),
	row(echo, 0, `Watchdog caught collective`, "a collective timed out: some rank never joined it, or its data never arrived", "Find the rank that did not time out, and read its output. Run doctor on its host."),
	row(exit, 0, `\bnccl(System|Internal|Remote|UnhandledCuda)Error\b|\bncclInvalid(Usage|Argument):|NCCL error( in)?:|Test NCCL failure`, "an NCCL call failed, and the log lacks the warning that says why", "Run the job with NCCL_DEBUG=INFO, and keep the output of all ranks."),
	row(exit, 0, `ChildFailedError|srun: error: \S+ tasks? [\d,-]+:|exited on signal|a non-zero exit code|exited with non-zero status`, "the job died, and NCCL reported no fault", readPeer),
}

var (
	// Cheap to look for in every line.
	crashWords = []string{
		"NCCL error", "NCCL failure", "nccl", "Watchdog caught", "out of memory", "oom-kill", "oom_kill", "Segmentation fault", "Bus error", "ChildFailedError", "srun: error", "exited on signal", "non-zero",
	}
	rankPrefix = regexp.MustCompile(`(?i)\[rank ?(\d+)\]`)
	hostWords  = []string{"srun: error: ", "on node ", ": Test NCCL"}
	hostNamed  = regexp.MustCompile(`srun: error: ([\w.-]+): task|on node ([\w.-]+) exited|([\w.-]+): Test NCCL failure`)
)

// readOtherOutput looks at what frameworks and launchers print, since a job can die without a word from NCCL.
func (l *Log) readOtherOutput(line []byte, afterMessage bool) {
	has := func(text string) bool { return bytes.Contains(line, []byte(text)) }
	repeatsWarning := l.lastError && !afterMessage
	l.lastError = l.lastError && afterMessage || has("Last error:")
	l.finished = l.finished || has("Avg bus bandwidth")
	if !repeatsWarning && !slices.ContainsFunc(crashWords, has) {
		return
	}
	text := strings.TrimSpace(clean(line[:min(len(line), 4096)]))
	table := &l.crashes
	if repeatsWarning {
		table = &l.causes
	}
	meaning := table.match(text)[0]
	if meaning == &unknownWarning {
		return
	}
	m := message{text: text, stamped: text}
	if !repeatsWarning { // progress bars and prefixes come before it
		if at := meaning.pattern.FindStringIndex(text); at != nil {
			m.text = text[at[0]:]
		}
	}
	l.waiting = append(l.waiting, func() { l.warnings.add(l.hostOfCrash(text, afterMessage), m) })
}

func (l *Log) hostOfCrash(text string, torn bool) *Host {
	if slices.ContainsFunc(hostWords, func(word string) bool { return strings.Contains(text, word) }) {
		if named := hostNamed.FindStringSubmatch(text); named != nil && (!torn || named[3] == "" || l.byName[named[3]] != nil) {
			return l.host(named[1] + named[2] + named[3])
		}
	}
	if rank := rankPrefix.FindStringSubmatch(text); rank != nil && l.byRank[number(rank[1])] != nil {
		return l.byRank[number(rank[1])]
	}
	return l.host("")
}
