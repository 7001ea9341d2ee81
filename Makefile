export CGO_ENABLED := 0
export TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/mofedeb-test/tools
export PATH := $(PATH):$(TOOLS)/bin:/usr/sbin:/sbin

PREFIX ?= /usr/local
ARCHITECTURES ?= amd64 arm64

BUILD_PACKAGES := debian-archive-keyring patchelf xz-utils
# A build in a clone records its commit, whatever GOFLAGS says. In a tarball or a linked
# worktree, Go would record the commit of any repository around it.
GO_BUILD := go build -trimpath -buildvcs=$(if $(wildcard .git/HEAD),auto,false) -ldflags='-s -w'
SHARE := $(DESTDIR)$(PREFIX)/share

.PHONY: build install uninstall deb dsc docs demo test test-full test-tools lint bench fuzz clean

build:
	$(GO_BUILD) -o bin/mofedeb ./cmd/mofedeb

# Without go on its PATH, as under sudo, this installs what `make` has built.
install:
	if command -v go >/dev/null || [ ! -x bin/mofedeb ]; then $(MAKE) build; fi
	[ -n "$(DESTDIR)" ] || scripts/need-packages $(BUILD_PACKAGES) || echo "mofedeb build needs: $(BUILD_PACKAGES)" >&2
	install -D -m 755 bin/mofedeb "$(DESTDIR)$(PREFIX)/bin/mofedeb"
	bin/mofedeb dist man | install -D -m 644 /dev/stdin "$(SHARE)/man/man1/mofedeb.1"
	bin/mofedeb completion bash | install -D -m 644 /dev/stdin "$(SHARE)/bash-completion/completions/mofedeb"
	bin/mofedeb completion zsh | install -D -m 644 /dev/stdin "$(SHARE)/zsh/site-functions/_mofedeb"
	bin/mofedeb completion fish | install -D -m 644 /dev/stdin "$(SHARE)/fish/vendor_completions.d/mofedeb.fish"

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/mofedeb" "$(SHARE)/man/man1/mofedeb.1" "$(SHARE)/bash-completion/completions/mofedeb" \
		"$(SHARE)/zsh/site-functions/_mofedeb" "$(SHARE)/fish/vendor_completions.d/mofedeb.fish"

deb: build
	rm -f dist/mofedeb_*.deb
	for arch in $(ARCHITECTURES); do \
		GOARCH=$$arch $(GO_BUILD) -o dist/mofedeb-$$arch ./cmd/mofedeb && bin/mofedeb dist deb dist/mofedeb-$$arch dist || exit; \
	done

# The source is named folder by folder, so that no key or repository in the checkout goes with it.
SOURCE := $(wildcard *.md) LICENSE Makefile go.mod go.sum aptrepo cmd docs internal recipes repack resolver scripts testdata
dsc: build
	rm -rf dist/source dist/mofedeb_*.dsc dist/mofedeb_*.tar.xz
	mkdir -p dist/source
	cp -a $(SOURCE) packaging/debian dist/source
	cd dist/source && go mod vendor
	find dist/source -type f -name '.*' -delete
	bin/mofedeb dist dsc dist/source
	cd dist && dpkg-source --build source
	rm -rf dist/source

# Writes docs/commands.md and the package's copyright file; `make test` fails while they are stale.
docs:
	UPDATE=1 go test -trimpath -count 1 -run 'IsCurrent$$' ./cmd/mofedeb ./internal/jobs/toolpkg

demo: build
	scripts/need-packages $(BUILD_PACKAGES) gpgv
	go run -trimpath ./internal/testkit/demo bin/mofedeb dist

test-tools:
	scripts/need-packages $(BUILD_PACKAGES) $$(cat .ci/packages)
	scripts/need-tools actionlint weed

# `make lint` runs go vet.
test: test-tools
	go test -trimpath -vet=off -timeout 30m ./...

test-full: test-tools
	scripts/need-packages ovmf piuparts podman runc uidmap
	go test -trimpath -vet=off -timeout 3h -tags full ./...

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
