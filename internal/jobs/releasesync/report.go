package releasesync

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/aptrepo/remote"
	"mofedeb/internal/jobs/prebuilt"
	"mofedeb/repack"
)

// Status is what a run found or did for one release.
type Status string

// The statuses. Missing is for a dry run.
const (
	Built   Status = "built"
	Present Status = "present"
	Missing Status = "missing"
	Failed  Status = "failed"
)

// A Report says what a run did.
type Report struct {
	Format   int       `json:"format"`
	Releases []Outcome `json:"releases"`
	Modules  []Kernel  `json:"modules,omitempty"`
	Resigned bool      `json:"resigned"`
	Remotes  []Upload  `json:"remotes"`
}

// An Outcome is what became of one release.
type Outcome struct {
	Target
	Status   Status           `json:"status"`
	Version  string           `json:"version,omitempty"`
	State    aptrepo.State    `json:"state,omitempty"` // of one that was present
	Tried    bool             `json:"tried,omitempty"` // it was built, and passed a trial
	Error    string           `json:"error,omitempty"`
	LeftOut  []repack.LeftOut `json:"left_out,omitempty"`
	Previous string           `json:"previous,omitempty"` // the version that Changes are against
	Changes  []aptrepo.Change `json:"changes,omitempty"`
}

// A Kernel is the outcome of compiling one release's modules for one kernel. It names no kernel if the release failed for all of them.
type Kernel struct {
	Target Target `json:"target"`
	Status Status `json:"status"`
	prebuilt.Result
}

// An Upload is what was sent to one remote.
type Upload struct {
	Location string `json:"location"`
	remote.Result
	Error string `json:"error,omitempty"`
}

func failed(target Target, err error) Outcome {
	return Outcome{Target: target, Status: Failed, Error: err.Error()}
}

func present(in input, release aptrepo.Release) Outcome {
	return Outcome{Target: in.Target, Status: Present, Version: in.Version, State: release.State}
}

// Failures counts the releases, kernels and uploads that failed.
func (r *Report) Failures() int {
	failures := r.count(Failed) + r.countKernels(Failed)
	for _, upload := range r.Remotes {
		if upload.Error != "" {
			failures++
		}
	}
	return failures
}

func (r *Report) count(status Status) int {
	return len(slices.DeleteFunc(slices.Clone(r.Releases), func(o Outcome) bool { return o.Status != status }))
}

func (r *Report) countKernels(status Status) int {
	return len(slices.DeleteFunc(slices.Clone(r.Modules), func(k Kernel) bool { return k.Status != status }))
}

// Markdown returns a summary for a pull request. Text from upstream appears only as code, so it cannot add links or mentions.
func (r *Report) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "## %s\n\n| Release | Suite | Architecture | Result |\n|---|---|---|---|\n", r.headline())
	for _, o := range r.Releases {
		result := string(o.Status)
		if o.State != "" && o.State != aptrepo.Offered {
			result = string(o.State) + ", not built again"
		} else if o.Tried {
			result = "built, proved and tried as `" + o.Version + "`"
		} else if o.Status == Built {
			result = "built and proved as `" + o.Version + "`"
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s |\n", o.Release, o.Suite, o.Architecture, result)
	}
	for _, o := range r.Releases {
		section(&out, o.String()+" failed", o.Error)
		section(&out, "Left out of "+o.String(), leftOutLines(o.LeftOut)...)
		section(&out, "Changes in "+o.String()+" since "+o.Previous, changeLines(o.Changes)...)
	}
	r.writeModules(&out)
	if r.Resigned {
		out.WriteString("\nThe indexes were signed again.\n")
	}
	for _, upload := range r.Remotes {
		if upload.Error == "" {
			fmt.Fprintf(&out, "\n`%s` is up to date: %d files sent.\n", upload.Location, upload.Files)
		}
		section(&out, "Publishing to `"+upload.Location+"` failed", upload.Error)
	}
	return out.String()
}

func (r *Report) writeModules(out *strings.Builder) {
	var lines []string
	for i, k := range r.Modules {
		lines = append(lines, cmp.Or(k.Kernel, "every kernel")+": "+string(k.Status), k.Error)
		if i+1 == len(r.Modules) || r.Modules[i+1].Target != k.Target {
			section(out, "Modules of "+k.Target.String(), lines...)
			lines = nil
		}
	}
}

func (r *Report) headline() string {
	var parts []string
	for _, status := range []Status{Built, Missing} {
		if n := r.count(status); n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", status))
		}
		if n := r.countKernels(status); n > 0 {
			parts = append(parts, fmt.Sprint("modules ", status, " for ", n, " of ", len(r.Modules), " kernels"))
		}
	}
	if n := r.Failures(); n > 0 {
		parts = append(parts, fmt.Sprint(n, " failed"))
	}
	if len(parts) == 0 {
		return "Upstream releases: nothing new"
	}
	return "Upstream releases: " + strings.Join(parts, ", ")
}

// section writes a heading and an indented code block, which no text can close. GitHub limits the size of a description.
func section(out *strings.Builder, title string, texts ...string) {
	const maxLines = 100
	lines := strings.FieldsFunc(strings.Join(texts, "\n"), func(c rune) bool { return c == '\n' || c == '\r' })
	if len(lines) == 0 {
		return
	}
	if len(lines) > maxLines {
		lines = append(lines[:maxLines], fmt.Sprintf("and %d more lines; --json has them all", len(lines)-maxLines))
	}
	fmt.Fprintf(out, "\n### %s\n\n    %s\n", title, strings.Join(lines, "\n    "))
}

func leftOutLines(leftOut []repack.LeftOut) []string {
	var lines []string
	for _, p := range leftOut {
		lines = append(lines, p.Vendor+": "+p.Reason)
	}
	return lines
}

func changeLines(changes []aptrepo.Change) []string {
	var lines []string
	for _, c := range changes {
		var line string
		switch {
		case c.From == "":
			line = c.Package + " is new: " + c.To
		case c.To == "":
			line = c.Package + " is gone"
		case c.Rebuilt && len(c.Scripts) == 0:
			continue
		default:
			line = c.Package + ": " + c.From + " to " + c.To
		}
		for _, script := range slices.Sorted(maps.Keys(c.Scripts)) {
			line += "; the vendor's " + script + " was " + c.Scripts[script]
		}
		lines = append(lines, line)
	}
	return lines
}
