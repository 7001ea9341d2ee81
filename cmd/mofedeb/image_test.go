package main

import (
	"testing"

	"mofedeb/internal/testkit/testenv"
)

func TestImageAndSyncUsage(t *testing.T) {
	testenv.Contains(t, runRepo(t, 2, "image repo --out a.tar"), "--base is required")
	testenv.Contains(t, runRepo(t, 2, "image repo --base a.tar --out typo"), "--out: cannot tell where")
	testenv.Contains(t, runRepo(t, 2, "sync"), "--config is required")
}
