# Bash completion for hustings. It reads the command's own help, so it is never out of date.

_hustings() {
  local hustings=$1 word=$2 previous=$3 help choices
  COMPREPLY=()
  # What follows -- is another program's.
  [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]] || return 0

  if ((COMP_CWORD == 1)); then
    choices="--help --version $("$hustings" --help | sed -n '/^Subcommands:/,/^$/s/^  \([^ ]*\).*/\1/p')"
  else
    help=$("$hustings" "${COMP_WORDS[1]}" --help 2>/dev/null)
    if [[ $word == -* ]]; then
      choices="--help $(sed -n 's/^  \(--[a-z-]*\).*/\1/p' <<<"$help")"
    elif [[ $previous == --* ]]; then
      # An option with a fixed set of values lists them as "a, b or c".
      choices=$(grep -e "^  $previous [A-Z]" <<<"$help" |
        sed -En 's/.*(  |: )(([a-z0-9-]+, )*[a-z0-9-]+) or ([a-z0-9-]+)( \[.*)?$/\2 \4/p' | tr -d ,)
    elif ((COMP_CWORD == 2)); then
      choices=$(sed -En 's/^Usage: hustings [a-z-]+ \[?([a-z|]+).*/\1/p' <<<"$help" | tr '|' ' ')
    fi
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _hustings hustings
