package bandwidth

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const mostHosts = 10_000

var (
	errTooMany = fmt.Errorf("more than %d hosts; test them in parts", mostHosts)

	// A name is an argument of ssh and of perftest, and ssh may hand it to a shell.
	hostName  = regexp.MustCompile(`^(\w[\w.-]{0,63}@)?\w[\w.:-]{0,252}$`)
	listEntry = regexp.MustCompile(`(\[[^\]]*\]|[^,])+`)
	numbers   = regexp.MustCompile(`^(\d{1,9})(?:-(\d{1,9}))?$`)
)

// ParseHosts expands names and Slurm's host lists, such as gpu[01-08,12],login1. A host that is named twice counts once.
func ParseHosts(lists []string) ([]string, error) {
	var hosts []string
	seen := map[string]bool{}
	words := strings.FieldsFunc(strings.Join(lists, " "), func(r rune) bool { return r == '\ufeff' || unicode.IsSpace(r) })
	for _, entry := range listEntry.FindAllString(strings.Join(words, ","), -1) {
		names, err := expand(entry)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if !hostName.MatchString(name) {
				return nil, fmt.Errorf("%.80q is not a host name: use letters, digits, dots and inner hyphens, or a list such as gpu[01-08]", name)
			}
			if key := strings.ToLower(withoutUser(name)); !seen[key] {
				hosts, seen[key] = append(hosts, name), true
			}
		}
		if len(hosts) > mostHosts {
			return nil, errTooMany
		}
	}
	if len(hosts) == 0 && len(lists) > 0 {
		return nil, fmt.Errorf("%.80q names no host", strings.Join(lists, " "))
	}
	return hosts, nil
}

func expand(entry string) ([]string, error) {
	const longest = 320
	names := []string{""}
	for rest := entry; ; {
		literal, after, opened := strings.Cut(rest, "[")
		spans, after, closed := strings.Cut(after, "]")
		if !opened || !closed || len(names[0])+len(literal) > longest {
			for i := range names {
				names[i] += rest[:min(len(rest), longest)] // a name that is cut here is refused
			}
			return names, nil
		}
		var longer []string
		for _, name := range names {
			for span := range strings.SplitSeq(spans, ",") {
				match := numbers.FindStringSubmatch(span)
				if match == nil {
					return nil, fmt.Errorf("%.80q is not a host list: brackets hold numbers and ranges, as in gpu[01-08,12]", entry)
				}
				first, _ := strconv.Atoi(match[1])
				last, err := strconv.Atoi(match[2])
				switch {
				case err != nil:
					last = first
				case last < first:
					return nil, fmt.Errorf("%.80q is not a host list: the range %s runs backwards", entry, span)
				}
				if len(longer)+last-first >= mostHosts {
					return nil, errTooMany
				}
				for n := first; n <= last; n++ {
					longer = append(longer, fmt.Sprintf("%s%s%0*d", name, literal, len(match[1]), n))
				}
			}
		}
		names, rest = longer, after
	}
}

// FindSelf returns the hosts, and the one of them that is the node with this host name, or "".
// No host at all means that node. So does localhost, a name by which its partners could not call it.
func FindSelf(hosts []string, hostname string) (_ []string, self string) {
	short, _, _ := strings.Cut(hostname, ".")
	isSelf := func(host string) bool {
		return strings.EqualFold(host, hostname) || strings.EqualFold(host, short) || strings.EqualFold(host, "localhost")
	}
	if len(hosts) == 0 {
		return []string{hostname}, hostname
	}
	first := slices.IndexFunc(hosts, isSelf)
	if first < 0 {
		return hosts, ""
	}
	if self = hosts[first]; strings.EqualFold(self, "localhost") {
		self = hostname
	}
	return slices.Insert(slices.DeleteFunc(slices.Clone(hosts), isSelf), first, self), self
}

func withoutUser(host string) string { return host[strings.LastIndex(host, "@")+1:] }
