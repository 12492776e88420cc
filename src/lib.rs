//! A compiler and model checker for concurrent systems.
//!
//! A [`front`] end reads a model into the [`ir`]. From there it is [`check`]ed, or written in another
//! language by [`emit`].
//!
//! ```
//! use forsooth::check::{Options, Verdict, check};
//! use forsooth::front::{Languages, Settings};
//! use forsooth::search::Progress;
//! use forsooth::source::Sources;
//!
//! let mut sources = Sources::default();
//! let file = sources.add("counter.tsl", "VERIFY Counter {
//!     PROCESS p { 0..3 : n = 0; EQUATION Count; }
//!     SCHEME Count { TRANSACTION up { AGENTS { p : { n := (n + 1) mod 4; }; } } }
//!     SPEC AG AF p.n = 0
//! }");
//! let tsl = Languages::shipped().named("tsl").unwrap();
//! let model = tsl.read(&mut sources, file, &Settings::default()).unwrap();
//! let report = check(&model, &sources, &Options::default(), &Progress::default()).unwrap();
//! assert_eq!(report.verdict(), Verdict::Holds);
//! assert_eq!(report.figures.states, 8);
//! ```

pub mod algebra;
pub mod check;
pub mod cli;
pub mod emit;
pub mod front;
pub mod ir;
pub mod lts;
pub mod native;
pub mod reduce;
pub mod report;
pub mod search;
pub mod source;
pub mod space;

/// The stack that a thread needs for a model which is nested as deeply as readers allow.
pub const STACK_BYTES: usize = 16 << 20;
