package repack

import (
	"regexp"
	"strings"
)

var unitName = regexp.MustCompile(`(/?[\w-]+)(@[^\s"']*?)?(\.(?:service|socket|timer|target|path))\b`)

// renameUnits follows the units that got another name, instances of templates included.
func (p *planner) renameUnits(line string) string {
	return unitName.ReplaceAllStringFunc(line, func(match string) string {
		parts := unitName.FindStringSubmatch(match)
		template := parts[2][:min(1, len(parts[2]))]
		if renamed, found := p.layout.units[parts[1]+template+parts[3]]; found {
			return strings.TrimSuffix(renamed, template+parts[3]) + parts[2] + parts[3]
		}
		return match
	})
}
