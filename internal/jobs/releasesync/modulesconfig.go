package releasesync

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"mofedeb/internal/jobs/prebuilt"
)

// Modules asks for prebuilt kernel modules. In the file it is these settings, or just true or false.
type Modules struct {
	Flavours        []string `yaml:"flavours"`
	With            []string `yaml:"with"`
	SignKey         string   `yaml:"sign-key"`
	SignCertificate string   `yaml:"sign-cert"`

	off bool
}

// UnmarshalYAML uses the older of the library's two signatures, because only that one still refuses unknown keys.
func (m *Modules) UnmarshalYAML(decode func(any) error) error {
	var on bool
	if decode(&on) == nil {
		m.off = !on
		return nil
	}
	type settings Modules
	if err := decode((*settings)(m)); err != nil {
		return err
	}
	if (m.SignKey == "") != (m.SignCertificate == "") {
		return &yaml.TypeError{Errors: []string{"sign-key and sign-cert go together"}}
	}
	if err := prebuilt.CheckWith(m.With); err != nil {
		return &yaml.TypeError{Errors: []string{"with: " + err.Error()}}
	}
	return nil
}

func (m *Modules) wanted() bool { return m != nil && !m.off }

func (m *Modules) paths() []*string {
	if m == nil {
		return nil
	}
	return []*string{&m.SignKey, &m.SignCertificate}
}

// checkModulesHaveValues refuses a bare "modules:", which looks like true but decodes as false.
func checkModulesHaveValues(data []byte) error {
	type place struct{ Modules yaml.Node }
	var file struct {
		place  `yaml:",inline"`
		Follow []place
	}
	if err := yaml.Unmarshal(data, &file); err != nil {
		return err
	}
	for _, p := range append(file.Follow, file.place) {
		if p.Modules.Tag == "!!null" {
			return fmt.Errorf("line %d: modules has no value; write true, false, or settings such as flavours: [amd64] indented below it", p.Modules.Line)
		}
	}
	return nil
}
