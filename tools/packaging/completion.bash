# Bash completion for spillway. Commands and flags come from its own --help.

# Prints each flag of a command, and after a space the name of its value, if it takes one.
_spillway_flags() {
    "$1" "$2" --help 2>/dev/null | sed -n 's/^  \(--[a-z-]*\( [^ ][^ ]*\)\{0,1\}\).*/\1/p'
}

_spillway_offer() {
    mapfile -t COMPREPLY < <(compgen "${@:2}" -- "$1")
}

_spillway_offer_paths() {
    compopt -o filenames 2>/dev/null
    _spillway_offer "$@"
}

# Completes the word $1 as a value of the kind $2, such as FILE or try|fail.
_spillway_value() {
    local choices
    choices=$(tr '|' '\n' <<<"$2" | grep -v '[A-Z]')
    case $2 in
    *DIR* | *FOLDER*) _spillway_offer_paths "$1" -d ;;
    *FILE* | *RECORD*) _spillway_offer_paths "$1" -f -W "$choices" ;;
    *) _spillway_offer "$1" -W "$choices" ;;
    esac
}

_spillway_jobs() {
    "$1" ps 2>/dev/null | awk 'NR > 1 { print $1 }'
}

# Completes the command line that starts at word $1.
_spillway_program() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)); then
        _spillway_offer "${COMP_WORDS[COMP_CWORD]}" -c
    else
        _spillway_offer_paths "${COMP_WORDS[COMP_CWORD]}" -f
    fi
}

_spillway() {
    local spillway=${1/#\~/$HOME} typed=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]}
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        _spillway_offer "$typed" -W \
            "--help --version $("$spillway" --help | sed -n '/^Commands/,$s/^  \([a-z]*\) .*/\1/p')"
        return
    fi

    local flags runs_program='' kind='' awaited='' has_operand='' i word
    flags=$(_spillway_flags "$spillway" "$command")
    "$spillway" "$command" --help 2>/dev/null | grep -q '^Usage.*PROGRAM' && runs_program=yes
    # Bash makes words of the = and the : inside a flag's value.
    for ((i = 2; i <= COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $word == [=:] ]]; then
            awaited=$kind
        elif ((i == COMP_CWORD)); then
            break
        elif [[ $awaited ]]; then
            awaited=
        elif [[ $word == --?* ]]; then
            kind=$(awk -v flag="$word" '$1 == flag { print $2 }' <<<"$flags")
            awaited=$kind
        elif [[ $runs_program ]]; then
            [[ $word == -- ]] && ((i++))
            _spillway_program "$i"
            return
        else
            has_operand=yes
        fi
    done

    if [[ $awaited ]]; then
        _spillway_value "${typed#[=:]}" "$awaited"
    elif [[ $typed == -* ]]; then
        _spillway_offer "$typed" -W "$(cut -d' ' -f1 <<<"$flags")"
    elif [[ $runs_program ]]; then
        _spillway_program "$COMP_CWORD"
    elif [[ $command == limit || $command == ps ]]; then
        [[ $has_operand || $command == ps ]] || _spillway_offer "$typed" -W "$(_spillway_jobs "$spillway")"
    elif [[ $command == report || $command == watch ]]; then
        _spillway_offer_paths "$typed" -f -W "$(_spillway_jobs "$spillway")"
    else
        _spillway_offer_paths "$typed" -f
    fi
}

complete -F _spillway spillway
