// Package plaintext holds the work on text that several jobs share: globs, wrapping, strict YAML, and output that cannot steer a terminal.
package plaintext
