//! Installing, configuring and surviving DeepSeek Harness.

mod faults;
mod install;
mod secrets;
mod settings;
mod surrogates;
