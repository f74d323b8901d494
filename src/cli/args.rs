//! The command line. `--help`, the shell completions and the man page all come from this definition.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{ArgGroup, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum, ValueHint};

const EXIT_STATUS: &str =
    "Exit status: 0 completed, 1 failed, 2 bad usage or the run needed a person, 130 cancelled.";

/// A fast, hackable terminal UI for coding agents
#[derive(Debug, Default, Parser)]
#[command(name = "dtui", version, after_help = EXIT_STATUS, disable_help_subcommand = true)]
pub struct Args {
    #[command(flatten)]
    pub flags: Flags,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Debug, Default, Parser)]
#[command(name = "dtui", version, after_help = EXIT_STATUS, about = None)]
#[command(group = ArgGroup::new("mode").args(["print", "json", "cli", "tui", "doctor", "clear_checkpoints"]))]
pub struct Flags {
    /// A first message; quotes are optional. With --print, the word - stands for standard input
    #[arg(value_name = "MESSAGE")]
    pub words: Vec<String>,
    /// The place among the words of the `-` that stands for standard input.
    #[arg(skip)]
    pub input_word: Option<usize>,

    /// Resume the session with this id or title
    #[arg(long, short, value_name = "SESSION", help_heading = "Session", conflicts_with = "latest")]
    pub resume: Option<String>,
    /// Resume the newest session of this folder
    #[arg(long = "continue", short = 'c', help_heading = "Session")]
    pub latest: bool,
    /// Reopen the tabs that this project had open at the last quit
    #[arg(long, help_heading = "Session")]
    #[arg(conflicts_with_all = ["resume", "latest", "model", "print", "json", "cli", "doctor", "clear_checkpoints"])]
    pub reopen: bool,
    /// Start with this model, leaving the default as it is
    #[arg(long, short, value_name = "PROVIDER/MODEL", help_heading = "Session")]
    #[arg(conflicts_with_all = ["resume", "latest"])]
    pub model: Option<String>,

    /// Answer one message, from the arguments or standard input, and exit
    #[arg(long, short, help_heading = "Mode")]
    pub print: bool,
    /// What --print writes
    #[arg(long, value_name = "FORMAT", help_heading = "Mode")]
    pub output_format: Option<Format>,
    /// As --print, writing one JSON object a line
    #[arg(long, help_heading = "Mode")]
    pub json: bool,
    /// Chat line by line, for screen readers, pipes and plain terminals
    #[arg(long, help_heading = "Mode")]
    pub cli: bool,
    /// Open the full screen, whatever the terminal seems to be
    #[arg(long, help_heading = "Mode")]
    pub tui: bool,
    /// Draw below the prompt, and keep the conversation in the terminal's scrollback
    #[arg(long, help_heading = "Mode")]
    pub inline: bool,
    /// Keep the terminal's own background
    #[arg(long, help_heading = "Mode")]
    pub tui_transparent: bool,
    /// Check the setup without changing it, and exit
    #[arg(long, help_heading = "Mode", conflicts_with_all = ["words", "resume", "latest"])]
    pub doctor: bool,
    /// Delete the checkpoints of every session, and exit
    #[arg(long, help_heading = "Mode", conflicts_with_all = ["words", "resume", "latest"])]
    pub clear_checkpoints: bool,

    /// Open a terminal pane with this launcher or shell line; may be repeated
    #[arg(long, value_name = "COMMAND", help_heading = "Panes", conflicts_with_all = ["print", "json", "cli"])]
    pub pane: Vec<String>,
    /// Lay the panes out as beside, stacked, three, six, twelve, or a layout from the config
    #[arg(long, value_name = "NAME", help_heading = "Panes", conflicts_with_all = ["print", "json", "cli"])]
    pub layout: Option<String>,

    /// dsh, demo, deerflow, or a name under `agents` in the config
    #[arg(long, global = true, value_name = "NAME", help_heading = "Agent")]
    pub agent: Option<String>,
    /// Use the ACP agent that this command starts
    #[arg(long, value_name = "COMMAND", help_heading = "Agent", conflicts_with = "agent")]
    pub acp: Option<String>,
    /// Apply a Cordis overlay to dsh; may be repeated
    #[arg(long, value_name = "FILE", help_heading = "Agent", value_hint = ValueHint::FilePath)]
    pub patch: Vec<PathBuf>,
    /// How many graph steps a DeerFlow turn may take
    #[arg(long, value_name = "STEPS", help_heading = "Agent", value_parser = clap::value_parser!(u32).range(1..))]
    pub recursion_limit: Option<u32>,

    /// Read the config from this folder
    #[arg(long, global = true, value_name = "DIR", help_heading = "Config", value_hint = ValueHint::DirPath)]
    pub config: Option<PathBuf>,
    /// Use the defaults alone: no config, plugins or project settings
    #[arg(long, global = true, help_heading = "Config", conflicts_with = "config")]
    pub clean: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    StreamJson,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Open the full screen; takes the same options as dtui itself
    Chat {
        #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
        rest: Vec<OsString>,
    },
    /// Install DeepSeek Harness, asking nothing
    Setup,
    #[command(flatten)]
    Attach(super::attach::AttachCommand),
    #[command(flatten)]
    Tool(Box<super::tools::Tool>),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

impl Args {
    pub fn read(mut arguments: Vec<OsString>) -> Result<Self, clap::Error> {
        // Building the parser takes a tenth of the time to the first frame.
        if arguments.len() <= 1 {
            return Ok(Self::default());
        }
        let options = arguments.iter().take_while(|argument| *argument != "--");
        if options
            .into_iter()
            .any(|option| ["--print", "-p", "--json", "--cli"].iter().any(|flag| option == flag))
        {
            if arguments.get(1).is_some_and(|first| first == "chat")
                && arguments.get(2).is_some_and(|next| next.to_string_lossy().starts_with('-'))
            {
                arguments.remove(1);
            }
            // Every word is then part of the message, even one that names a command: `dtui setup a database -p`.
            return Ok(Self { flags: Flags::read(&arguments)?, command: None });
        }
        let args = Self::try_parse_from(&arguments)?;
        if let Some(Command::Chat { rest }) = &args.command {
            let chat =
                arguments[..arguments.len() - rest.len()].iter().rposition(|argument| argument == "chat");
            arguments.remove(chat.unwrap_or(1));
            return Ok(Self { flags: Flags { tui: true, ..Flags::read(&arguments)? }, command: None });
        }
        args.flags.check()?;
        Ok(args)
    }
}

impl Flags {
    fn read(arguments: &[OsString]) -> Result<Self, clap::Error> {
        let matches = Self::command().try_get_matches_from(arguments)?;
        let words: Vec<_> = matches.indices_of("words").into_iter().flatten().collect();
        for flag in ["print", "json", "cli"].into_iter().filter(|flag| matches.get_flag(flag)) {
            let before = |word: &usize| Some(*word) < matches.index_of(flag);
            if words.iter().any(before) && !words.iter().all(before) {
                return Err(usage(&format!(
                    "the message is on both sides of --{flag}; put it on one side, or quote it"
                )));
            }
        }
        let mut flags = Self::from_arg_matches(&matches)?;
        flags.check()?;
        if flags.print || flags.json {
            // After `--`, a dash is only a dash.
            let literal = arguments.iter().skip_while(|argument| *argument != "--").skip(1).count();
            let words = &flags.words[..flags.words.len().saturating_sub(literal)];
            if words.iter().filter(|word| *word == "-").count() > 1 {
                return Err(usage(
                    "only one - can stand for standard input; quote the message to keep its dashes",
                ));
            }
            flags.input_word = words.iter().position(|word| word == "-");
        }
        Ok(flags)
    }

    /// clap waives `requires` when the required flag conflicts with another that is present.
    fn check(&self) -> Result<(), clap::Error> {
        if self.output_format.is_some() && !self.print {
            Err(usage("--output-format needs --print"))
        } else {
            Ok(())
        }
    }

    pub fn message(&self) -> Option<String> {
        Some(self.words.join(" ")).filter(|message| !message.trim().is_empty())
    }
}

/// An error that exits with 2.
pub fn usage(message: &str) -> clap::Error {
    Args::command().error(ErrorKind::ArgumentConflict, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<Args, clap::Error> {
        Args::read(["dtui"].into_iter().chain(line.split(' ')).map(OsString::from).collect())
    }

    #[test]
    fn every_word_on_one_side_of_the_flag_is_the_message() {
        for (line, message) in [
            ("--print sum it up", "sum it up"),
            ("sum it up --json", "sum it up"),
            ("--print sum --model a/b it up", "sum it up"),
            ("setup a database -p", "setup a database"),
            ("chat about it --cli", "chat about it"),
            ("chat --print hello", "hello"),
            ("--print -- -1 or --json", "-1 or --json"),
            ("--agent demo chat --continue go on", "go on"),
        ] {
            let args = read(line).unwrap();
            assert!(args.command.is_none());
            assert_eq!(args.flags.message().as_deref(), Some(message), "{line}");
        }
    }

    #[test]
    fn a_lone_dash_stands_for_standard_input_only_in_print_and_before_a_double_dash() {
        for (line, place) in [
            ("-p review - closely", Some(1)),
            ("- --json", Some(0)),
            ("-p - -- 5 - 3", Some(0)),
            ("-p -- 5 - 3", None),
            ("--cli 5 - 3", None),
        ] {
            assert_eq!(read(line).unwrap().flags.input_word, place, "{line}");
        }
    }

    #[test]
    fn no_arguments_mean_what_the_parser_would_make_of_them() {
        let read = Args::read(vec!["dtui".into()]).unwrap();
        assert_eq!(format!("{read:?}"), format!("{:?}", Args::parse_from(["dtui"])));
    }

    #[test]
    fn flags_that_contradict_each_other_exit_with_2() {
        for line in [
            "sum --print it",
            "sum --json it",
            "--print - and -",
            "--print --json hi",
            "--output-format json",
            "--json --output-format text hi",
            "--resume a --model b/c",
            "--continue --resume a",
            "--reopen --continue",
            "--recursion-limit 0",
        ] {
            assert_eq!(read(line).unwrap_err().exit_code(), 2, "{line}");
        }
    }
}
