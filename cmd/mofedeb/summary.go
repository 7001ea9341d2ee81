package main

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/jobs/manifest"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/jobs/trial"
	"mofedeb/internal/plaintext"
	"mofedeb/repack"
)

// printSummary closes a build: what was moved, what was left out and why, and what to run on a node.
func printSummary(w io.Writer, result *pipeline.Result, options pipeline.Options) {
	verb := "Published"
	if result.Unchanged {
		verb = "Nothing has changed. Already published:"
	}
	fmt.Fprintf(w, "%s %s for %s (%s), revision %s: %d packages in %s\n",
		verb, result.Release, result.Suite, result.Architecture, result.Revision, len(result.Offered), options.Out)
	if !result.Input.Signed {
		fmt.Fprintln(w, "The bundle was not signed; the manifest says so.")
	}
	prefix := cmp.Or(options.Repack.Prefix, repack.DefaultPrefix)
	printMoves(w, result, prefix)

	var leftOut []remark
	for _, name := range result.Input.Excluded {
		leftOut = append(leftOut, remark{name, "excluded"})
	}
	for _, out := range result.LeftOut {
		leftOut = append(leftOut, remark{out.Vendor, out.Reason})
	}
	printGrouped(w, "Left out", leftOut)
	printGone(w, result.Gone)
	var members []string
	for _, lost := range changesOf(result, repack.LostMember, func(c repack.Change) string { return c.Subject }) {
		members = append(members, lost.text)
	}
	if slices.Sort(members); len(members) > 0 {
		fmt.Fprintf(w, "\nThe metapackages go without:\n%s", wrap(strings.Join(slices.Compact(members), ", "), "  "))
	}
	printGrouped(w, "Vendor scripts that were dropped with no recipe to account for them",
		changesOf(result, repack.DroppedScript, func(c repack.Change) string { return c.Subject }))
	printGrouped(w, "Files that were kept from changing Debian", changesOf(result, repack.ConfinedFile, func(c repack.Change) string { return c.Subject + ": " + c.Detail }))
	printGrouped(w, "Patches that were skipped", changesOf(result, repack.SkippedPatch, func(c repack.Change) string { return c.Subject + ": " + c.Detail }))
	printGrouped(w, "Compiled-in paths that still name the old place",
		changesOf(result, repack.UnpatchablePath, func(c repack.Change) string { return path.Base(c.Subject) + ": " + c.Detail }))
	uncompilable := changesOf(result, repack.Uncompilable, func(c repack.Change) string { return c.Detail })
	printGrouped(w, "Only for nodes with an older kernel; others stay on Debian's driver", uncompilable)
	printGrouped(w, "The driver's kernels", changesOf(result, repack.KernelRange, func(c repack.Change) string { return c.Detail }))

	if result.Proof != nil && len(result.Proof.With) > 0 {
		fmt.Fprintf(w, "\nProved: each package installs beside Debian's\n%s", wrap(strings.Join(result.Proof.With, ", "), "  "))
	}
	if options.Trial != nil {
		fmt.Fprintf(w, "\nTried in throw-away roots, with no adapter:\n%s%s\n", trial.Text(result.Trial.Checks), trial.Verdict(result.Trial.Checks))
	}
	printNodeLines(w, result, prefix, len(uncompilable) == 0)
}

// printNodeLines gives the choices as comments, so that pasting all of it installs none of them.
func printNodeLines(w io.Writer, result *pipeline.Result, prefix string, driverCompiles bool) {
	fmt.Fprintf(w, "\nWhere mofedeb is installed, root can run this one line in place of those below:\n  %s\n", result.InstallLine)
	fmt.Fprintf(w, "\nOn a node:\n\n%s# Then install, as root, what the node needs:\n", result.Instructions)
	for _, suggestion := range aptrepo.Suggest(result.Offered) {
		if !suggestion.Driver || driverCompiles {
			fmt.Fprintf(w, "#   %-32s  %s\n", "apt install "+suggestion.Package, suggestion.Purpose)
		}
	}
	for i, hint := range aptrepo.Hints(result.Offered, prefix) {
		if i == 0 {
			fmt.Fprintln(w, "# After that:")
		}
		fmt.Fprintf(w, "#   %-32s  %s\n", hint.Command, hint.Purpose)
	}
}

func printGone(w io.Writer, gone []manifest.Gone) {
	var rows []remark
	for _, p := range gone {
		if p.Heirs == "" {
			rows = append(rows, remark{p.Package, "last in " + p.LastIn + "; apt full-upgrade removes them from the nodes, and apt upgrade holds those nodes back"})
		} else {
			rows = append(rows, remark{p.Package, "absorbed by " + p.Heirs + "; an empty package leads there"})
		}
	}
	printGrouped(w, "Gone since the previous build", rows)
}

func printMoves(w io.Writer, result *pipeline.Result, prefix string) {
	var moved, configuration, bound, edited int
	for _, p := range result.Packages {
		for _, file := range p.Files {
			switch {
			case file.From == "" || file.From == file.Path:
			case fspath.Within(file.Path, prefix):
				moved++
			case fspath.Within(file.Path, "/etc/mofed"):
				configuration++
			}
			bound += min(len(file.RunPath), 1)
			edited += min(len(file.Edits), 1)
		}
	}
	fmt.Fprintf(w, "\nMoved %d files to %s and %d to /etc/mofed.\nSet the RUNPATH of %d files, and rewrote paths in %d.\n", moved, prefix, configuration, bound, edited)
}

// remark is a sentence about a package.
type remark struct{ name, text string }

func changesOf(result *pipeline.Result, kind repack.ChangeKind, describe func(repack.Change) string) (rows []remark) {
	for _, p := range result.Packages {
		for _, change := range p.Changes {
			if change.Kind == kind {
				rows = append(rows, remark{p.Name, describe(change)})
			}
		}
	}
	return rows
}

// printGrouped prints each remark once, after all the packages that it is about.
func printGrouped(w io.Writer, title string, rows []remark) {
	if len(rows) == 0 {
		return
	}
	var texts []string
	names := map[string][]string{}
	for _, row := range rows {
		if names[row.text] == nil {
			texts = append(texts, row.text)
		}
		names[row.text] = append(names[row.text], row.name)
	}
	fmt.Fprintf(w, "\n%s:\n", title)
	var above string
	for _, text := range texts {
		if heading := wrap(strings.Join(names[text], ", "), "  "); heading != above {
			fmt.Fprint(w, heading)
			above = heading
		}
		fmt.Fprint(w, wrap(text, "      "))
	}
}

func wrap(text, margin string) string { return plaintext.Wrap(text, margin, 100) + "\n" }
