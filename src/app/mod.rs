//! The full-screen front end. It turns input into calls of the engine, and the engine's events into frames.
//!
//! Everything here runs on the UI thread. Each group of modules imports only from those above it.

mod areas;
mod drafts;
mod frame;
mod job;
mod keyboard;
mod notices;
mod pacing;
mod presence;
mod workspace_files;

mod context;
mod layer;

mod asks;
mod composer;
mod panels;
mod panes;
mod transcript;

mod tab;

mod cards;
mod commands;
mod draw;

mod input;
mod keys;

mod run;
mod saved_tabs;
mod screen;

pub use commands::catalog;
pub use run::{Ending, FirstPanes, run};
