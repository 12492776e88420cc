//! Properties and fairness assumptions. One representation serves every logic.

use std::sync::Arc;

use itertools::Itertools;

use super::{Expr, StepSet};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Property {
    pub name: String,
    pub logic: Logic,
    /// What sort of built-in check of its language it is, if the user did not write it as a formula.
    pub built_in: Option<&'static str>,
    pub formula: Formula,
    /// The left sides of its implications. If one never holds, the property may hold for no good reason.
    pub premises: Vec<Atom>,
    /// The formula as the user wrote it.
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    /// A single atom that must hold in every reachable state.
    Invariant,
    /// A single atom that must hold in some reachable state.
    Cover,
    /// A formula about a state. It may be in CTL*.
    Ctl,
    /// A formula about every run.
    Ltl,
    /// A formula about a state, to which fairness matters only in its path quantifiers.
    Mu,
}

impl Logic {
    pub fn name(self) -> &'static str {
        match self {
            Self::Invariant => "invariant",
            Self::Cover | Self::Ctl => "ctl",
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
    /// It is false at the start of a run.
    Previous(Box<Formula>),
    Since(Box<Formula>, Box<Formula>),
    OnAllPaths(Box<Formula>),
    OnSomePath(Box<Formula>),
    AfterSome(Actions, Box<Formula>),
    AfterEvery(Actions, Box<Formula>),
    Least(String, Box<Formula>),
    Greatest(String, Box<Formula>),
    /// The innermost fixpoint of this name.
    Recurse(String),
    /// The automaton does not accept the run. Its edges test these atoms. It stands only as a whole property.
    Never(Arc<Claim>, Vec<Formula>),
    /// A formula with the shorter text that the user wrote for it.
    Written(String, Box<Formula>),
}

/// A Büchi automaton that starts in state 0.
#[derive(Debug)]
pub struct Claim {
    /// For each state, the number of each edge's test, and its target. An edge with none accepts at once.
    pub edges: Vec<Vec<(usize, Option<usize>)>>,
    pub is_accepting: Vec<bool>,
}

/// The steps that a modality speaks of.
#[derive(Clone, Debug)]
pub struct Actions {
    pub steps: StepSet,
    pub text: String,
}

/// A condition on one state.
#[derive(Clone, Debug)]
pub struct Atom {
    pub condition: Expr,
    /// The condition as the user wrote it, in brackets if it is compound.
    pub text: String,
}

impl Atom {
    /// It gets brackets unless it is a plain name.
    pub fn written(condition: Expr, text: String) -> Self {
        let mut depths = text.chars().scan(0, |depth, own| {
            *depth += i32::from(own == '(') - i32::from(own == ')');
            Some(*depth)
        });
        let is_bracketed =
            text.starts_with('(') && depths.position(|depth| depth == 0) == Some(text.chars().count() - 1);
        let is_name = text.chars().all(|own| own.is_alphanumeric() || "_.[]@".contains(own));
        Self { condition, text: if is_bracketed || is_name { text } else { format!("({text})") } }
    }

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
            Self::And(operands) | Self::Or(operands) | Self::Never(_, operands) => operands.$iterate().collect(),
            Self::Implies(left, right) | Self::Until(left, right) | Self::Since(left, right) => vec![left, right],
            Self::Not(operand)
            | Self::Next(operand)
            | Self::Previous(operand)
            | Self::Written(_, operand)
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
            _ if operand.needs_no_brackets() || matches!(self, Self::Least(..) | Self::Greatest(..)) => {
                operand.write(notation, atom)
            }
            (Self::OnAllPaths(_) | Self::OnSomePath(_), Self::Until(..)) => {
                format!(" [{}]", operand.write(notation, atom))
            }
            (Self::OnAllPaths(_) | Self::OnSomePath(_), _)
                if operand.children().len() == 1 && operand.is_temporal() =>
            {
                operand.write(notation, atom)
            }
            _ => format!("({})", operand.write(notation, atom)),
        };
        let operands =
            self.children().into_iter().filter(|_| !matches!(self, Self::Written(..))).map(written).collect_vec();
        let prefix = |word: &str| format!("{word} {}", operands[0]);
        let infix = |word: &str| operands.join(&format!(" {word} "));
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
            Self::Previous(_) => prefix("Y"),
            Self::Since(..) => infix("S"),
            Self::OnAllPaths(_) => format!("A{}", operands[0]),
            Self::OnSomePath(_) => format!("E{}", operands[0]),
            Self::AfterSome(actions, _) => format!("<{}>{}", actions.text, operands[0]),
            Self::AfterEvery(actions, _) => format!("[{}]{}", actions.text, operands[0]),
            Self::Least(name, _) => prefix(&format!("min {}.", stem(name))),
            Self::Greatest(name, _) => prefix(&format!("max {}.", stem(name))),
            Self::Recurse(name) => stem(name).into(),
            Self::Never(..) => "the claim does not match".into(),
            Self::Written(text, _) => text.clone(),
        }
    }

    pub fn atom(condition: Expr, text: impl Into<String>) -> Self {
        Self::Atom(Atom { condition, text: text.into() })
    }

    pub fn constant(value: bool) -> Self {
        Self::atom(Expr::Bool(value), if value { "tt" } else { "ff" })
    }

    /// A conjunction or a disjunction. One of atoms is an atom.
    pub fn junction(is_and: bool, mut operands: Vec<Self>) -> Self {
        match operands.len() {
            0 => Self::constant(is_and),
            1 => operands.remove(0),
            _ if is_and => Self::And(operands).folded(Expr::all),
            _ => Self::Or(operands).folded(Expr::any),
        }
    }

    pub fn implies(self, conclusion: Self) -> Self {
        Self::Implies(self.into(), conclusion.into()).folded(|mut sides| sides.remove(0).implies(sides.remove(0)))
    }

    fn folded(self, join: fn(Vec<Expr>) -> Expr) -> Self {
        if !self.children().into_iter().all(|operand| matches!(operand.peeled(), Self::Atom(_))) {
            return self;
        }
        Self::atom(join(self.atoms().into_iter().cloned().collect()), self.operand_text())
    }

    pub fn written_as(self, text: String) -> Self {
        Self::Written(text, self.into())
    }

    /// What it stands for, at its top.
    pub fn peeled(&self) -> &Self {
        if let Self::Written(_, inner) = self { inner.peeled() } else { self }
    }

    /// Replaces each [`Formula::Written`] by what it stands for.
    pub fn spell_out(&mut self) {
        *self = self.peeled().clone();
        self.children_mut().into_iter().for_each(Self::spell_out);
    }

    /// The formula in our own messages. A long one is cut short.
    pub fn text(&self) -> String {
        const LONGEST: usize = 160;
        let text = match self {
            Self::Atom(atom) => atom.bare_text().into(),
            other => other.write(&Self::NOTATION, &mut |atom| atom.text.clone()),
        };
        text.char_indices().nth(LONGEST).map_or(text.clone(), |(cut, _)| format!("{} ...", &text[..cut]))
    }

    /// Its text, in brackets if it needs them as an operand.
    pub fn operand_text(&self) -> String {
        match self {
            Self::Atom(atom) => atom.text.clone(),
            _ if self.needs_no_brackets() => self.text(),
            _ => format!("({})", self.text()),
        }
    }

    fn needs_no_brackets(&self) -> bool {
        match self {
            Self::Written(text, _) => !text.contains(' '),
            other => matches!(other, Self::Atom(_) | Self::Recurse(_) | Self::AfterSome(..) | Self::AfterEvery(..)),
        }
    }

    /// Whether the outermost operator speaks of a path.
    pub fn is_temporal(&self) -> bool {
        self.is_past()
            || matches!(self, Self::Next(_) | Self::Eventually(_) | Self::Always(_) | Self::Until(..) | Self::Never(..))
    }

    pub fn is_past(&self) -> bool {
        matches!(self, Self::Previous(_) | Self::Since(..))
    }

    pub fn is_quantified(&self) -> bool {
        matches!(self, Self::OnAllPaths(_) | Self::OnSomePath(_))
    }

    /// Whether the outermost operator is the mu-calculus's.
    pub fn is_modal(&self) -> bool {
        matches!(
            self,
            Self::AfterSome(..) | Self::AfterEvery(..) | Self::Least(..) | Self::Greatest(..) | Self::Recurse(_)
        )
    }

    /// Whether it is true or false of a state, and not of a run from there.
    pub fn is_about_a_state(&self) -> bool {
        !self.is_temporal()
            && (self.is_quantified() || self.is_modal() || self.children().into_iter().all(Self::is_about_a_state))
    }

    /// If this is a path quantifier on one operator about the future, as in CTL: whether it claims a
    /// run or speaks of all, the operator, and whether the whole is negated.
    pub fn as_ctl(&self) -> Option<(bool, &Self, bool)> {
        let (Self::OnAllPaths(path) | Self::OnSomePath(path)) = self else { return None };
        let (mut path, mut is_negated) = (path.peeled(), false);
        while let Self::Not(operand) = path {
            (path, is_negated) = (operand.peeled(), !is_negated);
        }
        let is_ctl = path.is_temporal() && !path.is_past() && path.children().into_iter().all(Self::is_about_a_state);
        is_ctl.then_some((matches!(self, Self::OnSomePath(_)) != is_negated, path, is_negated))
    }

    pub fn size(&self) -> usize {
        1 + self.children().into_iter().map(Self::size).sum::<usize>()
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

/// Variables of one name are told apart by a number after `#`.
fn stem(variable: &str) -> &str {
    variable.split('#').next().unwrap_or_default()
}

impl std::ops::Not for Formula {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Not(operand) => *operand,
            other => Self::Not(other.into()).folded(|mut operand| !operand.remove(0)),
        }
    }
}

impl Property {
    pub fn new(name: String, logic: Logic, formula: Formula, text: String, span: Span) -> Self {
        Self { name, logic, built_in: None, formula, premises: Vec::new(), text, span }
    }

    /// The condition, if the property says that it holds in some reachable state.
    pub fn as_cover(&self) -> Option<&Atom> {
        if let (Logic::Cover, Formula::Atom(atom)) = (self.logic, &self.formula) { Some(atom) } else { None }
    }

    /// Whether fairness has a bearing on it.
    pub fn is_about_runs(&self) -> bool {
        matches!(self.logic, Logic::Ctl | Logic::Ltl) || self.formula.contains(&Formula::is_quantified)
    }

    /// Whether it is in LTL, and cannot tell a run from one that repeats some of its states.
    pub fn ignores_stuttering(&self) -> bool {
        let counts_steps =
            |part: &Formula| matches!(part, Formula::Next(_) | Formula::Previous(_) | Formula::Never(..));
        self.logic == Logic::Ltl && self.keeps_to_its_logic() && !self.formula.contains(&counts_steps)
    }

    /// Whether it is in CTL proper, or in LTL proper, as its logic says.
    pub fn keeps_to_its_logic(&self) -> bool {
        !self.formula.contains(&|part| {
            part.is_modal()
                || (part.is_quantified()
                    && (self.logic == Logic::Ltl || part.as_ctl().is_none_or(|(.., is_negated)| is_negated)))
        })
    }

    /// The condition, if the property says no more than that it holds in every reachable state.
    pub fn as_invariant(&self, fairness: &[Fairness]) -> Option<&Atom> {
        let path = match self.formula.peeled() {
            Formula::Atom(atom) if self.logic == Logic::Invariant => return Some(atom),
            Formula::OnAllPaths(path) => path.peeled(),
            path => path,
        };
        match path {
            Formula::Always(inner)
                if fairness.is_empty()
                    && let Formula::Atom(atom) = inner.peeled() =>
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
    /// If one of the first steps is possible for good, one of the second, which include them, is taken infinitely often.
    Weak(StepSet, StepSet),
    /// If one of the steps is possible infinitely often, one is taken infinitely often.
    Strong(StepSet),
    /// If steps of the first set are taken infinitely often, so are steps of the second.
    Response(StepSet, StepSet),
}

impl Fairness {
    /// Weak or strong fairness towards whoever makes some steps.
    pub fn of_steps(steps: StepSet, strong: bool, subject: &str, span: Span) -> Self {
        let (kind, strength) = if strong {
            (FairnessKind::Strong(steps), "strong")
        } else {
            (FairnessKind::Weak(steps.clone(), steps), "weak")
        };
        Self { kind, text: format!("{strength} fairness for {subject}"), span }
    }

    pub fn condition(&self) -> Option<&Expr> {
        match &self.kind {
            FairnessKind::Often(condition) => Some(condition),
            _ => None,
        }
    }
}
