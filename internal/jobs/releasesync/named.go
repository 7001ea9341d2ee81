package releasesync

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// named holds the settings that the file speaks of, by their flags. The others come from the repository.
// A setting of one entry counts for all, so that it does not pass from that entry to the next through the repository.
type named struct{ build, modules []string }

func readNamed(data []byte) (n named, err error) {
	var file struct {
		Top    map[string]any   `yaml:",inline"`
		Follow []map[string]any `yaml:"follow"`
	}
	if err := yaml.Unmarshal(data, &file); err != nil {
		return n, err
	}
	for _, place := range append(file.Follow, file.Top) {
		modules, _ := place["modules"].(map[string]any)
		n.modules = slices.AppendSeq(n.modules, maps.Keys(modules))
		for key := range place {
			flag := strings.Replace(key, "apt-sources", "apt-source", 1)
			if n.build = append(n.build, flag); flag == "apt-source" || flag == "no-contents" {
				n.modules = append(n.modules, flag)
			}
		}
	}
	return n, nil
}
