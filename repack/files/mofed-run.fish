complete -c mofed-run -n __fish_use_subcommand -f -a '(mofed-run --list)'
complete -c mofed-run -n __fish_use_subcommand -l help -d 'print the usage'
complete -c mofed-run -n __fish_use_subcommand -l list -d "print the vendor's commands"
complete -c mofed-run -n __fish_use_subcommand -l libs -d "also put the vendor's libraries first"
