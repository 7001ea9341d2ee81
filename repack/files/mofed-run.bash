# shellcheck shell=bash
_mofed_run() {
	local at=1
	[[ ${COMP_WORDS[1]} != --libs || $COMP_CWORD -eq 1 ]] || at=2
	if ((COMP_CWORD == at)); then
		mapfile -t COMPREPLY < <(compgen -W "--help --libs --list $(mofed-run --list)" -- "${COMP_WORDS[at]}")
	elif declare -F _command_offset >/dev/null; then
		_command_offset "$at"
	fi
}
complete -o default -F _mofed_run mofed-run
