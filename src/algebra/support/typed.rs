//! Terms whose sorts the Rust compiler checks. The machine always comes last, so that calls can nest.

use std::marker::PhantomData;

use smallvec::SmallVec;

use crate::algebra::{Machine, OperatorId, Outcome, Primitive, Proof, RelationId, Term, Terms};

/// A term of sort `S`. Equal terms are equal nodes.
pub struct Node<S>(Term, PhantomData<S>);

pub struct Number;
/// The name in a call.
pub struct Callee;
pub struct List<T>(PhantomData<T>);
pub struct Set<T>(PhantomData<T>);
pub struct Map<K, V>(PhantomData<(K, V)>);

/// A relation on terms of sort `S`, with labels of sort `L`.
pub struct Relation<S, L>(RelationId, PhantomData<(S, L)>);

/// A premise that holds: its proof, its label and its target.
pub type Step<S, L> = (Proof, Node<L>, Node<S>);

/// A sort of terms, as an enumeration of what a term can be at its top.
pub trait Form: Sized {
    fn of(operator: OperatorId, fields: &[Term]) -> Option<Self>;

    /// The term, or what the laws make of it.
    fn make(self, machine: &mut Machine) -> Outcome<Node<Self>>;
}

pub trait Collection {
    type Element;
}

impl<T> Collection for List<T> {
    type Element = T;
}

impl<T> Collection for Set<T> {
    type Element = T;
}

impl<S> Clone for Node<S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> Copy for Node<S> {}

impl<S> PartialEq for Node<S> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<S> From<Term> for Node<S> {
    fn from(term: Term) -> Self {
        Self(term, PhantomData)
    }
}

impl<S> From<Node<S>> for Term {
    fn from(node: Node<S>) -> Self {
        node.0
    }
}

impl AsRef<Terms> for Machine {
    fn as_ref(&self) -> &Terms {
        &self.terms
    }
}

impl AsRef<Terms> for Terms {
    fn as_ref(&self) -> &Terms {
        self
    }
}

impl Term {
    /// Its top, if it is an operator of sort `S`.
    pub fn view<S: Form>(self, terms: &impl AsRef<Terms>) -> Option<S> {
        S::of(terms.as_ref().operator(self)?, terms.as_ref().fields(self))
    }
}

impl<S, L> Relation<S, L> {
    pub const fn new(number: usize) -> Self {
        Self(RelationId(number), PhantomData)
    }

    /// Draws a rule's conclusion from the proofs of its premises.
    pub fn conclude(self, premises: &[Proof], label: Node<L>, target: Node<S>, machine: &mut Machine) -> Outcome<()> {
        machine.conclude(premises, label.0, target.0)
    }
}

impl Node<()> {
    /// The label in a relation that has none.
    pub const NO_LABEL: Self = Self(Term::NOTHING, PhantomData);
}

fn apply<S>(primitive: Primitive, arguments: &[Term], machine: &mut Machine) -> Outcome<Node<S>> {
    machine.apply(primitive, arguments).map(Node::from)
}

impl<S> Node<S> {
    /// `None` while a network is compiled, if this stands for any process.
    pub fn view(self, terms: &impl AsRef<Terms>) -> Option<S>
    where
        S: Form,
    {
        self.0.view(terms)
    }

    pub fn moves<L>(self, relation: Relation<S, L>, machine: &mut Machine) -> Outcome<SmallVec<[Step<S, L>; 8]>> {
        let steps = machine.moves(relation.0, self.0)?.map(|number| (number, machine.get(number)));
        Ok(steps.map(|(number, step)| (Proof::Move(number), step.label.into(), step.target.into())).collect())
    }

    /// A proof that there is no move whose label is `forbidden`, if that is so.
    pub fn refuses<L>(
        self,
        relation: Relation<S, L>,
        mut forbidden: impl FnMut(Node<L>, &mut Machine) -> Outcome<bool>,
        machine: &mut Machine,
    ) -> Outcome<Option<Proof>> {
        machine.refuses(relation.0, self.0, |label, machine| forbidden(label.into(), machine))
    }

    pub fn substitute<N>(self, name: Node<N>, replacement: Node<N>, machine: &mut Machine) -> Outcome<Self> {
        apply(Primitive::Substitute, &[self.0, name.0, replacement.0], machine)
    }

    /// A name like this one that is not in `avoided`.
    pub fn fresh<T>(self, avoided: Node<T>, machine: &mut Machine) -> Outcome<Self> {
        apply(Primitive::Fresh, &[self.0, avoided.0], machine)
    }

    /// The number of elements or entries in a collection.
    pub fn size(self, machine: &mut Machine) -> Outcome<Node<Number>> {
        apply(Primitive::Size, &[self.0], machine)
    }

    /// The list that starts with this, and goes on with `rest`.
    pub fn before(self, rest: Node<List<S>>, machine: &mut Machine) -> Outcome<Node<List<S>>> {
        apply(Primitive::Prepend, &[self.0, rest.0], machine)
    }
}

/// Methods that take one more term of the same sort, and each stand for a primitive.
macro_rules! binary {
    ($($method:ident => $primitive:ident: $result:ty),*) => {$(
        pub fn $method(self, other: Self, machine: &mut Machine) -> Outcome<$result> {
            apply(Primitive::$primitive, &[self.0, other.0], machine)
        }
    )*};
}

impl Node<Number> {
    binary!(plus => Add: Self, minus => Subtract: Self, times => Multiply: Self, over => Divide: Self);
    binary!(modulo => Modulo: Self, up_to => Range: Node<Set<Number>>);

    pub fn number(value: i64, machine: &mut Machine) -> Self {
        machine.terms.number(value).into()
    }

    pub fn value(self, machine: &Machine) -> i64 {
        machine.terms.value(self.0)
    }
}

impl<C: Collection> Node<C> {
    pub fn elements(self, machine: &Machine) -> Vec<Node<C::Element>> {
        machine.terms.fields(self.0).iter().map(|element| (*element).into()).collect()
    }

    pub fn contains(self, element: Node<C::Element>, machine: &Machine) -> bool {
        machine.contains(self.0, element.0)
    }
}

impl<T> Node<List<T>> {
    binary!(append => Append: Self);

    pub fn list<const N: usize>(elements: [Node<T>; N], machine: &mut Machine) -> Outcome<Self> {
        apply(Primitive::List, &elements.map(Term::from), machine)
    }

    /// The first element, and the rest.
    pub fn split(self, machine: &mut Machine) -> Option<(Node<T>, Self)> {
        machine.split(self.0).map(|(first, rest)| (first.into(), rest.into()))
    }
}

impl<T> Node<Set<T>> {
    binary!(union => Union: Self, difference => Difference: Self);

    pub fn set<const N: usize>(elements: [Node<T>; N], machine: &mut Machine) -> Outcome<Self> {
        apply(Primitive::Set, &elements.map(Term::from), machine)
    }

    /// The items of the model's file that are not definitions.
    pub fn model(machine: &mut Machine) -> Outcome<Self> {
        apply(Primitive::Model, &[], machine)
    }
}

impl<K, V> Node<Map<K, V>> {
    pub fn empty_map(machine: &mut Machine) -> Outcome<Self> {
        apply(Primitive::EmptyMap, &[], machine)
    }

    pub fn get(self, key: Node<K>, machine: &Machine) -> Option<Node<V>> {
        machine.look_up(self.0, key.0).map(Node::from)
    }

    pub fn update(self, key: Node<K>, value: Node<V>, machine: &mut Machine) -> Outcome<Self> {
        apply(Primitive::Update, &[self.0, key.0, value.0], machine)
    }

    pub fn keys(self, machine: &mut Machine) -> Outcome<Node<Set<K>>> {
        apply(Primitive::Keys, &[self.0], machine)
    }
}
