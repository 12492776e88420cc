//! The command line's grammar.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};

use crate::check::Resources;
use crate::emit::Target;
use crate::lts::{Equivalence, Format, Selection};
use crate::native::Engine;

const MOST_THREADS: i64 = 1024;

const TARGETS: [(&str, Output); 8] = [
    ("smv", Output::Model(Target::Smv)),
    ("promela", Output::Model(Target::Promela)),
    ("cspm", Output::Model(Target::Cspm)),
    ("murphi", Output::Model(Target::Murphi)),
    ("rust", Output::Model(Target::Rust)),
    ("ir", Output::Model(Target::Ir)),
    ("aut", Output::Graph(Format::Aut)),
    ("dot", Output::Graph(Format::Dot)),
];
const ENGINES: [(&str, Engine); 4] =
    [("auto", Engine::Auto), ("interpret", Engine::Interpret), ("native", Engine::Native), ("terms", Engine::Terms)];

/// What `compile` writes.
#[derive(Clone, Copy)]
pub enum Output {
    Model(Target),
    Graph(Format),
}

/// A compiler and model checker for concurrent systems.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 all checks hold, or done; 1 a check fails; 2 bad input or usage; 3 none fails, but one is undecided."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Check for deadlock and failed assertions, and check every property of a model
    Check(Box<Check>),
    /// Count a model's reachable states and transitions
    Size(Size),
    /// Translate a model to another language
    Compile(Compile),
    /// Hide some actions, and show the smallest system that behaves the same
    View(View),
    /// Check that two models are equivalent, or that the second refines the first
    Compare(Compare),
    /// Write a Rust front end for the process algebra of a rule file
    Generate(Generate),
    /// Run a model step by step
    Simulate(Simulate),
    /// Open the workbench, or run its commands from standard input
    Repl(Repl),
}

#[derive(Args)]
pub struct Input {
    /// The model's file, or FILE:NAME to pick a process in it
    pub model: PathBuf,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args, Clone, Default)]
pub struct Reading {
    /// The model's language, such as tsl, promela, murphi or ccs [default: by the file's extension]
    #[arg(long, value_name = "LANGUAGE")]
    pub from: Option<String>,
    /// Read the model in the process algebra that this rule file defines
    #[arg(long, value_name = "RULES.sos", conflicts_with = "from")]
    pub algebra: Option<PathBuf>,
    /// Give a constant another value
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignments)]
    pub set: Vec<Vec<(String, String)>>,
    /// Define a macro for Promela's preprocessor
    #[arg(short = 'D', value_name = "NAME[=VALUE]", value_parser = definition)]
    pub define: Vec<(String, String)>,
    /// Let each queue between two TSL processes hold at most N messages [default: as many as the charts need]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub queue: Option<u16>,
    /// Read more properties from a file
    #[arg(long, value_name = "FILE")]
    pub properties: Vec<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Search")]
pub struct Search {
    /// What generates steps; `auto` starts on the interpreter, and goes native if the search lasts
    #[arg(long, default_value = "auto", value_parser = one_of(&ENGINES))]
    pub engine: Engine,
    /// How many threads to search with [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MOST_THREADS))]
    threads: Option<u16>,
    /// The memory for states and graphs, such as 500M or 4G [default: most of what is available]
    #[arg(long, value_name = "SIZE")]
    memory: Option<bytesize::ByteSize>,
    /// Stop once there are more than N states
    #[arg(long, value_name = "N")]
    max_states: Option<u64>,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub input: Input,
    /// Run just these checks: by name, or by position among the properties, from 1
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub only: Vec<String>,
    /// Check this LTL formula instead
    #[arg(long, value_name = "FORMULA")]
    pub ltl: Vec<String>,
    /// Check this formula of the mu-calculus instead
    #[arg(long, value_name = "FORMULA")]
    pub mu: Vec<String>,
    /// Check this CTL or CTL* formula instead
    #[arg(long, value_name = "FORMULA")]
    pub ctl: Vec<String>,
    /// Check instead that this is true in every reachable state
    #[arg(long, value_name = "CONDITION")]
    pub invariant: Vec<String>,
    /// Assume weak fairness for every process
    #[arg(long)]
    pub fair: bool,
    /// After a failure, still decide every check
    #[arg(long)]
    pub keep_going: bool,
    /// Make no reduction that changes the number of states
    #[arg(long)]
    pub exact: bool,
    /// Also draw the runs that show why properties such as `EF p` hold
    #[arg(long)]
    pub witness: bool,
    /// Also write a web page, on which each counterexample can be stepped through
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Also write the first counterexample as a sequence chart, to a file that ends in .svg or .mmd
    #[arg(long, value_name = "FILE")]
    pub chart: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub search: Search,
}

#[derive(Args)]
pub struct Size {
    #[command(flatten)]
    pub input: Input,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub search: Search,
}

#[derive(Args)]
pub struct Compile {
    #[command(flatten)]
    pub input: Input,
    /// The language to write
    #[arg(long, value_name = "LANGUAGE", value_parser = one_of(&TARGETS))]
    pub to: Output,
    /// Write to this file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub search: Search,
}

#[derive(Args)]
pub struct Actions {
    /// Hide all actions but these; a final `*` stands for any ending
    #[arg(long, value_name = "A,B")]
    show: Vec<String>,
    /// Hide these actions
    #[arg(long, value_name = "A,B")]
    hide: Vec<String>,
}

#[derive(Args)]
pub struct View {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub actions: Actions,
    /// The equivalence to reduce by
    #[arg(long, value_name = "EQ", default_value = "cffd", value_parser = one_of(&Equivalence::NAMED))]
    pub modulo: Equivalence,
    /// Draw this TSL transaction as a sequence chart instead
    #[arg(long, value_name = "NAME", conflicts_with_all = ["show", "hide", "modulo", "json"])]
    pub transaction: Option<String>,
    /// Write to a file that ends in .svg, .html, .dot or .aut; a chart to one in .svg or .mmd
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub search: Search,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("relation").required(true))]
pub struct Compare {
    /// The specification: a file, or FILE:NAME
    #[arg(value_name = "SPEC")]
    pub first: PathBuf,
    /// The implementation, in any language
    #[arg(value_name = "IMPL")]
    pub second: PathBuf,
    #[command(flatten)]
    pub reading: Reading,
    /// Check this equivalence
    #[arg(long, value_name = "EQ", group = "relation", value_parser = one_of(&Equivalence::NAMED))]
    pub modulo: Option<Equivalence>,
    /// Check refinement in traces, or in failures
    #[arg(long, value_name = "EQ", group = "relation", value_parser = one_of(&Equivalence::NAMED[5..]))]
    pub refines: Option<Equivalence>,
    #[command(flatten)]
    pub actions: Actions,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub search: Search,
}

#[derive(Args)]
pub struct Generate {
    /// The rule file
    #[arg(value_name = "RULES.sos")]
    pub rules: PathBuf,
    /// The folder for the new Cargo project; it must not exist, or be empty
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct Simulate {
    #[command(flatten)]
    pub input: Input,
    /// Take so many steps at random, and end
    #[arg(long, value_name = "N")]
    pub steps: Option<usize>,
    /// The same seed gives the same random steps
    #[arg(long, value_name = "N", default_value = "0")]
    pub seed: u64,
    /// Start on the counterexample of this check
    #[arg(long, value_name = "CHECK", conflicts_with = "steps")]
    pub replay: Option<String>,
    /// Assume weak fairness for every process, in the check to replay
    #[arg(long)]
    pub fair: bool,
    #[command(flatten)]
    pub search: Search,
}

#[derive(Args)]
pub struct Repl {
    /// A file to load
    pub model: Option<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
    /// Assume weak fairness for every process
    #[arg(long)]
    pub fair: bool,
    #[command(flatten)]
    pub search: Search,
}

impl Search {
    pub fn resources(&self) -> Resources {
        Resources {
            engine: self.engine,
            threads: self.threads.and_then(|threads| NonZeroUsize::new(threads.into())),
            memory: self.memory.map(|size| size.as_u64()),
            max_states: self.max_states,
        }
    }
}

fn one_of<T: Copy + Send + Sync>(table: &'static [(&str, T)]) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(table.iter().map(|(name, _)| name))
        .try_map(|given| table.iter().find(|(name, _)| *name == given).map(|(_, value)| *value).ok_or("unknown value"))
}

impl Actions {
    pub fn selection(&self) -> Selection {
        let patterns =
            |lists: &[String]| lists.iter().flat_map(|list| items(list)).map(|own| own.trim().into()).collect();
        Selection { show: patterns(&self.show), hide: patterns(&self.hide) }
    }
}

/// A comma inside brackets is part of an item.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    list.split(move |character| {
        depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        character == ',' && depth == 0
    })
}

fn definition(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    if name.is_empty() { Err("write it as NAME or NAME=VALUE") } else { Ok((name.into(), value.into())) }
}

fn assignments(text: &str) -> Result<Vec<(String, String)>, &'static str> {
    let pairs = items(text).map(|piece| piece.split_once('=').ok_or("write it as NAME=VALUE, as in N=5"));
    pairs.map(|pair| pair.map(|(name, value)| (name.trim().into(), value.trim().into()))).collect()
}
