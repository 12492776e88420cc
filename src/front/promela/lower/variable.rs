//! Variables: each simple part of one is an array of the IR, and a channel that is never assigned is a constant.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use itertools::Itertools;

use super::{Context, Lowered, Lowering, ProcessId};
use crate::front::promela::syntax::{Base, Initial, Reference};
use crate::ir::{
    Block, Bounds, ComponentId, Expr, Legend, Operator, Place, Role, Scalar, Stmt, StmtKind, Type, Variable, VariableId,
};
use crate::source::{Diagnostic, Span};

/// How many simple values a state may have.
const MOST_CELLS: usize = 1 << 20;
/// The numbers of channels are below this.
pub const CHANNELS: i64 = 1 << 16;

/// A leaf of a variable of a process, or of a global one.
type Key = (Option<ProcessId>, usize, usize);

#[derive(Default)]
pub struct Variables {
    leaves: HashMap<Key, Leaf>,
    /// The leaves of each process, and the global ones, in the order declared.
    owned: HashMap<Option<ProcessId>, Vec<Key>>,
    mtypes: Vec<Arc<Legend>>,
    channel_names: Arc<Legend>,
}

struct Leaf {
    /// `None` for channels that stay what they are declared to be.
    variable: Option<VariableId>,
    dimensions: Vec<Scalar>,
    /// The number of the channel that its first element is declared with.
    first_channel: Option<i64>,
    /// The channels that it may hold.
    channels: BTreeSet<i64>,
    /// The number of the need for a channel in it, less twice that channel's number.
    need: i64,
}

impl Lowering<'_> {
    pub(super) fn declare_variables(&mut self) -> Lowered<()> {
        let names =
            |list: &Vec<String>| Arc::new(Legend { names: [&["0".into()], &list[..]].concat(), ..Legend::default() });
        self.variables.mtypes = self.program.mtypes.values().map(names).collect();
        let declared = self.program.variables.iter().enumerate().into_group_map_by(|(_, own)| own.owner);
        let owners = std::iter::once(None).chain((0..self.processes.len()).map(Some));
        let keys = owners.flat_map(|owner| {
            let own = declared.get(&owner.map(|id| self.processes[id].proctype)).into_iter().flatten();
            own.flat_map(move |(variable, own)| (0..own.leaves.len()).map(move |leaf| (owner, *variable, leaf)))
        });
        let (keys, mut cells) = (keys.collect_vec(), 0);
        for (index, &key @ (owner, variable, leaf)) in keys.iter().enumerate() {
            let (declared, syntax) =
                (&self.program.variables[variable], &self.program.variables[variable].leaves[leaf]);
            let dimensions = syntax.lengths.iter().map(|length| Scalar::range(0, *length as i64 - 1)).collect_vec();
            let (first, count) = (self.channels.next_number(), Type::volume(&dimensions));
            let ty = if let Initial::Channel(ty) = &syntax.initial { Some(ty) } else { None };
            cells += count * ty.map_or(1, |ty| 1 + ty.capacity * ty.fields.len());
            if cells > MOST_CELLS || first + count as i64 >= CHANNELS && ty.is_some() {
                return Err(Diagnostic::at(
                    declared.name.span,
                    format!("the state has more than {MOST_CELLS} simple values, or {CHANNELS} channels"),
                ));
            }
            for (ty, position) in ty.into_iter().cartesian_product(Type::positions(&dimensions).collect_vec()) {
                self.channels.add(owner, Variable::indexed(&syntax.path, position.iter().map(i64::to_string)), ty);
            }
            let (first_channel, channels) = (ty.map(|_| first), (first..self.channels.next_number()).collect());
            self.variables.leaves.insert(
                key,
                Leaf { variable: None, dimensions, first_channel, channels, need: 2 * CHANNELS * index as i64 + 1 },
            );
            self.variables.owned.entry(owner).or_default().push(key);
        }
        for need in self.needs.iter().filter(|need| *need % 2 == 1) {
            let leaf = self.variables.leaves.get_mut(&keys[(need / 2 / CHANNELS) as usize]);
            leaf.into_iter().for_each(|leaf| _ = leaf.channels.insert(need / 2 % CHANNELS));
        }
        self.variables.channel_names = Arc::new(Legend { names: self.channel_names(), ..Legend::default() });
        keys.into_iter().for_each(|key| self.add_variable(key));
        self.add_queues();
        Ok(())
    }

    fn add_variable(&mut self, key @ (owner, variable, leaf): Key) {
        let (declared, own) = (&self.program.variables[variable], &self.variables.leaves[&key]);
        if own.first_channel.is_some() && !self.program.assigned.contains(&(variable, leaf)) {
            return;
        }
        let syntax = &declared.leaves[leaf];
        let id = self.model.add_variable(Variable {
            name: syntax.path.trim_end_matches("[]").into(),
            owner: owner.map(ComponentId),
            ty: Type::Data { indices: own.dimensions.clone(), element: self.scalar(syntax.base) },
            role: Role::Declared,
            span: declared.name.span,
        });
        self.variables.leaves.entry(key).and_modify(|own| own.variable = Some(id));
    }

    pub(super) fn scalar(&self, base: Base) -> Scalar {
        match base {
            Base::Number(bounds) => Scalar::Range(bounds),
            Base::Mtype(list) => Scalar::Coded(Base::BYTE, self.variables.mtypes[list].clone()),
            Base::Channel | Base::Record(_) => {
                let numbers = Bounds { low: 0, high: self.channels.next_number() }.hull(Base::BYTE).whole_bits();
                Scalar::Coded(numbers, self.variables.channel_names.clone())
            }
        }
    }

    fn leaf(&self, reference: &Reference, context: Context) -> Lowered<&Leaf> {
        let is_local = self.program.variables[reference.variable].owner.is_some();
        let key = (context.process.filter(|_| is_local), reference.variable, reference.leaf);
        let error = || {
            Diagnostic::at(reference.span, "a claim with variables of its own is not supported")
                .hint("let a process keep them")
        };
        self.variables.leaves.get(&key).ok_or_else(error)
    }

    fn indices(&self, reference: &Reference, context: Context) -> Lowered<Vec<Expr>> {
        reference.indices.iter().map(|index| self.number(index, context)).collect()
    }

    /// `owner` says whose variable it is, and `context` whose the indices are.
    pub(super) fn read(&self, reference: &Reference, owner: Context, context: Context) -> Lowered<Expr> {
        let (leaf, indices) = (self.leaf(reference, owner)?, self.indices(reference, context)?);
        let Some(variable) = leaf.variable else {
            let offset = indices.into_iter().zip(&leaf.dimensions).fold(Expr::Int(0), |outer, (index, ty)| {
                let stride = Expr::Int(ty.bounds().count() as i64);
                Expr::binary(
                    Operator::Add,
                    Expr::binary(Operator::Multiply, outer, stride),
                    self.model.within(index, ty.bounds()),
                )
            });
            return Ok(offset.plus(leaf.first_channel.unwrap_or(0)));
        };
        Ok(Expr::Read(Place { variable, indices }))
    }

    /// The number of the channel that a reference holds, and what that may be.
    pub(super) fn channels_of(&self, reference: &Reference, context: Context) -> Lowered<(Expr, Vec<i64>)> {
        let number = self.read(reference, context, context)?;
        let possible = self.leaf(reference, context)?.channels.range(self.model.bounds(&number).values());
        Ok((number, possible.copied().collect()))
    }

    pub(super) fn assign(&mut self, target: &Reference, value: Expr, context: Context, span: Span) -> Lowered<Block> {
        let indices = self.indices(target, context)?;
        Ok(self.store(self.leaf(target, context)?, self.program.leaf(target).base, indices, value, span))
    }

    fn store(&self, leaf: &Leaf, base: Base, indices: Vec<Expr>, value: Expr, span: Span) -> Block {
        let Some(variable) = leaf.variable else { return Vec::new() };
        let (value, mut block) = (self.model.wrapped(value, self.model[variable].element().bounds()), Vec::new());
        if base == Base::Channel {
            // A number that is no channel yet may become one, so it is a need too.
            let is_known =
                Expr::any([0].iter().chain(&leaf.channels).map(|known| value.clone().equals(Expr::Int(*known))));
            let need = Expr::binary(Operator::Multiply, value.clone(), Expr::Int(2)).plus(leaf.need);
            block = Stmt::branch(is_known, Vec::new(), vec![StmtKind::Outgrow(need).at(span)], span);
        }
        block.push(StmtKind::Assign(Place { variable, indices }, value).at(span));
        block
    }

    fn leaves_of(&self, owner: Option<ProcessId>) -> impl Iterator<Item = (Key, &Leaf)> {
        self.variables.owned.get(&owner).into_iter().flatten().map(|key| (*key, &self.variables.leaves[key]))
    }

    /// Gives all the variables of a process the value 0, which they have while it is absent.
    pub(super) fn zero_variables(&self, owner: Option<ProcessId>) -> Block {
        let zero = |variable: VariableId| {
            let place =
                move |position: Vec<i64>| Place { variable, indices: position.into_iter().map(Expr::Int).collect() };
            Type::positions(self.model[variable].indices())
                .map(move |position| StmtKind::Assign(place(position), Expr::Int(0)).at(self.model[variable].span))
        };
        self.leaves_of(owner).filter_map(|(_, leaf)| leaf.variable).flat_map(zero).collect()
    }

    pub(super) fn initialise_variables(&self, owner: Option<ProcessId>) -> Lowered<Block> {
        let (context, mut block) = (Context { process: owner, timeout: Some(false), is_asking: false }, Vec::new());
        for ((_, variable, index), leaf) in self.leaves_of(owner) {
            let (syntax, span) =
                (&self.program.variables[variable].leaves[index], self.program.variables[variable].name.span);
            for (offset, position) in (0..).zip(Type::positions(&leaf.dimensions)) {
                let value = match &syntax.initial {
                    Initial::Channel(_) => Expr::Int(leaf.first_channel.unwrap_or(0) + offset),
                    Initial::Values(values) => {
                        match values.get(position.last().map_or(0, |at| *at as usize)).or(values.last()) {
                            Some(value) => self.number(value, context)?,
                            None => break,
                        }
                    }
                };
                block.extend(self.store(leaf, syntax.base, position.into_iter().map(Expr::Int).collect(), value, span));
            }
        }
        Ok(block)
    }

    /// Takes each `hidden` variable out of the state, if no step depends on what an earlier one left in it.
    pub(super) fn hide_variables(&mut self) {
        let hidden =
            self.variables.leaves.iter().filter(|((_, variable, _), _)| self.program.variables[*variable].is_hidden);
        let hidden = hidden.filter_map(|(_, leaf)| leaf.variable).collect_vec();
        if !hidden.is_empty() {
            let carried = crate::ir::pass::carried_variables(&mut self.model);
            hidden
                .into_iter()
                .filter(|id| !carried.contains(id))
                .for_each(|id| self.model.variables[id.0].role = Role::Scratch);
        }
    }
}
