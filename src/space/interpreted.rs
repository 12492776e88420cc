//! A program's space, straight from the interpreter.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{Fact, Output, Shape, Sink, Space};
use crate::ir::interpret::{Ending, Interpreter, Path};
use crate::ir::{Model, Program};

/// The consumer hears from us at least once in this many paths.
const PATHS_BETWEEN_CALLS: u32 = 1 << 14;

pub struct Interpreted<'p> {
    program: &'p Program,
    interpreter: Interpreter<'p>,
    lacks_room: AtomicBool,
}

impl<'p> Interpreted<'p> {
    pub fn new(program: &'p Program) -> Self {
        Self { program, interpreter: Interpreter::new(&program.model), lacks_room: AtomicBool::new(false) }
    }

    /// Tells the model's room what some states need, if their facts say that they lack it.
    pub fn note_needs(&self, states: &[u32], facts: &[u32]) {
        let Program { model: Model { room: Some(_), .. }, cells, layout, shape, .. } = self.program else { return };
        let lacking =
            states.chunks(shape.state).zip(facts.chunks(shape.facts)).filter(|(_, own)| Fact::NO_ROOM.is_in(own));
        for (packed, _) in lacking {
            let mut state = cells.least_state();
            layout.unpack(packed, &mut state);
            let _ = self.interpreter.steps(&state, |path| self.want(&path));
        }
    }

    /// The same for the ways to the initial states.
    pub fn note_needs_at_start(&self, facts: &[u32]) {
        if Fact::NO_ROOM.is_in(facts) {
            let _ = self.interpreter.initial(|path| self.want(&path));
        }
    }

    fn want(&self, path: &Path) -> ControlFlow<()> {
        if let Some(room) = &self.program.model.room {
            room.want(path.notes.needs.iter().map(|(need, _)| *need));
            self.lacks_room.store(true, Relaxed);
        }
        ControlFlow::Continue(())
    }
}

impl Space for Interpreted<'_> {
    fn shape(&self) -> Shape {
        self.program.shape
    }

    fn initial(&self, facts: &mut [u32], sink: Sink) -> ControlFlow<()> {
        let mut writer = Writer { program: self.program, out: Output::new(self.shape(), sink), paths: 0 };
        let (least, zeros) = (self.program.cells.least_state(), vec![0; self.program.shape.state]);
        self.interpreter.initial(|path| writer.write(0, (&least, &zeros), &path, facts))?;
        self.note_needs_at_start(facts);
        writer.out.flush()
    }

    fn expand(&self, states: &[u32], facts: &mut [u32], sink: Sink) -> ControlFlow<()> {
        let Program { model, cells, layout, shape, .. } = self.program;
        let mut writer = Writer { program: self.program, out: Output::new(self.shape(), sink), paths: 0 };
        let mut state = cells.least_state();
        for (source, (packed, facts)) in (0..).zip(states.chunks(shape.state).zip(facts.chunks_mut(shape.facts))) {
            layout.unpack(packed, &mut state);
            let observed = self.interpreter.observe(&state);
            let holds = |condition| self.interpreter.holds(condition, &observed) == Ok(true);
            for (index, _) in model.watched.iter().enumerate().filter(|(_, condition)| !holds(condition)) {
                Fact::violates(index).add_to(facts);
            }
            let enabled =
                self.interpreter.steps(&state, |path| writer.write(source, (&state, packed), &path, facts))?;
            if !enabled && !holds(&model.proper_end) {
                Fact::DEADLOCK.add_to(facts);
            }
        }
        self.note_needs(states, facts);
        writer.out.flush()
    }

    fn bytes(&self) -> u64 {
        self.program.model.lazy.as_ref().map_or(0, |lazy| lazy.system.bytes())
    }

    fn has_failed(&self) -> bool {
        self.lacks_room.load(Relaxed)
            || self.program.model.lazy.as_ref().is_some_and(|lazy| lazy.system.failure().is_some())
    }
}

struct Writer<'p, 's> {
    program: &'p Program,
    out: Output<'s>,
    paths: u32,
}

impl Writer<'_, '_> {
    fn write(
        &mut self,
        source: u32,
        (before, packed): (&[i64], &[u32]),
        path: &Path,
        facts: &mut [u32],
    ) -> ControlFlow<()> {
        let shape = self.program.shape;
        path.notes.marks.iter().for_each(|mark| self.program.marks[mark].add_to(facts));
        if path.notes.failed_assertion.is_some() {
            Fact::ASSERTION.add_to(facts);
        }
        match path.ending {
            _ if !path.notes.needs.is_empty() => [Fact::NO_ROOM, Fact::ERROR].iter().for_each(|own| own.add_to(facts)),
            Ending::Blocked | Ending::Discarded => {}
            Ending::Error(..) => Fact::ERROR.add_to(facts),
            Ending::Completed => {
                let record = self.out.next_record();
                record[Shape::SOURCE] = source;
                record[Shape::COMMAND] = path.command.map_or(0, |id| id.0 as u32);
                let label = record[Shape::LABEL..shape.target()].iter_mut();
                label.zip(self.program.label_words(path)).for_each(|(word, value)| *word = value);
                record[shape.target()..].copy_from_slice(packed);
                self.program.layout.repack(before, path.target, &mut record[shape.target()..]);
                self.out.keep_record()?;
            }
        }
        self.paths = (self.paths + 1) % PATHS_BETWEEN_CALLS;
        if self.paths == 0 { self.out.flush() } else { ControlFlow::Continue(()) }
    }
}
