//! What the user sees while a search runs.

use std::io::{self, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::Status;
use super::output::tell;
use crate::check::{Check, Listener};
use crate::report::{self, grouped};
use crate::search::Progress;

/// A run shorter than this shows no progress.
const QUIET: Duration = Duration::from_millis(500);
const REDRAW: Duration = Duration::from_millis(100);
/// Off a terminal, progress is a plain line this often.
const LOG_INTERVAL: Duration = Duration::from_secs(5);

/// The search that Ctrl-C is for.
static LATEST: Mutex<Weak<Progress>> = Mutex::new(Weak::new());

pub struct Console {
    progress: Arc<Progress>,
    bar: ProgressBar,
    /// Whether failures are drawn as they are found.
    draws: bool,
}

impl Console {
    /// From now on Ctrl-C ends the search in good order, and a second one ends the program.
    pub fn new(draws: bool) -> Self {
        let progress = Arc::new(Progress::default());
        *LATEST.lock().unwrap_or_else(PoisonError::into_inner) = Arc::downgrade(&progress);
        // Only the first call sets a handler. Without one Ctrl-C still stops the program.
        let _ = ctrlc::set_handler(|| {
            if LATEST
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .upgrade()
                .is_none_or(|progress| progress.interrupt())
            {
                std::process::exit(Status::Undecided as i32);
            }
        });
        let style =
            ProgressStyle::with_template("{bar:16} {wide_msg}").unwrap_or_else(|_| ProgressStyle::default_bar());
        Self { progress, bar: ProgressBar::no_length().with_style(style), draws }
    }

    /// Shows progress until `job` ends.
    pub fn watch<T>(&self, job: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            let (_running, job_ended) = mpsc::channel::<()>();
            let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
                let started = Instant::now();
                let (mut wait, interval) =
                    if self.bar.is_hidden() { (LOG_INTERVAL, LOG_INTERVAL) } else { (QUIET, REDRAW) };
                while job_ended.recv_timeout(std::mem::replace(&mut wait, interval)) == Err(RecvTimeoutError::Timeout) {
                    self.show(started.elapsed());
                }
                self.bar.finish_and_clear();
            });
            job()
        })
    }

    /// The bar is the share of the states found whose steps have been taken.
    fn show(&self, elapsed: Duration) {
        let Progress { states, expanded, depth, bytes, .. } = &*self.progress;
        let (states, expanded) = (states.load(Relaxed), expanded.load(Relaxed));
        let line = format!(
            "{} s: {} states, {} to go, depth {}, {}",
            elapsed.as_secs(),
            grouped(states),
            grouped(states.saturating_sub(expanded)),
            depth.load(Relaxed),
            bytesize::ByteSize(bytes.load(Relaxed)),
        );
        if self.bar.is_hidden() {
            return tell(&format!("{line}\n"));
        }
        self.bar.update(|bar| {
            bar.set_len(states);
            bar.set_pos(expanded);
        });
        self.bar.set_message(line);
    }

    /// A bar that has not appeared yet must not be drawn by suspending it.
    fn beside_the_bar(&self, print: impl FnOnce()) {
        if self.bar.length().is_some() { self.bar.suspend(print) } else { print() }
    }
}

impl Listener for Console {
    fn progress(&self) -> &Progress {
        &self.progress
    }

    fn failed(&self, check: &Check) {
        if self.draws {
            // If the output is broken, printing the summary says so.
            self.beside_the_bar(|| _ = io::stdout().write_all(report::failure(check).as_bytes()));
        }
    }

    fn stays_interpreted(&self, reason: &str) {
        self.beside_the_bar(|| {
            tell(&format!("note: the search stays on the interpreter, which is slower: {reason}\n"))
        });
    }
}
