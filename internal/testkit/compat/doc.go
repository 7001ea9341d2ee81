// Package compat holds today's code against what released versions read, stored and printed: see testdata/released.
package compat
