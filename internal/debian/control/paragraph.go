// Package control reads and edits deb822 control data. Fields that are not
// edited keep their bytes, since dpkg is strict about multi-line values.
package control

import (
	"fmt"
	"slices"
	"strings"
)

type field struct {
	name string
	// text is everything between the colon and the field's last newline.
	text string
}

// Paragraph is an ordered set of fields. Names compare without case. The zero
// value is empty, and a copy is not affected by edits to the original.
type Paragraph struct{ fields []field }

// New makes a paragraph from alternating names and values, omitting empty values.
func New(namesAndValues ...string) Paragraph {
	var p Paragraph
	for pair := range slices.Chunk(namesAndValues, 2) {
		p.Set(pair[0], pair[1])
	}
	return p
}

// Parse splits data into paragraphs. It accepts CRLF, a byte order mark and
// comment lines, and refuses a field that occurs twice.
func Parse(data []byte) ([]Paragraph, error) {
	var all []Paragraph
	var fields []field
	var text strings.Builder
	endField := func() {
		if len(fields) > 0 {
			fields[len(fields)-1].text = text.String()
		}
		text.Reset()
	}
	endParagraph := func() {
		endField()
		if len(fields) > 0 {
			all = append(all, Paragraph{fields})
		}
		fields = nil
	}
	number := 0
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		number++
		line = strings.TrimRight(line, "\r\n")
		switch {
		case strings.ContainsAny(line, "\x00\r"):
			return nil, fmt.Errorf("line %d holds a control character", number)
		case strings.Trim(line, " \t") == "":
			endParagraph()
		case line[0] == '#':
		case line[0] == ' ' || line[0] == '\t':
			if len(fields) == 0 {
				return nil, fmt.Errorf("line %d is indented but continues no field", number)
			}
			text.WriteString("\n" + line)
		default:
			name, rest, found := strings.Cut(line, ":")
			if !found || !validFieldName(name) {
				return nil, fmt.Errorf("line %d is not of the form \"Field: value\": %.60q", number, line)
			}
			if len(fields) >= maxFields {
				return nil, fmt.Errorf("line %d: a paragraph has more than %d fields", number, maxFields)
			}
			if (Paragraph{fields}).index(name) >= 0 {
				return nil, fmt.Errorf("line %d repeats the field %s", number, name)
			}
			endField()
			fields = append(fields, field{name: name})
			text.WriteString(rest)
		}
	}
	endParagraph()
	return all, nil
}

const maxFields = 1000

// ParseOne parses data that must hold exactly one paragraph.
func ParseOne(data []byte) (Paragraph, error) {
	all, err := Parse(data)
	if err != nil {
		return Paragraph{}, err
	}
	if len(all) != 1 {
		return Paragraph{}, fmt.Errorf("expected one paragraph, found %d", len(all))
	}
	return all[0], nil
}

func validFieldName(name string) bool {
	return name != "" && name[0] != '-' && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' })
}

func (p Paragraph) index(name string) int {
	return slices.IndexFunc(p.fields, func(f field) bool { return strings.EqualFold(f.name, name) })
}

// Get returns a field's value, or "" if it is absent. Continuation lines keep
// their indentation, so a value that starts on its second line starts with "\n ".
func (p Paragraph) Get(name string) string {
	i := p.index(name)
	if i < 0 {
		return ""
	}
	return strings.Trim(p.fields[i].text, " \t")
}

// Names lists the fields in order.
func (p Paragraph) Names() []string {
	names := make([]string, len(p.fields))
	for i, f := range p.fields {
		names[i] = f.name
	}
	return names
}

// Set replaces or appends a field; an empty value deletes it. Further lines are
// indented and empty ones become " .", so no value can start another field.
func (p *Paragraph) Set(name, value string) {
	value = strings.TrimRight(strings.NewReplacer("\r", "", "\x00", "").Replace(value), " \t\n")
	if value == "" {
		p.Delete(name)
		return
	}
	lines := strings.Split(value, "\n")
	for i, line := range lines {
		switch {
		case i == 0 && line == "":
		case i > 0 && strings.Trim(line, " \t") == "":
			lines[i] = " ."
		case i == 0 || (line[0] != ' ' && line[0] != '\t'):
			lines[i] = " " + line
		}
	}
	edited := field{name, strings.Join(lines, "\n")}
	p.fields = slices.Clone(p.fields)
	if i := p.index(name); i >= 0 {
		p.fields[i] = edited
	} else {
		p.fields = append(p.fields, edited)
	}
}

// Delete removes the named fields.
func (p *Paragraph) Delete(names ...string) {
	for _, name := range names {
		if i := p.index(name); i >= 0 {
			p.fields = slices.Concat(p.fields[:i], p.fields[i+1:])
		}
	}
}

// String prints the paragraph, ending in one newline.
func (p Paragraph) String() string {
	var out strings.Builder
	for _, f := range p.fields {
		out.WriteString(f.name + ":" + f.text + "\n")
	}
	return out.String()
}

// Bytes is String as bytes.
func (p Paragraph) Bytes() []byte { return []byte(p.String()) }
