// Package nccl reads NCCL's settings and logs.
package nccl

import (
	"strconv"
	"strings"
)

// A Setting is a value and the place it came from.
type Setting struct {
	Name, Value, Source string
}

func (s Setting) String() string { return s.Name + "=" + s.Value + " (" + s.Source + ")" }

// Settings holds NCCL's variables by name.
type Settings map[string]Setting

// Add takes the NCCL_ assignments among lines. As in NCCL, the first one wins.
func (s Settings) Add(source string, lines []string) {
	for _, line := range lines {
		name, value, ok := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
		if _, taken := s[name]; ok && !taken && strings.HasPrefix(name, "NCCL_") {
			s[name] = Setting{name, value, source}
		}
	}
}

// Number returns a setting's integer value, if it has one.
func (s Settings) Number(name string) (int64, bool) {
	number, err := strconv.ParseInt(strings.TrimSpace(s[name].Value), 0, 64)
	return number, err == nil
}

// ForcesSockets returns the setting that switches RDMA off.
func (s Settings) ForcesSockets() (Setting, bool) {
	if number, ok := s.Number("NCCL_IB_DISABLE"); ok && number != 0 {
		return s["NCCL_IB_DISABLE"], true
	}
	return s["NCCL_NET"], strings.EqualFold(strings.TrimSpace(s["NCCL_NET"].Value), "Socket")
}

// ForbidsGPUDirect returns the setting that switches GPUDirect RDMA off.
func (s Settings) ForbidsGPUDirect() (Setting, bool) {
	level, isSet := s["NCCL_NET_GDR_LEVEL"]
	if !isSet {
		level = s["NCCL_IB_GDR_LEVEL"] // its former name
	}
	value := strings.TrimSpace(level.Value)
	return level, value == "0" || strings.EqualFold(value, "LOC")
}

// Selects reports whether a value of NCCL_IB_HCA lets NCCL use a port, or one of NCCL_SOCKET_IFNAME an interface.
func Selects(filter, device string, port int) bool {
	filter, negated := strings.CutPrefix(filter, "^")
	filter, exact := strings.CutPrefix(filter, "=")
	entries := strings.FieldsFunc(filter, func(r rune) bool { return r == ',' })
	matched := len(entries) == 0
	for _, entry := range entries {
		fields := strings.Split(entry, ":")
		anyPort := len(fields) == 1 || fields[1] == ""
		if (device == fields[0] || !exact && strings.HasPrefix(device, fields[0])) && (anyPort || fields[1] == strconv.Itoa(port)) {
			matched = true
		}
	}
	return matched != negated
}
