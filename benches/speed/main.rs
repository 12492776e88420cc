//! Times Forsooth beside its peers, in one run, and prints the tables of the book's page on speed.
//!
//! `cargo bench --bench speed -- NAME` prints one part. It needs `spin`, `rumur`, `cc`, `maude` and GNU time.

mod algebra;
mod bench;
mod commands;
#[path = "../../tests/support/families.rs"]
mod families;
mod logic;
mod peers;
mod scale;
mod tsl;
mod views;

use bench::Bench;

type Part = fn(&Bench);

const PARTS: &[(&str, Part)] = &[
    ("tsl", tsl::large),
    ("small", tsl::small),
    ("peers", peers::same_states),
    ("philosophers", scale::philosophers),
    ("narrow", scale::narrow),
    ("savings", scale::savings),
    ("commands", commands::small_and_large),
    ("networks", algebra::networks),
    ("terms", algebra::terms),
    ("ltl", logic::ltl),
    ("games", logic::games),
    ("views", views::networks),
    ("reductions", views::reductions),
];

fn main() {
    let (flags, wanted): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with("--"));
    // `cargo test --all-targets` runs this too, without the flag.
    if !flags.contains(&"--bench".into()) {
        return;
    }
    for (_, part) in PARTS.iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(&name.to_string())) {
        part(&Bench::new());
        println!();
    }
}
