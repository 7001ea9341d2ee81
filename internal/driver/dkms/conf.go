// Package dkms turns a vendor's DKMS source tree into a well-behaved package:
// it reads dkms.conf without running it, and writes the maintainer scripts.
package dkms

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Module is a source tree as DKMS names it.
type Module struct {
	Name    string
	Version string
}

// Dir is where DKMS looks for the module's source.
func (m Module) Dir() string { return "/usr/src/" + m.Name + "-" + m.Version }

// IsConf reports whether DKMS would read the file at an absolute path.
func IsConf(file string) bool {
	matched, _ := path.Match("/usr/src/*/dkms.conf", file)
	return matched
}

// Names end up in shell scripts that run as root, so they hold nothing a shell interprets.
var (
	plainWord    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.+~-]*$`)
	versionedDir = regexp.MustCompile(`^(.+?)-([0-9].*)$`)
)

// ReadConf names the module whose dkms.conf, at the absolute path file, holds conf.
//
// DKMS finds a source tree by its directory, NAME-VERSION, and vendors leave
// stale values in dkms.conf. So the file only decides where the name ends.
func ReadConf(file string, conf []byte) (Module, error) {
	if !IsConf(file) {
		return Module{}, fmt.Errorf("%s is not where DKMS looks: /usr/src/NAME-VERSION/dkms.conf", file)
	}
	values, err := assignments(file, conf)
	if err != nil {
		return Module{}, fmt.Errorf("not a shell script that DKMS could read: %w", err)
	}
	dir := path.Base(path.Dir(file))
	m := splitDir(dir, values["PACKAGE_NAME"], values["PACKAGE_VERSION"])
	if !plainWord.MatchString(m.Name) || !plainWord.MatchString(m.Version) {
		return Module{}, fmt.Errorf("%s: the directory %q is not NAME-VERSION in letters, digits and _.+~-", file, dir)
	}
	return m, nil
}

func splitDir(dir, name, version string) Module {
	if dir == name+"-"+version {
		return Module{name, version}
	}
	if rest, ok := strings.CutSuffix(dir, "-"+version); ok {
		return Module{rest, version}
	}
	if rest, ok := strings.CutPrefix(dir, name+"-"); ok && strings.IndexAny(rest, "0123456789") == 0 {
		return Module{name, rest}
	}
	if parts := versionedDir.FindStringSubmatch(dir); parts != nil {
		return Module{parts[1], parts[2]}
	}
	return Module{}
}

// assignments returns the variables that a script sets unconditionally, to
// values that need no command to work out.
func assignments(file string, script []byte) (map[string]string, error) {
	parsed, err := syntax.NewParser().Parse(bytes.NewReader(script), file)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, statement := range parsed.Stmts {
		var assigns []*syntax.Assign
		switch command := statement.Cmd.(type) {
		case *syntax.CallExpr:
			if len(command.Args) == 0 {
				assigns = command.Assigns
			}
		case *syntax.DeclClause:
			assigns = command.Args
		}
		for _, assign := range assigns {
			if assign.Name == nil || assign.Value == nil || assign.Index != nil {
				continue
			}
			if value, ok := constant(assign.Value.Parts, values); ok && !assign.Append {
				values[assign.Name.Value] = value
			} else {
				delete(values, assign.Name.Value)
			}
		}
	}
	return values, nil
}

// maxValue limits a variable to the length of a file name, so a script that doubles a value on each line cannot exhaust memory.
const maxValue = 255

func constant(parts []syntax.WordPart, known map[string]string) (string, bool) {
	var value strings.Builder
	for _, part := range parts {
		text, ok := "", false
		switch part := part.(type) {
		case *syntax.Lit:
			text, ok = part.Value, true
		case *syntax.SglQuoted:
			text, ok = part.Value, true
		case *syntax.DblQuoted:
			text, ok = constant(part.Parts, known)
		case *syntax.ParamExp:
			if part.Param != nil && part.Exp == nil && part.Repl == nil && part.Slice == nil && !part.Length && !part.Excl {
				text, ok = known[part.Param.Value]
			}
		}
		if value.WriteString(text); !ok || value.Len() > maxValue {
			return "", false
		}
	}
	return value.String(), true
}
