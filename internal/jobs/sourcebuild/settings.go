package sourcebuild

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/plaintext"
)

// splitSetting parses "[SOURCE:]VALUE", where SOURCE is a glob.
func splitSetting(setting string) (glob, value string) {
	glob, value, scoped := strings.Cut(setting, ":")
	// These colons belong to the value: "PATH=a:b", "foo (>= 1:2)", "python3:any".
	if !scoped || strings.ContainsAny(glob, "= (") || regexp.MustCompile(`^(any|native)($|[ (|])`).MatchString(value) {
		return "*", setting
	}
	return glob, strings.TrimSpace(value)
}

// Validate finds the mistakes in the options that can be detected without a bundle.
func (o Options) Validate() error {
	if err := plaintext.CheckGlobs(slices.Concat(o.Only, o.Exclude)...); err != nil {
		return err
	}
	for _, setting := range o.BuildDepends {
		if _, value := splitSetting(setting); len(mentioned(value)) == 0 {
			return fmt.Errorf("--build-dep %q: want [SOURCE:]PACKAGE", setting)
		}
	}
	for _, setting := range o.Env {
		if _, value := splitSetting(setting); !regexp.MustCompile(`^[A-Za-z_]\w*=`).MatchString(value) {
			return fmt.Errorf("--build-env %q: want [SOURCE:]NAME=VALUE", setting)
		}
	}
	return nil
}

// applySettings gives each source the user's build dependencies and variables.
func (o Options) applySettings(sources []*source) error {
	apply := func(flag string, settings []string, add func(*source, string)) error {
		for _, setting := range settings {
			glob, value := splitSetting(setting)
			used := false
			for _, s := range sources {
				if s.named(glob) {
					add(s, value)
					used = true
				}
			}
			if !used {
				return fmt.Errorf("%s %s: no source matches %s; the sources are %s", flag, setting, glob, names(sources, ", "))
			}
		}
		return nil
	}
	err := apply("--build-dep", o.BuildDepends, (*source).addDependency)
	if err != nil {
		return err
	}
	return apply("--build-env", o.Env, func(s *source, value string) { s.env = append(s.env, value) })
}
