//! Starts a search on the interpreter, and moves it to native code once that is ready.

use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError, TryRecvError};
use std::time::Duration;

use super::Native;
use crate::ir::Program;
use crate::space::{Interpreted, Shape, Sink, Space};

/// A search that ends within this time never starts rustc.
const PATIENCE: Duration = Duration::from_millis(25);
/// rustc takes a core from the search, and seconds for each megabyte. So a search gets a tenth of that time first,
/// for the part of the source past the usual size.
const PATIENCE_FOR_A_BYTE: Duration = Duration::from_nanos(600);
const USUAL_BYTES: usize = 200_000;

/// What generates the steps of a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// The interpreter at first, and native code if the search lasts.
    #[default]
    Auto,
    Interpret,
    Native,
    /// A process algebra's rules, with no network compiled from them.
    Terms,
}

/// Both engines pack states alike, so one can take over from the other between any two batches.
pub struct Tiered<'p> {
    interpreted: Interpreted<'p>,
    at_first: Engine,
    native: OnceLock<Native>,
}

impl Tiered<'_> {
    /// The engine that is running now.
    pub fn engine(&self) -> Engine {
        self.native.get().map_or(self.at_first, |_| Engine::Native)
    }

    fn current(&self) -> &dyn Space {
        self.native.get().map_or(&self.interpreted, |native| native)
    }
}

impl Space for Tiered<'_> {
    fn shape(&self) -> Shape {
        self.interpreted.shape()
    }

    fn initial(&self, facts: &mut [u32], sink: Sink) -> ControlFlow<()> {
        let Some(native) = self.native.get() else { return self.interpreted.initial(facts, sink) };
        let flow = native.initial(facts, sink);
        self.interpreted.note_needs_at_start(facts);
        flow
    }

    fn expand(&self, states: &[u32], facts: &mut [u32], sink: Sink) -> ControlFlow<()> {
        let Some(native) = self.native.get() else { return self.interpreted.expand(states, facts, sink) };
        let flow = native.expand(states, facts, sink);
        self.interpreted.note_needs(states, facts);
        flow
    }

    fn bytes(&self) -> u64 {
        self.current().bytes()
    }

    fn has_failed(&self) -> bool {
        self.interpreted.has_failed()
    }
}

/// Runs `job` on a program's space. If native code cannot be had, `unavailable` is told why, and the
/// interpreter carries on.
pub fn with_space<T>(
    program: &Program,
    engine: Engine,
    interrupted: &(dyn Fn() -> bool + Sync),
    unavailable: &(dyn Fn(String) + Sync),
    job: impl FnOnce(&Tiered) -> T,
) -> T {
    let (at_first, engine) = match program.model.lazy {
        Some(_) => (Engine::Terms, Engine::Terms),
        None => (Engine::Interpret, engine),
    };
    let space = Tiered { interpreted: Interpreted::new(program), at_first, native: OnceLock::new() };
    let compile = |cancelled: &dyn Fn() -> bool, wait: &dyn Fn(usize)| match super::compile(program, cancelled, wait) {
        Ok(native) => _ = space.native.set(native),
        Err(_) if cancelled() => {}
        Err(error) => unavailable(error.to_string()),
    };
    std::thread::scope(|scope| {
        // Nothing is ever sent: the job's end is told by dropping the sender.
        let (_running, job_ended) = mpsc::channel::<()>();
        match engine {
            Engine::Interpret | Engine::Terms => {}
            Engine::Native => compile(interrupted, &|_| {}),
            Engine::Auto => {
                let helper =
                    std::thread::Builder::new().stack_size(crate::STACK_BYTES).spawn_scoped(scope, move || {
                        if job_ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                            let cancelled = || interrupted() || job_ended.try_recv() == Err(TryRecvError::Disconnected);
                            let more_patience =
                                |bytes: usize| PATIENCE_FOR_A_BYTE * bytes.saturating_sub(USUAL_BYTES) as u32;
                            compile(&cancelled, &|bytes| _ = job_ended.recv_timeout(more_patience(bytes)));
                        }
                    });
                if let Err(error) = helper {
                    unavailable(error.to_string());
                }
            }
        }
        job(&space)
    })
}
