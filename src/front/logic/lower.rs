//! Expands macros and quantifiers, and checks that a formula has a meaning.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexMap;

use super::syntax::{Kind, Syntax};
use super::{Definition, Read, Vocabulary};
use crate::ir::{Atom, Expr, Formula, Logic, Property};
use crate::source::parsing::{MAX_NESTING, too_deep};
use crate::source::{Diagnostic, Sources, Span};

/// How many operators a formula may have once it is expanded.
const MOST_PARTS: usize = 200_000;

pub type Macros<'s> = HashMap<&'s str, (&'s Definition, Result<Syntax, Diagnostic>)>;

pub struct Lowering<'l, V> {
    pub(super) sources: &'l Sources,
    pub(super) vocabulary: &'l mut V,
    macros: &'l Macros<'l>,
    /// How often each name has been given to a fixpoint.
    variables: HashMap<String, usize>,
    /// The left side of each implication, in all its instances.
    premises: IndexMap<Span, Vec<Expr>>,
    /// The first temporal operator that no path quantifier stands over.
    unquantified: Option<(char, Span)>,
    parts: usize,
    depth: usize,
}

/// What names mean at some place of the text.
#[derive(Clone, Default)]
pub struct Names<'l, S> {
    pub scope: S,
    bindings: Vec<(String, Binding<'l, S>)>,
    expanding: Vec<&'l str>,
}

#[derive(Clone)]
enum Binding<'l, S> {
    /// A fixpoint's name in the result, and whether that fixpoint stands under an odd number of negations.
    Variable(String, bool),
    Argument(&'l Syntax, Rc<Names<'l, S>>),
}

/// Where a part stands in the result.
#[derive(Clone, Copy)]
pub struct Place {
    pub is_negated: bool,
    pub path: Path,
    /// How many path quantifiers, modalities and fixpoints stand over it.
    pub nesting: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Path {
    /// Only connectives and temporal operators stand over it.
    Top,
    Quantified,
    /// It must be about a state.
    None,
}

pub fn fail<T>(span: Span, message: impl Into<String>, hint: impl Into<String>) -> Read<T> {
    Err(vec![Diagnostic::at(span, message).hint(hint)])
}

impl<'l, S> Names<'l, S> {
    /// The text and the scope that a name stands for, if it is a parameter; or else its own.
    pub fn resolve(&self, name: Span, sources: &Sources) -> (Span, &S) {
        match self.bindings.iter().rfind(|(own, _)| *own == sources.quote(name)) {
            Some((_, Binding::Argument(argument, names))) => names.resolve(argument.span, sources),
            _ => (name, &self.scope),
        }
    }
}

impl<'l, V: Vocabulary> Lowering<'l, V> {
    pub fn new(sources: &'l Sources, macros: &'l Macros<'l>, vocabulary: &'l mut V) -> Self {
        let (variables, premises) = Default::default();
        Self { sources, vocabulary, macros, variables, premises, unquantified: None, parts: 0, depth: 0 }
    }

    pub fn property(mut self, name: String, definition: &Definition, syntax: &'l Syntax) -> Read<Property> {
        let formula =
            self.formula(syntax, &Names::default(), Place { is_negated: false, path: Path::Top, nesting: 0 })?;
        let logic = match (definition.logic, self.unquantified) {
            (Some(Logic::Invariant), _) if !matches!(formula.peeled(), Formula::Atom(_)) => {
                return fail(
                    syntax.span,
                    "a temporal operator cannot stand here",
                    "an invariant is a condition on one state",
                );
            }
            (Some(Logic::Ctl | Logic::Mu), Some((letter, span))) => {
                let hint = "put a path quantifier first, as in `AG p` or `E [p U q]`; or check it as LTL";
                return fail(span, format!("`{letter}` belongs to LTL"), hint);
            }
            (Some(logic), _) => logic,
            (None, Some(_)) => Logic::Ltl,
            (None, None) if formula.contains(&Formula::is_modal) || !formula.contains(&Formula::is_temporal) => {
                Logic::Mu
            }
            (None, None) => Logic::Ctl,
        };
        let premises = self
            .premises
            .into_iter()
            .map(|(span, own)| Atom { condition: Expr::any(own), text: self.sources.quote(span) });
        let premises = premises.filter(|premise| premise.condition != Expr::TRUE).collect();
        Ok(Property { premises, ..Property::new(name, logic, formula, self.sources.quote(syntax.span), syntax.span) })
    }

    /// Accounts for more parts.
    pub(super) fn charge(&mut self, parts: usize, span: Span) -> Read<()> {
        self.parts += parts;
        if self.parts > MOST_PARTS {
            return fail(
                span,
                format!("this formula has more than {MOST_PARTS} parts once it is expanded"),
                "break it up",
            );
        }
        Ok(())
    }

    /// A name for a fixpoint that no other has, so that none captures another's variable.
    pub(super) fn fresh(&mut self, name: &str) -> String {
        match self.variables.entry(name.into()).and_modify(|count| *count += 1).or_insert(1) {
            1 => name.into(),
            count => format!("{name}#{count}"),
        }
    }

    pub(super) fn formula(&mut self, syntax: &'l Syntax, names: &Names<'l, V::Scope>, place: Place) -> Read<Formula> {
        self.charge(1, syntax.span)?;
        if self.depth > MAX_NESTING {
            return Err(vec![too_deep(syntax.span)]);
        }
        self.depth += 1;
        let formula = match syntax.kind {
            _ if syntax.is_plain && self.vocabulary.dialect().has_conditions => self.condition(syntax, &names.scope),
            _ => self.compound(syntax, names, place),
        };
        self.depth -= 1;
        formula
    }

    fn condition(&mut self, syntax: &Syntax, scope: &V::Scope) -> Read<Formula> {
        let atom = self.vocabulary.condition(syntax.span, scope)?;
        self.note_premises(syntax, scope);
        Ok(Formula::Atom(atom))
    }

    /// A part may have no meaning on its own, where the parts before it keep it from being evaluated.
    fn note_premises(&mut self, plain: &Syntax, scope: &V::Scope) {
        fn has_implication(syntax: &Syntax) -> bool {
            matches!(syntax.kind, Kind::Implies(..)) || syntax.kind.children().into_iter().any(has_implication)
        }
        match &plain.kind {
            Kind::Quantified { binders, body, .. } if has_implication(body) => {
                self.vocabulary
                    .instances(*binders, scope)
                    .iter()
                    .flatten()
                    .for_each(|own| self.note_premises(body, own));
            }
            Kind::Implies(premise, conclusion) => {
                let condition =
                    self.vocabulary.condition(premise.span, scope).map_or(Expr::TRUE, |atom| atom.condition);
                if condition != Expr::FALSE {
                    self.note_premises(conclusion, scope);
                }
                self.premises.entry(premise.span).or_default().push(condition);
            }
            other => other.children().into_iter().for_each(|child| self.note_premises(child, scope)),
        }
    }

    fn compound(&mut self, syntax: &'l Syntax, names: &Names<'l, V::Scope>, place: Place) -> Read<Formula> {
        let negated = Place { is_negated: !place.is_negated, ..place };
        let all = |this: &mut Self, operands: &'l [Syntax]| {
            operands.iter().map(|own| this.formula(own, names, place)).collect::<Read<_>>()
        };
        Ok(match &syntax.kind {
            Kind::Raw => self.condition(syntax, &names.scope)?,
            Kind::Constant(value) => Formula::constant(*value),
            Kind::Name(name, arguments) => self.name(name, arguments, syntax.span, names, place)?,
            Kind::Not(operand) => !self.formula(operand, names, negated)?,
            Kind::And(operands) => Formula::junction(true, all(self, operands)?),
            Kind::Or(operands) => Formula::junction(false, all(self, operands)?),
            Kind::Implies(left, right) => {
                let premise = self.formula(left, names, negated)?;
                if let Formula::Atom(atom) = premise.peeled() {
                    self.premises.entry(left.span).or_default().push(atom.condition.clone());
                    if atom.condition == Expr::FALSE {
                        return Ok(Formula::constant(true));
                    }
                }
                premise.implies(self.formula(right, names, place)?)
            }
            Kind::Iff(left, right) => {
                let mut one_way =
                    |from, to| Ok(self.formula(from, names, negated)?.implies(self.formula(to, names, place)?));
                Formula::junction(true, [one_way(left, right), one_way(right, left)].into_iter().collect::<Read<_>>()?)
            }
            Kind::Quantified { is_all, binders, body } => {
                let scopes = self.vocabulary.instances(*binders, &names.scope)?.into_iter();
                let bodies = scopes.map(|scope| self.formula(body, &Names { scope, ..names.clone() }, place));
                Formula::junction(*is_all, bodies.collect::<Read<_>>()?)
            }
            Kind::Unary(letter @ ('A' | 'E'), path) => {
                let path =
                    self.formula(path, names, Place { path: Path::Quantified, nesting: place.nesting + 1, ..place })?;
                (if *letter == 'A' { Formula::OnAllPaths } else { Formula::OnSomePath })(path.into())
            }
            Kind::Unary(letter, operand) => {
                let place = self.under_temporal(*letter, syntax.span, place)?;
                unary(*letter, self.formula(operand, names, place)?)
            }
            Kind::Binary(letter, left, right) => {
                let place = self.under_temporal(*letter, syntax.span, place)?;
                let is_loose = |side: &&Syntax| matches!(side.kind, Kind::And(_) | Kind::Or(_)) && !side.is_bracketed;
                if let Some(loose) = [&**left, right].into_iter().find(is_loose).filter(|_| place.path == Path::Top) {
                    return fail(
                        loose.span,
                        format!("tools differ on whether `{letter}` binds tighter than this"),
                        "put it in brackets",
                    );
                }
                let (left, right) = (self.formula(left, names, place)?, self.formula(right, names, place)?);
                self.charge(if *letter == 'W' { right.size() } else { 0 }, syntax.span)?;
                binary(*letter, left, right)
            }
            Kind::Modal { .. } | Kind::Took(_) => self.modal(syntax, names, place)?,
            Kind::Fixpoint { is_least, name, body } => {
                let (own, mut inner) = (self.fresh(name), names.clone());
                inner.bindings.push((name.clone(), Binding::Variable(own.clone(), place.is_negated)));
                let body =
                    self.formula(body, &inner, Place { path: Path::None, nesting: place.nesting + 1, ..place })?;
                (if *is_least { Formula::Least } else { Formula::Greatest })(own, body.into())
            }
        })
    }

    /// Where a temporal operator's operands stand. In LTL that is under a quantifier which nobody wrote.
    fn under_temporal(&mut self, letter: char, span: Span, place: Place) -> Read<Place> {
        match place.path {
            Path::None => fail(span, format!("`{letter}` needs a path quantifier here"), "put `A` or `E` before it"),
            _ if "YZHOST".contains(letter) && place.nesting > 1 => fail(
                span,
                format!("`{letter}` speaks of the past, but this path starts anew"),
                "use it under the outermost quantifier only",
            ),
            Path::Top => {
                self.unquantified.get_or_insert((letter, span));
                Ok(Place { nesting: place.nesting.max(1), ..place })
            }
            Path::Quantified => Ok(place),
        }
    }

    fn name(
        &mut self,
        name: &'l str,
        arguments: &'l [Syntax],
        span: Span,
        names: &Names<'l, V::Scope>,
        place: Place,
    ) -> Read<Formula> {
        match names.bindings.iter().rfind(|(own, _)| own == name && arguments.is_empty()).map(|(_, binding)| binding) {
            Some(Binding::Variable(_, is_negated)) if *is_negated != place.is_negated => {
                let message = format!("this formula is not monotone: `{name}` is negated inside its own fixpoint");
                return fail(
                    span,
                    message,
                    "it must stand under an even number of negations; the left side of `->` counts as one",
                );
            }
            Some(Binding::Variable(own, _)) => return Ok(Formula::Recurse(own.clone())),
            Some(Binding::Argument(argument, caller)) => return self.formula(argument, caller, place),
            None => {}
        }
        let (definition, body) = &self.macros[name];
        if names.expanding.contains(&name) {
            return fail(
                span,
                format!("`{name}` is defined in terms of itself"),
                "recursion is written with `min` or `max`",
            );
        }
        if arguments.len() != definition.parameters.len() {
            let message = format!("`{name}` takes {} arguments, not {}", definition.parameters.len(), arguments.len());
            return Err(vec![Diagnostic::at(span, message).place(definition.span, "defined here")]);
        }
        let (caller, mut inner) =
            (Rc::new(names.clone()), Names { expanding: [&names.expanding[..], &[name]].concat(), ..Names::default() });
        for (parameter, argument) in definition.parameters.iter().zip(arguments) {
            self.vocabulary.bind(*parameter, argument.span, &names.scope, &mut inner.scope);
            inner.bindings.push((self.sources.quote(*parameter), Binding::Argument(argument, caller.clone())));
        }
        let formula = self.formula(body.as_ref().map_err(|error| vec![error.clone()])?, &inner, place)?;
        Ok(if arguments.is_empty() { formula.written_as(name.into()) } else { formula })
    }
}

fn unary(letter: char, operand: Formula) -> Formula {
    let text = format!("{letter} {}", operand.operand_text());
    let once = |operand: Formula| Formula::Since(Formula::constant(true).into(), operand.into());
    match letter {
        'G' => Formula::Always(operand.into()),
        'F' => Formula::Eventually(operand.into()),
        'X' => Formula::Next(operand.into()),
        'Y' => Formula::Previous(operand.into()),
        'Z' => (!Formula::Previous((!operand).into())).written_as(text),
        'O' => once(operand).written_as(text),
        _ => (!once(!operand)).written_as(text),
    }
}

fn binary(letter: char, left: Formula, right: Formula) -> Formula {
    let text = format!("{} {letter} {}", left.operand_text(), right.operand_text());
    match letter {
        'U' => Formula::Until(left.into(), right.into()),
        'S' => Formula::Since(left.into(), right.into()),
        'T' => (!Formula::Since((!left).into(), (!right).into())).written_as(text),
        'W' => (!Formula::Until((!right.clone()).into(), Formula::junction(true, vec![!left, !right]).into()))
            .written_as(text),
        _ => (!Formula::Until((!left).into(), (!right).into())).written_as(text),
    }
}
