package dkms

import (
	"embed"
	"strings"

	"mofedeb/internal/debian/maintscript"
)

//go:embed sh
var sources embed.FS

// source returns a file of the sh directory.
func source(name string) string {
	text, err := sources.ReadFile("sh/" + name)
	if err != nil {
		panic(err) // the names are constants of this package
	}
	return string(text)
}

// functions returns the definitions in the named scripts.
func functions(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		text.WriteString(source(name+".sh") + "\n")
	}
	return text.String()
}

// when runs commands for the actions, a case pattern, that dpkg passes to a script.
func when(actions string, commands ...string) string {
	return "case $1 in\n" + actions + ")\n\t" + strings.Join(commands, "\n\t") + "\n\t;;\nesac"
}

// call is a command made of plain words.
func call(words ...string) string { return strings.TrimSpace(strings.Join(words, " ")) }

func say(text string) string {
	return "printf '%s\\n' " + maintscript.Quote(strings.TrimRight(text, "\n"))
}

func standalone(body string) []byte { return []byte("#!/bin/sh\nset -e\n\n" + body) }
