//! The commands of `simulate`, and of the workbench's `sim`.

use std::collections::VecDeque;

use super::Errors;
use super::console::Console;
use super::output::tell;
use super::prompt::Prompt;
use crate::check::{self, Choice, MOST_CHOICES, Options, Simulation, Verdict};
use crate::ir::Model;
use crate::report::Columns;
use crate::source::{Diagnostic, Sources};

const HELP: &str = "\
N             take the step with this number
undo [N]      take back the last step, or the last N
random [N]    take a step at random, or N steps
seed N        start the random steps afresh
replay CHECK  run a check, and go to the start of its counterexample
next [N]      take the counterexample's next step, or N steps; an empty line takes one
trace         show the whole run
quit          end the simulation
";

pub struct Simulator<'s> {
    model: &'s Model,
    sources: &'s Sources,
    options: &'s Options,
    prompt: &'s mut Prompt,
    simulation: Simulation<'s>,
    columns: Columns,
    random: fastrand::Rng,
    /// What is left of a counterexample.
    ahead: VecDeque<Choice>,
}

impl<'s> Simulator<'s> {
    pub fn new(
        model: &'s Model,
        sources: &'s Sources,
        options: &'s Options,
        seed: u64,
        prompt: &'s mut Prompt,
    ) -> Self {
        let simulation = Simulation::new(model, sources);
        let (columns, random) = (Columns::new(simulation.headings().len()), fastrand::Rng::with_seed(seed));
        Self { model, sources, options, prompt, simulation, columns, random, ahead: VecDeque::new() }
    }

    pub fn run_at_random(&mut self, steps: usize) -> Result<(), Diagnostic> {
        self.show_run()?;
        self.random_steps(steps + usize::from(self.simulation.history().is_empty()))?;
        if self.simulation.choices()?.is_empty() { self.offer().map(drop) } else { Ok(()) }
    }

    pub fn converse(&mut self, replay: Option<&str>) -> Result<(), Diagnostic> {
        match replay {
            Some(check) => self.replay(check)?,
            None => self.show_run()?,
        }
        let mut choices = self.offer()?;
        while let Some(line) = self.prompt.ask("sim> ") {
            let (command, argument) =
                line.trim().split_once(' ').map_or((line.trim(), ""), |(first, rest)| (first, rest.trim()));
            let count = if argument.is_empty() { Some(1) } else { argument.parse::<usize>().ok() };
            let outcome = match (command, count) {
                ("quit" | "q", _) => break,
                ("help" | "?", _) => self.prompt.say(HELP),
                ("undo" | "u", Some(count)) => self.undo(count),
                ("random" | "r", Some(count)) => self.random_steps(count),
                ("seed", Some(seed)) => {
                    self.random.seed(seed as u64);
                    Ok(())
                }
                ("replay", _) => self.replay(argument),
                ("next" | "n" | "", Some(count)) => self.follow(count),
                ("trace" | "t", _) => self.show_run(),
                _ => match command.parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?)) {
                    Some(choice) => self.leave_and_take(choice.clone()).map(drop),
                    None => Err(Diagnostic::new(format!("`{line}` is neither a step's number nor a command"))
                        .hint("`help` lists the commands")),
                },
            };
            match outcome {
                Ok(()) => choices = self.offer()?,
                Err(error) => _ = Errors::from(error).tell(self.sources),
            }
        }
        Ok(())
    }

    fn show_run(&mut self) -> Result<(), Diagnostic> {
        self.prompt.say(&self.columns.heading(&self.simulation.headings()))?;
        (0..self.simulation.history().len()).try_for_each(|index| self.show_row(index))
    }

    fn show_row(&mut self, index: usize) -> Result<(), Diagnostic> {
        let Choice { step, trouble, .. } = &self.simulation.history()[index];
        let mut text = self.columns.row(
            &index.to_string(),
            &self.simulation.row(index),
            step.as_ref().map_or("", |step| &step.description),
        );
        text.extend(trouble.iter().map(|trouble| format!("     » {trouble}\n")));
        self.prompt.say(&text)
    }

    /// Lists what can be done next.
    fn offer(&mut self) -> Result<Vec<Choice>, Diagnostic> {
        let choices = self.simulation.choices()?;
        let line = |(number, choice): (usize, &Choice)| {
            format!(
                "{number:>6}) {}{}\n",
                choice.text,
                choice.trouble.as_ref().map_or(String::new(), |trouble| format!("  ({trouble})"))
            )
        };
        let mut text: String = (1..).zip(&choices).map(line).collect();
        text += match choices.len() {
            0 if self.simulation.is_at_a_proper_end() => "no step is possible: the run has ended properly\n",
            0 => "no step is possible: this is a deadlock\n",
            MOST_CHOICES => "and more, which are not offered\n",
            _ => "",
        };
        text.extend(self.ahead.front().map(|next| format!("  next) {}\n", next.text)));
        self.prompt.say(&text).map(|()| choices)
    }

    /// Says whether it leads anywhere.
    fn take(&mut self, choice: Choice) -> Result<bool, Diagnostic> {
        let trouble = choice.trouble.clone().unwrap_or_default();
        if !self.simulation.take(choice) {
            return self.prompt.say(&format!("     » that step leads nowhere: {trouble}\n")).map(|()| false);
        }
        self.show_row(self.simulation.history().len() - 1).map(|()| true)
    }

    fn leave_and_take(&mut self, choice: Choice) -> Result<bool, Diagnostic> {
        self.ahead.clear();
        self.take(choice)
    }

    fn random_steps(&mut self, count: usize) -> Result<(), Diagnostic> {
        for _ in 0..count {
            let Some(choice) = self.random.choice(self.simulation.choices()?) else { break };
            if !self.leave_and_take(choice)? {
                break;
            }
        }
        Ok(())
    }

    fn follow(&mut self, count: usize) -> Result<(), Diagnostic> {
        if self.ahead.is_empty() {
            return Err(
                Diagnostic::new("there is no counterexample to follow").hint("give a step's number, or `replay CHECK`")
            );
        }
        let steps: Vec<_> = self.ahead.drain(..count.min(self.ahead.len())).collect();
        steps.into_iter().try_for_each(|choice| self.take(choice).map(drop))
    }

    fn undo(&mut self, count: usize) -> Result<(), Diagnostic> {
        for _ in 0..count {
            let last = self.simulation.history().last().cloned();
            if !self.simulation.undo() {
                tell("there is no more to undo\n");
                break;
            }
            last.filter(|_| !self.ahead.is_empty()).into_iter().for_each(|last| self.ahead.push_front(last));
        }
        self.show_run()
    }

    fn replay(&mut self, name: &str) -> Result<(), Diagnostic> {
        let (options, console) =
            (Options { only: vec![name.into()], exact: true, ..self.options.clone() }, Console::new(false));
        let report = console.watch(|| check::check(self.model, self.sources, &options, &console))?;
        let failed =
            report.checks.iter().find(|check| check.verdict == Verdict::Fails).map(|check| &check.counterexample);
        let run =
            failed.or_else(|| report.checks.iter().find_map(|check| check.witness.as_ref())).ok_or_else(|| {
                let reason =
                    report.checks.iter().find_map(|check| check.reason.clone()).unwrap_or_else(|| "it holds".into());
                Diagnostic::new(format!("`{name}` has no counterexample: {reason}"))
            })?;
        self.ahead = self.simulation.rewind_to(run)?.into();
        let repeats = run
            .loop_from
            .filter(|from| *from < run.trace.len())
            .map(|from| format!(", and repeats from step {}", from + 1));
        self.prompt.say(&format!("the run has {} steps{}\n", run.trace.len(), repeats.unwrap_or_default()))?;
        self.show_run()
    }
}
