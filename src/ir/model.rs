//! A whole model: components, variables and commands.

use std::collections::{BTreeSet, HashSet};
use std::ops::{Index, Range};
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;

use super::lazy::Lazy;
use super::{
    Block, Enumeration, Expr, Fairness, FairnessKind, Operator, Party, Place, Property, Queue, Room, Scalar, Stmt,
    StmtKind, Type,
};
use crate::source::Span;

/// A step that passes more states than this, while a component keeps its turn, is a run-time error.
pub const MOST_IN_A_TURN: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VariableId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ComponentId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CommandId(pub usize);

/// The steps made by any of some commands, which are in ascending order.
pub type StepSet = Arc<[CommandId]>;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub name: String,
    pub components: Vec<Component>,
    pub variables: Vec<Variable>,
    /// Runs on a state whose cells all have their least value. Each path that completes gives an
    /// initial state.
    pub initial: Block,
    pub commands: Vec<Command>,
    /// What users are told of if it never happens.
    pub activities: Vec<Activity>,
    pub properties: Vec<Property>,
    pub fairness: Vec<Fairness>,
    /// What it means to be fair to everybody, if that is not weak fairness for all the steps of each component.
    pub fair_to_all: Option<Vec<Fairness>>,
    /// Scratch variables that the conditions of properties read, each with the block that gives it its value in a
    /// state. The block first makes it -1, for undefined, which it stays after a run-time error.
    pub derived: Vec<(VariableId, Block)>,
    /// Conditions that an engine evaluates in every state.
    pub watched: Vec<Expr>,
    /// Where this holds, a state with no step is no deadlock.
    pub proper_end: Expr,
    /// Whether a state whose steps all lead back to itself is a deadlock.
    pub loops_are_deadlocks: bool,
    /// A scratch variable that tells a body whether its command is not the first of its step.
    pub continues_a_turn: Option<VariableId>,
    /// Whether a false assertion or a run-time error on the way to an initial state is a verdict, and no bad input.
    pub start_can_fail: bool,
    /// Inner ones first.
    pub bags: Vec<Bag>,
    pub order: Order,
    pub lazy: Option<Lazy>,
    pub room: Option<Room>,
    /// What the user should know of how the model's file was read.
    pub notes: Vec<(String, Span)>,
}

/// What stands in the way of renaming the members of [`Legend::families`](super::Legend::families).
#[derive(Clone, Debug, Default)]
pub struct Order {
    /// The families whose members the commands or the properties tell apart. The initial block may do so freely.
    pub asymmetric: BTreeSet<Span>,
    /// Conditions on a state, under which the order of some members may decide whether there is a run-time error.
    pub hazards: IndexSet<Expr>,
}

impl Order {
    /// The mark that a path passes where the same is so in the middle of a body.
    pub const SHOWS: usize = usize::MAX;

    /// Whether a statement does nothing but look out for that.
    pub fn is_lookout(stmt: &StmtKind) -> bool {
        matches!(stmt, StmtKind::If(_, then, _) if matches!(then[..], [Stmt { kind: StmtKind::Mark(Self::SHOWS), .. }]))
    }
}

/// Arrays that hold the parts of a multiset's elements, or of several multisets'.
#[derive(Clone, Debug)]
pub struct Bag {
    pub variables: Range<usize>,
    /// The dimension whose order means nothing.
    pub dimension: usize,
}

/// A process. It starts at its first location.
#[derive(Clone, Debug)]
pub struct Component {
    pub name: String,
    /// The variable that holds its location. Moves change it, and so may a body that starts the component
    /// from its first location. Such a body sets the component's other variables only later in the same block.
    pub control: VariableId,
    pub locations: Vec<Location>,
}

#[derive(Clone, Debug)]
pub struct Location {
    /// Completes the sentence "the component is ...". Empty if there is nothing to say.
    pub description: String,
    /// Whether the component itself may stop here.
    pub proper_end: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// If an array's indices do not all go at the end of its name, `[]` marks their places.
    pub name: String,
    pub owner: Option<ComponentId>,
    pub ty: Type,
    pub role: Role,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The user declared it.
    Declared,
    /// The user declared it, and the outside world sets it.
    Input,
    /// Part of the state, but traces show it by other means.
    Internal,
    /// Part of the state, but the other parts determine it.
    Implied,
    /// No part of the state. A body writes it before reading it.
    Scratch,
}

impl Variable {
    /// The type of a scalar, or of an array's elements.
    pub fn element(&self) -> &Scalar {
        match &self.ty {
            Type::Data { element, .. } => element,
            Type::Queue(_) => unreachable!("no place is a queue, but `{}` is one", self.name),
        }
    }

    /// The dimensions of an array.
    pub fn indices(&self) -> &[Scalar] {
        match &self.ty {
            Type::Data { indices, .. } => indices,
            Type::Queue(_) => &[],
        }
    }

    pub fn queue(&self) -> &Queue {
        match &self.ty {
            Type::Queue(queue) => queue,
            Type::Data { .. } => unreachable!("`{}` is used as a queue", self.name),
        }
    }

    /// A name with indices in their places.
    pub fn indexed(name: &str, mut indices: impl Iterator<Item = String>) -> String {
        let mut pieces = name.split("[]");
        let mut text = pieces.next().unwrap_or_default().to_owned();
        pieces.for_each(|piece| text += &format!("[{}]{piece}", indices.next().unwrap_or_default()));
        indices.fold(text, |text, index| format!("{text}[{index}]"))
    }

    pub fn scratch(name: &str, element: Scalar, span: Span) -> Self {
        Self { name: name.into(), owner: None, ty: Type::scalar(element), role: Role::Scratch, span }
    }

    pub fn in_state(&self) -> bool {
        self.role != Role::Scratch
    }
}

/// One kind of step. It is tried when every move is possible and the guard holds, and it is
/// *enabled* when some path through it then completes or ends in a run-time error.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// A short name, for exports.
    pub name: String,
    /// With the payloads that the body shows, it is the step's label. `None` is the internal action.
    pub action: Option<String>,
    /// A sentence for traces.
    pub description: String,
    /// The heading that the step has in a sequence chart, if it opens a joint activity.
    pub heading: Option<String>,
    /// Who takes part. A command with no moves is bookkeeping, and traces leave it out.
    pub moves: Vec<Move>,
    pub guard: Expr,
    /// A command is tried only if no command of a lower rank is enabled.
    pub rank: u32,
    pub body: Block,
    /// The component that keeps the turn afterwards. The step then goes on with any command of rank 0 that this
    /// component leads, and ends if none is enabled. Nobody sees the states on the way. A step that goes round for
    /// ever leads back to its source.
    pub holder: Option<ComponentId>,
    pub span: Span,
    pub guard_span: Span,
}

impl Command {
    /// The rank of a command that is tried wherever no other completes, run-time errors or not.
    pub const DEAD_END: u32 = u32::MAX;

    /// The variables that its guard and its body read, each as often as it is mentioned.
    pub fn reads(&self) -> impl Iterator<Item = VariableId> {
        let in_body = Stmt::all_in(&self.body).into_iter().flat_map(|stmt| {
            let taken = if let StmtKind::Take { queue, .. } = stmt.kind { Some(queue) } else { None };
            stmt.kind.exprs().into_iter().flat_map(Expr::reads).chain(taken)
        });
        self.guard.reads().into_iter().chain(in_body)
    }

    /// The variables that its body writes, each as often as it is mentioned.
    pub fn writes(&self) -> impl Iterator<Item = VariableId> {
        Stmt::all_in(&self.body).into_iter().flat_map(|stmt| stmt.kind.writes())
    }

    /// Whether it may come after the first command of a step, given [`Model::locations_in_turns`].
    pub fn may_continue_a_turn(&self, in_turns: &HashSet<(ComponentId, usize)>) -> bool {
        let leader = self.moves.first();
        leader.is_some_and(|step| step.edges.iter().any(|(from, _)| in_turns.contains(&(step.component, *from))))
    }

    /// A step of several commands goes by the first of the most prominent.
    pub fn prominence(&self) -> usize {
        2 * self.moves.len() + usize::from(self.action.is_some())
    }
}

/// One component's part in a command. It is made after the body has run.
#[derive(Clone, Debug)]
pub struct Move {
    pub component: ComponentId,
    /// Each location that the move is possible from, in ascending order, with the location that it leads to.
    pub edges: Vec<(usize, usize)>,
}

impl Move {
    pub fn target(&self, from: usize) -> Option<usize> {
        self.edges.binary_search_by_key(&from, |(own, _)| *own).ok().map(|index| self.edges[index].1)
    }
}

/// Something that the user wrote, and expects to happen.
#[derive(Clone, Debug)]
pub struct Activity {
    /// The language's word for it, such as "transaction".
    pub kind: &'static str,
    pub name: String,
    pub steps: StepSet,
    pub span: Span,
}

impl Model {
    pub fn add_variable(&mut self, variable: Variable) -> VariableId {
        self.variables.push(variable);
        VariableId(self.variables.len() - 1)
    }

    pub fn variable_ids(&self) -> impl Iterator<Item = VariableId> + use<> {
        (0..self.variables.len()).map(VariableId)
    }

    pub fn component_ids(&self) -> impl Iterator<Item = ComponentId> + use<> {
        (0..self.components.len()).map(ComponentId)
    }

    pub fn command_ids(&self) -> impl Iterator<Item = CommandId> + use<> {
        (0..self.commands.len()).map(CommandId)
    }

    /// A variable's name, with its owner's before it. A location that the user named goes by its component.
    pub fn full_name(&self, variable: VariableId) -> String {
        let Variable { name, owner, role, .. } = &self[variable];
        match owner.map(|owner| &self[owner]) {
            Some(owner) if owner.control == variable && *role == Role::Declared => owner.name.clone(),
            Some(owner) => format!("{}.{name}", owner.name),
            None => name.clone(),
        }
    }

    /// The name of the element of an array that has these indices.
    pub fn element_name(&self, variable: VariableId, position: &[i64]) -> String {
        let indices = self[variable].indices().iter().zip(position).map(|(ty, at)| ty.show(*at));
        Variable::indexed(&self.full_name(variable), indices)
    }

    pub fn party_name<'m>(&'m self, party: &'m Party) -> &'m str {
        match party {
            Party::Component(id) => &self[*id].name,
            Party::Channel(name) => name,
        }
    }

    /// The element of an array that has these indices.
    pub fn place(&self, variable: VariableId, position: &[i64]) -> Place {
        Place {
            variable,
            indices: self[variable].indices().iter().zip(position).map(|(ty, at)| ty.constant(*at)).collect(),
        }
    }

    /// Those that its variables and its expressions have, each once.
    pub fn enumerations(&self) -> Vec<Arc<Enumeration>> {
        let types = self.variables.iter().flat_map(|variable| variable.indices().iter().chain(variable.ty.scalars()));
        let mut found =
            types.filter_map(|ty| if let Scalar::Enum(own) = ty { Some(own.clone()) } else { None }).collect_vec();
        // A conditional expression may choose among members of a type that no variable has.
        self.clone().rewrite_exprs(|expr| {
            if let Expr::Member(names, _) = &expr
                && found.last().is_none_or(|last| !Arc::ptr_eq(last, names))
            {
                found.push(names.clone());
            }
            expr
        });
        found.into_iter().unique_by(Arc::as_ptr).unique().collect()
    }

    /// How many elements of its array come before a place.
    pub fn offset(&self, place: &Place) -> Expr {
        place.indices.iter().zip(self[place.variable].indices()).fold(Expr::Int(0), |outer, (index, ty)| {
            let own = Expr::binary(Operator::Subtract, ty.number(index.clone()), Expr::Int(ty.bounds().low));
            let stride = Expr::Int(ty.bounds().count() as i64);
            Expr::binary(Operator::Add, Expr::binary(Operator::Multiply, outer, stride), own)
        })
    }

    /// The component whose location a variable holds.
    pub fn located_by(&self, variable: VariableId) -> Option<ComponentId> {
        self[variable].owner.filter(|owner| self[*owner].control == variable)
    }

    /// The constant that stands for a component's location.
    pub fn location(&self, component: ComponentId, location: usize) -> Expr {
        self[self[component].control].element().constant(location as i64)
    }

    /// Whether a component is at one of some distinct locations.
    pub fn is_at(&self, component: ComponentId, locations: impl IntoIterator<Item = usize>) -> Expr {
        let locations = locations.into_iter().collect_vec();
        if locations.len() == self[component].locations.len() {
            return Expr::TRUE;
        }
        let control = Expr::read(self[component].control);
        Expr::any(locations.into_iter().map(|at| control.clone().equals(self.location(component, at))))
    }

    /// Whether a move is possible.
    pub fn can_make(&self, step: &Move) -> Expr {
        self.is_at(step.component, step.edges.iter().map(|(from, _)| *from))
    }

    /// Whether a command's moves are possible and its guard holds.
    pub fn full_guard(&self, command: &Command) -> Expr {
        Expr::all(command.moves.iter().map(|step| self.can_make(step)).chain([command.guard.clone()]))
    }

    /// The assignment that a move comes to, unless it stays where it is.
    pub fn effect_of(&self, Move { component, edges }: &Move) -> Option<StmtKind> {
        let ((_, last), others) = edges.split_last().filter(|_| edges.iter().any(|(from, to)| from != to))?;
        let target = |to: &usize| self.location(*component, *to);
        let arms = others.iter().filter(|(_, to)| to != last);
        let arms = arms.map(|(from, to)| (self.is_at(*component, [*from]), target(to)));
        Some(StmtKind::Assign(self[*component].control.into(), Expr::case(arms, target(last))))
    }

    /// A command's body, with its moves as assignments at the end.
    pub fn full_body(&self, command: &Command) -> Block {
        let assignments = command.moves.iter().filter_map(|step| Some(self.effect_of(step)?.at(command.span)));
        command.body.iter().cloned().chain(assignments).collect()
    }

    /// The components that a block may start, each with a location that it may start them at.
    pub fn starts(&self, block: &[Stmt]) -> Vec<(ComponentId, usize)> {
        let assignments = Stmt::all_in(block).into_iter().filter_map(|stmt| match &stmt.kind {
            StmtKind::Assign(place, to) => Some((self.located_by(place.variable)?, self.bounds(to))),
            _ => None,
        });
        assignments.flat_map(|(id, locations)| locations.values().map(move |to| (id, to as usize))).collect()
    }

    /// The locations from which a component may go on with its turn.
    pub fn locations_in_turns(&self) -> HashSet<(ComponentId, usize)> {
        let holding =
            self.commands.iter().flat_map(|own| own.moves.iter().filter(|step| Some(step.component) == own.holder));
        holding.flat_map(|step| step.edges.iter().map(|(_, to)| (step.component, *to))).collect()
    }

    /// Whether every component is at a proper end.
    pub fn all_at_proper_ends(&self) -> Expr {
        Expr::all(
            self.component_ids().map(|id| self.is_at(id, self[id].locations.iter().positions(|at| at.proper_end))),
        )
    }

    /// The steps in which a component takes part.
    pub fn steps_of(&self, component: ComponentId) -> StepSet {
        self.command_ids().filter(|id| self[*id].moves.iter().any(|step| step.component == component)).collect()
    }

    /// The initial block, every body, and what gives the derived variables.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let bodies = self.commands.iter().map(|command| &command.body);
        std::iter::once(&self.initial).chain(bodies).chain(self.derived.iter().map(|(_, block)| block))
    }

    /// Replaces each statement of the model by what `change` makes of it.
    pub fn replace_stmts(&mut self, mut change: impl FnMut(Stmt) -> Block) {
        Stmt::replace_in(&mut self.initial, &mut change);
        let bodies = self.commands.iter_mut().map(|command| &mut command.body);
        for block in bodies.chain(self.derived.iter_mut().map(|(_, block)| block)) {
            Stmt::replace_in(block, &mut change);
        }
    }

    /// The conditions on states that properties, fairness and engines ask about.
    pub fn atoms_mut(&mut self) -> Vec<&mut Expr> {
        let of_properties = self.properties.iter_mut().flat_map(|Property { formula, premises, .. }| {
            formula.atoms_mut().into_iter().chain(premises.iter_mut().map(|premise| &mut premise.condition))
        });
        let of_fairness = self.fairness.iter_mut().filter_map(|fairness| match &mut fairness.kind {
            FairnessKind::Often(condition) => Some(condition),
            _ => None,
        });
        of_properties.chain(of_fairness).chain(&mut self.watched).collect()
    }

    /// Rewrites every expression of the model, as [`Expr::rewrite`] does.
    pub fn rewrite_exprs(&mut self, mut change: impl FnMut(Expr) -> Expr) {
        let mut rewrite = |expr: &mut Expr| *expr = expr.rewrite(&mut change);
        self.commands.iter_mut().for_each(|command| rewrite(&mut command.guard));
        self.atoms_mut().into_iter().for_each(&mut rewrite);
        rewrite(&mut self.proper_end);
        self.replace_stmts(|mut stmt| {
            stmt.kind.exprs_mut().into_iter().for_each(&mut rewrite);
            vec![stmt]
        });
    }
}

impl Index<VariableId> for Model {
    type Output = Variable;

    fn index(&self, id: VariableId) -> &Variable {
        &self.variables[id.0]
    }
}

impl Index<ComponentId> for Model {
    type Output = Component;

    fn index(&self, id: ComponentId) -> &Component {
        &self.components[id.0]
    }
}

impl Index<CommandId> for Model {
    type Output = Command;

    fn index(&self, id: CommandId) -> &Command {
        &self.commands[id.0]
    }
}
