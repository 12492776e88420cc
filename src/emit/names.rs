//! Identifiers for an export: the user's names, changed only where the target needs it.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

/// Longer names overflow buffers in some of the tools.
const LONGEST_NAME: usize = 100;

pub struct Names {
    taken: HashSet<String>,
    /// What inner scopes use. Another inner scope may use it again.
    locals: HashSet<String>,
    /// The last number that was appended to each name.
    attempts: HashMap<String, usize>,
    /// The words that are reserved in any case.
    caseless: HashSet<String>,
}

impl Names {
    /// `reserved` is the words that the target or the template uses, with white space between them.
    pub fn new(reserved: &str) -> Self {
        Self {
            taken: reserved.split_whitespace().map(Into::into).collect(),
            locals: HashSet::new(),
            attempts: HashMap::new(),
            caseless: HashSet::new(),
        }
    }

    pub fn ignoring_case(reserved: &str) -> Self {
        Self { caseless: Self::new(reserved).taken, ..Self::new("") }
    }

    /// An identifier like `wanted` that is not in use.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let locals = std::mem::take(&mut self.locals);
        let name = self.unused(wanted, &locals);
        self.locals = locals;
        self.taken.insert(name.clone());
        name
    }

    /// An identifier that is in use neither globally nor in `scope`.
    pub fn local(&mut self, wanted: &str, scope: &mut HashSet<String>) -> String {
        let name = self.unused(wanted, scope);
        scope.insert(name.clone());
        self.locals.insert(name.clone());
        name
    }

    fn unused(&mut self, wanted: &str, scope: &HashSet<String>) -> String {
        let stem = identifier(wanted);
        let mut name = stem.clone();
        while self.taken.contains(&name) || scope.contains(&name) || self.caseless.contains(&name.to_lowercase()) {
            let attempt = self.attempts.entry(stem.clone()).or_insert(1);
            *attempt += 1;
            name = format!("{stem}_{attempt}");
        }
        name
    }
}

/// ASCII letters, digits and single underscores, beginning with a letter.
fn identifier(text: &str) -> String {
    let words = text.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.format("_").to_string();
    name.truncate(LONGEST_NAME);
    if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        name.insert(0, 'x');
    }
    name
}

/// Text that can neither end a comment in any target, nor open one, nor continue it on the next line.
pub fn comment(text: &str) -> String {
    let line = text.split(|character: char| character.is_whitespace() || character.is_control());
    let line = line.filter(|word| !word.is_empty()).join(" ").replace('\\', "|");
    ["*/", "/*", "-}", "{-", "??"]
        .iter()
        .fold(line, |line, mark| line.replace(mark, &format!("{} {} ", &mark[..1], &mark[1..])))
}
