//! What the engine must know of an algebra, beside how it is written and what its rules say.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SortId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OperatorId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RelationId(pub usize);

#[derive(Clone, Debug)]
pub struct Signature {
    pub name: String,
    /// Without their dots.
    pub extensions: Vec<String>,
    /// At least one.
    pub dialects: Vec<Dialect>,
    pub sorts: Vec<Sort>,
    pub operators: Vec<Operator>,
    /// A rule has a premise on its own subject only in a relation of a lower [`Relation::stratum`].
    pub relations: Vec<Relation>,
    /// The sort of states.
    pub process: SortId,
    /// Whether names that differ only in case are the same.
    pub ignores_case: bool,
}

/// One way to write an algebra's files.
#[derive(Clone, Debug, Default)]
pub struct Dialect {
    pub name: String,
    /// The symbols that are written otherwise than in the rules, each with how it is written here.
    pub spellings: Vec<(String, String)>,
}

impl Dialect {
    pub fn spell<'s>(&'s self, symbol: &'s str) -> &'s str {
        self.spellings.iter().find(|(own, _)| own == symbol).map_or(symbol, |(_, spelling)| spelling)
    }
}

#[derive(Clone, Debug)]
pub struct Sort {
    pub name: String,
    /// The sort of its elements, if it is a list or a set.
    pub element: Option<SortId>,
}

/// One production of a sort.
#[derive(Clone, Debug, Default)]
pub struct Operator {
    pub name: String,
    pub sort: SortId,
    pub fields: Vec<SortId>,
    pub role: Role,
    /// It has no symbol of its own: it only makes a term of another sort count as one of this sort.
    pub is_injection: bool,
    /// Each rule for it rebuilds it around its arguments or their derivatives, or ends in a constant.
    pub is_static: bool,
    /// The fields whose steps are needed to find its own, whatever else is so.
    pub active: Vec<usize>,
    pub has_laws: bool,
}

/// What an operator means to the engine. Each number is that of a field.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Plain,
    /// As a label, it is the internal action.
    Silent,
    /// A name that a binder or a parameter must declare.
    Bound,
    /// It declares the name or the names in one field, for use in another.
    Binder {
        names: usize,
        scope: usize,
    },
    Call {
        name: usize,
        arguments: Option<usize>,
    },
    Definition(Defines),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Defines {
    pub kind: DefinitionKind,
    pub name: usize,
    pub parameters: Option<usize>,
    pub body: usize,
    /// Definitions that only this one sees.
    pub locals: Option<usize>,
}

/// An operator whose role is [`Role::Call`], with its fields.
#[derive(Clone, Copy, Debug)]
pub struct Caller {
    pub operator: OperatorId,
    pub name: usize,
    pub arguments: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefinitionKind {
    Once,
    /// It replaces an earlier definition of its name.
    Again,
    /// Its body is the model, unless the user names another.
    Main,
}

#[derive(Clone, Debug)]
pub struct Relation {
    pub name: String,
    pub kind: RelationKind,
    pub subject: SortId,
    pub has_label: bool,
    pub has_target: bool,
    pub stratum: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelationKind {
    /// Its members are the model's steps.
    Steps,
    /// It holds of the processes that have ended properly.
    Ends,
    /// Only rules ask about it.
    Auxiliary,
}

impl Signature {
    pub fn relation_ids(&self) -> impl Iterator<Item = RelationId> + use<> {
        (0..self.relations.len()).map(RelationId)
    }

    pub fn relations_of(&self, kind: RelationKind) -> Vec<RelationId> {
        self.relation_ids().filter(|id| self[*id].kind == kind).collect()
    }

    pub fn operator_ids(&self) -> impl Iterator<Item = OperatorId> + use<> {
        (0..self.operators.len()).map(OperatorId)
    }

    /// The fields of an operator that are processes.
    pub fn process_fields(&self, operator: OperatorId) -> impl Iterator<Item = usize> {
        itertools::Itertools::positions(self[operator].fields.iter(), |sort| *sort == self.process)
    }

    /// The production that calls the definitions whose bodies are of some sort. One that takes
    /// arguments is preferred if they have parameters.
    pub fn caller(&self, body: SortId, has_parameters: bool) -> Option<Caller> {
        let callers = self.operator_ids().filter_map(|operator| {
            let Role::Call { name, arguments } = self[operator].role else { return None };
            let distance = self.injections(body, self[operator].sort)?.len();
            Some(((distance, arguments.is_some() != has_parameters), Caller { operator, name, arguments }))
        });
        callers.min_by_key(|(fit, _)| *fit).map(|(_, caller)| caller)
    }

    /// The injections, innermost first, that make a term of one sort a term of another.
    pub fn injections(&self, from: SortId, to: SortId) -> Option<Vec<OperatorId>> {
        if from == to {
            return Some(Vec::new());
        }
        self.operator_ids().filter(|id| self[*id].is_injection && self[*id].sort == to).find_map(|id| {
            let mut path = self.injections(from, self[id].fields[0])?;
            path.push(id);
            Some(path)
        })
    }
}

impl std::ops::Index<OperatorId> for Signature {
    type Output = Operator;

    fn index(&self, id: OperatorId) -> &Operator {
        &self.operators[id.0]
    }
}

impl std::ops::Index<RelationId> for Signature {
    type Output = Relation;

    fn index(&self, id: RelationId) -> &Relation {
        &self.relations[id.0]
    }
}
