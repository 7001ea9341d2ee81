package plaintext

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// DecodeYAML fills v from a single document that states its format and has no key that v lacks.
// manual is the page that lists the keys.
func DecodeYAML(data []byte, format int, manual string, v any) error {
	// The format comes first: a newer file's unknown keys are not the user's mistake.
	var head struct{ Format int }
	if err := yaml.Unmarshal(data, &head); err != nil {
		return reword(err, manual)
	}
	if err := CheckFormat(head.Format, format); err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(v); err != nil {
		return reword(err, manual)
	}
	var second any
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second != nil) {
		return errors.New("it holds more than one YAML document; merge them")
	}
	return nil
}

// CheckFormat accepts the formats from 1 to newest.
func CheckFormat(got, newest int) error {
	if got > newest {
		return fmt.Errorf("format %d is newer than this mofedeb reads (%d); upgrade mofedeb", got, newest)
	} else if got < 1 {
		return fmt.Errorf("it does not state its format; add format: %d", newest)
	}
	return nil
}

var (
	unknownKey = regexp.MustCompile(`field (\S+) not found in type \S+`)
	wrongType  = regexp.MustCompile("(?s)cannot unmarshal !!\\w+ (?:`.*` )?into (\\S+)")
)

func reword(err error, manual string) error {
	typeErr, wellFormed := errors.AsType[*yaml.TypeError](err)
	if !wellFormed {
		return fmt.Errorf("%w; check for tabs, no-break spaces and unclosed quotes", err)
	}
	var mistakes []string
	for _, text := range typeErr.Errors {
		text = unknownKey.ReplaceAllString(text, `unknown key "$1"`)
		if match := wrongType.FindStringSubmatch(text); match != nil {
			text = strings.Replace(text, match[0], "expected "+describe(match[1]), 1)
		}
		mistakes = append(mistakes, text)
	}
	return fmt.Errorf("%s; check spelling and indentation against %s", strings.Join(mistakes, "; "), manual)
}

func describe(goType string) string {
	switch {
	case goType == "int":
		return "a number without quotes"
	case goType == "bool":
		return "true or false"
	case strings.HasPrefix(goType, "[]"):
		return "a list, as in [a, b]"
	case goType == "string":
		return "a single value"
	}
	return "another kind of value"
}
