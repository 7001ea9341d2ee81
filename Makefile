export CGO_ENABLED := 0
export TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/mofedeb-test/tools
export PATH := $(PATH):$(TOOLS)/bin:/usr/sbin:/sbin

BUILD_PACKAGES := debian-archive-keyring patchelf xz-utils

.PHONY: build demo test test-full test-tools lint bench fuzz clean

build:
	go build -trimpath -o bin/mofedeb ./cmd/mofedeb

demo: build
	scripts/need-packages $(BUILD_PACKAGES) gpgv
	go run -trimpath ./internal/demo bin/mofedeb dist

test-tools:
	scripts/need-packages $(BUILD_PACKAGES) $$(cat .ci/packages)
	scripts/need-tools actionlint weed

test: test-tools
	go test -trimpath -timeout 30m ./...

test-full: test-tools
	go test -trimpath -timeout 3h -tags full ./...

lint:
	scripts/need-packages git shellcheck
	scripts/need-tools golangci-lint
	GOFLAGS="$$GOFLAGS -trimpath" scripts/lint

bench: test-tools
	go test -trimpath -timeout 1h -tags bench -p 1 -run '^$$' -bench . -benchtime 1x -v $$(git grep -l '^//go:build bench' | xargs -n1 dirname | sort -u | sed 's|^|./|')

FUZZTIME ?= 20s
fuzz:
	git grep -oE '^func Fuzz\w+' -- '*_test.go' | sed 's|/[^/]*:func | |' | while read -r dir target; do \
		go test -trimpath -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) "./$$dir" || exit; \
	done

clean:
	rm -rf bin dist
