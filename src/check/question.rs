//! The checks that a run is to decide.

use super::outcome::{Check, Run, Verdict};
use crate::ir::{Model, Property, pass};
use crate::source::{Diagnostic, Sources};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Deadlock,
    Assertions,
    /// The property with this index.
    Property(usize),
}

pub struct Question {
    pub subject: Subject,
    /// A run-time error cuts runs short, so it is looked for even when nobody asked.
    pub is_asked: bool,
    pub check: Check,
}

impl Question {
    pub fn select(model: &Model, sources: &Sources, only: &[String]) -> Result<Vec<Self>, Diagnostic> {
        let undecided = |name: &str, kind| Check {
            name: name.into(),
            kind,
            verdict: Verdict::Unknown,
            formula: None,
            place: None,
            fairness: Vec::new(),
            reason: None,
            counterexample: Run::default(),
            witness: None,
            never_true: Vec::new(),
        };
        let built_in = [(Subject::Deadlock, "deadlock"), (Subject::Assertions, "assertions")]
            .map(|(subject, name)| (subject, undecided(name, name)));
        let properties = model.properties.iter().enumerate().map(|(index, property)| {
            let assumed = model.fairness.iter().filter(|_| property.is_about_runs());
            let check = Check {
                formula: Some(property.text.clone()),
                place: Some(sources.position(property.span)),
                fairness: assumed.map(|fairness| fairness.text.clone()).collect(),
                ..undecided(&property.name, property.built_in.unwrap_or(property.logic.name()))
            };
            (Subject::Property(index), check)
        });
        let all = built_in.into_iter().chain(properties);
        let mut questions: Vec<_> =
            all.map(|(subject, check)| Self { subject, is_asked: only.is_empty(), check }).collect();
        for wanted in only.iter().map(|wanted| wanted.trim()) {
            let position =
                wanted.parse::<usize>().ok().and_then(|position| position.checked_sub(1)).map(Subject::Property);
            let is_of_sort = |own: &Self| matches!(own.subject, Subject::Property(index) if model.properties[index].built_in == Some(wanted));
            let named = questions
                .iter_mut()
                .filter(|own| own.check.name == wanted || Some(own.subject) == position || is_of_sort(own));
            if named.map(|question| question.is_asked = true).count() == 0 {
                let names = questions.iter().map(|question| question.check.name.as_str());
                let fallback = format!("the checks are: {}", itertools::join(names.clone(), ", "));
                return Err(Diagnostic::new(format!("there is no check `{wanted}`")).suggest(wanted, names, fallback));
            }
        }
        questions.retain(|question| question.is_asked || question.subject == Subject::Assertions);
        Ok(questions)
    }

    pub fn is_open(&self) -> bool {
        self.check.verdict == Verdict::Unknown && self.check.reason.is_none()
    }

    /// Its property, if no single state can settle that.
    pub fn temporal<'m>(&self, model: &'m Model) -> Option<&'m Property> {
        let Subject::Property(index) = self.subject else { return None };
        Some(&model.properties[index]).filter(|own| own.as_invariant(&model.fairness).or(own.as_cover()).is_none())
    }

    /// Whether its answer depends on which step led to a state.
    pub fn asks_about_steps(&self, model: &Model) -> bool {
        let Subject::Property(index) = self.subject else { return false };
        let assumed = model
            .fairness
            .iter()
            .filter(|_| !self.check.fairness.is_empty())
            .filter_map(|fairness| fairness.condition());
        model.properties[index].formula.atoms().into_iter().chain(assumed).any(pass::asks_about_steps)
    }

    pub fn into_check(self) -> Option<Check> {
        (self.is_asked || self.check.verdict == Verdict::Fails).then_some(self.check)
    }
}
