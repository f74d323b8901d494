//! What the monkey does next. A seed always gives the same steps.

use fastrand::Rng;

const KEYS: &str = "up down left right home end pageup pagedown enter enter tab esc esc space backspace backspace \
    delete insert f1 f6";
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzyynnGNQV0123456789/@$[]<>=_-.";
const MODIFIERS: [&str; 10] =
    ["", "", "", "", "ctrl-", "ctrl-", "alt-", "shift-", "ctrl-shift-", "alt-shift-"];
const AFTER_PANE_PREFIX: &str = "c c t v s x z h l w y a tab = [ [ / 0 1 2 3 left right up down shift-left \
    shift-right shift-up shift-down";
/// What the demo agent has a scene for.
const PROMPTS: &str = "help tour markdown run diff approve ask choose todos wait fail";
const COMMANDS: &str = "activity agent attach attachments changes clear close close close close config copy detach \
    exit export find fork goal help history inline jobs layout log mcp memory model new options panes permissions \
    plugins queue recovery reload restart resume rewind scrollback sessions setup skills subagents tab tabs \
    terminal theme tools trust usage worktree";
const TEXTS: [&str; 16] = [
    "word",
    " ",
    "    ",
    "漢字",
    "😀",
    "👩‍👩‍👧",
    "🇯🇵",
    "e\u{301}",
    "\u{200b}",
    "שלום",
    "@src/",
    "notes.md",
    "/",
    "**bold**",
    "`code`",
    "https://example.test/a",
];
const PASTED: [&str; 8] =
    ["\n", "\r\n", "\t", "\x1b[31m", "\u{202e}", "\n```rust\n", "\n| a | b |\n|-|-|\n", "\n- "];
const SETTINGS: [&str; 14] = [
    "",
    "",
    "",
    "keymap = 'vim'",
    "keymap = 'emacs'",
    "theme = 'paper'",
    "language = 'zh'",
    "inline = true",
    "screen_reader = true",
    "fold_pastes = false",
    "layout = { max_width = 40 }",
    "layout = { order = { 'status', 'composer', 'body', 'header' } }",
    "theme = 'no such theme'",
    "not Lua",
];

#[derive(Debug)]
pub enum Step {
    /// Names of keys, with spaces between them.
    Press(String),
    Type(String),
    Paste(String),
    /// Goes back to an empty composer, types a prompt or a slash command, and presses Enter.
    Submit(String),
    /// Stops typing for long enough that a turn goes on and an ask takes keys, and then presses these.
    Answer(&'static str),
    /// SGR reports: a button, a cell, and whether it is pressed.
    Mouse(Vec<(u8, (u16, u16), bool)>),
    Focus(bool),
    Resize(u16, u16),
    /// Saves the config with this setting.
    Configure(&'static str),
}

impl Step {
    /// `size` is the terminal's.
    pub fn random(random: &mut Rng, size: (u16, u16)) -> Self {
        match random.u16(..1000) {
            0 => Self::Answer(pick(random, &["y enter", "n enter", "a enter", "down space enter"])),
            1..480 => Self::Press(key(random)),
            480..560 => Self::Press(format!("ctrl-] {}", word(random, AFTER_PANE_PREFIX))),
            560..570 => Self::Press(format!("ctrl-p {}enter", "down ".repeat(random.usize(..60)))),
            570..573 => Self::Press("ctrl-x ctrl-e".into()),
            573..680 => Self::Type(text(random, &TEXTS, 4)),
            680..715 => Self::Paste(text(random, &[&TEXTS[..], &PASTED].concat(), 12)),
            715..720 => Self::Paste(text(random, &[&TEXTS[..], &PASTED].concat(), 1500)),
            720..750 => Self::Submit(word(random, PROMPTS).into()),
            750..780 => Self::Submit(format!("/{}", word(random, COMMANDS))),
            780..790 => Self::Submit(format!("/{} {}", word(random, COMMANDS), text(random, &TEXTS, 2))),
            790..960 => Self::Mouse(mouse(random, size)),
            960..970 => Self::Focus(random.bool()),
            970..980 => Self::Resize(random.u16(1..24), random.u16(1..14)),
            980..996 => Self::Resize(random.u16(20..180), random.u16(10..50)),
            _ => Self::Configure(pick(random, &SETTINGS)),
        }
    }
}

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn word(random: &mut Rng, words: &'static str) -> &'static str {
    pick(random, &words.split(' ').collect::<Vec<_>>())
}

fn text(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(1..=most)).map(|_| pick(random, pieces)).collect()
}

fn key(random: &mut Rng) -> String {
    let modifiers = pick(random, &MODIFIERS);
    if random.bool() {
        return format!("{modifiers}{}", word(random, KEYS));
    }
    let at = random.usize(..LETTERS.len());
    format!("{modifiers}{}", &LETTERS[at..=at])
}

/// A cell may lie just outside the terminal, as it does when a drag leaves the window.
fn mouse(random: &mut Rng, (columns, rows): (u16, u16)) -> Vec<(u8, (u16, u16), bool)> {
    let [from, to] = [(); 2].map(|()| (random.u16(..columns + 2), random.u16(..rows + 2)));
    match random.u8(..5) {
        0 => [(0, from, true), (0, from, false)].repeat(random.usize(1..=3)),
        1 => vec![(0, from, true), (32, to, true), (0, to, false)],
        2 => vec![(64 + random.u8(..2), from, true); random.usize(1..8)],
        3 => vec![(32, to, true)],
        _ => vec![(random.u8(..68), from, random.bool())],
    }
}
