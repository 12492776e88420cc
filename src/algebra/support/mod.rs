//! What the front ends that [`generate`](super::generate) writes are built from.

pub mod lexing;
pub mod parsing;
pub mod typed;
