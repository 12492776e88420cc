//! Properties and fairness assumptions. One representation serves every logic.

use itertools::Itertools;

use super::{Expr, StepSet};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Property {
    pub name: String,
    pub logic: Logic,
    pub formula: Formula,
    /// The formula as the user wrote it.
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    /// A single atom that must hold in every reachable state.
    Invariant,
    /// Each path quantifier stands directly on a temporal operator, and the reverse.
    Ctl,
    Ltl,
    Mu,
}

impl Logic {
    pub fn name(self) -> &'static str {
        match self {
            Self::Invariant => "invariant",
            Self::Ctl => "ctl",
            Self::Ltl => "ltl",
            Self::Mu => "mu",
        }
    }
}

#[derive(Clone, Debug)]
pub enum Formula {
    Atom(Atom),
    Not(Box<Formula>),
    And(Vec<Formula>),
    Or(Vec<Formula>),
    Implies(Box<Formula>, Box<Formula>),
    Next(Box<Formula>),
    Eventually(Box<Formula>),
    Always(Box<Formula>),
    Until(Box<Formula>, Box<Formula>),
    OnAllPaths(Box<Formula>),
    OnSomePath(Box<Formula>),
    AfterSome(StepSet, Box<Formula>),
    AfterEvery(StepSet, Box<Formula>),
    Least(String, Box<Formula>),
    Greatest(String, Box<Formula>),
    /// The innermost fixpoint of this name.
    Recurse(String),
}

/// A condition on one state.
#[derive(Clone, Debug)]
pub struct Atom {
    pub condition: Expr,
    /// The condition as the user wrote it, in brackets if it is compound.
    pub text: String,
}

impl Atom {
    /// The text without brackets around the whole.
    pub fn bare_text(&self) -> &str {
        self.text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).unwrap_or(&self.text)
    }
}

/// How a language writes the connectives of a formula.
pub struct Notation {
    pub not: &'static str,
    pub and: &'static str,
    pub or: &'static str,
    pub eventually: &'static str,
    pub always: &'static str,
}

macro_rules! children {
    ($formula:expr, $iterate:ident) => {
        match $formula {
            Self::Atom(_) | Self::Recurse(_) => Vec::new(),
            Self::And(operands) | Self::Or(operands) => operands.$iterate().collect(),
            Self::Implies(left, right) | Self::Until(left, right) => vec![left, right],
            Self::Not(operand)
            | Self::Next(operand)
            | Self::Eventually(operand)
            | Self::Always(operand)
            | Self::OnAllPaths(operand)
            | Self::OnSomePath(operand)
            | Self::AfterSome(_, operand)
            | Self::AfterEvery(_, operand)
            | Self::Least(_, operand)
            | Self::Greatest(_, operand) => vec![operand],
        }
    };
}

impl Formula {
    /// The notation of our own messages.
    pub const NOTATION: Notation = Notation { not: "not ", and: "and", or: "or", eventually: "F", always: "G" };

    /// The formula as text. What `atom` gives must need no brackets around it.
    pub fn write(&self, notation: &Notation, atom: &mut dyn FnMut(&Atom) -> String) -> String {
        let written = |operand: &Self| match (self, operand) {
            (_, Self::Atom(_) | Self::Recurse(_)) => operand.write(notation, atom),
            (Self::OnAllPaths(_) | Self::OnSomePath(_), Self::Until(..)) => {
                format!(" [{}]", operand.write(notation, atom))
            }
            (Self::OnAllPaths(_) | Self::OnSomePath(_), _) => operand.write(notation, atom),
            _ => format!("({})", operand.write(notation, atom)),
        };
        let operands = self.children().into_iter().map(written).collect_vec();
        let prefix = |word: &str| format!("{word} {}", operands[0]);
        let infix = |word: &str| operands.join(&format!(" {word} "));
        let numbers = |steps: &StepSet| steps.iter().map(|id| id.0).join(", ");
        match self {
            Self::Atom(own) => atom(own),
            Self::Not(_) => format!("{}{}", notation.not, operands[0]),
            Self::And(_) => infix(notation.and),
            Self::Or(_) => infix(notation.or),
            Self::Implies(..) => infix("->"),
            Self::Next(_) => prefix("X"),
            Self::Eventually(_) => prefix(notation.eventually),
            Self::Always(_) => prefix(notation.always),
            Self::Until(..) => infix("U"),
            Self::OnAllPaths(_) => format!("A{}", operands[0]),
            Self::OnSomePath(_) => format!("E{}", operands[0]),
            Self::AfterSome(steps, _) => prefix(&format!("<{}>", numbers(steps))),
            Self::AfterEvery(steps, _) => prefix(&format!("[{}]", numbers(steps))),
            Self::Least(name, _) => prefix(&format!("min {name}.")),
            Self::Greatest(name, _) => prefix(&format!("max {name}.")),
            Self::Recurse(name) => name.clone(),
        }
    }

    pub fn atom(condition: Expr, text: impl Into<String>) -> Self {
        Self::Atom(Atom { condition, text: text.into() })
    }

    /// Whether the outermost operator speaks of a path.
    pub fn is_temporal(&self) -> bool {
        matches!(self, Self::Next(_) | Self::Eventually(_) | Self::Always(_) | Self::Until(..))
    }

    pub fn children(&self) -> Vec<&Self> {
        children!(self, iter)
    }

    fn children_mut(&mut self) -> Vec<&mut Self> {
        children!(self, iter_mut)
    }

    pub fn atoms(&self) -> Vec<&Expr> {
        match self {
            Self::Atom(atom) => vec![&atom.condition],
            other => other.children().into_iter().flat_map(Self::atoms).collect(),
        }
    }

    pub fn atoms_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Atom(atom) => vec![&mut atom.condition],
            other => other.children_mut().into_iter().flat_map(Self::atoms_mut).collect(),
        }
    }

    pub fn contains(&self, wanted: &impl Fn(&Self) -> bool) -> bool {
        wanted(self) || self.children().into_iter().any(|child| child.contains(wanted))
    }
}

impl Property {
    /// The condition, if the property says no more than that it holds in every reachable state.
    pub fn as_invariant(&self, fairness: &[Fairness]) -> Option<&Atom> {
        match &self.formula {
            Formula::Atom(atom) if self.logic == Logic::Invariant => Some(atom),
            Formula::OnAllPaths(path)
                if fairness.is_empty()
                    && let Formula::Always(inner) = &**path
                    && let Formula::Atom(atom) = &**inner =>
            {
                Some(atom)
            }
            _ => None,
        }
    }
}

/// A restriction of temporal properties to some of the infinite runs.
#[derive(Clone, Debug)]
pub struct Fairness {
    pub kind: FairnessKind,
    /// The assumption, in words for the user.
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum FairnessKind {
    /// The condition holds infinitely often.
    Often(Expr),
    /// If one of the steps is possible for good, one is taken infinitely often.
    Weak(StepSet),
    /// If one of the steps is possible infinitely often, one is taken infinitely often.
    Strong(StepSet),
    /// If steps of the first set are taken infinitely often, so are steps of the second.
    Response(StepSet, StepSet),
}

impl Fairness {
    /// Weak or strong fairness towards whoever makes some steps.
    pub fn of_steps(steps: StepSet, strong: bool, subject: &str, span: Span) -> Self {
        let (kind, strength) =
            if strong { (FairnessKind::Strong(steps), "strong") } else { (FairnessKind::Weak(steps), "weak") };
        Self { kind, text: format!("{strength} fairness for {subject}"), span }
    }

    pub fn condition(&self) -> Option<&Expr> {
        match &self.kind {
            FairnessKind::Often(condition) => Some(condition),
            _ => None,
        }
    }
}
