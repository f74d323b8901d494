//! dtui: a terminal UI for coding agents. `docs/architecture.md` explains how the modules fit.

pub mod base;

pub mod git;

pub mod log;

pub mod harness;

pub mod checkpoint;

pub mod composer;

pub mod render;

pub mod terminal;

pub mod pty;

pub mod script;

pub mod engine;

pub mod app;

pub mod cli;

#[cfg(test)]
mod tests;
