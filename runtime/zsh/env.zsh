# The .zshenv of a confined pane. It runs the user's own files, and has zsh come back here only for .zshrc.
dtui_folder=$ZDOTDIR
if (( $+DTUI_ZDOTDIR )); then ZDOTDIR=$DTUI_ZDOTDIR; else unset ZDOTDIR; fi
[[ -r ${ZDOTDIR:-$HOME}/.zshenv ]] && source "${ZDOTDIR:-$HOME}/.zshenv"

if [[ -o interactive && -o rcs ]]; then
  # zsh will look for a login shell's .zprofile in this folder too.
  [[ -o login && -r ${ZDOTDIR:-$HOME}/.zprofile ]] && source "${ZDOTDIR:-$HOME}/.zprofile"
  (( $+ZDOTDIR )) && dtui_own=$ZDOTDIR
  export ZDOTDIR=$dtui_folder
else
  unset dtui_folder
fi
