package nccl

import "strings"

// A matcher finds the causes that fit a text. It remembers its answers, since a failed job repeats one warning
// from every rank and connection.
type matcher struct {
	table   []*cause
	answers map[string][]*cause
	shape   []byte
}

// match returns the causes that fit a text, up to the first that has no condition.
func (m *matcher) match(text string) []*cause {
	const mostAnswers = 4096
	m.shape = appendShape(m.shape[:0], text)
	fitting, known := m.answers[string(m.shape)]
	if !known {
		if m.answers == nil || len(m.answers) == mostAnswers {
			m.answers = map[string][]*cause{}
		}
		fitting = fit(text, m.table)
		m.answers[string(m.shape)] = fitting
	}
	return fitting
}

func fit(text string, table []*cause) []*cause {
	var fitting []*cause
	for _, c := range table {
		if c.pattern.MatchString(text) {
			if fitting = append(fitting, c); c.when == 0 {
				return fitting
			}
		}
	}
	return append(fitting, &unknownWarning)
}

// beforeCode holds what precedes the only numbers whose value a pattern may ask for.
var beforeCode = []string{"error ", "status=", "(", "returned "}

// appendShape leaves out the addresses, ports and sizes in which the repeats of a warning differ.
func appendShape(shape []byte, text string) []byte {
	for i := 0; i < len(text); {
		if text[i] < '0' || text[i] > '9' {
			shape, i = append(shape, text[i]), i+1
			continue
		}
		rest := strings.TrimLeft(text[i:], "0123456789")
		if strings.HasPrefix(text[i:], "0x") {
			rest = strings.TrimLeft(rest[1:], "0123456789abcdef")
		}
		number := "0"
		for _, word := range beforeCode {
			if strings.HasSuffix(text[:i], word) {
				number = text[i : len(text)-len(rest)]
			}
		}
		shape, i = append(shape, number...), len(text)-len(rest)
	}
	return shape
}
