package depsolve

import (
	"iter"
	"strings"

	"mofedeb/internal/debian/control"
)

// Atom is one alternative of a relation, such as "python3:any (>= 3.9)".
//
// A suite holds a third of a million of them. They are cut from the index in
// place, since a general parser alone would take longer than a whole proof.
type Atom struct {
	Name, Architecture, Operator, Version string
}

// Relations yields the comma-separated relations of a field.
func Relations(field string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for relation := range strings.SplitSeq(field, ",") {
			if relation = strings.TrimSpace(relation); relation != "" && !yield(relation) {
				return
			}
		}
	}
}

// Atoms yields every alternative of every relation in a field.
func Atoms(field string) iter.Seq[Atom] {
	return func(yield func(Atom) bool) {
		for text := range strings.FieldsFuncSeq(field, func(r rune) bool { return r == ',' || r == '|' }) {
			if atom := parseAtom(text); atom.Name != "" && !yield(atom) {
				return
			}
		}
	}
}

func parseAtom(text string) Atom {
	var atom Atom
	name, constraint, versioned := strings.Cut(text, "(")
	atom.Name, atom.Architecture, _ = strings.Cut(strings.TrimSpace(name), ":")
	if versioned {
		constraint, _, _ = strings.Cut(strings.TrimSpace(constraint), ")")
		rest := strings.TrimLeft(constraint, "<=>")
		atom.Operator, atom.Version = constraint[:len(constraint)-len(rest)], strings.TrimSpace(rest)
	}
	return atom
}

func (a Atom) String() string {
	text := a.Name
	if a.Architecture != "" {
		text += ":" + a.Architecture
	}
	if a.Version != "" {
		text += " (" + a.Operator + " " + a.Version + ")"
	}
	return text
}

// Accepts reports whether a version meets the constraint. The empty version,
// that of a plain Provides, meets none.
func (a Atom) Accepts(candidate string) bool {
	if a.Version == "" || candidate == "" {
		return a.Version == ""
	}
	// dpkg reads the obsolete < and > as <= and >=.
	operator := a.Operator
	if operator == "<" || operator == ">" || operator == "" {
		operator += "="
	}
	return control.Relation{Operator: operator, Version: a.Version}.Allows(candidate)
}
