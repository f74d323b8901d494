//! Tests of the library as a whole.

mod generated;
mod reference;
