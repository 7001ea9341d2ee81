package disk

import (
	"errors"
	"regexp"
	"strings"
)

// sumLine matches a bare sum, and what sha256sum, sha256sum --tag and openssl dgst print for one file.
var sumLine = regexp.MustCompile(`(?i)^\\?(?:(?:sha256:)?([0-9a-f]{64})(?:[ \t].*)?|SHA2?-?256 ?\(.*\) ?= ?([0-9a-f]{64}))$`)

// ParseSHA256 takes the sum from a line as users paste it. Its errors continue a sentence that names the text.
func ParseSHA256(text string) (string, error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if strings.Contains(text, "\n") {
		return "", errors.New("has several lines; give only the one for this file")
	}
	match := sumLine.FindStringSubmatch(text)
	if match == nil {
		return "", errors.New("is not 64 hexadecimal digits; give what sha256sum prints")
	}
	return strings.ToLower(match[1] + match[2]), nil
}
