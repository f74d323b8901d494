//! End-to-end tests: the real binary in a real terminal on the real harness, with only the model faked.

// For `harness/driver.rs`, which is also part of the library.
use dtui::{base, log};

pub mod rig;

mod acp;
mod asks;
mod authors;
mod community;
mod completion;
mod composer;
mod config;
mod conversation;
mod copy;
mod crash;
mod detach;
mod drafts;
mod dsh_protocol;
#[path = "../../src/tests/generated.rs"]
mod generated;
mod git;
mod habits;
mod harness;
mod inline;
mod key_reference;
mod keymaps;
mod language;
mod limits;
mod manual;
mod monkey;
mod pane_programs;
mod pane_sandbox;
mod panels;
mod panes;
mod planted;
mod rig_check;
mod scripting;
mod size;
mod state;
mod tabs;
mod terminal;
mod transcript;
mod undo;
mod usage;
mod working_day;
mod writes;
