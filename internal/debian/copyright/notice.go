package copyright

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/google/licensecheck"
)

// terms are licences that all apply, or of which the user chooses one.
type terms struct {
	names  []string
	choice bool
}

func (t terms) String() string {
	names := slices.Compact(slices.Sorted(slices.Values(t.names)))
	if t.choice {
		return strings.Join(names, " or ")
	}
	return strings.Join(names, " and ")
}

// A notice is what one file says of itself.
type notice struct {
	terms
	holders holders
	texts   map[string]string // by the licence's name
}

var (
	commentMarks = regexp.MustCompile(`(?m)^[ \t]*(/\*+|\*+/?|//+|#+|;+|dnl\b|\.\\")[ \t]?|[ \t]*\*+/[ \t]*$|[ \t]+$`)
	spdxTag      = regexp.MustCompile(`(?m)SPDX-License-Identifier:(.*)$`)
	spdxNoise    = regexp.MustCompile(`(?i)[()]|\s+with\s+[\w.-]+|-->`)
	spdxOperator = regexp.MustCompile(`(?i)\s+(or|and)\s+`)
	spdxName     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.+-]*$`)
	offersChoice = regexp.MustCompile(`(?i)choice\s+of\s+one\s+of|dual[\s-]+(licen[cs]e|BSD)|alternatively,\s+this|either\s+licen[cs]e`)
	// The usual notice of RDMA code only names the GPL, which the library does not take for a grant.
	namesGPL2   = regexp.MustCompile(`(?i)General\s+Public\s+License\s+(\("?GPL"?\)\s+)?version\s+2|\bGPL\s?v2`)
	gnuLicence  = regexp.MustCompile(`^((?:[AL]?GPL|GFDL)-\d(?:\.[1-9])?)(?:\.0)?(?:-only)?(-or-later|\+)?$`)
	holderLine  = regexp.MustCompile(`(?im)^[ \t]*(?:portions[ \t]+)?copyright[ \t:]*((?:\(c\)|©|(?:19|20)\d\d).*)$`)
	years       = regexp.MustCompile(`\b(19|20)\d\d\b`)
	holderNoise = regexp.MustCompile(`(?i)\(c\)|©|all rights reserved\.?|\b(19|20)\d\d\b([ ,-]+(\d\d|\d{4}|present)\b)*[,.]?`)
)

func readNotice(head string) notice {
	text := commentMarks.ReplaceAllString(printable(head), "")
	n := notice{terms: terms{choice: offersChoice.MatchString(text)}, texts: map[string]string{}}
	for _, line := range holderLine.FindAllStringSubmatch(text, -1) {
		n.holders = append(n.holders, line[1])
	}
	for _, match := range licensecheck.Scan([]byte(text)).Match {
		if name := debianName(match.ID); !match.IsURL { // a link grants nothing
			n.names, n.texts[name] = append(n.names, name), withoutHolders(wholeLines(text, match.Start, match.End))
		}
	}
	if n.choice && namesGPL2.MatchString(text) && !slices.Contains(n.names, "GPL-2+") {
		n.names = append(n.names, "GPL-2")
	}
	if tagged := readTag(text); len(tagged.names) > 0 {
		n.terms = tagged
	}
	return n
}

// readTag reads an SPDX expression. It errs on the strict side: without exceptions, and with "and" if it has both operators.
func readTag(text string) (t terms) {
	tag := spdxTag.FindStringSubmatch(text)
	if tag == nil {
		return t
	}
	expression := strings.TrimSpace(spdxNoise.ReplaceAllString(tag[1], ""))
	for _, id := range spdxOperator.Split(expression, -1) {
		if !spdxName.MatchString(id) {
			return terms{}
		}
		t.names = append(t.names, debianName(id))
	}
	t.choice = !strings.Contains(strings.ToLower(expression), " and ")
	return t
}

// debianName turns GPL-2.0-or-later into GPL-2+. SPDX and Debian agree on the other names.
func debianName(id string) string {
	parts := gnuLicence.FindStringSubmatch(id)
	switch {
	case parts == nil:
		return id
	case parts[2] != "":
		return parts[1] + "+"
	}
	return parts[1]
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && !unicode.IsPrint(r) {
			return -1
		}
		return r
	}, strings.ToValidUTF8(text, ""))
}

func wholeLines(text string, start, end int) string {
	rest, _, _ := strings.Cut(text[max(end-1, start):], "\n")
	return text[strings.LastIndex(text[:start], "\n")+1:max(end-1, start)] + rest
}

// withoutHolders leaves the terms alone, since other files have them from other holders.
func withoutHolders(text string) string {
	return strings.Trim(strings.ReplaceAll(holderLine.ReplaceAllString(text, ""), "\t", "    "), "\n")
}

// holders are what follows the word Copyright.
type holders []string

// String has a line for each holder, with the span of its years.
func (h holders) String() string {
	names, spans := map[string]string{}, map[string][]string{}
	for _, line := range slices.Sorted(slices.Values(h)) {
		name := strings.Trim(strings.Join(strings.Fields(holderNoise.ReplaceAllString(line, "")), " "), " ,.+-")
		if key := strings.ToLower(name); name != "" && !strings.ContainsAny(name[:1], "<[{") {
			names[key], spans[key] = name, append(spans[key], years.FindAllString(line, -1)...)
		}
	}
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(names)) {
		line := names[key]
		if span := spans[key]; len(span) > 0 {
			line = strings.Join(slices.Compact([]string{slices.Min(span), slices.Max(span)}), "-") + " " + line
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
