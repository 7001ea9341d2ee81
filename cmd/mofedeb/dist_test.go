package main

import (
	"io"
	"testing"

	"mofedeb/cmd/mofedeb/internal/manual"
	"mofedeb/internal/testkit/testenv"
)

func TestCommandReferenceIsCurrent(t *testing.T) {
	testenv.Current(t, "../../docs/commands.md", manual.Markdown(newApp(io.Discard, io.Discard)))
}
