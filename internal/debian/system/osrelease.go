package system

import "strings"

// ParseOSRelease returns the variables of an os-release file.
func ParseOSRelease(text string) map[string]string {
	variables := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		variables[name] = strings.Trim(value, `"'`)
	}
	return variables
}
