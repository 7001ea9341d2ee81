// Package klog reads what the kernel has logged since the node booted.
package klog

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"mofedeb/internal/node/doctor/rootfs"
)

// A Line is one message of the running kernel.
type Line struct {
	Text string
	Age  time.Duration // 0 if unknown
}

// A Boot is what tells the running kernel's lines from those of earlier boots.
type Boot struct {
	Release string
	Began   time.Time     // zero if unknown
	Uptime  time.Duration // 0 if unknown
}

// ReadBoot describes the boot of the kernel that runs in a tree.
func ReadBoot(tree rootfs.Tree, release string, now time.Time) Boot {
	boot := Boot{Release: release}
	if uptime, _, _ := strings.Cut(tree.Value("/proc/uptime"), " "); uptime != "" {
		boot.Uptime = seconds(uptime)
		boot.Began = now.Add(-boot.Uptime)
	}
	// This stays true in a tree that was copied long ago.
	if match := bootTime.FindStringSubmatch(tree.Value("/proc/stat")); match != nil {
		boot.Began = time.Unix(0, 0).Add(seconds(match[1]))
	}
	return boot
}

func seconds(text string) time.Duration {
	duration, _ := time.ParseDuration(text + "s")
	return duration
}

// Read returns the lines of the first source that has any of this boot: the kernel's
// own buffer, what journal returns, or a file in /var/log.
func Read(tree rootfs.Tree, boot Boot, journal func() string) []Line {
	if lines := boot.Parse(readBuffer(tree), time.Time{}); len(lines) > 0 {
		return lines
	}
	if lines := boot.Parse(journal(), time.Time{}); len(lines) > 0 {
		return lines
	}
	for _, name := range []string{"kern.log", "syslog", "messages", "dmesg"} {
		if lines := boot.Parse(readEnd(tree, "/var/log/"+name)); len(lines) > 0 {
			return lines
		}
	}
	return nil
}

const maxSize = 16 << 20

// readBuffer goes around package os, which would wait for the kernel's next message.
func readBuffer(tree rootfs.Tree) string {
	if !tree.Live() {
		text, _ := readEnd(tree, "/dev/kmsg")
		return text
	}
	fd, err := syscall.Open("/dev/kmsg", syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer syscall.Close(fd)
	var text strings.Builder
	for record := make([]byte, 8192); text.Len() < maxSize; {
		size, err := syscall.Read(fd, record)
		if size > 0 {
			text.Write(record[:size])
		} else if !errors.Is(err, syscall.EPIPE) { // that says only that a record was overwritten
			break
		}
	}
	return text.String()
}

func readEnd(tree rootfs.Tree, name string) (text string, written time.Time) {
	text = tree.Tail(name+".1", maxSize) + tree.Tail(name, maxSize) // logrotate may have moved the start of this boot
	if info, err := tree.Stat(name); err == nil {
		written = info.ModTime()
	}
	return text, written
}

var (
	bootTime = regexp.MustCompile(`(?m)^btime (\d+)`)
	record   = regexp.MustCompile(`^(\d+),\d+,(\d+),[^;]*;`)
	syslog   = regexp.MustCompile(`^(\d{4}-\S+|\w{3} [ \d]\d [\d:]{8}) \S+ kernel: `)
	stamp    = regexp.MustCompile(`^\[ *(\d+\.\d+)\] (?:\S+ kernel: )?`)
)

// Parse takes the formats of /dev/kmsg, dmesg, journalctl and syslog. written is when the text last changed, if that is known.
func (b Boot) Parse(text string, written time.Time) []Line {
	// Clocks are set during a boot, and the log's own drifts from the uptime.
	const slack = time.Minute
	before := func(t time.Time) bool { return !t.IsZero() && t.Before(b.Began.Add(-slack)) }
	if before(written) {
		return nil
	}
	var lines []Line
	var latest time.Duration
	current := true
	for line := range strings.Lines(text) {
		message, clock, since := split(strings.TrimSpace(line), written)
		if message == "" {
			continue
		}
		// A kernel's first line, or its clock starting over, ends the boot before.
		if release, first := strings.CutPrefix(message, "Linux version "); first {
			release, _, _ = strings.Cut(release, " ")
			lines, current = nil, b.Release == "" || release == b.Release
		} else if since > 0 && since < latest-slack {
			lines, current = nil, true
		}
		if since > 0 {
			latest = since
		}
		switch {
		case before(clock) || b.Uptime > 0 && since > b.Uptime+slack+b.Uptime/100:
			lines = nil
		case current && since > 0:
			lines = append(lines, Line{message, max(0, b.Uptime-since)})
		case current && !clock.IsZero() && b.Uptime > 0:
			lines = append(lines, Line{message, max(0, b.Began.Add(b.Uptime).Sub(clock))})
		case current:
			lines = append(lines, Line{Text: message})
		}
	}
	return lines
}

// split returns a line's message, which is "" unless it is the kernel's, and the times that the line has.
func split(line string, written time.Time) (message string, clock time.Time, sinceBoot time.Duration) {
	if match := record.FindStringSubmatch(line); match != nil {
		if priority, _ := strconv.Atoi(match[1]); priority > 7 { // a program wrote it
			return "", clock, 0
		}
		sinceBoot, _ = time.ParseDuration(match[2] + "us")
		return line[len(match[0]):], clock, sinceBoot
	}
	if match := syslog.FindStringSubmatch(line); match != nil {
		line = line[len(match[0]):]
		message, clock = line, parseClock(match[1], written)
	}
	if match := stamp.FindStringSubmatch(line); match != nil {
		message, sinceBoot = line[len(match[0]):], seconds(match[1])
	}
	return message, clock, sinceBoot
}

// parseClock takes the year, which syslog's old format lacks, from when the file was written.
func parseClock(text string, written time.Time) time.Time {
	clock, err := time.ParseInLocation(time.Stamp, text, time.Local)
	if err != nil || written.IsZero() {
		clock, _ = time.Parse(time.RFC3339, text)
		return clock
	}
	if clock = clock.AddDate(written.Year(), 0, 0); clock.After(written.AddDate(0, 0, 1)) {
		clock = clock.AddDate(-1, 0, 0)
	}
	return clock
}
