package apt

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path"
	"strings"
)

// systemCertificates is what apt trusts unless it is told otherwise.
const systemCertificates = "/etc/ssl/certs/ca-certificates.crt"

// Network is what another apt needs in order to reach what this machine's apt reaches.
type Network struct {
	settings []setting
}

type setting struct{ name, value string }

func (s setting) isFile() bool { return path.IsAbs(s.value) }

// AskNetwork returns this machine's proxies, credentials and certificates, and the
// date checks that snapshot mirrors need turned off. The archives are those to be reached.
func AskNetwork(ctx context.Context, archives []string) (Network, error) {
	var n Network
	n.add("Acquire::https::CaInfo", systemCertificates)
	dump, err := run(ctx, "apt-config", "dump", "--no-empty", "--format", "%f %v%n", "Acquire::http", "Acquire::https",
		"Acquire::ForceIPv4", "Acquire::ForceIPv6", "Acquire::EnableSrvRecords", "Acquire::Check-Valid-Until", "Acquire::Check-Date")
	if err != nil {
		return n, err
	}
	detects := false
	for line := range strings.Lines(dump) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if strings.HasSuffix(strings.ToLower(strings.ReplaceAll(name, "-", "")), "::proxyautodetect") {
			detects = true // the program runs only here, so its answers travel
		} else {
			n.add(name, value)
		}
	}
	for _, archive := range archives {
		if parsed, err := url.Parse(archive); detects && err == nil && strings.HasPrefix(parsed.Scheme, "http") {
			answer, err := run(ctx, helper, "auto-detect-proxy", archive)
			if err != nil {
				return n, err
			}
			n.add("Acquire::"+parsed.Scheme+"::Proxy::"+parsed.Hostname(), quoted(answer))
		}
	}
	for _, name := range []string{"Dir::Etc::netrc", "Dir::Etc::netrcparts"} {
		answer, err := run(ctx, "apt-config", "shell", "FILE", name+"/f")
		if err != nil {
			return n, err
		}
		n.add(name, quoted(answer))
	}
	return n, nil
}

// quoted returns the first value between single quotes in an answer of apt's.
func quoted(answer string) string {
	_, rest, _ := strings.Cut(answer, "'")
	value, _, _ := strings.Cut(rest, "'")
	return value
}

func (n *Network) add(name, value string) {
	s := setting{name, value}
	if _, err := os.Stat(value); value != "" && (err == nil || !s.isFile()) {
		n.settings = append(n.settings, s)
	}
}

// Files returns the files and directories of this machine that Config names.
func (n Network) Files() (files []string) {
	for _, s := range n.settings {
		if s.isFile() {
			files = append(files, s.value)
		}
	}
	return files
}

// Config returns an apt.conf for an apt that sees this machine's files below root.
func (n Network) Config(root string) string {
	var config strings.Builder
	for _, s := range n.settings {
		if s.isFile() {
			s.value = path.Join(root, s.value)
		}
		fmt.Fprintf(&config, "%s \"%s\";\n", s.name, s.value)
	}
	return config.String()
}
