package control

import (
	"fmt"
	"iter"
	"regexp"
	"strings"

	"pault.ag/go/debian/dependency"
)

// Relation names one package, with an optional qualifier (":any") and version constraint.
type Relation struct {
	Name      string
	Qualifier string
	Operator  string // "", "<<", "<=", "=", ">=" or ">>"
	Version   string
}

// Alternatives is a list of relations joined by "|".
type Alternatives []Relation

// Relations is the value of a field such as Depends.
type Relations []Alternatives

var (
	obsoleteOperator = regexp.MustCompile(`\(\s*([<>])\s*([^<>=\s])`)
	relationShape    = regexp.MustCompile(`^([A-Za-z0-9][A-Za-z0-9+._-]*)(?::([a-z0-9-]+))? ?(\([<>= ]+[A-Za-z0-9.+:~-]+ ?\))?$`)
)

// ParseRelations parses a relation field of a binary package. Like dpkg it
// reads the obsolete < and > as <= and >=; it also passes over empty items.
func ParseRelations(value string) (Relations, error) {
	var all Relations
	for item := range strings.SplitSeq(value, ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		var choices Alternatives
		for text := range strings.SplitSeq(item, "|") {
			relation, err := parseRelation(strings.Join(strings.Fields(text), " "))
			if err != nil {
				return nil, fmt.Errorf("relation %.80q: %w", strings.TrimSpace(item), err)
			}
			choices = append(choices, relation)
		}
		all = append(all, choices)
	}
	return all, nil
}

func parseRelation(text string) (Relation, error) {
	// The library passes over stray characters, so the shape is checked first.
	parts := relationShape.FindStringSubmatch(text)
	if parts == nil {
		return Relation{}, fmt.Errorf("expected \"name\" or \"name (>= version)\"")
	}
	relation := Relation{Name: strings.ToLower(parts[1]), Qualifier: parts[2]}
	if parts[3] == "" {
		return relation, nil
	}
	parsed, err := dependency.Parse("p " + obsoleteOperator.ReplaceAllString(parts[3], "($1= $2"))
	if err != nil {
		return Relation{}, err
	}
	bound := parsed.Relations[0].Possibilities[0].Version
	relation.Operator, relation.Version = bound.Operator, strings.TrimSpace(bound.Number)
	return relation, CheckVersion(relation.Version)
}

// ScanRelations yields every alternative of every relation in a field. It is for indexes, which hold a third
// of a million of them: it checks and allocates nothing, since ParseRelations would take longer than a whole proof.
func ScanRelations(value string) iter.Seq[Relation] {
	return func(yield func(Relation) bool) {
		for text := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == '|' }) {
			if relation := cutRelation(text); relation.Name != "" && !yield(relation) {
				return
			}
		}
	}
}

func cutRelation(text string) (r Relation) {
	name, constraint, _ := strings.Cut(text, "(")
	r.Name, r.Qualifier, _ = strings.Cut(strings.TrimSpace(name), ":")
	constraint, _, _ = strings.Cut(strings.TrimSpace(constraint), ")")
	rest := strings.TrimLeft(constraint, "<=>")
	if r.Version = strings.TrimSpace(rest); r.Version == "" {
		return r
	}
	// dpkg reads the obsolete forms "(< 1)", "(> 1)" and "(1)" as <=, >= and =.
	switch r.Operator = constraint[:len(constraint)-len(rest)]; r.Operator {
	case "<", ">", "":
		r.Operator += "="
	}
	return r
}

// Allows reports whether a version meets the constraint.
// The empty version, which an unversioned Provides has, meets no constraint.
func (r Relation) Allows(version string) bool {
	if r.Operator == "" || version == "" {
		return r.Operator == ""
	}
	switch order := CompareVersions(version, r.Version); {
	case order < 0:
		return r.Operator[0] == '<'
	case order > 0:
		return r.Operator[0] == '>'
	default:
		return strings.Contains(r.Operator, "=")
	}
}

func (r Relation) String() string {
	text := r.Name
	if r.Qualifier != "" {
		text += ":" + r.Qualifier
	}
	if r.Operator != "" {
		text += " (" + r.Operator + " " + r.Version + ")"
	}
	return text
}

func (a Alternatives) String() string { return join(a, " | ") }

func (r Relations) String() string { return join(r, ", ") }

func join[T fmt.Stringer](items []T, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, separator)
}
