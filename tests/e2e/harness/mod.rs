//! Installing, configuring and surviving DeepSeek Harness.

mod endpoint;
mod faults;
mod install;
mod secrets;
mod settings;
mod surrogates;
