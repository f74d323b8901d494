//! End-to-end tests: the real binary in a real terminal on the real harness, with only the model faked.

pub mod rig;

mod rig_check;
