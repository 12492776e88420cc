//! Writes a program as a Rust library that works on packed states. Nothing but numbers goes in:
//! no name or text from the model.

use askama::Template;
use indexmap::IndexSet;
use itertools::Itertools;

use super::expr::{Dialect, Division, Spelling};
use super::indent;
use crate::ir::{
    self, Command, CommandId, ComponentId, Enumeration, Expr, Fact, MOST_ROUNDS, Model, Move, Place, Program, Scalar,
    Shape, Slot, Stmt, StmtKind, Type, VariableId,
};

/// rustc's time grows faster than the size of a function, so a large model is cut into many. Sizes are in bytes
/// of source.
const LARGEST_GROUP: usize = 24_000;
const LARGEST_INLINED: usize = 80_000;
/// A state of more words than this is changed where it will be handed over, and not in registers.
const MOST_WORDS_IN_REGISTERS: usize = 4;
/// A move with more edges than this is looked up in a table.
const MOST_EDGES_SPELT_OUT: usize = 8;

#[derive(Template)]
#[template(path = "model.rs", escape = "none")]
struct Library {
    shape: Shape,
    /// For each array, where its elements lie: 32 times the word plus the shift.
    positions: Vec<(usize, Vec<usize>)>,
    is_in_registers: bool,
    loops_are_deadlocks: bool,
    has_turns: bool,
    /// Each derived variable, and the lines that give it its value.
    derived: Vec<(usize, Vec<String>)>,
    moves: Vec<Vec<usize>>,
    initial: Body,
    commands: Vec<Body>,
    groups: Vec<Group>,
    inline_groups: bool,
    /// The groups of each rank, and its number.
    ranks: Vec<(Vec<usize>, u32)>,
    watched: Vec<(Fact, String)>,
    proper_end: String,
}

struct Body {
    /// The part of the guard that dispatching has not already tested.
    guard: String,
    action: u32,
    choices: usize,
    is_called_once: bool,
    lines: Vec<String>,
}

/// Consecutive commands whose first move is made by the same component.
struct Group {
    leader: Option<usize>,
    location: String,
    /// The commands to try for each pattern of locations.
    arms: Vec<(String, Vec<usize>)>,
}

pub fn write(program: &Program) -> String {
    let (model, writer) = (&program.model, Writer(program));
    let mut tables = IndexSet::new();
    let commands = model.commands.iter().zip(&program.actions).map(|(command, action)| {
        let (looked_up, spelt_out): (Vec<_>, Vec<_>) = command.moves.iter().partition(|step| is_long(step));
        let is_dispatched = |step: &Move| dispatcher(command) == Some(step.component);
        let tests = spelt_out.iter().filter(|step| !is_dispatched(step)).map(|step| model.can_make(step));
        let guard = writer.expr(&Expr::all(tests.chain([command.guard.clone()])));
        let effects = spelt_out.iter().filter_map(|step| Some(model.effect_of(step)?.at(command.span)));
        let mut body = writer.body(&command.body.iter().cloned().chain(effects).collect_vec());
        let mut tests = Vec::new();
        for step in looked_up {
            let control = model[step.component].control.into();
            let entry = format!("at(&MOVES_{}, {})", tables.insert_full(table(model, step)).0, writer.place(&control));
            body.lines.push(writer.assign(&control, &format!("{entry} - 1")));
            tests.push(format!("{entry} != 0"));
        }
        Body {
            guard: tests.into_iter().chain([format!("({guard})")]).join(" && "),
            action: *action,
            is_called_once: dispatcher(command).is_none() || command.moves[0].edges.len() == 1,
            ..body
        }
    });
    let commands: Vec<Body> = commands.collect();
    let mut groups = Vec::new();
    let size =
        |id: &CommandId| commands[id.0].guard.len() + commands[id.0].lines.iter().map(String::len).sum::<usize>();
    let ranks = model.ranks().into_iter().map(|rank| {
        let first = groups.len();
        for ir::Group { leader, commands, .. } in rank.groups {
            let mut total = 0;
            let key = |id: &CommandId| {
                total += size(id);
                (total / LARGEST_GROUP, dispatcher(&model[*id]))
            };
            for ((_, dispatcher), run) in &commands.into_iter().chunk_by(key) {
                groups.push(writer.group(leader, dispatcher, &run.collect_vec()));
            }
        }
        ((first..groups.len()).collect(), rank.number)
    });
    let ranks = ranks.collect();
    let arrays = model.variable_ids().filter(|id| model[*id].in_state() && !model[*id].indices().is_empty());
    let positions = arrays.map(|id| {
        let slots = &program.layout.slots[program.cells.range(id)];
        (id.0, slots.iter().map(|slot| 32 * slot.word + slot.shift as usize).collect())
    });
    super::render(&Library {
        shape: program.shape,
        positions: positions.collect(),
        initial: writer.body(&model.initial),
        moves: tables.into_iter().collect(),
        is_in_registers: program.shape.state <= MOST_WORDS_IN_REGISTERS,
        loops_are_deadlocks: model.loops_are_deadlocks,
        has_turns: model.commands.iter().any(|command| command.holder.is_some()),
        derived: model.derived.iter().map(|(id, block)| (id.0, writer.body(block).lines)).collect(),
        inline_groups: model.command_ids().map(|id| size(&id)).sum::<usize>() <= LARGEST_INLINED,
        commands,
        groups,
        ranks,
        watched: model
            .watched
            .iter()
            .enumerate()
            .map(|(index, test)| (Fact::violates(index), writer.expr(test)))
            .collect(),
        proper_end: writer.expr(&model.proper_end),
    })
}

fn is_long(step: &Move) -> bool {
    step.edges.len() > MOST_EDGES_SPELT_OUT
}

/// The component by whose location a command is dispatched.
fn dispatcher(command: &Command) -> Option<ComponentId> {
    command.moves.first().filter(|step| !is_long(step)).map(|step| step.component)
}

/// For each location, one more than where a move leads; zero if it is not possible.
fn table(model: &Model, step: &Move) -> Vec<usize> {
    (0..model[step.component].locations.len()).map(|from| step.target(from).map_or(0, |to| to + 1)).collect()
}

struct Writer<'p>(&'p Program);

/// Code for the word and the shift of a place's bits.
struct Bits {
    /// What must be run before them.
    prelude: String,
    word: String,
    shift: String,
    slot: Slot,
}

impl Writer<'_> {
    fn group(&self, leader: Option<ComponentId>, dispatcher: Option<ComponentId>, commands: &[CommandId]) -> Group {
        let (model, leader) = (&self.0.model, leader.map(|id| id.0));
        let Some(dispatcher) = dispatcher else {
            let arms = vec![("()".into(), commands.iter().map(|id| id.0).collect())];
            return Group { leader, location: "()".into(), arms };
        };
        let tried_at = commands.iter().flat_map(|id| model[*id].moves[0].edges.iter().map(|(from, _)| (*from, id.0)));
        let arms = tried_at.into_group_map().into_iter().sorted().map(|(from, commands)| (from.to_string(), commands));
        Group { leader, location: self.place(&model[dispatcher].control.into()), arms: arms.collect() }
    }

    fn body(&self, block: &[Stmt]) -> Body {
        let (model, stmts) = (&self.0.model, Stmt::all_in(block));
        let reads = stmts.iter().flat_map(|stmt| stmt.kind.exprs()).flat_map(Expr::reads);
        let mentioned = stmts.iter().flat_map(|stmt| stmt.kind.writes()).chain(reads);
        let scratch = mentioned.filter(|id| !model[*id].in_state()).unique();
        Body {
            guard: "true".into(),
            action: 0,
            choices: stmts.iter().filter(|stmt| matches!(stmt.kind, StmtKind::Choose(_))).count(),
            is_called_once: true,
            lines: scratch.map(|id| self.declaration(id)).chain(self.block(block)).collect(),
        }
    }

    fn declaration(&self, id: VariableId) -> String {
        let variable = &self.0.model[id];
        let least = self.expr(&variable.element().least());
        let value = match variable.indices() {
            _ if self.0.model.continues_a_turn == Some(id) => "out.holder != NOBODY".into(),
            [] => least,
            indices => format!("[{least}; {}]", Type::volume(indices)),
        };
        format!("let mut v{} = {value};", id.0)
    }

    fn block(&self, block: &[Stmt]) -> Vec<String> {
        let mut lines = Vec::new();
        for stmt in block {
            let unless =
                |condition: &Expr, action: &str| format!("if {} {{ {action} }}", self.expr(&!condition.clone()));
            match &stmt.kind {
                StmtKind::Assign(place, value) => lines.push(self.assign(place, &self.expr(value))),
                StmtKind::Choose(place) => {
                    let ty = self.0.model[place.variable].element();
                    let number = format!("choices.take({}) + {}", ty.bounds().count(), ty.bounds().low);
                    lines.push(self.assign(place, &typed(ty, number)));
                }
                StmtKind::If(condition, then, otherwise) => {
                    lines.push(format!("if {} {{", self.expr(condition)));
                    lines.extend(indent(self.block(then)));
                    lines.push("} else {".into());
                    lines.extend(indent(self.block(otherwise)));
                    lines.push("}".into());
                }
                StmtKind::While(condition, body) => {
                    lines.push(format!("{{ let mut rounds = 0u32; while {} {{", self.expr(condition)));
                    lines.push(format!("    rounds += 1; if rounds > {MOST_ROUNDS} {{ out.fail(); break 'path; }}"));
                    lines.extend(indent(self.block(body)));
                    lines.push("} }".into());
                }
                StmtKind::Discard => lines.push("out.discard(); break 'path;".into()),
                StmtKind::Mark(mark) => lines.push(note(self.0.marks[mark])),
                StmtKind::Outgrow(_) => lines.extend([Fact::NO_ROOM, Fact::ERROR].map(note)),
                StmtKind::Assume(condition) => lines.push(unless(condition, "break 'path;")),
                StmtKind::Require(condition, _) => lines.push(unless(condition, "out.fail(); break 'path;")),
                StmtKind::Assert(condition) => lines.push(unless(condition, &note(Fact::ASSERTION))),
                StmtKind::Show(message) => {
                    lines.extend(
                        message.payload.iter().map(|value| format!("step.show(({}) as u32);", self.expr(value))),
                    );
                }
                StmtKind::Push { .. } | StmtKind::Take { .. } => unreachable!("a program has no queues"),
            }
        }
        lines
    }

    fn assign(&self, place: &Place, value: &str) -> String {
        if !self.0.model[place.variable].in_state() {
            return format!("{} = {value};", self.place(place));
        }
        let Bits { prelude, word, shift, slot: Slot { mask, low, .. } } = self.bits(place);
        let change = format!("put(s[{word}], {shift}, {mask}, ({value}) as i64 - ({low}))");
        format!("{prelude}s[{word}] = {change};")
    }

    fn bits(&self, place: &Place) -> Bits {
        let Program { model, cells, layout, .. } = self.0;
        let slots = &layout.slots[cells.range(place.variable)];
        let offset = model.offset(place);
        // A check comes before any index that is out of range, so such an index is never used.
        if let Expr::Int(offset) = offset {
            let slot = slots[(offset as usize).min(slots.len() - 1)];
            return Bits { prelude: String::new(), word: slot.word.to_string(), shift: slot.shift.to_string(), slot };
        }
        let prelude = format!("let position = at(&POSITIONS_{}, {}); ", place.variable.0, self.expr(&offset));
        let word = match slots.iter().map(|slot| slot.word).all_equal_value() {
            Ok(word) => word.to_string(),
            Err(_) => "word(position)".into(),
        };
        Bits { prelude, word, shift: "position % 32".into(), slot: slots[0] }
    }
}

fn note(fact: Fact) -> String {
    format!("out.facts[{}] |= {};", fact.word(), fact.bit())
}

fn typed(ty: &Scalar, number: String) -> String {
    if *ty == Scalar::Bool { format!("({number} != 0)") } else { format!("({number})") }
}

impl Dialect for Writer<'_> {
    const SPELLING: Spelling = Spelling {
        truth: ["false", "true"],
        not: "!",
        and: "&&",
        or: "||",
        equal: "==",
        division: Division::Call("divide", "modulo"),
        integer_suffix: "i64",
    };

    fn place(&self, place: &Place) -> String {
        let variable = &self.0.model[place.variable];
        if !variable.in_state() {
            return match Type::volume(variable.indices()) {
                _ if place.indices.is_empty() => format!("v{}", place.variable.0),
                length => format!("v{}[below({length}, {})]", place.variable.0, self.expr(&self.0.model.offset(place))),
            };
        }
        let Bits { prelude, word, shift, slot: Slot { mask, low, .. } } = self.bits(place);
        let offset = if low == 0 { String::new() } else { format!(" + {low}") };
        typed(variable.element(), format!("({{ {prelude}s[{word}] >> ({shift}) & {mask} }}) as i64{offset}"))
    }

    fn member(&self, _: &Enumeration, index: usize) -> String {
        format!("{index}i64")
    }

    fn case(&self, arms: Vec<(String, String)>, otherwise: String) -> String {
        let arms = arms.iter().map(|(condition, value)| format!("if {condition} {{ {value} }} else "));
        format!("({}{{ {otherwise} }})", arms.format(""))
    }
}
