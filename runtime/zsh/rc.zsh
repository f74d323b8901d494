# The .zshrc of a confined pane. After the user's own, it moves the history to a copy that can be written.
if (( $+dtui_own )); then ZDOTDIR=$dtui_own; else unset ZDOTDIR; fi
[[ -r ${ZDOTDIR:-$HOME}/.zshrc ]] && source "${ZDOTDIR:-$HOME}/.zshrc"

if [[ -n ${HISTFILE-} && ! -w ${HISTFILE:h} ]]; then
  [[ -r $HISTFILE && ! -e $dtui_folder/history ]] && command cp -- "$HISTFILE" "$dtui_folder/history"
  HISTFILE=$dtui_folder/history
fi
unset dtui_folder dtui_own
