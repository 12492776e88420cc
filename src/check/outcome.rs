//! The results of a check, in the user's terms. They are plain data, and are what `--json` prints.

use serde::Serialize;

use crate::ir::Fate;
use crate::native::Engine;
use crate::source::Position;

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub model: String,
    #[serde(flatten)]
    pub figures: Figures,
    pub checks: Vec<Check>,
    /// The variables that the outside world sets.
    pub inputs: Vec<String>,
    /// The variables that were left out of the search, because no check depends on them.
    pub sliced: Vec<String>,
    /// What else has kept the number of states down.
    pub reductions: Vec<Reduction>,
    /// Known only after a complete search.
    pub never_ran: Vec<NeverRan>,
}

/// How far a search got.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Figures {
    pub states: u64,
    pub transitions: u64,
    /// The most steps that a state is from an initial one.
    pub depth: u64,
    /// Whether the counts are those of the whole space.
    pub complete: bool,
    /// Why the work was cut short, if it was.
    pub stopped: Option<String>,
    pub bytes: u64,
    pub seconds: f64,
    /// The engine that was running at the end.
    pub engine: Engine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Holds,
    Fails,
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub name: String,
    pub kind: &'static str,
    pub verdict: Verdict,
    pub formula: Option<String>,
    pub place: Option<Position>,
    /// What the verdict assumes of runs.
    pub fairness: Vec<String>,
    /// Why the verdict is unknown.
    pub reason: Option<String>,
    /// Empty unless the check fails.
    #[serde(flatten)]
    pub counterexample: Run,
    /// For a property which says that some run exists, and holds.
    pub witness: Option<Run>,
    /// The left sides of implications that no reachable state makes true.
    pub never_true: Vec<String>,
}

/// A run of the model, which the interpreter has replayed.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Run {
    pub initial: Vec<Assignment>,
    pub trace: Vec<Step>,
    /// The index of the step from which the trace repeats for ever. If it is the number of steps,
    /// the run stays in its last state.
    pub loop_from: Option<usize>,
    pub remarks: Vec<Remark>,
    /// The processes and channels that appear in the steps, in the model's order.
    pub lifelines: Vec<String>,
    /// The processes that could move in the loop, but never do.
    pub starving: Vec<String>,
    /// The run is only the start of the reason, which a game shows in full.
    pub needs_a_game: bool,
    /// The first state, and the one after each step.
    #[serde(skip)]
    pub states: Vec<Vec<i64>>,
    /// Those are states of a model with more room than the one that was checked.
    #[serde(skip)]
    pub outgrew_the_model: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Step {
    pub description: String,
    /// `None` if the step is internal.
    pub label: Option<String>,
    /// The name of what its movers start together.
    pub heading: Option<String>,
    pub movers: Vec<String>,
    pub messages: Vec<Transfer>,
    pub changes: Vec<Assignment>,
    pub place: Position,
}

/// A message that a step sends or receives.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Transfer {
    pub fate: Fate,
    pub name: String,
    pub from: String,
    pub to: Vec<String>,
    pub payload: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Assignment {
    pub variable: String,
    pub value: String,
}

/// Something to notice in the state after so many steps.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Remark {
    pub after: usize,
    pub text: String,
    pub place: Option<Position>,
}

#[derive(Clone, Debug, Serialize)]
pub struct NeverRan {
    pub kind: &'static str,
    pub name: String,
    pub place: Position,
}

impl std::fmt::Display for Assignment {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} = {}", self.variable, self.value)
    }
}

/// A step on one line, with what it changes.
impl std::fmt::Display for Step {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let payloads = self.messages.iter().filter(|message| !message.payload.is_empty());
        write!(out, "{}", self.description)?;
        payloads.into_iter().try_for_each(|message| write!(out, " ({})", message.payload.join(", ")))?;
        if self.changes.is_empty() { Ok(()) } else { write!(out, "  →  {}", itertools::join(&self.changes, ", ")) }
    }
}

impl Report {
    /// `Fails` if any check does, or else `Unknown` if any is.
    pub fn verdict(&self) -> Verdict {
        let occurs = |verdict: &Verdict| self.checks.iter().any(|check| check.verdict == *verdict);
        [Verdict::Fails, Verdict::Unknown].into_iter().find(occurs).unwrap_or(Verdict::Holds)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reduction {
    DeadVariables,
    MergedSteps,
    PartialOrder,
    Symmetry,
}
