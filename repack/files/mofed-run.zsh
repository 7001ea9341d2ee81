#compdef mofed-run
_arguments \
	'(- *)--help[print the usage]' \
	"(- *)--list[print the vendor's commands]" \
	"--libs[also put the vendor's libraries first]" \
	'(-)1:command:{compadd -- $(mofed-run --list)}' \
	'*:argument:_files'
