format: 1
out: synced
lock: sync.lock
url: https://apt.example.org/mofed
keep: 2
keys: [key.asc]
prefix: /opt/fabric
maintainer: Site <site@example.org>
mirror: ""
recipes: recipes
vendor-url: $SITE
vendor-keys: [vendor.asc]
publish: ["oci://$REGISTRY/synced"]
allow-non-redistributable: true
follow:
  - release: mofed:24.10
    newest: 2
    suites: [bookworm]
    architectures: [amd64]
    exclude: [relic, unwanted]
    allow-foreign: true
    no-contents: true
    with: [openmpi-bin]
    redistributable-only: false
    strict: true
